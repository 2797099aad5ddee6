#include <algorithm>

#include "nbody/dynamics/simulation.hpp"
#include "nbody/physics/dwarf.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"
#include "tools/bench/forces.hpp"

namespace starwake::nbody {
namespace {

void advance(Simulation& simulation, u64 step) {
  while (simulation.step() < step) simulation.advance_towards(step);
}

const Phase kDwarfToday = {{-11.1, -14.7, 15.4}, {-185.5, 54.7, 147.4}};
const Phase kCloudToday = {{-1.1, -41.1, -27.9}, {-57, -226, 221}};

Physics milky_way() {
  Physics physics;
  physics.galaxy =
      Galaxy({miyamoto_nagai_disk(445865, 6.5, 0.26), bar(30000, 5.4, 39, 0.5),
              logarithmic_halo(74.61, 12, {1, 1, 1}, 0), sphere(kHernquistSphere, 152954, 0.7)});
  physics.cloud = {{kPlummerCloud, 0, 449865, 15, 0}, true, 0.47, false};
  physics.gravity.softening = {1, 1, 1};
  return physics;
}

// A test particle goes back for half a Gyr, and then a run brings it forward.
OrbitState there_and_back(Physics physics, double back_step, u64 steps) {
  const OrbitState start = follow_orbit(physics.galaxy, physics.cloud, {kDwarfToday, kCloudToday},
                                        0.5, back_step, -1, {});
  physics.dt = 0.5 / static_cast<double>(steps);
  physics.clock_origin = 0.5;
  Device device = test_device();
  Simulation simulation(
      device, physics,
      initial_state({{start.particle.position, start.particle.velocity}}, start.cloud));
  advance(simulation, steps);
  const Body body = simulation.bodies()[0];
  return {{body.position, body.velocity}, simulation.state().cloud};
}

TEST(Motion, AReverseOrbitRunForwardReturnsToItsStart) {
  Physics physics = milky_way();
  physics.cloud.has_friction = false;
  const OrbitState end = there_and_back(physics, 1e-3, 500);
  EXPECT_LT(length(end.particle.position - kDwarfToday.position), 1e-10);
  EXPECT_LT(length(end.cloud.position - kCloudToday.position), 1e-10);
}

TEST(Motion, TheLeapfrogConvergesAtSecondOrderWithTheCloud) {
  Physics physics = milky_way();
  physics.cloud.has_friction = false;
  const OrbitState coarse = there_and_back(physics, 2e-6, 1000);
  const OrbitState fine = there_and_back(physics, 2e-6, 2000);
  EXPECT_NEAR(length(coarse.particle.position - kDwarfToday.position) /
                  length(fine.particle.position - kDwarfToday.position),
              4, 0.1);
  EXPECT_NEAR(length(coarse.cloud.position - kCloudToday.position) /
                  length(fine.cloud.position - kCloudToday.position),
              4, 0.1);
}

// Each kick takes the friction at the velocity before it, which leaves a small first-order error.
TEST(Motion, FrictionActsTheSameWayBackwardAndForward) {
  const Physics physics = milky_way();
  CloudModel free = physics.cloud;
  free.has_friction = false;
  const auto start = [&](const CloudModel& cloud) {
    return follow_orbit(physics.galaxy, cloud, {kDwarfToday, kCloudToday}, 0.5, 1e-3, -1, {})
        .cloud.position;
  };
  const double effect = length(start(physics.cloud) - start(free));
  EXPECT_GT(effect, 0.5);
  EXPECT_LT(length(there_and_back(physics, 5e-5, 1000).cloud.position - kCloudToday.position),
            1e-3 * effect);
}

// Of the visible or the dark bodies, about their median place.
std::array<double, 3> mass_radii(const Bodies& bodies, bool dark) {
  const auto quantile = [](std::vector<double> values, double share) {
    std::ranges::sort(values);
    return values[static_cast<size_t>(share * static_cast<double>(values.size()))];
  };
  Vector centre{};
  for (double Vector::*axis : {&Vector::x, &Vector::y, &Vector::z}) {
    std::vector<double> values;
    for (const Body& body : bodies) {
      if (body.dark == dark) values.push_back(body.position.*axis);
    }
    centre.*axis = quantile(values, 0.5);
  }
  std::vector<double> radii;
  for (const Body& body : bodies) {
    if (body.dark == dark) radii.push_back(length(body.position - centre));
  }
  return {quantile(radii, 0.1), quantile(radii, 0.5), quantile(radii, 0.9)};
}

struct Dwarf {
  const char* name;
  std::vector<DwarfComponent> components;
};

class DwarfInIsolation : public testing::TestWithParam<Dwarf> {};

TEST_P(DwarfInIsolation, KeepsItsMassRadiiOverTwentyCrossingTimes) {
  Random random(7);
  NoteTaker host;
  const Bodies bodies = draw_dwarf(GetParam().components, {}, random, host);
  EXPECT_EQ(host.notes, "");
  const auto [inner, half, outer] = mass_radii(bodies, false);
  const Vector centre = centre_of_mass(bodies).position;
  double mass_inside = 0;
  for (const Body& body : bodies)
    mass_inside += length(body.position - centre) < half ? body.mass : 0;
  constexpr u64 kStepsPerCrossing = 40;
  Physics physics;
  physics.dt = std::sqrt(cube(half) / mass_inside) / kStepsPerCrossing;
  physics.gravity = {
      {square(inner / 10), square(inner / 10), square(inner / 10)}, Criterion::kTreeCode, 1, true};
  Device device = test_device();
  Simulation simulation(device, physics, initial_state(bodies, {}));
  advance(simulation, 20 * kStepsPerCrossing);
  for (const DwarfComponent& component : GetParam().components) {
    const auto before = mass_radii(bodies, component.dark);
    const auto after = mass_radii(simulation.bodies(), component.dark);
    for (size_t i = 0; i < 3; ++i)
      EXPECT_NEAR(after[i] / before[i], 1, 0.05) << i << (component.dark ? " dark" : "");
  }
}

Profile bounded(Profile profile, double bound) {
  profile.bound = bound;
  return profile;
}

// The bodies of a mixture have about the same mass, or encounters would heat the lighter ones.
INSTANTIATE_TEST_SUITE_P(
    Motion, DwarfInIsolation,
    testing::Values(
        Dwarf{"Plummer", {{plummer_profile(12, 0.2), 16000, false}}},
        Dwarf{"Hernquist", {{bounded(hernquist_profile(12, 0.2), 20), 16000, false}}},
        Dwarf{"King", {{king_profile(12, 2, 5), 16000, false}}},
        Dwarf{"NfwWithCutoff",
              {{halo_profile(48, {0.8, 0, 0, 3.2}, HaloMass::kWithoutCore), 16000, false}}},
        Dwarf{"TwoHernquists",
              {{hernquist_profile(12, 0.2), 16000, false},
               {hernquist_profile(18, 0.5), 24000, true}}},
        Dwarf{"TwoPlummers",
              {{plummer_profile(12, 0.4), 10000, false}, {plummer_profile(48, 0.6), 10000, true}}},
        Dwarf{"HernquistInNfw",
              {{hernquist_profile(12, 0.2), 16000, false},
               {halo_profile(8, {0.5}, HaloMass::kWithCore), 25000, true}}}),
    [](const auto& info) { return info.param.name; });

TEST(Dwarfs, ANegativeDistributionFunctionGetsOneNote) {
  Random random(8);
  NoteTaker host;
  const std::array<DwarfComponent, 2> parts = {
      {{plummer_profile(1.7, 0.39), 10, false},
       {halo_profile(39.8, {1.49, 1.8, 4.3, 6}, HaloMass::kWithoutCore), 10, true}}};
  draw_dwarf(parts, {}, random, host);
  EXPECT_THAT(host.notes, testing::MatchesRegex("[^\n]*% of the dark component\n"));
}

TEST(Dwarfs, BodiesVarySmoothlyWithTheParameters) {
  const auto draw = [](double scale) {
    Random random(9);
    Host host;
    const DwarfComponent part = {hernquist_profile(12, scale), 2000, false};
    return draw_dwarf({&part, 1}, {}, random, host);
  };
  const Bodies a = draw(0.2);
  const Bodies b = draw(0.2002);
  for (size_t i = 0; i < a.size(); ++i) {
    ASSERT_LT(length(a[i].position - b[i].position), 2e-3 * length(a[i].position));
    ASSERT_LT(length(a[i].velocity - b[i].velocity), 2e-3 * length(a[i].velocity));
  }
}

// The published values were computed with pi cut to 11 digits.
TEST(Dwarfs, DerivedConstantsAreAsPublished) {
  const Profile stars = plummer_profile(12, 0.2);
  const Softening with_nfw =
      three_softenings(stars, 10000, halo_profile(48, {0.8}, HaloMass::kWithoutCore), 30000);
  EXPECT_NEAR(with_nfw.visible / 2.040242814393748e-6, 1, 1e-10);
  EXPECT_NEAR(with_nfw.mixed / 3.070486122463704e-6, 1, 1e-10);
  EXPECT_NEAR(with_nfw.dark / 6.071150341326031e-6, 1, 1e-10);
  EXPECT_NEAR(three_softenings(stars, 10000, hernquist_profile(48, 0.8), 30000).mixed /
                  5.170893369917181e-6,
              1, 1e-10);
  EXPECT_NEAR(virial_softening(40000, 0.2, 0.8, 12, 48) / 0.0043208854826337273, 1, 1e-10);
  EXPECT_NEAR(king_profile(12, 2, 7).mass_within(2), 12, 1e-6);
}

TEST(Motion, GivesTheSameBitsEverywhereAfterThousandsOfChaoticSteps) {
  Physics physics = milky_way();
  physics.dt = 1e-3;
  physics.gravity = {{1e-4, 3e-4, 1e-3}, Criterion::kTreeCode, 1, true};
  Bodies bodies = sample_system("dwarf", 300, 16);
  for (Body& body : bodies) body.velocity += kDwarfToday.velocity;
  for (const ComputeOptions& options : every_way_to_compute()) {
    Device device = open_device(options);
    Simulation simulation(device, physics, initial_state(bodies, kCloudToday));
    advance(simulation, 2000);
    const std::vector<double> planes = simulation.state().planes;
    EXPECT_EQ(Digest().add_values(planes.data(), planes.size()).hex(),
              "02ddf60b9b360eb52536cbc782c87c64")
        << device.info().description();
  }
}

TEST(Motion, EveryFieldAndEveryKindOfForceGivesTheSameBitsEverywhere) {
  Physics physics;
  physics.dt = 1e-4;
  Bodies bodies = sample_system("cube", 1500, 17);
  for (Body& body : bodies)
    body.position = 0.6 * (body.position - bodies.back().position) + Vector{13.6, 0, 0};
  const Galaxy galaxies[] = {
      Galaxy({exponential_disk(4e5, 3, 0.3, DiskProfile::kSech2), bar(3e4, 5, 39, 0.5),
              sphere(kCaustic, 0, 1), sphere(kPlummerSphere, 1e5, 1)}),
      Galaxy({sphere(kNfwSphere, 2e6, 16), sphere(kWilkinsonEvans, 1e6, 30),
              allen_santillan_halo(1e5, 2, 2.02, 14), ninkovic_halo(99, 5, 14)})};
  for (const ComputeOptions& options : every_way_to_compute()) {
    Device device = open_device(options);
    Digest digest;
    for (const u32 variant : {0, 1, 2}) {
      physics.galaxy = galaxies[variant % 2];
      physics.cloud.body = {kPlummerCloud + variant, 0, 3e5, 15, 16};
      physics.gravity = {{1e-4, 1e-4, 1e-4}, Criterion::kTreeCode, 1 - 0.5 * variant, true};
      Simulation simulation(device, physics, initial_state(bodies, kCloudToday));
      advance(simulation, 2);
      const std::vector<double> planes = simulation.state().planes;
      digest.add_values(planes.data(), planes.size());
    }
    EXPECT_EQ(digest.hex(), "2e07822632afb821e6a53b7b9e59b664") << device.info().description();
  }
}

}  // namespace
}  // namespace starwake::nbody
