// Measures the error of self-gravity. The benchmarks and the tests share this.
#pragma once

#include "nbody/dynamics/simulation.hpp"

namespace starwake::nbody {

// Seeded test systems: "plummer", "dwarf" (two components, off the origin), "cusp", "stream",
// "clumps" or "cube".
Bodies sample_system(std::string_view name, size_t count, u32 seed);

// Each body's self-gravity, in creation order, after one step too short to matter.
std::vector<Vector> self_gravity(Device& device, const GravitySettings& settings,
                                 const Bodies& bodies);

struct ErrorSpread {
  double median, p99, worst;
};

// The direct sum, by the plainest loop, at evenly spaced bodies.
class ExactForces {
 public:
  ExactForces(const Bodies& bodies, const Softening& softening, size_t samples);

  // Of |a - exact| / |exact|. `acceleration` takes a body's index.
  ErrorSpread errors(const std::function<Vector(size_t)>& acceleration) const;

 private:
  std::vector<std::pair<size_t, Vector>> exact_;
};

}  // namespace starwake::nbody
