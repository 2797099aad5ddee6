// N-body's kernels. Each header builds on those before it.
// clang-format off
#include "kernels/math.h"
#include "kernels/nbody/field.h"
#include "kernels/nbody/observe.h"
#include "kernels/nbody/bodies.h"
#include "kernels/nbody/tree.h"
#include "kernels/nbody/interactions.h"
#include "kernels/nbody/moments.h"
#include "kernels/nbody/walk.h"

#define KERNELS(X)                                          \
  X(move_bodies) X(sum_pairs) X(finish_step) X(observe)     \
  X(make_keys) X(start_tree) X(split_cells) X(sum_cells)    \
  X(walk_one_softening) X(walk_three_softenings) X(walk_full_precision)
// clang-format on
