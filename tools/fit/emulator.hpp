// A likelihood that is learnt from runs: their features are a smooth function of the place, plus
// correlated noise with heavy tails. Unlike the Estimator, it is not drawn towards the middle of
// the runs, and it finds a best place that lies at the edge of a plateau.
#pragma once

#include <functional>

#include "tools/fit/features.hpp"
#include "tools/fit/region.hpp"

namespace starwake::fit {

class Emulator {
 public:
  // The noise's covariance is learnt whole.
  static constexpr size_t kMostFeatures = 250;

  // The rough one has its steps where the samples are dense. The fine one takes longer, and also
  // follows a steep change where they are sparse, as they are beside a plateau.
  enum class Detail { kRough, kFine };

  Emulator(const Samples& samples, Detail detail, size_t threads);

  // Places near the samples, spread `widening` times as far as the summaries allow.
  Rows draw(const Point& summaries, size_t count, double widening, Random& random) const;
  // The likeliest place among the samples.
  Point place_of(const Point& summaries, Random& random) const;

 private:
  // A smooth step along one coordinate.
  struct Step {
    size_t coordinate;
    double middle, width;
  };

  void add_steps(size_t coordinate, size_t count,
                 const std::function<double(double share)>& edge_at);
  Point terms_at(const Point& place) const;
  void learn(const Rows& features);
  double log_likelihood(const Point& place, const Point& whitened_features) const;
  Point walk(const Point& whitened_features, double temperature, Random& random) const;

  size_t threads_;
  Features features_;
  Rows places_;
  Region support_;
  std::vector<Step> steps_;
  Cholesky noise_{{}};
  Rows slopes_;  // of the whitened features, by term
};

}  // namespace starwake::fit
