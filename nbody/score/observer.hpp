// Turns a simulation's bodies into a histogram.
#pragma once

#include "nbody/dynamics/simulation.hpp"
#include "nbody/score/clipping.hpp"

namespace starwake::nbody {

struct ObservingSettings {
  double sun_distance = 8;
  Vector sun_velocity = {10.3, 229.2, 6.9};
  Clip beta, velocity, distance, proper_motion, momentum;
};

Viewpoint viewpoint_of(const ObservingSettings& settings, const Grid& grid);

struct VisibleBodies {
  size_t count = 0;
  double mass = 0;  // of each
};

// Throws Error unless their masses are equal, which a histogram of counts relies on.
VisibleBodies visible_bodies(const Bodies& bodies);

class Observer {
 public:
  // The angular momentum is measured if `momentum_ranges` is given; none means the whole grid.
  Observer(Device& device, Layout layout, const ObservingSettings& settings, const Grid& grid,
           VisibleBodies visible, std::optional<std::vector<LambdaRange>> momentum_ranges);

  // Without `has_means`, only the counts and the dispersions are filled in.
  Histogram observe(const Simulation& simulation, bool has_means);

 private:
  void fill_rows(Histogram& histogram, const double* planes, bool has_means);
  std::optional<AngularMomentum> measure_momentum(const double* planes) const;

  Device& device_;
  Layout layout_;
  ObservingSettings settings_;
  Viewpoint view_;
  Histogram empty_;
  std::optional<std::vector<LambdaRange>> momentum_ranges_;
  Kernel observe_;
  Array<double> observed_;
  std::vector<double> fetched_;
  std::vector<u32> by_row_;  // the binned bodies' indices
};

}  // namespace starwake::nbody
