#include "nbody/physics/profile.hpp"

#include <algorithm>
#include <memory>

#include "common/error.hpp"
#include "common/math.hpp"

namespace starwake::nbody {
namespace {

constexpr double kCriticalDensity = 0.000679087369829744220;
constexpr double kMassPerCubedR200 = 0.568910904587397185;
constexpr double kLeastSoftening = 0x1p-52;

double nfw_mass(double x) { return portable::log1p(x) - x / (1 + x); }

DensityPoint nfw_density(double scale_density, double scale, double r) {
  const double x = r / scale;
  const double value = scale_density / (x * square(1 + x));
  return {value, -value * (1 + 3 * x) / (r * (1 + x))};
}

Profile shaped_halo(double scale_density, const HaloShape& shape) {
  const auto [scale, core_edge, core_radius, cutoff] = shape;
  Profile profile;
  profile.scale = scale;
  profile.softening_radius = std::max(scale, core_edge);
  for (const double r : {core_edge, cutoff}) {
    if (r > 0 && (profile.breaks.empty() || r > profile.breaks.back())) profile.breaks.push_back(r);
  }
  profile.density = [scale_density, shape](double r) -> DensityPoint {
    if (r <= shape.core_edge) {
      const double core2 = square(shape.core_radius);
      const double value = nfw_density(scale_density, shape.scale, shape.core_edge).value *
                           (core2 + square(shape.core_edge)) / (core2 + r * r);
      return {value, -2 * r * value / (core2 + r * r)};
    }
    if (shape.cutoff == 0 || r <= shape.cutoff) return nfw_density(scale_density, shape.scale, r);
    // A power times an exponential, with the NFW profile's value and slope at the cut-off.
    const DensityPoint edge = nfw_density(scale_density, shape.scale, shape.cutoff);
    const double width = 0.3 * shape.cutoff;
    const double power = shape.cutoff * (1 / width + edge.slope / edge.value);
    const double value = edge.value * portable::exp(power * portable::log(r / shape.cutoff) -
                                                    (r - shape.cutoff) / width);
    return {value, value * (power / r - 1 / width)};
  };
  return profile;
}

// King's density at a depth W, and its derivative. As series, they keep their digits near the edge.
DensityPoint king_density(double depth) {
  if (depth <= 0) return {0, 0};
  double term = 8 / (3 * std::sqrt(pi)) * depth * std::sqrt(depth) / 2;
  DensityPoint sum{0, 0};
  for (double order = 2.5; term > 1e-17 * sum.slope; ++order) {
    sum.slope += term;
    term *= depth / order;
    sum.value += term;
  }
  return sum;
}

// The depth W and its slope against the radius X, in core radii, out to where W = 0.
struct KingNode {
  double radius, depth, slope;
};

std::vector<KingNode> solve_king(double central_depth) {
  const double central = king_density(central_depth).value;
  const auto curvature = [&](double x, double w, double slope) {
    return -9 * king_density(w).value / central - 2 * slope / x;
  };
  constexpr double kFirst = 1e-5;
  std::vector<KingNode> nodes = {{0, central_depth, 0},
                                 {kFirst, central_depth - 1.5 * square(kFirst), -3 * kFirst}};
  while (nodes.back().depth > 1e-13 * central_depth) {
    const auto [x, w, s1] = nodes.back();
    // Newton's step lands on the edge from inside, because W is convex there.
    const double h = std::min(0.005 * x, -w / s1);
    const double c1 = curvature(x, w, s1);
    const double s2 = s1 + h / 2 * c1;
    const double c2 = curvature(x + h / 2, w + h / 2 * s1, s2);
    const double s3 = s1 + h / 2 * c2;
    const double c3 = curvature(x + h / 2, w + h / 2 * s2, s3);
    const double s4 = s1 + h * c3;
    const double c4 = curvature(x + h, w + h * s3, s4);
    nodes.push_back(
        {x + h, w + h / 6 * (s1 + 2 * s2 + 2 * s3 + s4), s1 + h / 6 * (c1 + 2 * c2 + 2 * c3 + c4)});
  }
  return nodes;
}

}  // namespace

double Profile::mass_within(double r) const {
  const auto in_log_radius = [&](double log_r) {
    const double radius = portable::exp(log_r);
    return 4 * pi * cube(radius) * density(radius).value;
  };
  std::vector<double> ends = breaks;
  std::erase_if(ends, [&](double end) { return end >= r; });
  ends.push_back(r);
  double from = portable::log(1e-9 * std::min(ends.front(), scale));
  double mass = 0;
  for (const double end : ends) {
    const double to = portable::log(end);
    mass += integrate(in_log_radius, from, to, 1 + static_cast<int>(16 * (to - from)));
    from = to;
  }
  return mass;
}

Profile plummer_profile(double mass, double scale) {
  Profile profile;
  profile.scale = scale;
  profile.nominal_mass = mass;
  profile.softening_radius = 1.3 * scale;
  profile.density = [=](double r) -> DensityPoint {
    const double soft = r * r + scale * scale;
    const double value = 3 * mass * square(scale) / (4 * pi * square(soft) * std::sqrt(soft));
    return {value, -5 * r * value / soft};
  };
  return profile;
}

Profile hernquist_profile(double mass, double scale) {
  Profile profile;
  profile.scale = scale;
  profile.nominal_mass = mass;
  profile.softening_radius = (1 + std::numbers::sqrt2) * scale;
  profile.density = [=](double r) -> DensityPoint {
    const double value = mass * scale / (2 * pi * r * cube(r + scale));
    return {value, -value * (1 / r + 3 / (r + scale))};
  };
  return profile;
}

Profile king_profile(double mass, double tidal_radius, double central_depth) {
  if (central_depth < 1e-3 || central_depth > 20) throw Error("W0 must be from 0.001 to 20");
  const auto nodes = std::make_shared<const std::vector<KingNode>>(solve_king(central_depth));
  const KingNode edge = nodes->back();
  const double core = tidal_radius / edge.radius;
  const double unit_mass =
      -4 * pi / 9 * square(edge.radius) * edge.slope * king_density(central_depth).value;
  const double unit = mass / (unit_mass * cube(core));
  Profile profile;
  profile.scale = tidal_radius;
  profile.nominal_mass = mass;
  profile.bound = tidal_radius;
  profile.breaks = {core, tidal_radius};
  std::ranges::sort(profile.breaks);
  profile.softening_radius = core;
  profile.stands_alone = true;
  profile.density = [=](double r) -> DensityPoint {
    const double x = r / core;
    const auto b = std::ranges::upper_bound(*nodes, x, {}, &KingNode::radius);
    if (b == nodes->end()) return {0, 0};
    const auto a = b - 1;
    // Cubic Hermite for the depth. Its slope is found from slope / radius, which is smooth and
    // flat.
    const double h = b->radius - a->radius;
    const double t = (x - a->radius) / h;
    const double rise = b->depth - a->depth;
    const double depth =
        a->depth + t * rise +
        t * (1 - t) * ((1 - t) * (h * a->slope - rise) - t * (h * b->slope - rise));
    const double slope =
        x * ((1 - t) * (a->radius > 0 ? a->slope / a->radius : -3) + t * b->slope / b->radius);
    const DensityPoint king = king_density(depth);
    return {unit * king.value, unit * king.slope * slope / core};
  };
  return profile;
}

Profile halo_profile(double mass, const HaloShape& shape, HaloMass meaning) {
  const double r200 = portable::cbrt(mass / kMassPerCubedR200);
  const double concentration = r200 / shape.scale;
  double scale_density =
      mass > 0 ? 200 * cube(concentration) * kCriticalDensity / (3 * nfw_mass(concentration)) : 0;
  if (meaning == HaloMass::kWithCore && shape.core_edge > 0 && mass > 0) {
    const double core_mass = shaped_halo(1, shape).mass_within(shape.core_edge);
    scale_density =
        mass /
        (core_mass + 4 * pi * cube(shape.scale) *
                         (nfw_mass(concentration) - nfw_mass(shape.core_edge / shape.scale)));
    if (!(scale_density > 0))
      throw Error("r1 = {} is too large for a halo of this mass", shape.core_edge);
  }
  Profile profile = shaped_halo(scale_density, shape);
  profile.nominal_mass = mass;
  profile.bound = shape.cutoff > 0 ? shape.cutoff * (1 + 15 * 0.3) : 5 * r200;
  profile.is_weighed = true;
  return profile;
}

Profile nfw_profile_of_density(double mass, double scale_density, double scale) {
  const double wanted = mass / (4 * pi * scale_density * cube(scale));
  double low = 1e-6;
  double high = 1e9;
  if (wanted < nfw_mass(low) || wanted > nfw_mass(high)) {
    throw Error("no radius from 1e-6 to 1e9 scale radii encloses a mass of {} at this rho_0", mass);
  }
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = std::sqrt(low * high);
    (nfw_mass(middle) < wanted ? low : high) = middle;
  }
  Profile profile = shaped_halo(scale_density, {scale});
  profile.nominal_mass = mass;
  profile.bound = high * scale;
  return profile;
}

