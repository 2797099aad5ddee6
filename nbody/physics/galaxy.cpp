#include "nbody/physics/galaxy.hpp"

#include <algorithm>
#include <tuple>

#include "common/math.hpp"
#include "common/runtime/backend.hpp"
#include "nbody/formulas.hpp"
#include "nbody/physics/disk_table.hpp"

namespace starwake::friction_kernels {
extern const Program program;
}

namespace starwake::nbody {
namespace {

using formula::broadcast;

// Each of these gives 4 pi times the density.

double sphere_source(const Component& c, double r) {
  const double a = c.scale;
  const double soft = r * r + a * a;
  const double cutoff = c.shape[1];
  switch (c.kind) {
    case kHernquistSphere:
      return 2 * c.mass * a / (r * cube(r + a));
    case kPlummerSphere:
      return 3 * c.mass * a * a / (square(soft) * std::sqrt(soft));
    case kNfwSphere:
      return c.mass / (r * square(r + a));
    case kWilkinsonEvans:
      return c.mass * a * a / (r * r * soft * std::sqrt(soft));
    case kAllenSantillan: {
      const double w = portable::pow(r / a, c.shape[0] - 1);
      return r > cutoff ? 0 : c.mass * w * (w + c.shape[0]) / (a * square(r * (1 + w)));
    }
    default:
      return 3 * c.mass / cube(a) *
             (1 / (1 + cube(std::min(r, cutoff) / a)) - 1 / (1 + cube(cutoff / a)));
  }
}

double logarithmic_source(const Component& c, Vector x) {
  const auto [depth, gradient] = formula::logarithmic_halo(c, broadcast(x));
  const double curvature = 2 * (c.shape[0] + c.shape[1] + c.shape[3]);
  return c.mass * (depth * curvature - formula::inner(gradient, gradient)) / square(depth);
}

double miyamoto_nagai_source(const Component& c, Vector x) {
  const double s = std::sqrt(square(x.z) + square(c.shape[0]));
  const double flat = square(x.x) + square(x.y);
  const double depth = flat + square(c.scale + s);
  return c.mass * square(c.shape[0]) * (c.scale * flat + (c.scale + 3 * s) * square(c.scale + s)) /
         (square(depth) * std::sqrt(depth) * cube(s));
}

double bar_source(const Component& c, formula::Triple x) {
  const double s = std::sqrt(square(x.z) + 1);
  const double across = square(x.y) + square(BAR_WIDTH + s);
  const double spread = BAR_WIDTH * square(x.y) + (BAR_WIDTH + 3 * s) * square(BAR_WIDTH + s);
  const auto up_to = [&](double u) {
    return u * (3 * spread * across + (2 * spread + BAR_WIDTH * across) * u * u) /
           cube(std::sqrt(across + u * u));
  };
  return c.mass * (up_to(x.x + c.scale) - up_to(x.x - c.scale)) /
         (6 * c.scale * square(across) * cube(s));
}

double exponential_disk_source(const Component& c, Vector x) {
  const auto profile = static_cast<DiskProfile>(c.shape[3]);
  if (profile == DiskProfile::kRazorThin) return 0;
  const double height = c.shape[0];
  const double fall = portable::exp(-std::fabs(x.z) / height);
  const double vertical =
      profile == DiskProfile::kExponential ? fall : square(2 * fall / (1 + fall * fall));
  return c.mass * portable::exp(-std::sqrt(x.x * x.x + x.y * x.y) / c.scale) * vertical /
         (square(c.scale) * height);
}

}  // namespace

Component sphere(ComponentKind kind, double mass, double scale) {
  return {kind, 0, mass, scale, {}};
}

Component allen_santillan_halo(double mass, double scale, double gamma, double cutoff) {
  return {kAllenSantillan, 0, mass, scale, {gamma, cutoff}};
}

Component ninkovic_halo(double central_density, double scale, double cutoff) {
  return {kNinkovic, 0, 4 * pi / 3 * central_density * cube(scale), scale, {0, cutoff}};
}

Component logarithmic_halo(double speed, double scale, Vector flattening, double angle) {
  const auto [c, s, unused] = direction(angle, 0);
  const double x = 1 / square(flattening.x);
  const double y = 1 / square(flattening.y);
  return {kLogarithmic,
          0,
          square(speed),
          scale,
          {x * c * c + y * s * s, y * c * c + x * s * s, 2 * (x - y) * s * c,
           1 / square(flattening.z)}};
}

Component miyamoto_nagai_disk(double mass, double scale, double height) {
  return {kMiyamotoNagai, 0, mass, scale, {height}};
}

Component bar(double mass, double half_length, double pattern_speed, double start_angle) {
  return {kBar, 0, mass, half_length, {pattern_speed, start_angle}};
}

Component exponential_disk(double mass, double scale, double height, DiskProfile profile) {
  // The table spans 1e10 inner lengths, and must reach 3200 outer ones.
  const double outer = std::max(scale, height);
  return {kExponentialDisk,
          0,
          mass,
          scale,
          {height, 1e-6 * outer, outer, static_cast<double>(profile)}};
}

Galaxy::Galaxy(const Components& components) : components_(components) {
  for (Component& c : components_) {
    if (c.kind != kExponentialDisk) continue;
    c.table = static_cast<u32>(tables_.size());
    const std::vector<double> table = disk_table(c);
    tables_.insert(tables_.end(), table.begin(), table.end());
  }
}

Moment Galaxy::moment_at(double time) const {
  Moment moment{};
  for (const Slot slot : {kDisk, kSecondDisk}) {
    const Component& c = components_[slot];
    if (c.kind != kBar) continue;
    moment.bar_cos[slot] = portable::cos(c.shape[1] - c.shape[0] * time);
    moment.bar_sin[slot] = portable::sin(c.shape[1] - c.shape[0] * time);
  }
  return moment;
}

Vector Galaxy::acceleration(Vector x, const Moment& moment) const {
  return formula::vector_of(
      formula::galaxy_field(components_.data(), tables_.data(), moment, broadcast(x)));
}

std::vector<Galaxy::Sample> Galaxy::sample(std::span<const Vector> places,
                                           const Moment& moment) const {
  static const CpuKernel kernel =
      cpu_kernel(friction_kernels::program, "sample_galaxy", supported_simd().front());
  const auto count = static_cast<u32>(places.size());
  const u32 stride = (count + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
  std::vector<double> planes(size_t{4} * stride);
  const auto plane = [&](size_t index) { return &planes[index * stride]; };
  for (size_t i = 0; i < stride; ++i) {
    const Vector x = places[std::min(i, places.size() - 1)];
    std::tie(plane(0)[i], plane(1)[i], plane(2)[i]) = std::tie(x.x, x.y, x.z);
  }
  const auto has_caustics =
      static_cast<u32>(std::ranges::count(components_, u32{kCaustic}, &Component::kind));
  kernel(count, components_.data(), tables_.data(), moment, has_caustics, planes.data(), stride);
  std::vector<Sample> samples(count);
  for (size_t i = 0; i < count; ++i)
    samples[i] = {{plane(0)[i], plane(1)[i], plane(2)[i]}, density(places[i], moment, plane(3)[i])};
  return samples;
}

double Galaxy::density(Vector x, const Moment& moment, double caustic_source) const {
  const double r = std::max(length(x), LEAST_RADIUS);
  double source = 0;
  for (size_t i = 0; i < components_.size(); ++i) {
    const Component& c = components_[i];
    switch (c.kind) {
      case kNoComponent:
        break;
      case kLogarithmic:
        source += logarithmic_source(c, x);
        break;
      case kMiyamotoNagai:
        source += miyamoto_nagai_source(c, x);
        break;
      case kBar:
        source += bar_source(
            c, formula::turned(broadcast(x), moment.bar_cos[i % 2], -moment.bar_sin[i % 2]));
        break;
      case kExponentialDisk:
        source += exponential_disk_source(c, x);
        break;
      case kCaustic:
        source += caustic_source;
        break;
      default:
        source += sphere_source(c, r);
    }
  }
  return source / (4 * pi);
}

double Galaxy::outer_radius() const {
  return 50 * (components_[kHalo].kind == kNoComponent ? 1 : components_[kHalo].scale);
}

const Component* Galaxy::find_bar() const {
  const auto* found = std::ranges::find(components_, u32{kBar}, &Component::kind);
  return found != components_.end() ? found : nullptr;
}

}  // namespace starwake::nbody
