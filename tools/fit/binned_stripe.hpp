// A quick stand-in for separation's likelihood, with a gradient: the stars are counted in cells of
// about a degree and a quarter of a magnitude. Its cost does not grow with the stars.
#pragma once

#include "common/runtime/device.hpp"
#include "separation/model.hpp"
#include "tools/fit/space.hpp"

namespace starwake::fit {

// All that depends on the stripe and its stars alone. binned.h explains the arrays.
struct StripeCells {
  StripeCells(const separation::Model& stripe, const separation::Stars& stars);

  separation::Model model;
  double star_count;
  double stars_outside = 0;  // the volume; they count in its nearest cells
  BinnedLayout layout{};
  std::vector<double> sights, distances, response, exposure, counts;
};

// Computes on one thread of the CPU.
class BinnedStripe {
 public:
  BinnedStripe(const StripeCells& cells, ComputeOptions options, Host& host);

  // The natural logarithm of the counts' likelihood, but for a constant. Both lists are in the
  // order of the command line.
  double log_likelihood(const Point& values, Point* gradient = nullptr);

 private:
  std::vector<double> plane_sums(const Array<double>& planes, size_t count) const;
  std::vector<double> tube_slopes(const Point& values, const std::vector<double>& mean_gains);

  const StripeCells& cells_;
  Device device_;
  Kernel fill_fields_, score_lines_, nudge_tubes_;
  Array<Density> densities_, moved_;
  Array<double> sights_, distances_, response_, exposure_, counts_;
  Array<double> factors_, fields_, ratios_, gains_, sums_;
};

}  // namespace starwake::fit
