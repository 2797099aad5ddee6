// A Gauss rule of n nodes errs by at most about mass * max|f| / rho^(2n), where the maximum is over
// the complex ellipse of parameter rho around the rule's interval. These are the ellipses tried.
#pragma once

#include <bit>

#include "kernels/types.h"

namespace starwake::separation {

// Within 0.01, which is enough for a bound, and many times as quick as the true one.
constexpr double rough_log2(double x) {
  const auto bits = std::bit_cast<u64>(x);
  const double fraction = static_cast<double>(bits & ((u64{1} << 52) - 1)) * 0x1p-52;
  return static_cast<double>(bits >> 52) - 1023 + fraction * (1.3466 - 0.3466 * fraction);
}

struct Ellipse {
  constexpr Ellipse(double rho)
      : along((rho + 1 / rho) / 2), across((rho - 1 / rho) / 2), per_log(0.5 / rough_log2(rho)) {}
  double along, across;  // half-axes, in half-widths of the interval
  double per_log;        // the nodes needed for each factor of 2
};

constexpr Ellipse kEllipses[] = {1.7, 2.2, 2.8, 3.6, 4.8, 7, 11, 20, 50, 200};

}  // namespace starwake::separation
