// Turns a simulation's bodies into histograms, on its device.
#pragma once

#include "nbody/dynamics/simulation.hpp"
#include "nbody/score/histogram.hpp"

namespace starwake::nbody {

constexpr Clip kUsualClip = {2.5, 1.111, 6};

struct ObservingSettings {
  double sun_distance = 8;
  Vector sun_velocity = {10.3, 229.2, 6.9};
  Clip beta = kUsualClip, velocity = kUsualClip, distance = kUsualClip;
  Clip proper_motion = kUsualClip, momentum = kUsualClip;
};

Viewpoint viewpoint_of(const ObservingSettings& settings, const Grid& grid);

struct VisibleBodies {
  size_t count = 0;
  double mass = 0;  // of each
};

// Throws Error unless their masses are equal, which a histogram of counts relies on.
VisibleBodies visible_bodies(const Bodies& bodies);

// What to measure beyond the counts and the dispersions.
struct Extras {
  bool means = false;
  // The angular momentum, within these ranges; an empty list means the whole grid.
  std::optional<std::vector<LambdaRange>> momentum_ranges;
};

// How many frames are best observed at once. A GPU takes hardly longer for many than for one.
u32 frames_at_once(const Device& device, Layout layout, const Grid& grid);

class Observer {
 public:
  Observer(Device& device, Layout layout, const ObservingSettings& settings, const Grid& grid,
           VisibleBodies visible, Extras extras, u32 most_frames);

  // One for each frame.
  std::vector<Histogram> observe(const Frames& frames);

 private:
  void sort_by_row(const Frames& frames);
  void fill_rows(const Frames& frames, std::span<Histogram> histograms);
  void fill_momenta(const Frames& frames, std::span<Histogram> histograms);
  Array<double>& observed(const Frames& frames);
  Kernel kernel(std::string_view name, Shape shape = Shape::kItems) {
    return device_.kernel(nbody_kernels::program, name, shape);
  }

  Device& device_;
  Viewpoint view_;
  Clip momentum_clip_;
  Extras extras_;
  Histogram empty_;
  Binning binning_;
  Kernel find_buckets_ = kernel("find_buckets");
  Kernel tally_tiles_ = kernel("tally_tiles");
  Kernel accumulate_tallies_ = kernel("accumulate_tallies");
  Kernel place_buckets_ = kernel("place_buckets");
  Kernel list_members_ = kernel("list_members");
  Kernel observe_members_ = kernel("observe_members");
  Kernel observe_momenta_ = kernel("observe_momenta");
  Kernel clip_rows_ = kernel("clip_rows", Shape::kTeams);
  Kernel clip_momenta_ = kernel("clip_momenta", Shape::kTeams);
  Array<u32> bucket_of_, tallies_, members_;
  Array<BodyRange> buckets_;
  Array<double> observed_;
  Array<Clip> clips_;
  Array<LambdaRange> ranges_;
  Array<Clipped> clipped_;
  Array<ClippedMomentum> momenta_;
};

}  // namespace starwake::nbody
