// The dSFMT-19937 generator, whose sequence work units depend on.
#pragma once

#define DSFMT_MEXP 19937
#include <dSFMT.h>

#include "common/math.hpp"

namespace starwake {

class Random {
 public:
  explicit Random(u32 seed) { dsfmt_init_gen_rand(&state_, seed); }

  // Each call takes the next number of the one sequence.
  double from_one_to_two() { return dsfmt_genrand_close1_open2(&state_); }
  double half_open() { return from_one_to_two() - 1; }
  double open() { return dsfmt_genrand_open_open(&state_); }
  double between(double low, double high) { return low + (high - low) * open(); }
  size_t below(size_t end) { return static_cast<size_t>(half_open() * static_cast<double>(end)); }
  u32 next_seed() { return static_cast<u32>(half_open() * 0x1p32); }

  Vector point_in_cube() { return {between(-1, 1), between(-1, 1), between(-1, 1)}; }

  // Isotropic. Takes as many points as it needs to find one in the unit ball.
  Vector point_on_sphere(double radius) {
    Vector point = point_in_cube();
    while (dot(point, point) > 1) point = point_in_cube();
    return radius / length(point) * point;
  }

 private:
  alignas(16) dsfmt_t state_;  // the library may use aligned vector loads
};

}  // namespace starwake
