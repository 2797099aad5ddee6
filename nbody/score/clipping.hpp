// The kernels' clipping, for values on the host.
#pragma once

#include "nbody/formulas.hpp"
#include "nbody/score/histogram.hpp"

namespace starwake::nbody {
namespace formula {
#include "kernels/team.h"
// This builds on team.h.
#include "kernels/nbody/clipping.h"
}  // namespace formula

// The mean and the dispersion of one bin.
inline std::pair<Measurement, Measurement> clipped_statistics(std::vector<double> values,
                                                              const Clip& clip) {
  const auto count = static_cast<u32>(values.size());
  values.resize(count + kTeamSlots);
  std::array<double, size_t{3} * kTeamSlots> rows{};
  const Clipped found = formula::clipped_bin(rows.data(), values.data(), count, clip);
  return {{found.mean, found.mean_error}, {found.dispersion, found.dispersion_error}};
}

}  // namespace starwake::nbody
