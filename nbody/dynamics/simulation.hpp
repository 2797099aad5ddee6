// Bodies, and the Cloud, advanced by the leapfrog on a device.
#pragma once

#include "nbody/dynamics/gravity.hpp"
#include "nbody/physics/orbit.hpp"

namespace starwake::nbody {

// All that the motion depends on, apart from the bodies.
struct Physics {
  double dt = 0;
  GravitySettings gravity;
  Galaxy galaxy;
  std::function<Vector(Vector)> scripted_field;  // replaces the Galaxy
  CloudModel cloud;
  Phase cloud_start;
  double clock_origin = 0;  // the time of the run that is today
};

// Enough to go on exactly, on any device.
struct SimulationState {
  u64 step = 0;
  Phase cloud;
  u64 evaluations = 0;         // of the forces, before the first step
  std::vector<double> planes;  // kStatePlanes of them, without padding

  size_t body_count() const { return planes.size() / kStatePlanes; }
};

SimulationState initial_state(const Bodies& bodies, Phase cloud);
Bodies bodies_of(const SimulationState& state);  // in creation order

// The bodies at successive steps, side by side in kFramePlanes planes; each takes Layout::padded.
struct Frames {
  const Array<double>& planes;
  u32 stride;
  u32 count;
  u64 first_step;
  Array<double>& scratch;  // as large as a state; the next step overwrites it
};

class Simulation {
 public:
  // The physics must outlive the simulation.
  Simulation(Device& device, const Physics& physics, const SimulationState& state);

  u64 step() const { return step_; }

  // Takes steps towards `target` for about a period of the device; at least one. If it throws
  // Interrupted, the simulation is at some whole step.
  void advance_towards(u64 target);

  // From now on, advance_towards takes at most this many steps, and keeps a frame of each.
  void keep_frames(u32 count);

  // Those that the last advance_towards kept, or else the present step alone.
  Frames frames();

  SimulationState state();
  // In creation order; of the present step, or of one of the frames.
  Bodies bodies(std::optional<u64> step = {});

  // How often a step had to be taken again with more rounds, or room, for its tree.
  u64 stalls() const { return stalls_; }

  Layout layout() const { return layout_; }

 private:
  // Returns how many of the steps were taken.
  u64 take_steps(u64 count, double dt);
  // Of the queue's steps, counted from 0.
  void queue_step(u64 index, double dt, const Moment& moment);
  void evaluate_scripted_field(const Array<double>& state);
  u64 settle(std::span<const Phase> clouds);
  double time_at(u64 step) const;

  Device& device_;
  const Physics& physics_;
  Layout layout_;
  u64 step_;
  Phase cloud_;
  u64 evaluations_;
  u64 batch_ = 1;
  u64 stalls_ = 0;
  std::array<Array<double>, 2> states_;
  size_t current_ = 0;
  u32 most_frames_ = 0;
  u32 kept_frames_ = 0;
  Array<double> frames_;
  Array<u32> counters_;
  Array<Vector> imbalance_;
  Array<Component> components_;
  Array<double> tables_, scripted_;
  Kernel move_bodies_, finish_step_, keep_frame_;
  std::unique_ptr<Gravity> gravity_;
};

// For choosing a device.
double estimated_flops_per_step(const GravitySettings& settings, size_t bodies);

}  // namespace starwake::nbody
