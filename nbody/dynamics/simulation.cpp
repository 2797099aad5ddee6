#include "nbody/dynamics/simulation.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "common/error.hpp"

namespace starwake::nbody {

SimulationState initial_state(const Bodies& bodies, Phase cloud) {
  const size_t count = bodies.size();
  SimulationState state{0, cloud, 0, std::vector<double>(kStatePlanes * count)};
  for (size_t i = 0; i < count; ++i) {
    const auto& [x, v, mass, id, dark] = bodies[i];
    const u64 tag = u64{id} << 32 | i << 1 | (dark ? 1 : 0);
    // An infinite strength makes the first, rough evaluation depend on geometry alone.
    const std::array<double, kStatePlanes> values = {
        x.x, x.y, x.z, v.x, v.y, v.z, mass, std::bit_cast<double>(tag), 0, 0, 0, INFINITY};
    for (size_t plane = 0; plane < values.size(); ++plane)
      state.planes[plane * count + i] = values[plane];
  }
  return state;
}

// Plane by plane, so that a large state need not be copied whole.
static Bodies bodies_from(size_t count,
                          const std::function<std::span<const double>(size_t plane)>& fetch) {
  Bodies bodies(count);
  std::vector<u32> places;
  places.reserve(count);
  for (const double value : fetch(kTag)) {
    const auto tag = std::bit_cast<u64>(value);
    Body& body = bodies.at(places.emplace_back(static_cast<u32>(tag) >> 1));
    body.id = static_cast<u32>(tag >> 32);
    body.dark = (tag & 1) != 0;
  }
  const auto spread = [&](size_t plane, const auto& member_of) {
    const std::span<const double> values = fetch(plane);
    for (size_t i = 0; i < count; ++i) member_of(bodies[places[i]]) = values[i];
  };
  constexpr double Vector::*kAxes[] = {&Vector::x, &Vector::y, &Vector::z};
  for (size_t axis = 0; axis < 3; ++axis) {
    spread(kPosition + axis, [&](Body& body) -> double& { return body.position.*kAxes[axis]; });
    spread(kVelocity + axis, [&](Body& body) -> double& { return body.velocity.*kAxes[axis]; });
  }
  spread(kMass, [](Body& body) -> double& { return body.mass; });
  return bodies;
}

Bodies bodies_of(const SimulationState& state) {
  const size_t count = state.body_count();
  return bodies_from(
      count, [&](size_t plane) { return std::span(state.planes).subspan(plane * count, count); });
}

Bodies Simulation::bodies(std::optional<u64> step) {
  const Frames kept = frames();
  const size_t first = (step.value_or(step_) - kept.first_step) * layout_.padded;
  std::vector<double> values(layout_.count);
  return bodies_from(layout_.count, [&](size_t plane) {
    device_.read(kept.planes, std::span(values), plane * kept.stride + first);
    return std::span<const double>(values);
  });
}

void Simulation::keep_frames(u32 count) {
  most_frames_ = count;
  // A single frame is the state itself.
  if (count > 1) device_.reserve(frames_, size_t{kFramePlanes} * count * layout_.padded);
}

Frames Simulation::frames() {
  Array<double>& idle = states_[1 - current_];
  if (kept_frames_ == 0) return {states_[current_], layout_.stride, 1, step_, idle};
  return {frames_, most_frames_ * layout_.padded, kept_frames_, step_ + 1 - kept_frames_, idle};
}

double estimated_flops_per_step(const GravitySettings& settings, size_t bodies) {
  const auto count = static_cast<double>(bodies);
  return count * (cell_tolerance(settings, bodies) ? 5e3 : 30 * count);
}

Simulation::Simulation(Device& device, const Physics& physics, const SimulationState& state)
    : device_(device),
      physics_(physics),
      layout_(state.body_count()),
      step_(state.step),
      cloud_(state.cloud),
      evaluations_(state.evaluations),
      counters_(device.allocate<u32>(kCounters)),
      imbalance_(device.allocate<Vector>(1)),
      scripted_(device.allocate<double>(physics.scripted_field ? size_t{3} * layout_.stride : 0)),
      move_bodies_(device.kernel(nbody_kernels::program, "move_bodies")),
      finish_step_(device.kernel(nbody_kernels::program, "finish_step")),
      keep_frame_(device.kernel(nbody_kernels::program, "keep_frame")) {
  for (Array<double>& planes : states_)
    planes = device.allocate<double>(size_t{kStatePlanes} * layout_.stride);
  const auto plane = [&](size_t index) {
    return std::span(state.planes).subspan(index * layout_.count, layout_.count);
  };
  for (size_t i = 0; i < kStatePlanes; ++i) device.write(states_[0], plane(i), i * layout_.stride);
  device.assign(components_, physics.galaxy.components());
  device.assign(tables_, physics.galaxy.tables());
  // The largest mass, unlike a sum, does not depend on the order that the bodies are in by now.
  const double mass_scale = *std::ranges::max_element(plane(kMass)) * layout_.count;
  gravity_ = make_gravity(device, physics.gravity, layout_, mass_scale);
}

double Simulation::time_at(u64 step) const {
  return static_cast<double>(step) * physics_.dt - physics_.clock_origin;
}

void Simulation::advance_towards(u64 target) {
  kept_frames_ = 0;
  if (most_frames_ > 0) target = std::min(target, step_ + most_frames_);
  // Steps of no length give the first accelerations.
  while (evaluations_ < (gravity_->needs_estimate() ? 2 : 1)) take_steps(1, 0);
  for (u64 taken = 0; taken == 0;) {
    const u64 count = std::min(batch_, target - step_);
    const Stopwatch watch;
    taken = take_steps(count, physics_.dt);
    // A queue may span a few periods: its launches are short, so a display still gets its turns.
    const double wished = static_cast<double>(count) * 3 * device_.period() / watch.seconds();
    batch_ = static_cast<u64>(
        std::clamp(wished, 1.0, std::min(1024.0, 2.0 * static_cast<double>(batch_))));
  }
  device_.yield();
}

u64 Simulation::take_steps(u64 count, double dt) {
  const u64 stride = dt > 0 ? 1 : 0;
  std::vector<Phase> clouds = {cloud_};
  const auto forces_at = [&](const Phase& cloud, u64 step) {
    return CloudForces(physics_.galaxy, physics_.cloud, cloud.position, time_at(step));
  };
  const auto settle_steps = [&] {
    const u64 taken = settle(clouds);
    (dt > 0 ? step_ : evaluations_) += taken;
    if (dt > 0 && most_frames_ > 1) kept_frames_ = static_cast<u32>(taken);
    return taken;
  };
  try {
    CloudForces forces = forces_at(cloud_, step_);
    for (u64 k = 0; k < count; ++k) {
      Phase cloud = clouds.back();
      const auto kick = [&] {
        cloud.velocity += dt / 2 * (forces.conservative() + forces.friction(cloud.velocity));
      };
      kick();
      cloud.position += dt * cloud.velocity;
      forces = forces_at(cloud, step_ + stride * (k + 1));
      kick();
      clouds.push_back(cloud);
      device_.run_as_one([&] { queue_step(k, dt, forces.moment()); });
    }
  } catch (const Interrupted&) {
    settle_steps();
    throw;
  }
  return settle_steps();
}

void Simulation::queue_step(u64 index, double dt, const Moment& moment) {
  const size_t from = (current_ + index) % 2;
  const auto [count, padded, stride] = layout_;
  Array<double>& after = states_[1 - from];
  device_.run(move_bodies_, {padded, 100}, states_[from], after, stride, count,
              gravity_->order(states_[from], dt), dt, counters_);
  gravity_->accelerate(after, imbalance_, counters_);
  const u32 has_scripted = physics_.scripted_field ? 1 : 0;
  if (has_scripted != 0) evaluate_scripted_field(after);
  device_.run(finish_step_, {count, 200}, after, stride, count, imbalance_, components_, tables_,
              physics_.cloud.body, moment, scripted_, has_scripted, dt, counters_);
  if (most_frames_ > 1) {
    device_.run(keep_frame_, {padded, 20}, after, stride, frames_, most_frames_ * padded,
                static_cast<u32>(index * padded));
  }
}

void Simulation::evaluate_scripted_field(const Array<double>& state) {
  // A script may keep state of its own, so it is not called for a step that will be taken again.
  if (device_.read(counters_, kStalled + 1)[kStalled] != 0) return;
  const size_t stride = layout_.stride;
  std::vector<double> planes = device_.read(state, 3 * stride);
  for (size_t i = 0; i < layout_.count; ++i) {
    const Vector g =
        physics_.scripted_field({planes[i], planes[stride + i], planes[2 * stride + i]});
    std::tie(planes[i], planes[stride + i], planes[2 * stride + i]) = std::tie(g.x, g.y, g.z);
  }
  device_.write(scripted_, planes);
}

// Finds out how many of the queued steps were taken, and catches up with them.
u64 Simulation::settle(std::span<const Phase> clouds) {
  const std::vector<u32> counters = device_.read(counters_, kCounters);
  const u64 taken = counters[kStepsDone];
  if (taken >= clouds.size())
    throw DeviceError("{} miscounted the steps", device_.info().description());
  current_ = (current_ + taken) % 2;
  cloud_ = clouds[taken];
  stalls_ += counters[kStalled];
  if (counters[kStalled] != 0) device_.forget_speeds();
  device_.write(counters_, std::array<u32, kLevelsUsed + 1>{});
  gravity_->adapt(counters);
  return taken;
}

SimulationState Simulation::state() {
  const size_t count = layout_.count;
  SimulationState state{step_, cloud_, evaluations_, std::vector<double>(kStatePlanes * count)};
  for (size_t i = 0; i < kStatePlanes; ++i) {
    device_.read(states_[current_], std::span(state.planes).subspan(i * count, count),
                 i * layout_.stride);
  }
  return state;
}

}  // namespace starwake::nbody