Softening three_softenings(const Profile& visible, size_t visible_count, const Profile& dark,
                           size_t dark_count) {
  struct Lengths {
    double spacing, encounter;
  };
  const auto lengths = [](const Profile& own, size_t count, const Profile* other) {
    const double mass = own.nominal_mass / static_cast<double>(count);
    const double radius = own.softening_radius;
    const double enclosed =
        own.mass_within(2 * radius) + (other != nullptr ? other->mass_within(radius) : 0);
    return Lengths{2 * portable::cbrt(3 * mass / (4 * pi * own.density(own.scale / 10).value)),
                   2 * mass / (enclosed / (2 * radius))};
  };
  if (visible_count == 0 || dark_count == 0) {
    const Lengths only =
        lengths(dark_count == 0 ? visible : dark, visible_count + dark_count, nullptr);
    const double softening = only.spacing * only.encounter;
    return {softening, softening, softening};
  }
  const Lengths v = lengths(visible, visible_count, &dark);
  const Lengths d = lengths(dark, dark_count, &visible);
  return {v.encounter * v.spacing,
          std::max(v.encounter, d.encounter) * std::min(v.spacing, d.spacing),
          d.encounter * d.spacing};
}

double virial_softening(double count, double scale1, double scale2, double mass1, double mass2) {
  const Profile first = plummer_profile(mass1, scale1);
  const Profile second = plummer_profile(mass2, scale2);
  // Work units' step counts and scores were set with this very rule, so its panels stay.
  const double binding = integrate(
      [&](double r) {
        const double depth =
            mass1 / std::sqrt(r * r + square(scale1)) + mass2 / std::sqrt(r * r + square(scale2));
        return (first.density(r).value + second.density(r).value) * depth * r * r;
      },
      0, 1000 * std::max(scale1, scale2), 100'000);
  const double length =
      0.98 * portable::pow(count, -0.26) * square(mass1 + mass2) / (4 * pi * binding);
  return std::max(square(length), kLeastSoftening);
}

double mean_scale_softening(double count, double scale1, double scale2, double mass1,
                            double mass2) {
  const double length =
      (mass1 * scale1 + mass2 * scale2) / (mass1 + mass2) / (10 * std::sqrt(count));
  return std::max(square(length), kLeastSoftening);
}

}  // namespace starwake::nbody
