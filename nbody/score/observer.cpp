#include "nbody/score/observer.hpp"

#include <algorithm>
#include <numeric>

#include "common/error.hpp"

namespace starwake::nbody {

Viewpoint viewpoint_of(const ObservingSettings& settings, const Grid& grid) {
  Viewpoint view{};
  view.stream_frame =
      rotation_about_z(-grid.psi) * rotation_about_x(-grid.theta) * rotation_about_z(-grid.phi);
  // The Galactic pole and the longitude of the celestial one, for J2000.
  view.equatorial_frame = rotation_about_z(192.85948) * rotation_about_y(90 - 27.12825) *
                          rotation_about_z(180 - 122.93192);
  view.sun_velocity = settings.sun_velocity;
  view.sun_distance = settings.sun_distance;
  view.lambda_start = grid.lambda.start;
  view.lambda_width = grid.lambda.width();
  view.lambda_bins = grid.lambda.bins;
  view.beta_start = grid.beta.start;
  view.beta_width = grid.beta.width();
  view.beta_bins = grid.beta.bins;
  return view;
}

VisibleBodies visible_bodies(const Bodies& bodies) {
  VisibleBodies visible;
  for (size_t i = 0; i < bodies.size(); ++i) {
    if (bodies[i].dark) continue;
    if (visible.count > 0 && std::fabs(bodies[i].mass - visible.mass) > 1e-9 * visible.mass) {
      throw Error(
          "a histogram needs visible bodies of one mass, but body {} has {} and earlier ones have "
          "{}",
          i + 1, bodies[i].mass, visible.mass);
    }
    visible = {visible.count + 1, bodies[i].mass};
  }
  return visible;
}

Observer::Observer(Device& device, Layout layout, const ObservingSettings& settings,
                   const Grid& grid, VisibleBodies visible,
                   std::optional<std::vector<LambdaRange>> momentum_ranges)
    : device_(device),
      layout_(layout),
      settings_(settings),
      view_(viewpoint_of(settings, grid)),
      empty_(empty_histogram(grid)),
      momentum_ranges_(std::move(momentum_ranges)),
      observe_(device.kernel(nbody_kernels::program, "observe")),
      observed_(device.allocate<double>(size_t{momentum_ranges_ ? kObservedPlanes : kLambda} *
                                        layout.stride)) {
  empty_.body_mass = visible.mass;
  empty_.simulated = static_cast<double>(visible.count);
}

Histogram Observer::observe(const Simulation& simulation, bool has_means) {
  const auto plane_count = static_cast<u32>(observed_.size() / layout_.stride);
  device_.run(observe_, {layout_.count, 200}, simulation.planes(), layout_.stride, view_,
              plane_count, observed_);
  if (!device_.is_cpu()) {
    fetched_.resize(observed_.size());
    device_.read(observed_, std::span(fetched_));
  }
  const double* planes = device_.is_cpu() ? observed_.host_data() : fetched_.data();
  Histogram histogram = empty_;
  fill_rows(histogram, planes, has_means);
  if (momentum_ranges_) histogram.momentum = measure_momentum(planes);
  return histogram;
}

void Observer::fill_rows(Histogram& histogram, const double* planes, bool has_means) {
  // A counting sort by row. Bodies outside the grid have rows -2 and -1.
  const double* row_of = planes + size_t{kRow} * layout_.stride;
  std::vector<u32> ends(histogram.rows.size() + 3);
  for (u32 i = 0; i < layout_.count; ++i) ++ends.at(static_cast<int>(row_of[i]) + 3);
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  by_row_.resize(layout_.count);
  for (u32 i = 0; i < layout_.count; ++i) by_row_[ends[static_cast<int>(row_of[i]) + 2]++] = i;
  histogram.count = layout_.count - ends[1];

  std::vector<double> values;
#pragma omp parallel for num_threads(device_.host_threads()) schedule(dynamic) private(values)
  for (size_t k = 0; k < histogram.rows.size(); ++k) {
    const std::span members(by_row_.data() + ends[k + 1], by_row_.data() + ends[k + 2]);
    const auto measure = [&](Observed plane, const Clip& clip) {
      values.resize(members.size());
      for (size_t i = 0; i < members.size(); ++i)
        values[i] = planes[size_t{plane} * layout_.stride + members[i]];
      return clipped_statistics(values, clip);
    };
    const auto count = static_cast<double>(members.size());
    Row& row = histogram.rows[k];
    row.fraction = {count > 0 ? count / histogram.count : 0,
                    count_error(count, histogram.count, histogram.simulated.value_or(0))};
    auto& s = row.statistics;
    std::tie(s[kMeanBeta], s[kBetaDispersion]) = measure(kBeta, settings_.beta);
    std::tie(s[kMeanVelocity], s[kVelocityDispersion]) =
        measure(kRadialVelocity, settings_.velocity);
    if (!has_means) continue;
    s[kMeanDistance] = measure(kSunDistance, settings_.distance).first;
    s[kMeanPmDec] = measure(kProperMotionDec, settings_.proper_motion).first;
    s[kMeanPmRa] = measure(kProperMotionRa, settings_.proper_motion).first;
  }
}

std::optional<AngularMomentum> Observer::measure_momentum(const double* planes) const {
  const auto at = [&](size_t plane, u32 i) { return planes[plane * layout_.stride + i]; };
  const std::vector<LambdaRange> ranges = momentum_ranges_.value_or(std::vector<LambdaRange>());
  std::vector<Vector> momenta;
  for (u32 i = 0; i < layout_.count; ++i) {
    if (at(kRow, i) < (ranges.empty() ? 0 : -1)) continue;
    const auto holds = [&](LambdaRange range) {
      return at(kLambda, i) >= range.from && at(kLambda, i) < range.to;
    };
    if (ranges.empty() || std::ranges::any_of(ranges, holds)) {
      momenta.push_back(
          {at(kAngularMomentum, i), at(kAngularMomentum + 1, i), at(kAngularMomentum + 2, i)});
    }
  }
  return clipped_momentum(std::move(momenta), settings_.momentum);
}

}  // namespace starwake::nbody
