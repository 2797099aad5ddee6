#include "tools/fit/estimator.hpp"

#include <algorithm>

#include "tools/fit/region.hpp"
#include "tools/fit/workers.hpp"

namespace starwake::fit {
namespace {

// In units of the samples' mean squared distance. The widest kernel is almost linear.
constexpr double kReaches[] = {1, 4, 32};
constexpr double kRidges[] = {1e-4, 1e-3, 4e-3, 0.016, 0.06, 0.25};

double squared_distance(const Point& a, const Point& b) {
  const Point offset = difference(a, b);
  return inner(offset, offset);
}

double kernel(double squared_distance, double reach) {
  return 1 + portable::exp(-squared_distance / reach);
}

}  // namespace

Estimator::Estimator(const Rows& summaries, const Rows& places, const Point& observed,
                     size_t threads)
    : mean_place_(mean_of(places)) {
  choose_features(summaries, places);
  for (const Point& sample : summaries) samples_.push_back(features_of(sample));
  const size_t count = samples_.size();
  const Point target = features_of(observed);
  for (size_t i = 0; i < count; ++i) nearest_.push_back(i);
  std::ranges::stable_sort(nearest_, {},
                           [&](size_t i) { return squared_distance(samples_[i], target); });
  nearest_.resize(std::min(count, std::max(count / 2, 6 * mean_place_.size() + 10)));
  Rows distances = zeros(count, count);
  double typical = 1e-9;
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j < i; ++j) {
      distances[i][j] = squared_distance(samples_[i], samples_[j]);
      typical += 2 * distances[i][j] / static_cast<double>(count * count);
    }
  }
  std::vector<Regression> all(std::size(kReaches) * std::size(kRidges));
  in_parallel(all.size(), threads, [&](size_t i, size_t) {
    const double reach = kReaches[i / std::size(kRidges)];
    all[i] = regress(distances, places, reach * typical, kRidges[i % std::size(kRidges)] / reach);
  });
  chosen_ = std::ranges::min(all, {}, &Regression::log_volume);
}

// Those that most samples have, each weighted by its ratio of signal to noise.
void Estimator::choose_features(const Rows& summaries, const Rows& places) {
  for (size_t index = 0; index < summaries.front().size(); ++index) {
    std::vector<double> known;
    for (const Point& sample : summaries) {
      if (!std::isnan(sample[index])) known.push_back(sample[index]);
    }
    if (2 * known.size() < summaries.size()) continue;
    const double spread = (quantile(known, 0.9) - quantile(known, 0.1)) / 2.5;
    if (spread > 0) features_.push_back({index, quantile(known, 0.5), spread, 1});
  }
  Rows terms;
  Rows outputs;
  for (size_t k = 0; k < places.size(); ++k) {
    Point& own = terms.emplace_back(quadratic_terms(difference(places[k], mean_place_)));
    if (3 * own.size() > places.size()) own.resize(1 + mean_place_.size());
    outputs.push_back(features_of(summaries[k]));
  }
  const Rows slopes = least_squares(terms, outputs);
  const double freedom = static_cast<double>(terms.size()) - static_cast<double>(terms[0].size());
  const Point mean = mean_of(outputs);
  for (size_t f = 0; f < features_.size() && freedom > 0; ++f) {
    double noise = 1e-4;
    double total = 1e-4;
    for (size_t k = 0; k < terms.size(); ++k) {
      noise += square(outputs[k][f] - inner(slopes[f], terms[k])) / freedom;
      total += square(outputs[k][f] - mean[f]) / static_cast<double>(terms.size() - 1);
    }
    // One without signal keeps some weight, because it may share the noise of others.
    features_[f].weight = std::sqrt((std::max(0.0, 1 - noise / total) + 0.02) / noise);
  }
}

// Far values are drawn in, so that one wild bin decides nothing.
Point Estimator::features_of(const Point& summaries) const {
  constexpr double kFarthest = 4;
  Point values;
  for (const auto& [index, middle, spread, weight] : features_) {
    const double x = std::isnan(summaries[index]) ? 0 : (summaries[index] - middle) / spread;
    values.push_back(weight * kFarthest * portable::tanh(x / kFarthest));
  }
  return values;
}

Estimator::Regression Estimator::regress(const Rows& squared_distances, const Rows& places,
                                         double reach, double ridge) const {
  const size_t count = places.size();
  Rows gram = zeros(count, count);
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j <= i; ++j) gram[i][j] = kernel(squared_distances[i][j], reach);
    gram[i][i] += ridge;
  }
  const Cholesky factor(std::move(gram));
  const Point diagonal = factor.inverse_diagonal();
  Regression regression{reach, zeros(mean_place_.size(), count), {}};
  Rows errors = zeros(nearest_.size(), mean_place_.size());
  for (size_t c = 0; c < mean_place_.size(); ++c) {
    Point& weights = regression.weights[c];
    for (size_t i = 0; i < count; ++i) weights[i] = places[i][c] - mean_place_[c];
    weights = factor.solve(weights);
    for (size_t k = 0; k < nearest_.size(); ++k)
      errors[k][c] = weights[nearest_[k]] / diagonal[nearest_[k]];
  }
  regression.covariance = second_moments(errors);
  regression.log_volume = Region(mean_place_, regression.covariance, 1).shape().log_determinant();
  return regression;
}

Point Estimator::place_of(const Point& summaries) const {
  const Point features = features_of(summaries);
  Point likeness;
  for (const Point& sample : samples_)
    likeness.push_back(kernel(squared_distance(sample, features), chosen_.reach));
  Point place = mean_place_;
  for (size_t c = 0; c < place.size(); ++c)
    place[c] = std::clamp(place[c] + inner(chosen_.weights[c], likeness), 0.0, 1.0);
  return place;
}

}  // namespace starwake::fit
