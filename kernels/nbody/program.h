// N-body's kernels. Each header builds on those before it.
// clang-format off
#include "kernels/math.h"
#include "kernels/team.h"
#include "kernels/nbody/field.h"
#include "kernels/nbody/observe.h"
#include "kernels/nbody/bodies.h"
#include "kernels/nbody/tree.h"
#include "kernels/nbody/interactions.h"
#include "kernels/nbody/moments.h"
#include "kernels/nbody/walk.h"
#include "kernels/nbody/balance.h"
#include "kernels/nbody/binning.h"
#include "kernels/nbody/clipping.h"

#define KERNELS(X)                                                          \
  X(move_bodies) X(sum_pairs) X(finish_step) X(keep_frame)                  \
  X(make_keys) X(start_tree) X(split_cells) X(sum_cells)                    \
  X(walk_one_softening) X(walk_three_softenings) X(walk_full_precision)     \
  X(sum_forces) X(find_imbalance)                                           \
  X(find_buckets) X(tally_tiles) X(accumulate_tallies) X(place_buckets)     \
  X(list_members) X(observe_members) X(observe_momenta)                     \
  X(clip_rows) X(clip_momenta)
// clang-format on
