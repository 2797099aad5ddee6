#include "nbody/physics/orbit.hpp"

#include "common/error.hpp"
#include "nbody/formulas.hpp"

namespace starwake::nbody {
namespace {

Vector pull_towards(const Cloud& cloud, Vector offset) {
  return formula::vector_of(formula::cloud_pull(cloud, formula::broadcast(offset)));
}

double coulomb_logarithm(const CloudModel& cloud, double distance) {
  if (!cloud.coulomb_is_length) return cloud.coulomb;
  return distance > 1.22 * cloud.coulomb ? portable::log(distance / (1.22 * cloud.coulomb)) : 0;
}

}  // namespace

void validate(const CloudModel& cloud) {
  if (cloud.body.mass < 0) throw Error("LMCmass must not be negative");
  if (cloud.body.scale < 0) throw Error("LMCscale must not be negative");
  if (cloud.body.profile == kTruncatedCloud && cloud.body.cutoff <= 0) {
    throw Error("LMCscale2 must be positive when LMCfunction is 3");
  }
  if (cloud.has_friction && cloud.coulomb_is_length && cloud.coulomb <= 0) {
    throw Error("coulomb_log is a length in a 1.96 script, and must be positive");
  }
}

bool same_dynamics(const CloudModel& a, const CloudModel& b) {
  const auto settings = [](const CloudModel& c) {
    return std::tuple(c.body.profile, c.body.mass, c.body.scale,
                      c.body.profile == kTruncatedCloud ? c.body.cutoff : 0,
                      c.has_friction ? c.coulomb : 0);
  };
  return settings(a) == settings(b);
}

u64 step_count(double length, double wished) {
  // The slack keeps rounding from adding a step where the quotient is whole.
  const double steps = std::ceil(length / wished * (1 - 1e-12));
  if (!(steps >= 0 && steps <= kMostSteps)) {
    throw Error("{} Gyr in steps of {} would take {:g} steps; the limit is {}", length, wished,
                steps, kMostSteps);
  }
  return static_cast<u64>(steps);
}

CloudForces::CloudForces(const Galaxy& galaxy, const CloudModel& cloud, Vector position,
                         double time)
    : moment_(galaxy.moment_at(time)), conservative_{} {
  if (cloud.body.profile == kNoCloud) return;
  moment_.cloud_position = position;
  moment_.frame_acceleration = -pull_towards(cloud.body, position);
  conservative_ = galaxy.acceleration(position, moment_) + moment_.frame_acceleration;

  const double distance = length(position);
  if (!cloud.has_friction || distance == 0 || distance >= galaxy.outer_radius()) return;
  const double logarithm = coulomb_logarithm(cloud, distance);
  if (logarithm == 0) return;
  // The isotropic Jeans equation along the ray through the Cloud. The first pass lists the nodes.
  const Vector ray = position / distance;
  const auto along_ray = [&](const auto& f) {
    return integrate(f, distance, galaxy.outer_radius(), 10);
  };
  std::vector<Vector> places = {position};
  places.reserve(64);
  along_ray([&](double r) {
    places.push_back(r * ray);
    return 0.0;
  });
  const std::vector<Galaxy::Sample> samples = galaxy.sample(places, moment_);
  const double density = samples.front().density;
  if (density < 0)
    throw Error("the Galaxy's density is negative on the LMC's orbit, {} kpc out", distance);
  if (density == 0) return;
  size_t node = 0;
  const double pressure = along_ray([&](double /*r*/) {
    const Galaxy::Sample& sample = samples[++node];
    return sample.density * std::fabs(dot(sample.acceleration, ray));
  });
  if (pressure <= 0) return;
  dispersion_ = pressure / density;
  drag_ = 4 * pi * cloud.body.mass * logarithm * density;
}

Vector CloudForces::friction(Vector velocity) const {
  if (drag_ == 0) return {};
  const double speed = std::max(length(velocity), 0x1p-8);
  const double u = speed / std::sqrt(2 * dispersion_);
  const double slower_share = portable::erf(u) - 2 * u * portable::exp(-u * u) / std::sqrt(pi);
  return -drag_ * slower_share / cube(speed) * velocity;
}

OrbitState follow_orbit(const Galaxy& galaxy, const CloudModel& cloud, OrbitState today,
                        double length, double wished_step, int sense,
                        const std::function<void(const OrbitState&)>& visit) {
  const u64 steps = step_count(length, wished_step);
  const double dt = length / static_cast<double>(steps);
  OrbitState state = today;
  auto& particle = state.particle;
  auto& satellite = state.cloud;
  Vector on_particle{};
  Vector on_cloud{};
  const auto accelerate = [&](double time) {
    const CloudForces forces(galaxy, cloud, satellite.position, time);
    on_cloud = forces.conservative() + sense * forces.friction(satellite.velocity);
    on_particle = galaxy.acceleration(particle.position, forces.moment());
    if (cloud.body.profile == kNoCloud) return;
    on_particle += pull_towards(cloud.body, satellite.position - particle.position) +
                   forces.moment().frame_acceleration;
  };
  const auto kick = [&] {
    particle.velocity += dt / 2 * on_particle;
    satellite.velocity += dt / 2 * on_cloud;
  };
  const auto turn = [&] {
    particle.velocity = sense * particle.velocity;
    satellite.velocity = sense * satellite.velocity;
  };
  turn();
  accelerate(0);
  for (u64 step = 1; step <= steps; ++step) {
    kick();
    particle.position += dt * particle.velocity;
    satellite.position += dt * satellite.velocity;
    accelerate(sense * static_cast<double>(step) * dt);
    kick();
    if (visit) visit(state);
  }
  turn();
  return state;
}

}  // namespace starwake::nbody
