#include "tools/catalogue/binning.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "nbody/score/clipping.hpp"

namespace starwake::catalogue {
namespace {

using namespace nbody;
using Members = std::vector<const Star*>;

// In proportion to the solid angle of a band of beta.
double area_of(Interval beta) {
  const auto height = [](double angle) {
    return portable::sin(radians(std::clamp(angle, -90.0, 90.0)));
  };
  return height(beta.to) - height(beta.from);
}

// A hair short at each end, so that a mask which ends on a border leaves the next bin alone.
Interval inside(double centre, const GridAxis& axis) {
  const double half = axis.width() * (0.5 - 1e-9);
  return {centre - half, centre + half};
}

bool is_masked(const Row& row, const Binning& binning) {
  const Interval lambda = inside(row.lambda, binning.grid.lambda);
  return std::ranges::any_of(binning.masks, [&](const Mask& mask) {
    return mask.beta.overlaps(inside(row.beta, binning.grid.beta)) &&
           std::ranges::any_of(std::array{-360, 0, 360}, [&](int turn) {
             return mask.lambda.overlaps({lambda.from + turn, lambda.to + turn});
           });
  });
}

std::vector<double> measured(const Members& members, double Star::*quantity) {
  std::vector<double> values;
  for (const Star* star : members) {
    if (!std::isnan(star->*quantity)) values.push_back(star->*quantity);
  }
  return values;
}

// A model's bodies have no errors of measurement, so these must come out of the data's spread.
Measurement intrinsic(Measurement dispersion, const Members& members) {
  double variance = 0;
  double count = 0;
  for (const Star* star : members) {
    if (std::isnan(star->velocity + star->velocity_error)) continue;
    variance += square(star->velocity_error);
    ++count;
  }
  if (count == 0 || dispersion.error <= 0) return dispersion;
  const double left = square(dispersion.value) - variance / count;
  if (left <= 0) return {};
  return {std::sqrt(left), dispersion.error * dispersion.value / std::sqrt(left)};
}

void measure(Row& row, const Members& members, const ObservingSettings& settings) {
  const auto statistics = [&](double Star::*quantity, const Clip& clip) {
    return clipped_statistics(measured(members, quantity), clip);
  };
  auto& s = row.statistics;
  std::tie(s[kMeanBeta], s[kBetaDispersion]) = statistics(&Star::beta, settings.beta);
  std::tie(s[kMeanVelocity], s[kVelocityDispersion]) =
      statistics(&Star::velocity, settings.velocity);
  s[kVelocityDispersion] = intrinsic(s[kVelocityDispersion], members);
  s[kMeanDistance] = statistics(&Star::distance, settings.distance).first;
  s[kMeanPmDec] = statistics(&Star::pm_dec, settings.proper_motion).first;
  s[kMeanPmRa] = statistics(&Star::pm_ra, settings.proper_motion).first;
}

// The stars that a background puts in each row, and the variance of that number.
std::vector<std::pair<double, double>> expected_from(const Background& background,
                                                     const Viewpoint& view, const Grid& grid) {
  std::vector<double> counts(grid.lambda.bins);
  for (const Star& star : background.stars) {
    const double row = formula::bucket_at(view, star.lambda, grid.beta.centre(0), false);
    if (row < grid.lambda.bins * grid.beta.bins)
      ++counts[static_cast<size_t>(row) / grid.beta.bins];
  }
  std::vector<std::pair<double, double>> expected;
  const double half = grid.beta.width() / 2;
  for (const double count : counts) {
    for (int j = 0; j < grid.beta.bins; ++j) {
      const double centre = grid.beta.centre(j);
      const double scale = background.scale * area_of({centre - half, centre + half}) /
                           area_of({grid.beta.start, grid.beta.end});
      expected.emplace_back(scale * count, square(scale) * count);
    }
  }
  return expected;
}

}  // namespace

Background background_in(std::span<const Star> stars, std::span<const Interval> bands,
                         const Grid& grid) {
  std::vector<Interval> taken = {{grid.beta.start, grid.beta.end}};
  Background background;
  double area = 0;
  for (const Interval band : bands) {
    for (const Interval other : taken) {
      if (!band.overlaps(other)) continue;
      throw Error("the background's band of beta from {} to {} overlaps {} from {} to {}",
                  band.from, band.to, other.from == grid.beta.start ? "the grid" : "that",
                  other.from, other.to);
    }
    taken.push_back(band);
    area += area_of(band);
    std::ranges::copy_if(stars, std::back_inserter(background.stars),
                         [&](const Star& star) { return band.holds(star.beta); });
  }
  background.scale = area_of(taken[0]) / area;
  return background;
}

Histogram histogram_of(std::span<const Star> stars, const Binning& binning, Host& host) {
  const Viewpoint view = viewpoint_of(binning.observing, binning.grid);
  Histogram histogram = empty_histogram(binning.grid);
  histogram.ranges.clear();
  histogram.momentum.reset();
  histogram.body_mass = binning.star_mass / kSolarMassesPerUnit;
  std::vector<Members> members(histogram.rows.size());
  for (const Star& star : stars) {
    const double row = formula::bucket_at(view, star.lambda, star.beta, false);
    if (row < static_cast<double>(members.size()))
      members[static_cast<size_t>(row)].push_back(&star);
  }
  const auto expected =
      expected_from(binning.background.value_or(Background()), view, binning.grid);

  size_t below_background = 0;
  for (size_t k = 0; k < members.size(); ++k) {
    Row& row = histogram.rows[k];
    const auto count = static_cast<double>(members[k].size());
    const auto [background, variance] = expected[k];
    // Until the total is known, the fraction is a count.
    row.fraction = {std::max(0.0, count - background), std::sqrt(std::max(1.0, count + variance))};
    // Which of a bin's stars are background is not known, and they would bias every statistic.
    if (!binning.background) measure(row, members[k], binning.observing);
    histogram.masked.push_back(is_masked(row, binning));
    if (histogram.masked.back()) continue;
    histogram.count += row.fraction.value;
    below_background += count < background ? 1 : 0;
  }
  histogram.count = std::round(histogram.count);
  if (histogram.count == 0) {
    throw Error(
        "no star is left in the unmasked bins of the grid, Lambda from {} to {} and beta from {} "
        "to {}",
        binning.grid.lambda.start, binning.grid.lambda.end, binning.grid.beta.start,
        binning.grid.beta.end);
  }
  for (Row& row : histogram.rows)
    row.fraction = {row.fraction.value / histogram.count, row.fraction.error / histogram.count};
  if (below_background > 0)
    host.note(fmt::format("{} bins hold fewer stars than their background, and count as 0",
                          below_background));
  return histogram;
}

}  // namespace starwake::catalogue
