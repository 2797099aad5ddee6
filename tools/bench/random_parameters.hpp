// Work units from all over the project's search range. The benchmarks and the tests share this.
#pragma once

#include "common/random.hpp"
#include "separation/model.hpp"

namespace starwake::separation {

// Sigma is uniform in its logarithm, so that narrow tubes, which are the hard ones, are common.
inline Parameters random_parameters(Random& random, const Model& model, size_t streams) {
  const Axis& mu = model.boxes[0].mu;
  Parameters unit{random.between(0.8, 1), random.between(0.25, 1.75), {}};
  for (size_t j = 0; j < streams; ++j) {
    unit.streams.push_back({random.between(-20, 20), random.between(mu.min, mu.max),
                            random.between(2, 100), random.between(0, pi), random.between(0, pi),
                            0.1 * portable::pow(250, random.open())});
  }
  return unit;
}

// The largest difference, relative for the integrals and absolute for the likelihoods.
inline double difference(const Result& a, const Result& b) {
  double worst = std::fabs(a.total - b.total);
  const auto include = [&](double x, double y, double scale) {
    if (x == y || (std::isnan(x) && std::isnan(y))) return;
    const double off = std::fabs(x - y) / scale;
    worst = std::isnan(off) ? INFINITY : std::max(worst, off);
  };
  for (size_t j = 0; j < a.integrals.size(); ++j) {
    // Terms underflow below this, so no method has twelve digits there.
    include(a.integrals[j], b.integrals[j], std::max(std::fabs(b.integrals[j]), 1e-280));
    include(a.likelihoods[j], b.likelihoods[j], 1);
  }
  return worst;
}

}  // namespace starwake::separation
