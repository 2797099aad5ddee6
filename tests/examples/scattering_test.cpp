#include <cmath>
#include <numbers>

#include "tests/support/files.hpp"

namespace starwake {
namespace {

constexpr int kPoints = 5;

// The definition, term by term in double precision.
double slow_intensity(double qx, double qy) {
  using std::cos, std::sin, std::numbers::pi;
  constexpr double kDegree = pi / 180;
  double sum = 0;
  double volumes = 0;
  for (int term = 0; term < kPoints * kPoints * kPoints * kPoints; ++term) {
    std::array<double, 4> t{};
    double weight = 1;
    for (int k = 0, rest = term; k < 4; ++k, rest /= kPoints) {
      t[k] = 6.0 * (rest % kPoints) / (kPoints - 1) - 3;
      weight *= std::exp(-t[k] * t[k] / 2);
    }
    const double polar = 200 + 20 * t[0];
    const double equatorial = 50 + 5 * t[1];
    const double tilt = 10 * kDegree * t[2];
    const double turn = 10 * kDegree * t[3];
    const double out = cos(pi / 3) * sin(tilt) + sin(pi / 3) * cos(turn) * cos(tilt);
    const double aside = -sin(turn) * cos(tilt);
    const double along = qx * (cos(pi / 6) * out - sin(pi / 6) * aside) +
                         qy * (sin(pi / 6) * out + cos(pi / 6) * aside);
    const double x =
        std::hypot(polar * along, equatorial * std::sqrt(qx * qx + qy * qy - along * along));
    const double volume = 4 * pi / 3 * polar * equatorial * equatorial;
    sum += weight * cos(tilt) * std::pow(3 * volume * 3 * (sin(x) - x * cos(x)) / (x * x * x), 2);
    volumes += weight * cos(tilt) * volume;
  }
  return 1e-4 * sum / volumes;
}

TEST(Scattering, MatchesTheDefinitionWithTheSameBitsEverywhere) {
  const auto pattern = [](const char* options) {
    return Scratch().run(fmt::format("scattering --points {} {}", kPoints, options)).out;
  };
  const std::string printed = pattern("--backend cpu");
  std::istringstream rows(printed);
  int pixel = 0;
  for (double qx = 0, qy = 0, intensity = 0; rows >> qx >> qy >> intensity; ++pixel) {
    if (pixel % 21 != 0) continue;
    ASSERT_NEAR(intensity / slow_intensity(qx, qy), 1, 1e-5) << qx << " " << qy;
  }
  EXPECT_EQ(pixel, 128 * 128);
  EXPECT_TRUE(pattern("--backend cpu --simd scalar") == printed);
  EXPECT_TRUE(pattern("--backend opencl --gpu-target-frequency 1000") == printed);
}

}  // namespace
}  // namespace starwake
