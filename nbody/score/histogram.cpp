#include "nbody/score/histogram.hpp"

#include <fmt/core.h>

#include <cmath>

namespace starwake::nbody {

std::string Histogram::place_of(size_t row) const {
  return lines.empty() ? fmt::format("{}, row {}", name, row + 1)
                       : fmt::format("{}:{}", name, lines[row]);
}

Histogram empty_histogram(const Grid& grid) {
  Histogram histogram;
  histogram.lambda_bins = grid.lambda.bins;
  histogram.beta_bins = grid.beta.bins;
  histogram.ranges = grid.ranges;
  histogram.momentum = grid.momentum;
  for (int i = 0; i < grid.lambda.bins; ++i) {
    for (int j = 0; j < grid.beta.bins; ++j) {
      histogram.rows.push_back({grid.lambda.centre(i), grid.beta.centre(j), {0, 0}, {}});
    }
  }
  return histogram;
}

double count_error(double count, double total, double simulated) {
  if (total == 0) return 0;
  if (count == 0) count = 1;
  return std::sqrt(count * std::max(0.0, 1 - count / simulated)) / total;
}

}  // namespace starwake::nbody
