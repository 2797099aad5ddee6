#include <gtest/gtest.h>

#include "common/random.hpp"
#include "nbody/formulas.hpp"
#include "nbody/physics/orbit.hpp"

namespace starwake::nbody {
namespace {

using Potential = std::function<double(Vector)>;
constexpr Vector kAxes[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
constexpr double kTime = 0.013;

template <class Function>
auto slope(const Function& f, Vector x, Vector axis, double h) {
  return (8 * (f(x + h * axis) - f(x - h * axis)) - (f(x + 2 * h * axis) - f(x - 2 * h * axis))) /
         (12 * h);
}

Vector gradient(const Potential& potential, Vector x) {
  return {slope(potential, x, kAxes[0], 1e-3), slope(potential, x, kAxes[1], 1e-3),
          slope(potential, x, kAxes[2], 1e-3)};
}

// From the enclosed mass, inward from a fixed radius.
Potential spherical(const std::function<double(double)>& mass_within) {
  return [=](Vector x) {
    return -integrate([&](double r) { return mass_within(r) / (r * r); }, length(x), 25, 400);
  };
}

std::vector<std::pair<Component, Potential>> closed_forms() {
  const auto needle = [](Vector x) {
    const double angle = 0.4 - 39 * kTime;
    const double along = x.x * std::cos(angle) + x.y * std::sin(angle);
    const double across =
        square(x.y * std::cos(angle) - x.x * std::sin(angle)) + square(1.4 + std::hypot(x.z, 1));
    return -7 / 8.0 *
           integrate([&](double s) { return 1 / std::sqrt(square(along - s) + across); }, -4, 4,
                     50);
  };
  const auto triaxial = [](Vector x) {
    const Vector own = rotation_about_z(-97) * x;
    return 49 * std::log(144 + square(own.x / 1.3) + square(own.y / 0.9) + square(own.z / 1.1));
  };
  return {
      {sphere(kHernquistSphere, 7, 2), [](Vector x) { return -7 / (length(x) + 2); }},
      {sphere(kPlummerSphere, 7, 2), [](Vector x) { return -7 / std::sqrt(dot(x, x) + 4); }},
      {sphere(kNfwSphere, 7, 2),
       [](Vector x) { return -7 * std::log(1 + length(x) / 2) / length(x); }},
      {sphere(kWilkinsonEvans, 7, 2), [](Vector x) { return -3.5 * std::asinh(2 / length(x)); }},
      {allen_santillan_halo(7, 2, 2.02, 100),
       spherical([](double r) { return 7 * std::pow(r / 2, 2.02) / (1 + std::pow(r / 2, 1.02)); })},
      {ninkovic_halo(7, 2, 30), spherical([](double r) {
         return 4 * pi / 3 * 56 * (std::log(1 + cube(r / 2)) - cube(r / 2) / 3376);
       })},
      {logarithmic_halo(7, 12, {1.3, 0.9, 1.1}, 97), triaxial},
      {miyamoto_nagai_disk(7, 3, 0.3),
       [](Vector x) {
         return -7 / length({x.x, x.y, 3 + std::hypot(x.z, 0.3)});
       }},
      {bar(7, 4, 39, 0.4), needle}};
}

// Checks Poisson's equation, and that the field has no curl.
void expect_consistent(const Galaxy& galaxy, Vector x, double step, double tolerance) {
  const Moment moment = galaxy.moment_at(kTime);
  const auto field = [&](Vector at) { return galaxy.acceleration(at, moment); };
  const Matrix j = {slope(field, x, kAxes[0], step), slope(field, x, kAxes[1], step),
                    slope(field, x, kAxes[2], step)};
  const double scale = length(j.x) + length(j.y) + length(j.z);
  const double source = -(j.x.x + j.y.y + j.z.z);
  const bool is_caustic = galaxy.components()[0].kind == kCaustic;
  EXPECT_NEAR(is_caustic ? std::max(source, 0.0) : source,
              4 * pi * galaxy.sample({&x, 1}, moment)[0].density, tolerance * scale);
  if (is_caustic) return;
  EXPECT_LT(length({j.x.y - j.y.x, j.x.z - j.z.x, j.y.z - j.z.y}), tolerance * scale);
}

TEST(Galaxy, EachFieldIsTheGradientOfItsPotentialAndObeysPoisson) {
  Random random(1);
  for (const auto& [component, potential] : closed_forms()) {
    SCOPED_TRACE(component.kind);
    const Galaxy galaxy({component});
    for (const Vector x : {12 * random.point_in_cube(), 3 * random.point_in_cube(), Vector{0, 0, 2},
                           Vector{5, 0, 0}}) {
      const Vector g = galaxy.acceleration(x, galaxy.moment_at(kTime));
      EXPECT_LT(length(g + gradient(potential, x)), 1e-8 * length(g));
      expect_consistent(galaxy, x, 1e-3, 1e-8);
    }
  }
}

TEST(Galaxy, TheCausticHaloIsTheGradientOfItsPotentialOutsideTheRings) {
  const Galaxy galaxy({sphere(kCaustic, 0, 1)});
  // For each ring, in oblate coordinates about the circle of radius b.
  const Potential potential = [](Vector x) {
    double sum = 0;
    for (const auto& [radius, speed, rate, width] : formula::kCausticTable) {
      const double b2 = square(radius + width / 4);
      const double s = std::sqrt(square(dot(x, x) - b2) + 4 * b2 * x.z * x.z);
      sum += 4 * pi * rate * 4498.6589 / (1.0226831 * speed) * std::log(2 * b2 + s);
    }
    return sum;
  };
  for (const Vector x : {Vector{3, 4, 2}, Vector{-30, 1, 0.5}, Vector{1, 1, -9}}) {
    EXPECT_LT(length(galaxy.acceleration(x, {}) + gradient(potential, x)), 1e-7);
    expect_consistent(galaxy, x, 1e-3, 1e-7);
  }
  expect_consistent(galaxy, {13.9, 0, 0.05}, 1e-4, 1e-6);  // inside the third ring
}

// The Bessel integral for the potential, differentiated by hand.
Vector bessel_field(double radius, double z, DiskProfile profile) {
  constexpr double kScale = 3;
  constexpr double kHeight = 0.3;
  const auto over_layers = [&](const std::function<double(double)>& f) {
    if (profile == DiskProfile::kRazorThin) return f(z);
    const auto layer = [&](double at) {
      const double shape = profile == DiskProfile::kSech2 ? square(1 / std::cosh(at / kHeight))
                                                          : std::exp(-std::fabs(at) / kHeight);
      return shape / (2 * kHeight) * f(z - at);
    };
    return integrate(layer, -6, 0, 30) + integrate(layer, 0, z, 30) +
           integrate(layer, z, z + 1, 30) + integrate(layer, z + 1, z + 6, 10);
  };
  const auto spectrum = [&](int order, bool is_vertical) {
    return integrate(
        [&](double k) {
          const double v = over_layers([&](double gap) {
            return std::exp(-k * std::fabs(gap)) * (is_vertical && gap < 0 ? -1 : 1);
          });
          return -k * jn(order, k * radius) * std::pow(1 + square(k * kScale), -1.5) * v;
        },
        0, 40, 400);
  };
  return {spectrum(1, false), 0, spectrum(0, true)};
}

TEST(Galaxy, ExponentialDisksHaveTheTrueField) {
  for (const DiskProfile profile :
       {DiskProfile::kRazorThin, DiskProfile::kExponential, DiskProfile::kSech2}) {
    const Galaxy galaxy(
        {exponential_disk(1, 3, profile == DiskProfile::kRazorThin ? 0 : 0.3, profile)});
    for (const auto& [radius, z] :
         {std::pair(0.0, 0.5), {0.2, 0.3}, {3.0, 0.25}, {8.0, 1.0}, {20.0, 0.4}, {2.0, 5.0}}) {
      const Vector expected = bessel_field(radius, z, profile);
      EXPECT_LT(length(galaxy.acceleration({radius, 0, z}, {}) - expected), 1e-4 * length(expected))
          << radius << " " << z;
    }
    expect_consistent(galaxy, {3, 2, 0.4}, 0.02, 2e-3);
    EXPECT_EQ(galaxy.acceleration({8, 0, 0}, {}).z, 0);
    EXPECT_EQ(length(galaxy.acceleration({}, {})), 0);
    for (const double far : {3e3, 3e4})
      EXPECT_NEAR(galaxy.acceleration({0, far, far}, {}).z * far * far, -std::pow(2, -1.5), 1e-5);
  }
  // Just above a thin disk the vertical field is that of a sheet.
  const Galaxy thin({exponential_disk(1, 3, 0, DiskProfile::kRazorThin)});
  EXPECT_NEAR(thin.acceleration({8, 0, 1e-7}, {}).z / (std::exp(-8.0 / 3) / 9), -1, 1e-4);
}

TEST(Cloud, EachProfileHasItsEnclosedMass) {
  const auto mass_within = [](CloudProfile profile, double d) {
    return formula::cloud_pull({profile, 0, 5, 15, 16}, formula::triple(d, 0, 0)).x * d * d;
  };
  EXPECT_NEAR(mass_within(kPlummerCloud, 20), 5 * cube(0.8), 1e-14);
  EXPECT_NEAR(mass_within(kHernquistCloud, 20), 5 * square(20.0 / 35), 1e-14);
  EXPECT_EQ(mass_within(kTruncatedCloud, 10), mass_within(kHernquistCloud, 10));
  EXPECT_NEAR(mass_within(kTruncatedCloud, 20),
              5 * 256 * (31 + 15 * (std::exp(-2) - std::exp(-2.5))) / cube(31), 1e-14);
  EXPECT_EQ(formula::cloud_pull({kHernquistCloud, 0, 5, 15, 0}, formula::triple(0, 0, 0)).x, 0);
}

TEST(Orbit, StepCountsIgnoreRounding) {
  for (int k = 1; k < 5000; ++k) ASSERT_EQ(step_count(3.86, 3.86 / k), static_cast<u64>(k));
  EXPECT_EQ(step_count(1, 0.3), 4U);
  EXPECT_EQ(step_count(0, 0.3), 0U);
}

}  // namespace
}  // namespace starwake::nbody
