#include "tools/fit/features.hpp"

#include <algorithm>

#include "common/math.hpp"

namespace starwake::fit {

Features::Features(const Samples& samples) {
  const Rows& summaries = samples.summaries;
  const Rows& places = samples.places;
  for (size_t index = 0; index < summaries.front().size(); ++index) {
    std::vector<double> known;
    for (const Point& sample : summaries) {
      if (!std::isnan(sample[index])) known.push_back(sample[index]);
    }
    if (2 * known.size() < summaries.size()) continue;
    const double spread = (quantile(known, 0.9) - quantile(known, 0.1)) / 2.5;
    if (spread > 0) chosen_.push_back({index, quantile(known, 0.5), spread, 1});
  }
  const Point centre = mean_of(places);
  Rows terms;
  Rows outputs;
  for (size_t k = 0; k < places.size(); ++k) {
    Point& own = terms.emplace_back(quadratic_terms(difference(places[k], centre)));
    if (3 * own.size() > places.size()) own.resize(1 + centre.size());
    outputs.push_back(of(summaries[k]));
  }
  const Rows slopes = least_squares(terms, outputs);
  const double freedom = static_cast<double>(terms.size()) - static_cast<double>(terms[0].size());
  const Point mean = mean_of(outputs);
  for (size_t f = 0; f < chosen_.size() && freedom > 0; ++f) {
    double noise = 1e-4;
    double total = 1e-4;
    for (size_t k = 0; k < terms.size(); ++k) {
      noise += square(outputs[k][f] - inner(slopes[f], terms[k])) / freedom;
      total += square(outputs[k][f] - mean[f]) / static_cast<double>(terms.size() - 1);
    }
    // One without signal keeps some weight, because it may share the noise of others.
    chosen_[f].weight = std::sqrt((std::max(0.0, 1 - noise / total) + 0.02) / noise);
  }
}

Point Features::of(const Point& summaries) const {
  constexpr double kFarthest = 4;
  Point values;
  for (const auto& [index, middle, spread, weight] : chosen_) {
    const double x = std::isnan(summaries[index]) ? 0 : (summaries[index] - middle) / spread;
    values.push_back(weight * kFarthest * portable::tanh(x / kFarthest));
  }
  return values;
}

}  // namespace starwake::fit
