// The kernels' formulas on single numbers, for host code.
#pragma once

#include "kernels/dialect/cpu.hpp"
#include "kernels/nbody/types.h"

namespace starwake::nbody::formula {
#include "kernels/dialect/scalar.h"
#include "kernels/math.h"
#include "kernels/nbody/field.h"
#include "kernels/nbody/observe.h"

inline Vector vector_of(Triple t) { return {t.x, t.y, t.z}; }

// l, from 0 to 360, and b, of a place relative to the Sun.
inline SkyPlace galactic_place(Triple from_sun) {
  const auto [l, b] = sky_place(from_sun);
  return {l < 0 ? l + 360 : l, b};
}
}  // namespace starwake::nbody::formula
