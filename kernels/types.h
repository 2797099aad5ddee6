// Types that the host and the kernels share. Like every `types.h`, this holds plain data only.
#ifndef STARWAKE_KERNELS_TYPES_H
#define STARWAKE_KERNELS_TYPES_H

#ifdef STARWAKE_DEVICE
#define BEGIN_SHARED_TYPES
#define END_SHARED_TYPES
#else
#include <cstdint>
#define ALIGNED(bytes) alignas(bytes)
#define BEGIN_SHARED_TYPES namespace starwake {
#define END_SHARED_TYPES }
namespace starwake {
using u32 = std::uint32_t;
using u64 = std::uint64_t;
}  // namespace starwake
#endif

BEGIN_SHARED_TYPES

enum {
  // The most items that one pass of FOR_LANES covers. Arrays are padded by at least this.
  kMaxLanes = 16,
  // The logical threads of a team; see FOR_TEAMS.
  kTeamSlots = 32,
  // The runs that one pass of the GPU sort merges.
  kSortWays = 8,
};

typedef struct {
  double x, y, z;
} Vector;

// By rows.
typedef struct {
  Vector x, y, z;
} Matrix;

// Ordered by key, then by index, so a sorted list is unique.
typedef struct ALIGNED(16) {
  u64 index;
  u64 key;
} SortEntry;

END_SHARED_TYPES

#endif
