// With 1/r = 2/sqrt(pi) * integral of exp(-t^2 r^2) dt, the potential is an integral over t of a
// radial factor times a vertical one. Each profile is a mixture of Gaussians of variance s^2, for
// which the factor is a closed form. Both integrals are smooth and positive in ln t and ln s, so
// the trapezoid rule converges geometrically, where the usual Bessel integral oscillates.
#include "nbody/physics/disk_table.hpp"

#include "common/math.hpp"
#include "nbody/physics/galaxy.hpp"

namespace starwake::nbody {
namespace {

using Mixture = std::vector<QuadratureNode>;  // variances and their shares

// `density` is that of ln u, for the variance u * unit; it is negligible above u = e^4.5.
template <class Density>
Mixture mixture(double unit, double log_least, double step, const Density& density) {
  Mixture nodes;
  for (int i = 0; 4.5 - i * step > log_least; ++i) {
    const double u = portable::exp(4.5 - i * step);
    nodes.push_back({u * unit, step * density(u)});
  }
  return nodes;
}

// exp(-R / a) in the plane: s^2 / 2a^2 has a gamma distribution of shape 3/2.
Mixture radial_mixture(double scale) {
  return mixture(2 * square(scale), -32, 0.5,
                 [](double u) { return 2 * u * std::sqrt(u / pi) * portable::exp(-u); });
}

Mixture vertical_mixture(double height, DiskProfile profile) {
  if (profile == DiskProfile::kRazorThin) return {{0, 1}};
  if (profile == DiskProfile::kExponential) {
    return mixture(2 * square(height), -32, 0.5, [](double u) { return u * portable::exp(-u); });
  }
  // sech^2 is the logistic distribution, whose s / h has Kolmogorov's.
  return mixture(square(height), -3.5, 0.2, [](double u) {
    double sum = 0;
    for (int k = 40; k > 0; --k) sum = k * k * portable::exp(-2 * k * k * u) - sum;
    return 4 * u * sum;
  });
}

// The mixture, in `dimensions`, smoothed by exp(-t^2 x^2): its value, and -(d value / dx) / x.
struct Factor {
  double value = 0;
  double slope = 0;
};

std::vector<Factor> factors(const Mixture& nodes, int dimensions, const std::vector<double>& places,
                            double t) {
  std::vector<Factor> result(places.size());
  for (const auto [variance, share] : nodes) {
    const double narrowing = 1 / (1 + 2 * variance * t * t);
    const double rate = t * t * narrowing;
    const double peak = share * (dimensions == 2 ? narrowing : std::sqrt(narrowing));
    for (size_t i = 0; i < places.size(); ++i) {
      const double exponent = rate * square(places[i]);
      if (exponent > 40) break;
      const double value = peak * (exponent < 1e-5 ? 1 - exponent : portable::exp(-exponent));
      result[i].value += value;
      result[i].slope += 2 * rate * value;
    }
  }
  return result;
}

}  // namespace

std::vector<double> disk_table(const Component& disk) {
  const double inner = disk.shape[1];
  const double outer = disk.shape[2];
  const auto profile = static_cast<DiskProfile>(disk.shape[3]);
  std::vector<double> places(kDiskTableSize);
  for (size_t i = 0; i < places.size(); ++i) {
    places[i] = inner * portable::expm1(static_cast<double>(i) * DISK_TABLE_STEP);
  }
  // Just off the plane, where a thin disk's vertical field has its full size.
  places[0] = 1e-3 * inner;

  const Mixture radial = radial_mixture(disk.scale);
  const Mixture vertical = vertical_mixture(disk.shape[0], profile);
  std::vector<double> table(size_t{2} * kDiskTableSize * kDiskTableSize);
  constexpr double kStep = 0.25;
  for (int k = 0;; ++k) {
    const double t = 5e-3 / places.back() * portable::exp(k * kStep);
    if (t * places[0] > 6) break;
    const std::vector<Factor> across = factors(radial, 2, places, t);
    const std::vector<Factor> up = factors(vertical, 1, places, t);
    const double weight = 2 / std::sqrt(pi) * t * kStep;
    double* node = table.data();
    for (const Factor& a : across) {
      for (const Factor& u : up) {
        *node++ += weight * a.slope * u.value;
        *node++ += weight * a.value * u.slope;
      }
    }
  }
  double* node = table.data();
  for (const double radius : places) {
    for (const double z : places) {
      const double height2 = z * z + outer * outer;
      const double growth = cube(std::sqrt(radius * radius + height2));
      *node++ *= growth;
      *node++ *= growth * z / std::sqrt(height2);
    }
  }
  return table;
}

}  // namespace starwake::nbody
