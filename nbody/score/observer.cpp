#include "nbody/score/observer.hpp"

#include <algorithm>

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

u32 frames_at_once(const Device& device, Layout layout, const Grid& grid) {
  if (device.is_cpu()) return 1;
  // A frame takes about 100 bytes a body, so this is under a hundredth of the memory.
  const u64 by_memory = std::min<u64>(device.info().memory >> 14, 8 << 20) / layout.padded;
  const u64 by_rows = (u64{1} << 16) / grid.lambda.bins / grid.beta.bins;
  return static_cast<u32>(std::clamp<u64>(std::min(by_memory, by_rows), 1, 64));
}

static Binning binning_for(Layout layout, size_t rows, size_t visible, u32 frames) {
  Binning binning{};
  binning.bodies = layout.count;
  binning.frame_bodies = layout.padded;
  binning.buckets = static_cast<u32>(rows + 1);
  // One item goes through a tile and another through the tiles, and the tallies should take no
  // more memory than the bodies' buckets.
  const auto root = static_cast<u32>(std::sqrt(layout.count));
  binning.tile_bodies = std::clamp(std::max(root, binning.buckets), 16U, 1U << 15);
  binning.tiles = (layout.count + binning.tile_bodies - 1) / binning.tile_bodies;
  binning.frame_members = plane_stride(visible);
  binning.member_stride = frames * binning.frame_members;
  return binning;
}

Observer::Observer(Device& device, Layout layout, const ObservingSettings& settings,
                   const Grid& grid, VisibleBodies visible, Extras extras, u32 most_frames)
    : device_(device),
      view_(viewpoint_of(settings, grid)),
      momentum_clip_(settings.momentum),
      extras_(std::move(extras)),
      empty_(empty_histogram(grid)),
      binning_(binning_for(layout, empty_.rows.size(), visible.count, most_frames)),
      bucket_of_(device.allocate<u32>(size_t{most_frames} * layout.padded)),
      tallies_(device.allocate<u32>(size_t{most_frames} * binning_.tiles * binning_.buckets)),
      members_(device.allocate<u32>(binning_.member_stride)),
      buckets_(device.allocate<BodyRange>(size_t{most_frames} * binning_.buckets)),
      clipped_(device.allocate<Clipped>(empty_.rows.size() * most_frames * kObservedPlanes)),
      momenta_(device.allocate<ClippedMomentum>(most_frames)) {
  empty_.body_mass = visible.mass;
  empty_.simulated = static_cast<double>(visible.count);
  device.assign(clips_, std::array{settings.beta, settings.velocity, settings.distance,
                                   settings.proper_motion, settings.proper_motion});
  if (extras_.momentum_ranges) device.assign(ranges_, *extras_.momentum_ranges);
}

std::vector<Histogram> Observer::observe(const Frames& frames) {
  std::vector<Histogram> histograms(frames.count, empty_);
  sort_by_row(frames);
  fill_rows(frames, histograms);
  if (extras_.momentum_ranges) fill_momenta(frames, histograms);
  return histograms;
}

// Room for the observed values. A single frame's fit in the simulation's own scratch space.
Array<double>& Observer::observed(const Frames& frames) {
  const size_t size = size_t{kObservedPlanes} * binning_.member_stride;
  if (size <= frames.scratch.size()) return frames.scratch;
  device_.reserve(observed_, size);
  return observed_;
}

void Observer::sort_by_row(const Frames& frames) {
  const size_t count = frames.count;
  const Work tiles = {count * binning_.tiles, 20.0 * binning_.tile_bodies};
  device_.run(find_buckets_, {count * binning_.frame_bodies, 150}, frames.planes, frames.stride,
              view_, bucket_of_);
  device_.run(tally_tiles_, tiles, binning_, bucket_of_, tallies_);
  device_.run(accumulate_tallies_, {count * binning_.buckets, 20.0 * binning_.tiles}, binning_,
              tallies_, buckets_);
  device_.run(place_buckets_, {count, 20.0 * binning_.buckets}, binning_, buckets_);
  device_.run(list_members_, tiles, binning_, bucket_of_, buckets_, tallies_, members_);
}

void Observer::fill_rows(const Frames& frames, std::span<Histogram> histograms) {
  const size_t count = frames.count;
  const size_t rows = empty_.rows.size();
  const u32 planes = extras_.means ? kObservedPlanes : kSunDistance;
  device_.run(observe_members_, {count * binning_.frame_members, 200}, frames.planes, frames.stride,
              view_, binning_, members_, observed(frames));
  const double flops_per_row = 500 + 30.0 * binning_.frame_members / binning_.buckets;
  device_.run(clip_rows_, {count * rows * planes, flops_per_row}, binning_, buckets_,
              observed(frames), planes, clips_, clipped_);
  const std::vector<Clipped> clipped = device_.read(clipped_, count * rows * planes);
  const std::vector<BodyRange> buckets = device_.read(buckets_, count * binning_.buckets);

  constexpr Statistic kMeans[kObservedPlanes] = {kMeanBeta, kMeanVelocity, kMeanDistance,
                                                 kMeanPmDec, kMeanPmRa};
  constexpr Statistic kDispersions[] = {kBetaDispersion, kVelocityDispersion};
  for (size_t frame = 0; frame < count; ++frame) {
    Histogram& histogram = histograms[frame];
    const BodyRange* own = &buckets[frame * binning_.buckets];
    histogram.count = own[rows].first - own[0].first;
    for (size_t k = 0; k < rows; ++k) {
      Row& row = histogram.rows[k];
      const double members = own[k].count;
      row.fraction = {members > 0 ? members / histogram.count : 0,
                      count_error(members, histogram.count, histogram.simulated.value_or(0))};
      for (size_t plane = 0; plane < planes; ++plane) {
        const Clipped& found = clipped[(frame * rows + k) * planes + plane];
        row.statistics[kMeans[plane]] = {found.mean, found.mean_error};
        if (plane < std::size(kDispersions))
          row.statistics[kDispersions[plane]] = {found.dispersion, found.dispersion_error};
      }
    }
  }
}

void Observer::fill_momenta(const Frames& frames, std::span<Histogram> histograms) {
  const size_t count = frames.count;
  const auto range_count = static_cast<u32>(ranges_.size());
  device_.run(observe_momenta_, {count * binning_.frame_members, 150.0 + range_count},
              frames.planes, frames.stride, view_, binning_, members_, ranges_, range_count,
              observed(frames));
  // A range may reach beyond the grid.
  const u32 bucket_count = binning_.buckets - (range_count == 0 ? 1 : 0);
  device_.run(clip_momenta_, {count, 100.0 * binning_.frame_members}, binning_, buckets_,
              bucket_count, observed(frames), momentum_clip_, momenta_);
  const std::vector<ClippedMomentum> momenta = device_.read(momenta_, count);
  for (size_t frame = 0; frame < count; ++frame) {
    const auto& [bodies, mean, error] = momenta[frame];
    histograms[frame].momentum.reset();
    if (bodies >= 2)
      histograms[frame].momentum = {{mean[0], mean[1], mean[2]}, {error[0], error[1], error[2]}};
  }
}

}  // namespace starwake::nbody
