// Stars drawn from known parameters as nature would, with none of the product's formulas.
#pragma once

#include "separation/model.hpp"
#include "tools/fit/region.hpp"

namespace starwake::fit {

constexpr const char* kMockStripe = R"(
wedge, convolve = 82, 30
background = { epsilon = 1, q = 0.6, r0 = 12 }
streams = {
  { epsilon = -1, mu = 400, r = 20, theta = 1, phi = 1, sigma = 1 },
  { epsilon = -1, mu = 400, r = 20, theta = 1, phi = 1, sigma = 1 },
}
area = { { r_min = 16, r_max = 22.5, r_steps = 130, mu_min = 340, mu_max = 400, mu_steps = 120,
           nu_min = -1.25, nu_max = 1.25, nu_steps = 10 } }
)";

const Point kMockTruth = {1, 0.6, -1, 385, 22, 1.4, 2.6, 2.5, -1.7, 352, 12, 2.2, 0.8, 1};

inline separation::Model mock_model() {
  separation::Model model;
  model.stripe = 82;
  model.convolution_nodes = 30;
  model.boxes = {{{16, 22.5, 130}, {340, 400, 120}, {-1.25, 1.25, 10}}};
  return model;
}

inline separation::Stars mock_stars(size_t count, u32 seed) {
  const separation::Parameters truth = separation::Parameters::from_values(kMockTruth);
  const Matrix frame = separation::stripe_frame(82);
  const auto distance_at = [](double magnitude) { return std::pow(10, (magnitude - 14.2) / 5); };
  // Stars per magnitude and solid angle, at most 1.
  const auto chance = [&](size_t component, Vector u, double d) {
    if (component == 0) {
      const double s = length({d * u.x - 8.5, d * u.y, d * u.z / truth.flattening});
      return cube(d) / (s * cube(s + 12)) * 20;
    }
    const separation::Stream& tube = truth.streams[component - 1];
    const Vector off = d * u - tube.distance * separation::stripe_direction(frame, tube.mu, 0);
    const Vector across = cross(off, direction(degrees(tube.phi), 90 - degrees(tube.theta)));
    return cube(d / (2 * tube.distance)) * std::exp(-dot(across, across) / 2 / square(tube.sigma));
  };
  const double first = std::exp(truth.streams[0].epsilon);
  const double second = std::exp(truth.streams[1].epsilon);
  Random random(seed);
  separation::Stars stars;
  while (stars.size() < count) {
    const double pick = random.between(0, 1 + first + second);
    const size_t component = pick < 1 ? 0 : pick < 1 + first ? 1 : 2;
    for (const size_t before = stars.size(); stars.size() == before;) {
      const double mu = random.between(340, 400);
      const Vector u = separation::stripe_direction(frame, mu, random.between(-1.25, 1.25));
      const double magnitude = random.between(14.2, 24.3);
      const double share = chance(component, u, distance_at(magnitude));
      if (share > 1) throw std::logic_error("the mock's density is cut off");
      if (random.open() > share) continue;
      const double blur = 0.6 * normal_draw(random);
      const double seen = magnitude + blur;
      if (std::fabs(blur) > 1.8 || seen < 16 || seen > 22.5 ||
          random.open() * (1 + std::exp(1.6171 * (seen - 23.5877))) > 1) {
        continue;
      }
      stars.l.push_back(degrees(std::atan2(u.y, u.x)));
      stars.b.push_back(degrees(std::asin(u.z)));
      stars.r.push_back(distance_at(seen));
    }
  }
  return stars;
}

}  // namespace starwake::fit
