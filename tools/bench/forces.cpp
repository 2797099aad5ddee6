#include "tools/bench/forces.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "nbody/physics/dwarf.hpp"

namespace starwake::nbody {

Bodies sample_system(std::string_view name, size_t count, u32 seed) {
  Random random(seed);
  Host host;
  const Phase away = {{21.3, 11.2, -30.1}, {}};
  const size_t half = count / 2;
  if (name == "plummer") return draw_plummer_sphere(count, 12, 0.2, false, {}, random);
  if (name == "dwarf" || name == "cusp") {
    const auto profile = name == "dwarf" ? plummer_profile : hernquist_profile;
    const std::array<DwarfComponent, 2> parts = {
        {{profile(12, 0.2), half, false}, {profile(48, 0.8), count - half, true}}};
    return draw_dwarf(parts, away, random, host);
  }
  Bodies bodies = draw_plummer_sphere(count, 12, 0.2, false, {}, random);
  for (size_t i = 0; i < count; ++i) {
    Vector& x = bodies[i].position;
    if (name == "stream") {
      // A remnant with a tenth of the bodies, and thickening tails along an arc.
      const double along = i % 10 == 0 ? 0 : random.between(-1, 1) * random.open();
      x = (1 + 8 * std::fabs(along)) * x +
          (30 + 15 * along) * direction(200 * along, 30 * along + 20);
    } else if (name == "clumps") {
      const auto clump = static_cast<double>(i % 7);
      x = (0.1 + 0.3 * clump) * x + square(clump) * direction(50 * clump, 20 * clump);
    } else if (name == "cube") {
      x = away.position + random.point_in_cube();
    } else {
      throw Error("there is no system called {}", name);
    }
  }
  return bodies;
}

std::vector<Vector> self_gravity(Device& device, const GravitySettings& settings,
                                 const Bodies& bodies) {
  Physics physics;
  physics.dt = 0x1p-60;
  physics.gravity = settings;
  Bodies at_rest = bodies;
  for (Body& body : at_rest) body.velocity = {};
  Simulation simulation(device, physics, initial_state(at_rest, {}));
  simulation.advance_towards(1);
  std::vector<Vector> accelerations;
  for (const Body& body : simulation.bodies()) accelerations.push_back(body.velocity / physics.dt);
  return accelerations;
}

ExactForces::ExactForces(const Bodies& bodies, const Softening& softening, size_t samples)
    : exact_(std::min(samples, bodies.size())) {
#pragma omp parallel for
  for (size_t k = 0; k < exact_.size(); ++k) {
    const size_t i = k * bodies.size() / exact_.size();
    Vector sum{};
    for (const Body& source : bodies) {
      const Vector d = source.position - bodies[i].position;
      const double depth = dot(d, d) + (source.dark != bodies[i].dark ? softening.mixed
                                        : source.dark                 ? softening.dark
                                                                      : softening.visible);
      sum += source.mass / (depth * std::sqrt(depth)) * d;
    }
    exact_[k] = {i, sum};
  }
}

ErrorSpread ExactForces::errors(const std::function<Vector(size_t)>& acceleration) const {
  std::vector<double> errors;
  for (const auto& [i, exact] : exact_) {
    const double error = length(acceleration(i) - exact) / length(exact);
    errors.push_back(std::isnan(error) ? INFINITY : error);
  }
  std::ranges::sort(errors);
  return {errors[(errors.size() - 1) / 2], errors[(errors.size() - 1) * 99 / 100], errors.back()};
}

}  // namespace starwake::nbody
