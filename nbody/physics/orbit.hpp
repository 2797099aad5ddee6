// Orbits of a test particle and of the Large Magellanic Cloud, in the frame of the Galaxy.
#pragma once

#include <functional>
#include <optional>

#include "nbody/body.hpp"
#include "nbody/physics/galaxy.hpp"

namespace starwake::nbody {

struct CloudModel {
  Cloud body{};
  bool has_friction = false;
  // The Coulomb logarithm is `coulomb` itself, or ln(distance / (1.22 coulomb)).
  double coulomb = 0;
  bool coulomb_is_length = false;
};

// Throws Error for values that make no sense.
void validate(const CloudModel& cloud);
bool same_dynamics(const CloudModel& a, const CloudModel& b);

// The number of equal steps that cover a length with steps of at most about `wished`.
u64 step_count(double length, double wished);

// The forces on the Cloud at one place and time.
class CloudForces {
 public:
  CloudForces(const Galaxy& galaxy, const CloudModel& cloud, Vector position, double time);

  // With the Cloud's place and the frame's acceleration filled in.
  const Moment& moment() const { return moment_; }
  Vector conservative() const { return conservative_; }
  Vector friction(Vector velocity) const;

 private:
  Moment moment_;
  Vector conservative_;
  double drag_ = 0;  // 4 pi M ln(Lambda) rho
  double dispersion_ = 0;
};

struct OrbitState {
  Phase particle;
  Phase cloud;
};

// Follows both from today for `length`, backward if `sense` is -1. A cloud of kNoCloud is left out.
// `visit` sees every step, with the velocities as integrated.
OrbitState follow_orbit(const Galaxy& galaxy, const CloudModel& cloud, OrbitState today,
                        double length, double wished_step, int sense,
                        const std::function<void(const OrbitState&)>& visit);

}  // namespace starwake::nbody
