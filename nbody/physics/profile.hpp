// The spherical density profiles that dwarfs are drawn from.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernels/nbody/types.h"

namespace starwake::nbody {

struct DensityPoint {
  double value;
  double slope;  // d value / dr
};

struct Profile {
  // Continued beyond the bound. At a break, the limit from below.
  std::function<DensityPoint(double r)> density;
  std::vector<double> breaks;  // where the slope or the curvature jumps, ascending
  double scale = 0;
  double nominal_mass = 0;      // as given to the constructor
  std::optional<double> bound;  // of the bodies; by default 50 times the components' summed scales
  bool is_weighed = false;      // bodies share the mass inside the bound, not the nominal one
  double softening_radius = 0;  // where three_softenings takes the typical speed
  bool stands_alone = false;    // its formula holds only without a second component

  double mass_within(double r) const;
};

Profile plummer_profile(double mass, double scale);
Profile hernquist_profile(double mass, double scale);
Profile king_profile(double mass, double tidal_radius, double central_depth);

// An NFW halo, perhaps with a core inside `core_edge` and an exponential fall beyond `cutoff`.
struct HaloShape {
  double scale;
  double core_edge = 0;
  double core_radius = 0;
  double cutoff = 0;
};

// What a halo's mass is the mass of, inside the radius of 200 times the critical density.
enum class HaloMass { kWithCore, kWithoutCore };

Profile halo_profile(double mass, const HaloShape& shape, HaloMass meaning);

// Bounded where it encloses `mass`.
Profile nfw_profile_of_density(double mass, double scale_density, double scale);

// The softenings of N-body 1.96, from the bodies' spacing and their strong-encounter radius.
Softening three_softenings(const Profile& visible, size_t visible_count, const Profile& dark,
                           size_t dark_count);

// Squared softenings for two Plummer spheres: from their virial radius, or from their mean scale.
double virial_softening(double count, double scale1, double scale2, double mass1, double mass2);
double mean_scale_softening(double count, double scale1, double scale2, double mass1, double mass2);

}  // namespace starwake::nbody
