#include <gtest/gtest.h>

#include "common/random.hpp"
#include "tests/support/barnes_hut.hpp"
#include "tests/support/devices.hpp"
#include "tools/bench/forces.hpp"

namespace starwake::nbody {
namespace {

GravitySettings tree_code(double eps2, double theta = 1) {
  return {{eps2, eps2, eps2}, Criterion::kTreeCode, theta, true};
}

ErrorSpread errors_of(Device& device, const GravitySettings& settings, const Bodies& bodies,
                      const ExactForces& exact) {
  const std::vector<Vector> found = self_gravity(device, settings, bodies);
  return exact.errors([&](size_t i) { return found[i]; });
}

void expect_within(const ErrorSpread& errors, const ErrorSpread& limits) {
  EXPECT_LE(errors.median, limits.median);
  EXPECT_LE(errors.p99, limits.p99);
  EXPECT_LE(errors.worst, limits.worst);
}

// What the body-by-body walk reaches on a Plummer sphere of 40,000 with TreeCode and theta = 1.
constexpr ErrorSpread kUsualLimits = {0.0038, 0.026, 0.051};

TEST(Gravity, IsAtLeastAsAccurateAsTheWalkThatTheSettingsName) {
  Device device = test_device();
  const std::tuple<const char*, size_t, double> systems[] = {
      {"plummer", 700, 1e-6}, {"plummer", 30000, 1e-7}, {"dwarf", 10000, 4e-3},
      {"cusp", 10000, 1e-5},  {"stream", 10000, 1e-4},  {"clumps", 8000, 1e-5},
      {"cube", 8000, 1e-5}};
  for (const auto& [name, count, eps2] : systems) {
    const Bodies bodies = sample_system(name, count, 11);
    const ExactForces exact(bodies, {eps2, eps2, eps2}, 700);
    const BarnesHut walk(bodies);
    for (const Criterion criterion : {Criterion::kTreeCode, Criterion::kSw93, Criterion::kBh86}) {
      for (const auto& [theta, quadrupoles] :
           {std::pair(1.0, true), {0.7, true}, {0.4, true}, {1.0, false}, {0.5, false}}) {
        SCOPED_TRACE(testing::Message() << name << " " << count << " " << name_of(criterion) << " "
                                        << theta << " " << quadrupoles);
        const GravitySettings settings = {{eps2, eps2, eps2}, criterion, theta, quadrupoles};
        expect_within(errors_of(device, settings, bodies, exact),
                      exact.errors([&](size_t i) { return walk.acceleration(i, settings); }));
      }
    }
  }
}

TEST(Gravity, TheForcesCancel) {
  Device device = test_device();
  for (const char* system : {"dwarf", "stream"}) {
    const Bodies bodies = sample_system(system, 3001, 1);
    const std::vector<Vector> found = self_gravity(device, tree_code(1e-4), bodies);
    Vector sum{};
    double sizes = 0;
    for (size_t i = 0; i < bodies.size(); ++i) {
      sum += bodies[i].mass * found[i];
      sizes += bodies[i].mass * length(found[i]);
    }
    EXPECT_LT(length(sum), 1e-14 * sizes) << system;
  }
}

TEST(Gravity, ASmallerAngleGivesSmallerErrorsDownToTheDirectSum) {
  Device device = test_device();
  const Bodies bodies = sample_system("dwarf", 6000, 12);
  for (const Softening softening : {Softening{1e-5, 1e-5, 1e-5}, Softening{1e-6, 1e-4, 1e-2}}) {
    const ExactForces exact(bodies, softening, 1000);
    ErrorSpread last = {1, 1, 1};
    for (const double theta : {1.0, 0.8, 0.6, 0.45, 0.3, 0.1}) {
      const ErrorSpread errors =
          errors_of(device, {softening, Criterion::kTreeCode, theta, true}, bodies, exact);
      expect_within(errors, last);
      last = errors;
    }
    EXPECT_LT(last.worst, 1e-13);
  }
}

TEST(Gravity, SofteningsAHundredTimesApartKeepTheAccuracy) {
  Device device = test_device();
  const Bodies bodies = sample_system("dwarf", 40000, 13);
  for (const Softening softening :
       {Softening{1e-6, 1e-4, 1e-2}, Softening{1e-2, 1e-6, 1e-6}, Softening{1e-4, 1, 1e-4}}) {
    expect_within(errors_of(device, {softening, Criterion::kTreeCode, 1, true}, bodies,
                            ExactForces(bodies, softening, 1000)),
                  kUsualLimits);
  }
}

TEST(Gravity, MasslessCoincidentAndFarFlungBodiesJustWork) {
  Device device = test_device();
  Bodies bodies = sample_system("dwarf", 5003, 14);
  for (size_t i = 0; i < 300; ++i) {
    bodies[7 * i + 1].mass = 0;
    bodies[7 * i + 2].position = bodies[0].position;
  }
  bodies[3].position = {1e6, 0, 0};
  bodies[4].position = {-1e8, 1e7, 3};
  bodies[5].position = {};
  expect_within(errors_of(device, tree_code(1e-4), bodies,
                          ExactForces(bodies, tree_code(1e-4).softening, bodies.size())),
                kUsualLimits);
  bodies[6].position = {1e200, 0, -1e30};
  for (const Vector a : self_gravity(device, tree_code(1e-4), bodies)) ASSERT_TRUE(is_finite(a));

  for (Body& body : bodies) body.mass = 0;
  for (const Vector a : self_gravity(device, tree_code(1e-4), bodies)) ASSERT_EQ(length(a), 0);
  EXPECT_EQ(length(self_gravity(device, tree_code(1), {{{1, 2, 3}, {}, 5}})[0]), 0);
  EXPECT_DOUBLE_EQ(self_gravity(device, tree_code(9), {{{}, {}, 5}, {{4, 0, 0}, {}, 125}})[0].x, 4);
}

// A chain of ever closer pairs of clumps needs many more levels, and blocks, than are first queued.
Bodies deeply_nested_bodies() {
  Random random(15);
  Bodies bodies;
  for (int chain = 0; chain < 60; ++chain) {
    const Vector end = Vector{3, 3, 3} + random.point_in_cube();
    for (int i = 0; i < 25; ++i)
      bodies.push_back({end + std::ldexp(1, -std::min(i, 16)) * random.point_in_cube(), {}, 1});
  }
  bodies.resize(2500, bodies.back());  // equal keys, which are parted by index
  return bodies;
}

TEST(Gravity, ADeepTreeGetsExtraRoundsAndLosesNoBody) {
  const Bodies bodies = deeply_nested_bodies();
  Physics physics;
  physics.dt = 1e-9;
  physics.gravity = tree_code(1e-8, 0.7);
  const ExactForces exact(bodies, physics.gravity.softening, 1500);
  std::vector<double> first;
  for (const ComputeOptions& options : every_way_to_compute()) {
    Device device = open_device(options);
    Simulation simulation(device, physics, initial_state(bodies, {}));
    while (simulation.step() < 3) simulation.advance_towards(3);
    EXPECT_GE(simulation.stalls(), 4U);
    if (first.empty()) first = simulation.state().planes;
    EXPECT_TRUE(simulation.state().planes == first) << device.info().description();
  }
  Device device = test_device();
  // Each tight clump's own field is strong enough to excuse leaving the clump out.
  expect_within(errors_of(device, physics.gravity, bodies, exact), kUsualLimits);
}

// A stalled walk ends at once. If its time were believed, later walks would not be cut into chunks.
TEST(Gravity, EveryKernelIsTimedAgainAfterAStall) {
  Physics physics;
  physics.dt = 1e-9;
  physics.gravity = tree_code(1e-8, 0.7);
  ComputeOptions options;
  options.backend = BackendKind::kOpenCl;
  options.target_frequency = 1e-3;  // every launch counts as short, so only new kernels are timed
  Device device = open_device(options);
  Simulation simulation(device, physics, initial_state(deeply_nested_bodies(), {}));
  std::vector<int> timed_by_attempt;
  device.on_chunk = [&](double) {
    timed_by_attempt.resize(simulation.stalls() + 1);
    ++timed_by_attempt.back();
  };
  simulation.advance_towards(1);
  ASSERT_EQ(timed_by_attempt.size(), simulation.stalls() + 1);
  ASSERT_GE(simulation.stalls(), 4U);
  // No attempt has fewer kernels than the one before.
  EXPECT_TRUE(std::ranges::is_sorted(timed_by_attempt)) << testing::PrintToString(timed_by_attempt);
}

}  // namespace
}  // namespace starwake::nbody
