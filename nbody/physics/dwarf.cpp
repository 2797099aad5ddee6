#include "nbody/physics/dwarf.hpp"

#include "common/error.hpp"
#include "nbody/formulas.hpp"
#include "nbody/physics/distribution.hpp"

namespace starwake::nbody {
namespace {

Vector random_direction(Random& random) {
  const double z = random.between(-1, 1);
  const formula::SinCos around = formula::sin_cos_degrees(random.between(-180, 180));
  const double flat = std::sqrt(1 - z * z);
  return {flat * around.cos, flat * around.sin, z};
}

void move_centre(std::span<Body> bodies, Phase to) {
  const Phase from = centre_of_mass(bodies);
  for (Body& body : bodies) {
    body.position += to.position - from.position;
    body.velocity += to.velocity - from.velocity;
  }
}

}  // namespace

Bodies draw_dwarf(std::span<const DwarfComponent> components, Phase centre, Random& random,
                  Host& host) {
  double scales = 0;
  size_t total = 0;
  for (const DwarfComponent& component : components) {
    scales += component.profile.scale;
    total += component.count;
  }
  std::vector<Profile> profiles;
  std::vector<double> bounds;
  for (const auto& [profile, count, dark] : components) {
    if (count == 0) continue;
    if (profile.nominal_mass <= 0) throw Error("a component with bodies needs a positive mass");
    if (profile.stands_alone && count != total)
      throw Error("a King model must be the only component with bodies");
    profiles.push_back(profile);
    bounds.push_back(profile.bound.value_or(50 * scales));
  }
  const Shells shells(profiles, bounds);

  Bodies bodies;
  bodies.reserve(total);
  std::string clipped;
  size_t index = 0;
  for (const auto& [profile, count, dark] : components) {
    if (count == 0) continue;
    const Distribution distribution(shells, index, profile, bounds[index]);
    const double mass =
        profile.is_weighed ? profile.mass_within(bounds[index]) : profile.nominal_mass;
    ++index;
    for (size_t i = 0; i < count; ++i) {
      if (i % 65536 == 0) host.yield();
      const double radius_quantile = random.open();
      const auto [radius, speed] = distribution.draw(radius_quantile, random.open());
      bodies.push_back({radius * random_direction(random), speed * random_direction(random),
                        mass / static_cast<double>(count), static_cast<u32>(bodies.size() + 1),
                        dark});
    }
    move_centre(std::span(bodies).last(count), centre);
    if (distribution.clipped_share() > 1e-6) {
      clipped += fmt::format("{}{:.2g}% of the {} component", clipped.empty() ? "" : " and ",
                             100 * distribution.clipped_share(), dark ? "dark" : "visible");
    }
  }
  if (!clipped.empty()) {
    host.note(fmt::format("the dwarf's distribution function counts as 0 where it is negative: {}",
                          clipped));
  }
  return bodies;
}

Bodies draw_plummer_sphere(size_t count, double mass, double scale, bool dark, Phase centre,
                           Random& random) {
  Bodies bodies;
  bodies.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const double s = 1 / std::sqrt(portable::pow(random.half_open(), -2.0 / 3) - 1);
    const Vector offset = random.point_on_sphere(scale * s);
    double q = 0;  // the speed over the escape speed
    for (bool accepted = false; !accepted;) {
      q = random.open();
      accepted = random.between(0, 0.1) <= q * q * cube(1 - q * q) * std::sqrt(1 - q * q);
    }
    const double speed = q * std::sqrt(2 * mass / (scale * std::sqrt(1 + s * s)));
    bodies.push_back({centre.position + offset, centre.velocity + random.point_on_sphere(speed),
                      mass / static_cast<double>(count), static_cast<u32>(i + 1), dark});
  }
  return bodies;
}

}  // namespace starwake::nbody
