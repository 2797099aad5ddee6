// The constants here come from measuring both walks on spheres, cusps, clumps and streams of 500 to
// 200,000 bodies. tests/nbody/gravity_test.cpp holds them to that comparison.
#include "nbody/dynamics/accuracy.hpp"

#include <algorithm>

#include "common/math.hpp"

namespace starwake::nbody {

std::optional<double> cell_tolerance(const GravitySettings& settings, size_t bodies) {
  constexpr size_t kFewestBodies = 256;
  constexpr double kLeastTolerance = 2e-6;  // single precision can do no better
  constexpr double kGreatestTolerance = 4e-3;
  if (settings.criterion == Criterion::kExact || bodies < kFewestBodies) return std::nullopt;
  const double theta = settings.theta;
  double tolerance =
      settings.quadrupoles ? 2.9e-3 * portable::pow(theta, 5) : 3.5e-3 * portable::pow(theta, 3.2);
  if (settings.criterion != Criterion::kTreeCode) tolerance *= settings.quadrupoles ? 1.25 : 1.1;
  // With more bodies, more cells each add their error.
  tolerance *= std::min(1.2, portable::pow(4e4 / static_cast<double>(bodies), 0.15));
  if (tolerance < kLeastTolerance) return std::nullopt;
  return std::min(tolerance, kGreatestTolerance);
}

TreeSettings tree_settings(const Softening& softening, double tolerance, double total_mass) {
  const auto single = [](double value) { return static_cast<float>(value); };
  const auto [least, greatest] = std::minmax({softening.visible, softening.mixed, softening.dark});
  TreeSettings settings{};
  settings.mass_unit = total_mass > 0 ? total_mass : 1;
  settings.per_mass_unit = 1 / settings.mass_unit;
  settings.softenings[0] = single(softening.visible);
  settings.softenings[1] = single(softening.mixed);
  settings.softenings[2] = single(softening.dark);
  settings.least_softening = single(least);
  settings.softening_contrast = single(greatest - least);
  settings.quadrupole_strictness = single(1 / tolerance);
  settings.point_strictness = single(2 / tolerance);
  settings.expansion_strictness = single(2 / tolerance);
  settings.edge_strictness = single(0.03 / tolerance);
  return settings;
}

bool needs_full_precision(double tolerance) { return tolerance < 1e-4; }

}  // namespace starwake::nbody
