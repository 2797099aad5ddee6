// A histogram as one list of numbers: those that the script's likelihood compares with the data.
#pragma once

#include "common/random.hpp"
#include "nbody/score/likelihood.hpp"
#include "tools/fit/space.hpp"

namespace starwake::fit {

// A number that was not measured is NaN.
class Summaries {
 public:
  explicit Summaries(const nbody::Scorer& scorer);

  Point of_data() const;
  // As if it were observed: noise makes up what its errors lack of the data's.
  Point of_model(const nbody::Histogram& model, Random& random) const;

 private:
  std::vector<nbody::Measurement> measure(const nbody::Histogram& histogram) const;

  const nbody::Scorer& scorer_;
  std::vector<nbody::Measurement> data_;
};

}  // namespace starwake::fit
