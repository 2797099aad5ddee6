#include "nbody/physics/distribution.hpp"

#include <algorithm>

#include "common/math.hpp"

namespace starwake::nbody {
namespace {

constexpr double kLogStep = 0.025;

// Eddington's inversion, up to a constant: the mean of f over the energies of each shell.
// d rho / d psi is taken as linear in psi across a shell, and may jump between two.
std::vector<double> eddington(const Shells& shells, const Profile& profile) {
  const size_t count = shells.size();
  std::vector<double> from_inside(count);
  std::vector<double> from_outside(count);
  for (size_t i = 0; i < count; ++i) {
    const double r = shells.radii[i];
    from_inside[i] = -profile.density(r).slope / shells.gravity[i];
    const bool is_break = std::ranges::count(profile.breaks, r) > 0;
    from_outside[i] =
        is_break ? -profile.density(r * (1 + 1e-15)).slope / shells.gravity[i] : from_inside[i];
  }
  std::vector<double> f(count);
  for (size_t i = 0; i < count; ++i) {
    // The mean over shell i of 1 / sqrt(E - psi) is exact for a jump; the shells beyond use its
    // middle.
    const double width = shells.drops[i];
    const auto change = [&](size_t j) {
      return from_outside[j] - (j + 1 < count ? from_inside[j + 1] : 0);
    };
    const auto power = [](double x) { return x * std::sqrt(x); };
    double sum = change(i) * 4 / (3 * std::sqrt(width));
    double gap = 0;  // from shell i's outer edge to shell j's inner one
    for (size_t j = i + 1; j < count; ++j) {
      const double jump = from_inside[j] - from_outside[j];
      if (jump != 0) sum += jump * 2 / (std::sqrt(gap + width) + std::sqrt(gap));
      const double next = gap + shells.drops[j];
      if (j < i + 40 && shells.drops[j] > 1e-3 * width) {
        sum += change(j) * 4 / 3 *
               (power(next + width) - power(next) - power(gap + width) + power(gap)) /
               (width * shells.drops[j]);
      } else {
        sum += change(j) * 2 / (std::sqrt(gap + width / 2) + std::sqrt(next + width / 2));
      }
      gap = next;
    }
    f[i] = sum;
  }
  return f;
}

}  // namespace

Shells::Shells(std::span<const Profile> profiles, std::span<const double> bounds) {
  std::vector<double> marks(bounds.begin(), bounds.end());
  for (const Profile& profile : profiles) {
    marks.push_back(profile.scale);
    marks.insert(marks.end(), profile.breaks.begin(), profile.breaks.end());
  }
  std::ranges::sort(marks);
  marks.push_back(1e3 * marks.back());
  radii.push_back(1e-4 * marks.front());
  for (const double mark : marks) {
    const double from = radii.back();
    const double span = portable::log(mark / from);
    // Marks that all but coincide share an edge; a break must fall exactly on it.
    if (span < 1e-9) continue;
    const int steps = 1 + static_cast<int>(span / kLogStep);
    for (int i = 1; i < steps; ++i) radii.push_back(from * portable::exp(span * i / steps));
    radii.push_back(mark);
  }

  // Across a shell [a, b] the potential falls by M(a) (1/a - 1/b) + integral of (1/r - 1/b) dM.
  gravity.resize(size());
  drops.resize(size());
  for (const Profile& profile : profiles) {
    std::vector<double>& mass = masses.emplace_back(1, profile.mass_within(radii[0]));
    const auto shell = [&](double r) { return 4 * pi * r * r * profile.density(r).value; };
    for (size_t i = 0; i + 1 < size(); ++i) {
      const double a = radii[i];
      const double b = radii[i + 1];
      drops[i] += mass[i] * (b - a) / (a * b) +
                  integrate([&](double r) { return shell(r) * (b - r) / (r * b); }, a, b, 1);
      mass.push_back(mass[i] + integrate(shell, a, b, 1));
    }
    // Beyond the last radius, a density that falls as r^-3 adds this much; the others have none.
    drops.back() += mass.back() / radii.back() + shell(radii.back());
    for (size_t i = 0; i < size(); ++i) gravity[i] += mass[i] / square(radii[i]);
  }
}

Distribution::Distribution(const Shells& shells, size_t component, const Profile& profile,
                           double bound)
    : shells_(shells),
      masses_(shells.masses[component]),
      last_(std::ranges::lower_bound(shells.radii, bound * (1 - 1e-9)) - shells.radii.begin()) {
  const std::vector<double> f = eddington(shells, profile);
  rows_.resize(last_ + 1);
  for (size_t i = 0; i <= last_; ++i) {
    std::vector<double> cubes = {0};
    std::vector<double> weights = {0};
    double depth = 0;
    double negative = 0;
    for (size_t j = i; j < shells.size(); ++j) {
      depth += shells.drops[j];
      cubes.push_back(2 * depth * std::sqrt(2 * depth));
      const double weight = f[j] * (cubes.back() - cubes.end()[-2]);
      weights.push_back(weights.back() + std::max(weight, 0.0));
      negative -= std::min(weight, 0.0);
    }
    Row& row = rows_[i];
    // At the very edge of a King model nothing moves.
    row.escape_speed = weights.back() > 0 ? std::sqrt(2 * depth) : 0;
    if (weights.back() <= 0) continue;
    for (size_t k = 0; k < cubes.size(); ++k) {
      row.cubed_speeds.push_back(static_cast<float>(cubes[k] / cubes.back()));
      row.weights.push_back(static_cast<float>(weights[k] / weights.back()));
    }
    clipped_share_ +=
        (masses_[i] - (i > 0 ? masses_[i - 1] : 0)) / masses_[last_] * negative / weights.back();
  }
}

// f is constant across a shell, so there the weight is linear in the cubed speed.
double Distribution::speed_at(size_t shell, double quantile) const {
  const Row& row = rows_[shell];
  if (row.weights.empty()) return 0;
  const size_t k =
      std::upper_bound(row.weights.begin(), row.weights.end() - 1, quantile) - row.weights.begin();
  const double t = (quantile - row.weights[k - 1]) / (double{row.weights[k]} - row.weights[k - 1]);
  return row.escape_speed *
         portable::cbrt(row.cubed_speeds[k - 1] +
                        t * (double{row.cubed_speeds[k]} - row.cubed_speeds[k - 1]));
}

Distribution::Draw Distribution::draw(double radius_quantile, double speed_quantile) const {
  const double mass = radius_quantile * masses_[last_];
  const auto first = masses_.begin();
  const size_t outer = std::upper_bound(first + 1, first + static_cast<long>(last_), mass) - first;
  const size_t inner = outer - 1;
  // The mass is a power of the radius across a shell, and inside the first.
  const double t =
      portable::log(mass / masses_[inner]) / portable::log(masses_[outer] / masses_[inner]);
  const double radius =
      shells_.radii[inner] * portable::pow(shells_.radii[outer] / shells_.radii[inner], t);
  const double share = std::max(t, 0.0);
  return {radius,
          (1 - share) * speed_at(inner, speed_quantile) + share * speed_at(outer, speed_quantile)};
}

}  // namespace starwake::nbody
