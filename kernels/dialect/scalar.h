// The kernel language in scalar C++. Include cpu.hpp first, then this inside a namespace.
using uniform::add_atomically, uniform::set_team_bits, uniform::team_barrier, uniform::team_thread;
using uniform::bits_d, uniform::bits_f, uniform::from_bits_d, uniform::from_bits_f;
using uniform::count_bits, uniform::leading_zeros;
using uniform::fabs, uniform::floor, uniform::fma, uniform::sqrt;

FUNCTION u64 min_high_half(u64 x, u32 limit) {
  return x >> 32 < limit ? x : u64{limit} << 32 | u32(x);
}

#include "kernels/dialect/one_lane.h"
