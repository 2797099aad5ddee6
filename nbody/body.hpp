// Units: G = 1; kpc; Gyr; kpc/Gyr; kSolarMassesPerUnit.
#pragma once

#include <vector>

#include "common/math.hpp"

namespace starwake::nbody {

constexpr double kSolarMassesPerUnit = 222288.47;
constexpr int kMostBodies = 20'000'000;
constexpr u64 kMostSteps = 100'000'000;

struct Phase {
  Vector position{};
  Vector velocity{};
};

struct Body {
  Vector position{};
  Vector velocity{};
  double mass = 0;
  u32 id = 0;
  bool dark = false;  // left out of histograms
};

using Bodies = std::vector<Body>;

// The mass-weighted means; the plain ones if there is no mass.
template <class Range>
Phase centre_of_mass(const Range& bodies) {
  double total = 0;
  for (const Body& body : bodies) total += body.mass;
  Phase centre;
  for (const Body& body : bodies) {
    const double share = total > 0 ? body.mass / total : 1.0 / static_cast<double>(bodies.size());
    centre.position += share * body.position;
    centre.velocity += share * body.velocity;
  }
  return centre;
}

}  // namespace starwake::nbody
