// A dwarf component's isotropic distribution function, tabulated for drawing bodies.
#pragma once

#include <span>

#include "nbody/physics/profile.hpp"

namespace starwake::nbody {

// Shells from the centre to far beyond the bounds, in the summed potential of all the components.
class Shells {
 public:
  Shells(std::span<const Profile> profiles, std::span<const double> bounds);

  size_t size() const { return radii.size(); }

  std::vector<double> radii;
  std::vector<std::vector<double>> masses;  // by profile: inside each radius
  std::vector<double> gravity;
  // drops[i] is the potential's fall from radius i to the next, and the last to infinity. Depths
  // are sums of drops, never differences, so they keep their digits in a core.
  std::vector<double> drops;
};

class Distribution {
 public:
  // `shells` must outlive it.
  Distribution(const Shells& shells, size_t component, const Profile& profile, double bound);

  struct Draw {
    double radius, speed;
  };
  // From two quantiles in (0, 1). It varies smoothly with them and with the profiles.
  Draw draw(double radius_quantile, double speed_quantile) const;

  // The share of the mass that counting a negative f as 0 would have to add.
  double clipped_share() const { return clipped_share_; }

 private:
  double speed_at(size_t shell, double quantile) const;

  const Shells& shells_;
  const std::vector<double>& masses_;
  size_t last_;  // the shell at the bound
  // For each shell out to the bound, and each edge from there outward: the cubed speed that just
  // reaches the edge, and the weight of all slower speeds.
  struct Row {
    std::vector<float> cubed_speeds, weights;
    double escape_speed;
  };
  std::vector<Row> rows_;
  double clipped_share_ = 0;
};

}  // namespace starwake::nbody
