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

Estimator::Estimator(const Samples& samples, const Point& observed, size_t threads)
    : features_(samples), mean_place_(mean_of(samples.places)) {
  for (const Point& summaries : samples.summaries) samples_.push_back(features_.of(summaries));
  const size_t count = samples_.size();
  const Point target = features_.of(observed);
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
    all[i] = regress(distances, samples.places, reach * typical,
                     kRidges[i % std::size(kRidges)] / reach);
  });
  chosen_ = std::ranges::min(all, {}, &Regression::log_volume);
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
  const Point features = features_.of(summaries);
  Point likeness;
  for (const Point& sample : samples_)
    likeness.push_back(kernel(squared_distance(sample, features), chosen_.reach));
  Point place = mean_place_;
  for (size_t c = 0; c < place.size(); ++c)
    place[c] = std::clamp(place[c] + inner(chosen_.weights[c], likeness), 0.0, 1.0);
  return place;
}

}  // namespace starwake::fit
