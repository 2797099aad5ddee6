// Self-gravity on a device. Every call only queues work.
#pragma once

#include "common/runtime/device.hpp"
#include "nbody/dynamics/accuracy.hpp"

namespace starwake::nbody_kernels {
extern const Program program;
}

namespace starwake::nbody {

// The sizes that every kernel on the state takes.
struct Layout {
  explicit Layout(size_t bodies)
      : count(static_cast<u32>(bodies)),
        padded((count + kGroupBodies - 1) / kGroupBodies * kGroupBodies),
        stride(plane_stride(bodies)) {}
  u32 count, padded, stride;
};

class Gravity {
 public:
  virtual ~Gravity() = default;

  // The order that the bodies are to have after the next drift.
  virtual const Array<SortEntry>& order(const Array<double>& state, double dt) = 0;

  // Writes the self-gravity of the bodies, now in that order, into their acceleration planes. If
  // the forces do not cancel, it also writes the imbalance; see kernels/nbody/balance.h.
  virtual void accelerate(Array<double>& state, Array<Vector>& imbalance, Array<u32>& counters) = 0;

  // Whether the tolerances need a rough first evaluation to start from.
  virtual bool needs_estimate() const { return false; }

  // Learns from a finished queue how much to queue for each later step.
  virtual void adapt(std::span<const u32> /*counters*/) {}
};

std::unique_ptr<Gravity> make_gravity(Device& device, const GravitySettings& settings,
                                      Layout layout, double total_mass);

}  // namespace starwake::nbody
