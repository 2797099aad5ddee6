// One work unit from its first step to its score: the best-likelihood window, the bar's
// calibration, snapshots and checkpoints.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "nbody/workunit.hpp"

namespace starwake::nbody {

struct Request {
  const Scorer* scorer = nullptr;
  bool wants_histogram = false;
  bool wants_last_histogram = false;
  bool wants_bodies = false;
  // Gets the state after some number of steps, or before the first.
  std::function<void(std::optional<u64> step, const Bodies&)> snapshot;
};

// The best scored step, or the last step if none was recorded. Only what was asked for is filled
// in.
struct Outcome {
  u64 step = 0;
  bool is_best = false;
  Score score;
  Histogram histogram;
  Bodies bodies;
};

class Run {
 public:
  // The work unit must outlive the run. Throws Error if the bodies cannot give a histogram.
  Run(const Workunit& workunit, Bodies bodies, Request request, Host& host);

  // Goes on to the end. After a DeviceError it may be called again with another device.
  // `save`, if there is one, is called when a checkpoint is due and before an Interrupted passes.
  void finish(Device& device, const std::function<void()>& save = {});

  // Only within `save`, or after the end if `keeps_final_state` was set.
  nlohmann::json saved() const;
  void restore(const nlohmann::json& saved);
  bool keeps_final_state = false;

  const Outcome& outcome() const { return outcome_; }
  const Histogram& last_histogram() const { return last_histogram_; }
  double clock_origin() const { return physics_.clock_origin; }
  size_t body_count() const { return body_count_; }
  double remaining_flops() const;

 private:
  void run_pass(Device& device, const std::function<void()>& save);
  bool is_in_window(u64 step) const;
  u64 next_stop(u64 step) const;
  void take_snapshots(Simulation& simulation) const;
  std::optional<Observer> observer_for(Device& device, Layout layout, u32 frames) const;
  std::vector<std::optional<Score>> scores_of(std::span<const Histogram> histograms) const;
  void record(Simulation& simulation, std::optional<Observer>& observer);

  const Workunit& workunit_;
  Request request_;
  Host& host_;
  Physics physics_;
  size_t body_count_;
  VisibleBodies visible_;
  Bodies first_bodies_;  // kept only for calibration runs
  int pass_ = 0;
  SimulationState state_;  // where a pass starts or resumes
  Outcome outcome_;
  Histogram last_histogram_;
};

}  // namespace starwake::nbody
