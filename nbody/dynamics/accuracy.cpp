#include "nbody/dynamics/accuracy.hpp"

#include <algorithm>

#include "common/math.hpp"

namespace starwake::nbody {
double knob(const char* n, double d) { const char* v = getenv(n); return v ? atof(v) : d; }

std::optional<double> cell_tolerance(const GravitySettings& settings, size_t bodies) {
  constexpr size_t kFewestBodies = 256;
  if (settings.criterion == Criterion::kExact || bodies < kFewestBodies) return std::nullopt;
  const double tolerance = knob("TOL", 0.003) * portable::pow(settings.theta, 4);
  if (tolerance < 1e-7) return std::nullopt;
  return tolerance;
}

TreeSettings tree_settings(const Softening& softening, double tolerance, double total_mass) {
  TreeSettings settings{};
  settings.softening = softening;
  settings.mass_unit = total_mass > 0 ? total_mass : 1;
  settings.quadrupole_strictness = static_cast<float>(1 / tolerance);
  settings.point_strictness = static_cast<float>(knob("PT", 1.5) / tolerance);
  settings.size_factor = static_cast<float>(knob("SZ", 1.0));
  settings.least_softening = static_cast<float>(std::min({softening.visible, softening.mixed, softening.dark}));
  return settings;
}

bool needs_full_precision(double tolerance) { return tolerance < 1e-4; }

}  // namespace starwake::nbody
