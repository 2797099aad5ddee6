// The summaries that can be learnt from, on one scale.
#pragma once

#include "tools/fit/algebra.hpp"

namespace starwake::fit {

// Runs: each has summaries, in which NaN is unknown, and the place that they came from.
struct Samples {
  Rows summaries, places;

  size_t size() const { return places.size(); }
};

// Those that most samples have, each weighted by its ratio of signal to noise.
class Features {
 public:
  explicit Features(const Samples& samples);

  size_t size() const { return chosen_.size(); }
  // Far values are drawn in, so that one wild bin decides nothing.
  Point of(const Point& summaries) const;

 private:
  struct Feature {
    size_t index;
    double middle, spread, weight;
  };

  std::vector<Feature> chosen_;
};

}  // namespace starwake::fit
