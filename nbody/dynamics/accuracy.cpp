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
  settings.softenings[0] = static_cast<float>(softening.visible);
  settings.softenings[1] = static_cast<float>(softening.mixed);
  settings.softenings[2] = static_cast<float>(softening.dark);
  settings.mass_unit = total_mass > 0 ? total_mass : 1;
  settings.per_mass_unit = 1 / settings.mass_unit;
  settings.quadrupole_strictness = static_cast<float>(1 / tolerance);
  settings.point_strictness = static_cast<float>(knob("PT", 3) / tolerance);
  settings.size_factor = static_cast<float>(knob("SZ", 0.6) * portable::pow(std::max(1.0, 3e-3 / tolerance), 0.3));
  settings.leaf_factor = settings.size_factor * knob("LF", 1.8);
  settings.radius_weight = knob("RW", 0.2);
  settings.least_softening = static_cast<float>(std::min({softening.visible, softening.mixed, softening.dark}));
  settings.softening_contrast =
      static_cast<float>(std::max({softening.visible, softening.mixed, softening.dark})) - settings.least_softening;
  settings.expansion_strictness = static_cast<float>(knob("EX", 3) / tolerance);
  settings.trace_weight = knob("TR", 0.2);
  settings.group_factor = knob("GF", 2);
  return settings;
}

bool needs_full_precision(double tolerance) { return tolerance < 1e-4; }

}  // namespace starwake::nbody
