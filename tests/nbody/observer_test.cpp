#include "nbody/score/observer.hpp"

#include <numeric>

#include "common/random.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"

namespace starwake::nbody {
namespace {

// The Sun is at the origin, and Lambda and beta are l and -b.
const ObservingSettings kSettings = {.sun_distance = 0};
const Grid kGrid = {0, 0, 0, {-40, 40, 8}, {-20, 20, 2}, {}, {}};

Histogram observed(Device& device, const Bodies& bodies, std::vector<LambdaRange> ranges = {}) {
  const Physics physics;
  Simulation simulation(device, physics, initial_state(bodies, {}));
  return Observer(device, simulation.layout(), kSettings, kGrid, visible_bodies(bodies),
                  {true, std::move(ranges)}, 1)
      .observe(simulation.frames())
      .at(0);
}

TEST(Observer, DropsOutliersAndMeasuresOnlyFullBins) {
  Bodies bodies;
  const auto add = [&](size_t count, double lambda, double distance) {
    bodies.insert(bodies.end(), count, {distance * direction(lambda, 5), {}, 1, 0, false});
  };
  add(20, -35, 99);
  add(20, -35, 101);
  add(1, -35, 500);
  add(10, -25, 100);
  Device device = test_device();
  const Histogram histogram = observed(device, bodies);
  const Measurement distance = histogram.rows[0].statistics[kMeanDistance];
  EXPECT_NEAR(distance.value, 100, 1e-12);
  EXPECT_NEAR(distance.error, std::sqrt(1.111 * 40 / 39) / std::sqrt(40), 1e-12);
  EXPECT_EQ(histogram.rows[2].fraction.value, 10.0 / 51);
  EXPECT_EQ(histogram.rows[2].statistics[kMeanDistance].error, -1);
}

Measurement mean_and_spread(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += square(value - mean);
  return {mean, std::sqrt(squares / (count - 1))};
}

Measurement slow_clipped_bin(const std::vector<double>& values) {
  Measurement found = mean_and_spread(values);
  for (int round = 0; round < 6; ++round) {
    std::vector<double> kept = values;
    std::erase_if(kept, [&](double x) { return std::fabs(x - found.value) >= 2.5 * found.error; });
    found = mean_and_spread(kept);
    found.error *= std::sqrt(1.111);
  }
  return found;
}

std::array<Measurement, 3> slow_clipped_momentum(std::vector<std::array<double, 3>> momenta) {
  std::array<Measurement, 3> found;
  for (int round = 0;; ++round) {
    for (int axis = 0; axis < 3; ++axis) {
      std::vector<double> values;
      values.reserve(momenta.size());
      for (const auto& l : momenta) values.push_back(l[axis]);
      found[axis] = mean_and_spread(values);
      found[axis].error *= round > 0 ? 1.111 : 1;
    }
    if (round == 6) return found;
    for (int axis = 0; axis < 3; ++axis) {
      std::erase_if(momenta, [&](const auto& l) {
        return std::fabs(l[axis] - found[axis].value) >= 2.5 * found[axis].error;
      });
    }
  }
}

TEST(Observer, AgreesWithASlowReferenceOnEveryDevice) {
  Random random(1);
  Bodies bodies;
  std::vector<std::vector<double>> speeds(16);
  std::vector<std::array<double, 3>> momenta;
  for (u32 i = 0; i < 5003; ++i) {
    const double lambda = random.between(-60, 60);
    const double beta = random.between(-25, 25);
    const Vector x = random.between(20, 22) * direction(lambda, -beta);
    const Vector v = Vector{0, 50, 100} + random.point_in_cube() / std::sqrt(random.open());
    bodies.push_back({x, v, 1, i, i % 3 == 0});
    if (i % 3 == 0 || std::fabs(beta) > 20) continue;
    if (std::fabs(lambda) < 40)
      speeds[static_cast<size_t>((lambda + 40) / 10) * 2 + (beta > 0 ? 1 : 0)].push_back(dot(x, v) /
                                                                                         length(x));
    const Vector l = cross(x, v);
    if (lambda > 30 && lambda < 50) momenta.push_back({l.x, l.y, l.z});
  }
  const std::array<Measurement, 3> momentum = slow_clipped_momentum(momenta);
  for (const ComputeOptions& options : every_way_to_compute()) {
    Device device = open_device(options);
    const Histogram histogram = observed(device, bodies, {{30, 50}});
    for (size_t k = 0; k < speeds.size(); ++k) {
      const Row& row = histogram.rows[k];
      const Measurement expected = slow_clipped_bin(speeds[k]);
      EXPECT_NEAR(row.fraction.value * histogram.count, speeds[k].size(), 1e-9);
      EXPECT_NEAR(row.statistics[kMeanVelocity].value, expected.value, 1e-11);
      EXPECT_NEAR(row.statistics[kVelocityDispersion].value, expected.error, 1e-11);
    }
    const AngularMomentum found = histogram.momentum.value_or(AngularMomentum());
    EXPECT_NEAR(found.mean.x, momentum[0].value, 1e-10);
    EXPECT_NEAR(found.mean.z, momentum[2].value, 1e-10);
    EXPECT_NEAR(found.error.y, momentum[1].error, 1e-10);
  }
}

}  // namespace
}  // namespace starwake::nbody
