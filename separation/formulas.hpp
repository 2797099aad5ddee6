// The kernels' formulas on single numbers, for host code.
#pragma once

#include "kernels/dialect/cpu.hpp"
#include "kernels/separation/types.h"

namespace starwake::separation::formula {
#include "kernels/dialect/scalar.h"
#include "kernels/math.h"
#include "kernels/separation/selection.h"
}  // namespace starwake::separation::formula
