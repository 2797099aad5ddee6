// A table of observed stars, brought into a simulation's frame and units.
#pragma once

#include <cmath>
#include <map>
#include <vector>

#include "common/host.hpp"
#include "common/io/file.hpp"
#include "kernels/nbody/types.h"

namespace starwake::catalogue {

constexpr size_t kMostStars = 50'000'000;

// As in a histogram. NaN: not measured.
struct Star {
  double lambda, beta;
  double velocity = NAN, velocity_error = NAN;
  double distance = NAN;
  double pm_ra = NAN, pm_dec = NAN;
};

// The user's own name for a quantity's column, by the quantity's usual name.
using ColumnNames = std::map<std::string, std::string, std::less<>>;

// Lambda is wrapped as the view's grid wants it. A note lists the columns that were used.
std::vector<Star> read_catalogue(const Path& path, const Viewpoint& view, const ColumnNames& names,
                                 Host& host);

}  // namespace starwake::catalogue
