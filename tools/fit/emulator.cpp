#include "tools/fit/emulator.hpp"

#include <algorithm>

#include "tools/fit/minimise.hpp"
#include "tools/fit/workers.hpp"

namespace starwake::fit {
namespace {

// Along each coordinate.
constexpr size_t kStepsAtQuantiles = 8;
constexpr size_t kEvenSteps = 16;
// Of Student's distribution, which the noise is taken to follow.
constexpr double kFreedom = 8;

Rows scaled(Rows rows, const Point& factors) {
  for (size_t k = 0; k < rows.size(); ++k) {
    for (double& value : rows[k]) value *= factors[k];
  }
  return rows;
}

// What the terms leave unexplained.
Point residual(Point values, const Point& terms, const Rows& slopes) {
  for (size_t t = 0; t < terms.size(); ++t) {
    for (size_t f = 0; f < values.size(); ++f) values[f] -= terms[t] * slopes[t][f];
  }
  return values;
}

// The fewer the samples, the less their correlations are trusted.
Cholesky noise_of(const Rows& residuals) {
  Rows covariance = second_moments(residuals);
  const double doubt = 0.01 + square(1.0 * covariance.size() / residuals.size());
  for (size_t f = 0; f < covariance.size(); ++f)
    covariance[f][f] += doubt * covariance[f][f] + 1e-9;
  return Cholesky(std::move(covariance));
}

}  // namespace

Emulator::Emulator(const Samples& samples, Detail detail, size_t threads)
    : threads_(threads),
      features_(samples),
      places_(samples.places),
      support_(mean_of(places_), covariance_of(places_), 1) {
  const Rows coordinates = transposed(places_);
  for (size_t c = 0; c < coordinates.size(); ++c) {
    const auto at_quantile = [&](double share) {
      return quantile(coordinates[c], std::clamp(share, 0.01, 0.99));
    };
    add_steps(c, kStepsAtQuantiles, at_quantile);
    if (detail == Detail::kRough) continue;
    const double low = at_quantile(0);
    const double high = at_quantile(1);
    add_steps(c, kEvenSteps, [&](double share) { return low + (high - low) * share; });
  }
  Rows features;
  for (const Point& summaries : samples.summaries) features.push_back(features_.of(summaries));
  learn(features);
}

void Emulator::add_steps(size_t coordinate, size_t count,
                         const std::function<double(double)>& edge_at) {
  for (size_t k = 0; k < count; ++k) {
    const double from = edge_at(1.0 * k / count);
    const double to = edge_at((k + 1.0) / count);
    steps_.push_back({coordinate, (from + to) / 2, to - from + 1e-9});
  }
}

Point Emulator::terms_at(const Point& place) const {
  Point terms = quadratic_terms(support_.whitened(place));
  for (const auto& [coordinate, middle, width] : steps_) {
    const double x = (place[coordinate] - middle) / width;
    terms.push_back(x / std::sqrt(1 + x * x));
  }
  return terms;
}

// Ridge regression. Each pass gives wild runs less weight, and terms that explain only noise a
// larger penalty, as in automatic relevance determination.
void Emulator::learn(const Rows& features) {
  constexpr int kPasses = 5;
  Rows terms;
  for (const Point& place : places_) terms.push_back(terms_at(place));
  const auto count = static_cast<double>(terms.size());
  const auto feature_count = static_cast<double>(features_.size());
  Point penalties(terms.front().size(), 10 / count);
  Point root_weights(terms.size(), 1);
  for (int pass = 0; pass < kPasses; ++pass) {
    const Rows weighted_terms = scaled(terms, root_weights);
    Rows moments = second_moments(weighted_terms);
    for (size_t t = 0; t < moments.size(); ++t) moments[t][t] += penalties[t];
    const Cholesky factor(std::move(moments));
    slopes_ = transposed(solve_for_outputs(factor, weighted_terms, scaled(features, root_weights)));
    slopes_.resize(penalties.size());  // there may be no features
    Rows residuals;
    for (size_t k = 0; k < terms.size(); ++k)
      residuals.push_back(residual(features[k], terms[k], slopes_));
    noise_ = noise_of(scaled(residuals, root_weights));

    const Point inverse = factor.inverse_diagonal();
    for (size_t t = 0; t < penalties.size(); ++t) {
      slopes_[t] = noise_.forward(slopes_[t]);
      const double signal = count * inner(slopes_[t], slopes_[t]) + 1e-9;
      penalties[t] =
          std::clamp(feature_count * (1 - penalties[t] * inverse[t]) / signal, 1e-8, 1e4);
    }
    for (size_t k = 0; k < terms.size(); ++k) {
      const Point z = noise_.forward(residuals[k]);
      root_weights[k] = 1 / std::sqrt(kFreedom + inner(z, z));
    }
    const double mean_weight = inner(root_weights, root_weights) / count;
    for (double& root : root_weights) root /= std::sqrt(mean_weight);
  }
}

double Emulator::log_likelihood(const Point& place, const Point& whitened_features) const {
  const Point z = residual(whitened_features, terms_at(place), slopes_);
  return -(kFreedom + static_cast<double>(z.size())) / 2 * portable::log(kFreedom + inner(z, z));
}

// Metropolis's walk, cooled over its first half. Its strides are differences of samples, so they
// have the samples' shape.
Point Emulator::walk(const Point& whitened_features, double temperature, Random& random) const {
  constexpr double kFirstTemperature = 10;
  const auto any_place = [&]() -> const Point& { return places_[random.below(places_.size())]; };
  Point place = any_place();
  double height = log_likelihood(place, whitened_features);
  const size_t strides = 100 + 80 * place.size();
  for (size_t stride = 0; stride < strides; ++stride) {
    const double heat =
        portable::pow(kFirstTemperature / temperature, std::max(0.0, 1 - 2.0 * stride / strides));
    const double length = square(random.between(0.2, 1));
    const Point& from = any_place();
    Point next = difference(any_place(), from);
    for (size_t c = 0; c < next.size(); ++c) next[c] = place[c] + length * next[c];
    if (!is_in_cube(next) || !support_.covers(next)) continue;
    const double next_height = log_likelihood(next, whitened_features);
    if (next_height - height < heat * temperature * portable::log(random.open())) continue;
    place = std::move(next);
    height = next_height;
  }
  return place;
}

Rows Emulator::draw(const Point& summaries, size_t count, double widening, Random& random) const {
  const Point whitened_features = noise_.forward(features_.of(summaries));
  return seeded_in_parallel(count, threads_, random, [&](size_t, Random& own) {
    return walk(whitened_features, square(widening), own);
  });
}

// One long search ends on a broad, lower hill more often than the best of several short ones.
Point Emulator::place_of(const Point& summaries, Random& random) const {
  const Point whitened_features = noise_.forward(features_.of(summaries));
  const auto cost = [&](const Point& place) {
    return std::max(0.0, support_.excess(place)) - log_likelihood(place, whitened_features);
  };
  Space box;
  for (const Point& coordinate : transposed(places_))
    box.push_back({"", std::ranges::min(coordinate), std::ranges::max(coordinate)});
  const int size = static_cast<int>(box.size());
  const Effort effort = {5U * (size + 1), 20 * size * size + 100};
  const std::vector<Minimum> found = seeded_in_parallel(
      16, threads_, random, [&](size_t, Random& own) { return explore(cost, box, effort, own); });
  return std::ranges::min(found, {}, &Minimum::value).at;
}

}  // namespace starwake::fit
