#include "tools/fit/summaries.hpp"

#include <algorithm>

#include "tools/fit/region.hpp"

namespace starwake::fit {

using nbody::Histogram;
using nbody::Measurement;

Summaries::Summaries(const nbody::Scorer& scorer)
    : scorer_(scorer), data_(measure(scorer.data())) {}

std::vector<Measurement> Summaries::measure(const Histogram& histogram) const {
  const Histogram& data = scorer_.data();
  std::vector<size_t> used;
  for (size_t k = 0; k < data.rows.size(); ++k) {
    if (!data.is_masked(k)) used.push_back(k);
  }
  const auto total_of = [&](const std::vector<size_t>& rows) {
    double sum = 0;
    double variance = 0;
    for (const size_t k : rows) {
      sum += histogram.rows[k].fraction.value;
      variance += square(histogram.rows[k].fraction.error);
    }
    return Measurement{sum, std::sqrt(variance)};
  };

  // The offsets keep the logarithm and the roots tame where there are no stars.
  const double unit = histogram.count * histogram.body_mass;
  const double mass = unit * total_of(used).value + 0.01 * data.count * data.body_mass;
  std::vector<Measurement> all = {{portable::log(mass), unit * total_of(used).error / mass}};
  const std::vector<LambdaRange> whole = {{-INFINITY, INFINITY}};
  for (const LambdaRange& range : data.ranges.empty() ? whole : data.ranges) {
    std::vector<size_t> rows = used;
    std::erase_if(rows, [&](size_t k) {
      return data.rows[k].lambda < range.from || data.rows[k].lambda > range.to;
    });
    const double total = std::max(total_of(rows).value, 1e-9);
    for (const size_t k : rows) {
      const Measurement& share = histogram.rows[k].fraction;
      const double offset = std::max(data.rows[k].fraction.error, 1 / data.count);
      const double root = std::sqrt(share.value / total + offset);
      all.push_back({root, std::max(share.error, 1e-12) / total / (2 * root)});
    }
  }
  for (const size_t k : used) {
    for (int s = 0; s < nbody::kStatistics; ++s) {
      if (scorer_.terms()[s] && data.rows[k].statistics[s].error > 0)
        all.push_back(histogram.rows[k].statistics[s]);
    }
  }
  if (scorer_.terms()[nbody::kMomentumTerm]) {
    const auto [mean, error] = histogram.momentum.value_or(nbody::AngularMomentum());
    for (double Vector::*axis : {&Vector::x, &Vector::y, &Vector::z})
      all.push_back({mean.*axis, histogram.momentum ? std::fabs(error.*axis) + 1e-12 : -1});
  }
  return all;
}

Point Summaries::of_data() const {
  Point values;
  for (const Measurement& one : data_) values.push_back(one.value);
  return values;
}

Point Summaries::of_model(const Histogram& model, Random& random) const {
  Point values;
  for (const Measurement& one : measure(model)) {
    const double lack = std::max(0.0, square(data_[values.size()].error) - square(one.error));
    const double value = one.value + std::sqrt(lack) * normal_draw(random);
    values.push_back(one.error > 0 && std::isfinite(value) ? value : NAN);
  }
  return values;
}

}  // namespace starwake::fit
