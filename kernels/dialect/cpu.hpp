// How CPU kernels find their items, and the operations on uniform values.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "kernels/types.h"

#define FUNCTION [[gnu::always_inline]] inline
#define COLD_FUNCTION [[gnu::noinline]] inline
#define KERNEL inline void
#define GLOBAL
#define LOCAL
#define SHARED
#define TABLE inline constexpr
#define UNROLL _Pragma("GCC unroll 16")
#define GPU_UNROLL(times)

#define ITEMS u32 first_item, u32 end_item
#define FOR_ITEMS(i) for (u32 i = first_item; (i) < end_item; ++(i))
#define FOR_LANES(i) for (u32 i = first_item; (i) < end_item; (i) += LANES)
#define FOR_TEAMS(i) FOR_ITEMS(i)
#define TEAM_THREADS 1

namespace starwake::uniform {

// These four are exactly specified by IEEE 754, so any C library gives the same bits.
using std::fabs;
using std::floor;
using std::fma;
using std::sqrt;

// The places of the set bits of each byte.
alignas(32) inline constexpr auto kSetBits = [] {
  std::array<std::array<int, 8>, 256> places{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 0, found = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) places[byte][found++] = bit;
    }
  }
  return places;
}();

inline u32 team_thread() { return 0; }
inline void team_barrier() {}
inline void set_team_bits(u32* word, u32 bits) { *word |= bits; }
inline u32 add_atomically(u32* counter, u32 amount) {
  return std::atomic_ref<u32>(*counter).fetch_add(amount, std::memory_order_relaxed);
}
inline u32 count_bits(u32 x) { return std::popcount(x); }
inline u32 leading_zeros(u64 x) { return std::countl_zero(x); }
inline u64 bits_d(double x) { return std::bit_cast<u64>(x); }
inline double from_bits_d(u64 x) { return std::bit_cast<double>(x); }
inline u32 bits_f(float x) { return std::bit_cast<u32>(x); }
inline float from_bits_f(u32 x) { return std::bit_cast<float>(x); }

}  // namespace starwake::uniform
