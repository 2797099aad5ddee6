// How OpenCL and CUDA kernels find their items: one thread, or one team, for each.
#include "kernels/dialect/one_lane.h"
#include "kernels/types.h"

#define PRAGMA(text) _Pragma(#text)
#define GPU_UNROLL(times) PRAGMA(unroll times)

// Every launch counts itself, so the host notices one that the driver dropped.
#define ITEMS u32 first_item, u32 end_item, GLOBAL u32 *launch_count
#define COUNT_LAUNCH \
  if (thread_index() == 0) add_atomically(launch_count, 1u);

#define FOR_ITEMS(i)                         \
  COUNT_LAUNCH                               \
  const u32 i = first_item + thread_index(); \
  if (i < end_item)
#define FOR_LANES(i) FOR_ITEMS(i)
#define FOR_TEAMS(i) \
  COUNT_LAUNCH       \
  const u32 i = first_item + team_index();
