#include "tools/fit/region.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/io/table.hpp"

namespace starwake::fit {
namespace {

bool is_logarithmic(const Parameter& range) {
  return range.lower > 0 && range.upper >= 4 * range.lower;
}

// It stays positive definite when it comes from fewer samples than it has rows.
Cholesky factor_of(Rows covariance, double scale) {
  for (size_t i = 0; i < covariance.size(); ++i) {
    covariance[i][i] = 1.001 * covariance[i][i] + 1e-12;
    for (double& entry : covariance[i]) entry *= square(scale);
  }
  return Cholesky(std::move(covariance));
}

}  // namespace

Point Cube::place_of(const Point& values) const {
  Point place;
  for (const size_t i : free_) {
    const Parameter& p = space_[i];
    place.push_back(is_logarithmic(p)
                        ? portable::log(values[i] / p.lower) / portable::log(p.upper / p.lower)
                        : (values[i] - p.lower) / (p.upper - p.lower));
  }
  return place;
}

Point Cube::unbounded_values_at(const Point& place) const {
  Point values = clamped(space_, Point(space_.size()));
  for (size_t k = 0; k < free_.size(); ++k) {
    const Parameter& p = space_[free_[k]];
    const double value = is_logarithmic(p) ? p.lower * portable::pow(p.upper / p.lower, place[k])
                                           : p.lower + (p.upper - p.lower) * place[k];
    const double shared_digits = portable::log10(std::fabs(p.upper) / (p.upper - p.lower) + 1);
    values[free_[k]] =
        parse_number(fmt::format("{:.{}g}", value, 7 + static_cast<int>(shared_digits)))
            .value_or(p.lower);
  }
  return values;
}

bool is_in_cube(const Point& place) {
  return std::ranges::all_of(place, [](double x) { return x >= 0 && x <= 1; });
}

double normal_draw(Random& random) {
  const double radius = std::sqrt(-2 * portable::log(random.open()));
  return radius * portable::cospi(random.between(0, 2));
}

Region::Region(Point centre, Rows covariance, double scale)
    : centre_(std::move(centre)), shape_(factor_of(std::move(covariance), scale)) {}

Region Region::round(Point centre, double width) {
  Rows identity = zeros(centre.size(), centre.size());
  for (size_t i = 0; i < centre.size(); ++i) identity[i][i] = 1;
  return {std::move(centre), identity, width};
}

double Region::excess(const Point& place) const {
  const Point z = whitened(place);
  const auto size = static_cast<double>(z.size());
  return inner(z, z) - (size + 4 * std::sqrt(2 * size));
}

// What falls outside too often is reflected at the walls, which for a wide region is uniform.
Point Region::draw(Random& random) const {
  constexpr int kAttempts = 100;
  Point place(centre_.size());
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    for (double& z : place) z = normal_draw(random);
    place = difference(centre_, shape_.times(place));
    if (is_in_cube(place)) break;
  }
  for (double& x : place) x = std::fabs(x - 2 * std::round(x / 2));
  return place;
}

}  // namespace starwake::fit
