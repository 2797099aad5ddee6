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
}  // namespace starwake::nbody::formula
