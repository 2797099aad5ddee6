// A trust-region method for a noisy score: each round fits a quadratic to a cloud of runs.
#include <algorithm>

#include "tools/fit/minimise.hpp"
#include "tools/fit/stream.hpp"

namespace starwake::fit {
namespace {

constexpr int kMostRounds = 10;
constexpr double kLeastGain = 0.02;

// The score as a quadratic in a region's whitened coordinates.
struct Bowl {
  Point coefficients;
  double relief = 0;  // its standard deviation over the runs
  double noise = 0;   // that of the runs about it

  Bowl(const Cube& cube, const Region& region, const Ledger& ledger) {
    Rows terms;
    std::vector<double> scores;
    for (const Evaluation& run : ledger.evaluations()) {
      const Point place = cube.place_of(run.trial.parameters);
      if (!run.trial.is_exact() || !region.covers(place)) continue;
      terms.push_back(quadratic_terms(region.whitened(place)));
      scores.push_back(-run.likelihood());
    }
    if (scores.empty()) return;
    // A few failures must not bend it.
    const double middle = quantile(scores, 0.5);
    const double ceiling = 10 * (middle - quantile(scores, 0));
    Rows outputs;
    for (const double score : scores) outputs.push_back({std::min(score - middle, ceiling)});
    coefficients = least_squares(terms, outputs).front();
    const double mean = mean_of(outputs).front();
    const auto count = static_cast<double>(scores.size());
    for (size_t k = 0; k < scores.size(); ++k) {
      const double value = inner(coefficients, terms[k]);
      relief += square(value - mean) / count;
      noise += square(outputs[k][0] - value) / std::max(1.0, count - terms[k].size());
    }
    relief = std::sqrt(relief);
    noise = std::sqrt(noise);
  }

  Point slope_at(const Point& z) const {
    Point slope(coefficients.begin() + 1, coefficients.begin() + 1 + std::ssize(z));
    size_t next = 1 + z.size();
    for (size_t i = 0; i < z.size(); ++i) {
      for (size_t j = 0; j <= i; ++j, ++next) {
        slope[i] += coefficients[next] * z[j];
        slope[j] += coefficients[next] * z[i];
      }
    }
    return slope;
  }
};

// A steep wall keeps it among the runs.
Point lowest_place(const Bowl& bowl, const Cube& cube, const Region& region) {
  const double reach = 1.5 * static_cast<double>(cube.size()) + 2;  // squared
  const Function score = [&](const Point& place, Point* gradient) {
    const Point z = region.whitened(place);
    const double beyond = std::max(0.0, inner(z, z) - reach);
    if (gradient != nullptr) {
      Point slope = bowl.slope_at(z);
      for (size_t i = 0; i < z.size(); ++i) slope[i] = slope[i] / bowl.relief + 4 * beyond * z[i];
      *gradient = region.shape().backward(slope);
    }
    return inner(bowl.coefficients, quadratic_terms(z)) / bowl.relief + square(beyond);
  };
  return minimise(score, cube.bounds(), region.centre(), {1e-6, 200},
                  Cholesky(region.shape().inverse()))
      .at;
}

}  // namespace

void polish_stream(const Cube& cube, const Location& start, Ledger& ledger, Random& random) {
  const size_t terms = quadratic_terms(start.place).size();
  const size_t batch = std::min<size_t>(64, (3 * terms + 15) / 16 * 8);
  Point centre = start.place;
  double scale = 1;
  for (int round = 0; round < kMostRounds; ++round) {
    const Region region(centre, start.covariance, scale);
    std::vector<Point> points = {cube.values_at(centre)};
    while (points.size() < batch) points.push_back(cube.values_at(region.draw(random)));
    ledger.likelihoods("polish", points);
    const Bowl bowl(cube, region, ledger);
    if (bowl.relief < kLeastGain) break;
    centre = lowest_place(bowl, cube, region);
    const Point step = region.whitened(centre);
    const double gain = bowl.coefficients[0] - inner(bowl.coefficients, quadratic_terms(step));
    if (round > 0 && bowl.relief < bowl.noise && gain < bowl.noise) break;
    const bool goes_on = inner(step, step) > 1.5 * static_cast<double>(step.size()) + 1;
    scale *= goes_on && gain > bowl.noise ? 1.3 : 0.5;
  }
  ledger.likelihoods("polish", {cube.values_at(centre)});
}

}  // namespace starwake::fit
