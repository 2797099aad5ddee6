#include "tools/fit/dwarf.hpp"

#include <algorithm>

namespace starwake::fit {
namespace {

using nbody::Bodies;
using nbody::Body;

constexpr std::pair<const char*, const char*> kQuantities[kDwarfQuantities] = {
    {"stellar_mass", "stellar mass (solar masses)"},
    {"dark_mass", "dark mass"},
    {"total_mass", "total mass"},
    {"mass_within_300_pc", "mass within 300 pc"},
    {"remnant_ra", "remnant's RA (degrees)"},
    {"remnant_dec", "remnant's Dec"}};
constexpr size_t kRightAscension = 4;

// The densest knot of stars, by shrinking a sphere about its centre of mass.
Vector core_of(Bodies stars) {
  std::erase_if(stars, [](const Body& body) { return body.dark || !is_finite(body.position); });
  const size_t fewest = std::max<size_t>(16, stars.size() / 50);
  for (;;) {
    const Vector centre = centre_of_mass(stars).position;
    if (stars.size() <= fewest) return centre;
    std::ranges::stable_sort(stars, {},
                             [&](const Body& body) { return length(body.position - centre); });
    stars.resize(stars.size() * 9 / 10);
  }
}

}  // namespace

Answer measure_dwarf(const nbody::Workunit& workunit, const Bodies& first, const Bodies& last) {
  const Vector centre = core_of(first);
  double stellar = 0;
  double dark = 0;
  double inner = 0;
  for (const Body& body : first) {
    const double mass = body.mass * nbody::kSolarMassesPerUnit;
    (body.dark ? dark : stellar) += mass;
    if (length(body.position - centre) <= 0.3) inner += mass;
  }
  const Viewpoint view = viewpoint_of(workunit.observing, nbody::Grid());
  const Vector sight = view.equatorial_frame * (core_of(last) + Vector{view.sun_distance, 0, 0});
  const double ra = degrees(portable::atan2(sight.y, sight.x));
  const double dec = degrees(portable::atan2(sight.z, portable::hypot(sight.x, sight.y)));
  return {stellar, dark, stellar + dark, inner, ra < 0 ? ra + 360 : ra, dec};
}

std::vector<Derived> dwarf_quantities(const Rows& measurements) {
  const Point& best = measurements.front();
  std::vector<Derived> quantities;
  for (size_t q = 0; q < best.size(); ++q) {
    Rows offsets;
    for (const Point& other : std::span(measurements).subspan(1)) {
      if (other.empty()) continue;
      const double offset = other[q] - best[q];
      offsets.push_back({q == kRightAscension ? offset - 360 * std::round(offset / 360) : offset});
    }
    quantities.push_back({kQuantities[q].first, kQuantities[q].second, best[q],
                          offsets.empty() ? NAN : std::sqrt(second_moments(offsets)[0][0])});
  }
  return quantities;
}

}  // namespace starwake::fit
