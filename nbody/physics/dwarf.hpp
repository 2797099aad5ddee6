// Draws the bodies of a dwarf galaxy.
#pragma once

#include <span>

#include "common/host.hpp"
#include "common/random.hpp"
#include "nbody/body.hpp"
#include "nbody/physics/profile.hpp"

namespace starwake::nbody {

struct DwarfComponent {
  Profile profile;
  size_t count;
  bool dark;
};

// In equilibrium in the potential of the components that have bodies. Each body takes six numbers
// from the generator, so the bodies vary smoothly with the profiles. Ids count from 1.
Bodies draw_dwarf(std::span<const DwarfComponent> components, Phase centre, Random& random,
                  Host& host);

// A Plummer sphere without cut-off or recentring, from the draws that work units have always used.
Bodies draw_plummer_sphere(size_t count, double mass, double scale, bool dark, Phase centre,
                           Random& random);

}  // namespace starwake::nbody
