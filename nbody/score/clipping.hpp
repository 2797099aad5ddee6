// Means and dispersions with the outliers clipped.
#pragma once

#include <span>

#include "nbody/score/histogram.hpp"

namespace starwake::nbody {

struct Clip {
  double sigmas = 2.5;
  double correction = 1.111;  // makes up for the tails that are cut off
  int rounds = 6;
};

// The mean and the dispersion of one bin. Each round clips the whole bin afresh. Ten values or
// fewer measure neither. The values are overwritten.
std::pair<Measurement, Measurement> clipped_statistics(std::span<double> values, const Clip& clip);

// The mean and the spread. A body that is clipped on any axis stays out. Nothing for fewer than
// two.
std::optional<AngularMomentum> clipped_momentum(std::vector<Vector> momenta, const Clip& clip);

}  // namespace starwake::nbody
