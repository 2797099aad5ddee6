// Learns from simulations how to read the parameters off a histogram's summaries, by kernel ridge
// regression. What varies by chance from run to run gets no weight, whatever its stated error.
#pragma once

#include "tools/fit/features.hpp"

namespace starwake::fit {

class Estimator {
 public:
  // The regression is tuned for the half of the samples that are most like `observed`.
  Estimator(const Samples& samples, const Point& observed, size_t threads);

  size_t feature_count() const { return features_.size(); }
  Point place_of(const Point& summaries) const;

  // The covariance of the errors with which those samples are placed when they are left out.
  const Rows& covariance() const { return chosen_.covariance; }

 private:
  struct Regression {
    double reach = 1;  // of the kernel, squared
    Rows weights;      // by coordinate
    Rows covariance;
    double log_volume = 0;
  };

  Regression regress(const Rows& squared_distances, const Rows& places, double reach,
                     double ridge) const;

  Features features_;
  Rows samples_;
  std::vector<size_t> nearest_;
  Point mean_place_;
  Regression chosen_;
};

}  // namespace starwake::fit
