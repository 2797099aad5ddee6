// Learns from simulations how to read the parameters off a histogram's summaries, by kernel ridge
// regression. What varies by chance from run to run gets no weight, whatever its stated error.
#pragma once

#include "tools/fit/algebra.hpp"

namespace starwake::fit {

class Estimator {
 public:
  // Each sample has summaries, in which NaN is unknown, and the place that they came from.
  // The regression is tuned for the half of them that are most like `observed`.
  Estimator(const Rows& summaries, const Rows& places, const Point& observed, size_t threads);

  Point place_of(const Point& summaries) const;

  // The covariance of the errors with which those samples are placed when they are left out.
  const Rows& covariance() const { return chosen_.covariance; }

 private:
  struct Feature {
    size_t index;
    double middle, spread, weight;
  };
  struct Regression {
    double reach = 1;  // of the kernel, squared
    Rows weights;      // by coordinate
    Rows covariance;
    double log_volume = 0;
  };

  void choose_features(const Rows& summaries, const Rows& places);
  Point features_of(const Point& summaries) const;
  Regression regress(const Rows& squared_distances, const Rows& places, double reach,
                     double ridge) const;

  std::vector<Feature> features_;
  Rows samples_;
  std::vector<size_t> nearest_;
  Point mean_place_;
  Regression chosen_;
};

}  // namespace starwake::fit
