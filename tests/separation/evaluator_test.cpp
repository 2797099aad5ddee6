#include "separation/evaluator.hpp"

#include "separation/gauss_rule.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"
#include "tools/bench/random_parameters.hpp"

namespace starwake::separation {
namespace {

Model model_of(int stripe, Box box) {
  Model model;
  model.stripe = stripe;
  model.modfit = true;
  model.boxes = {box};
  return model;
}

Stars stars_in(const Model& model, size_t count, Random& random) {
  const auto [magnitude, mu, nu] = model.boxes[0];
  Stars stars;
  while (stars.size() < count) {
    const double along = random.between(mu.min, mu.max);
    const Vector u =
        stripe_direction(stripe_frame(model.stripe), along, random.between(nu.min, nu.max));
    stars.l.push_back(degrees(portable::atan2(u.y, u.x)));
    stars.b.push_back(degrees(portable::asin(u.z)));
    stars.r.push_back(random.between(2.3, 46));
  }
  return stars;
}

const Parameters kTwoStreams = {
    0.9, 0.6, {{-1.6, 390, 27, 1.4, 3, 3}, {-2.2, 345, 14, 2.2, 0.8, -1.2}}};

// The definition, term by term, with the C library's functions.
double plain_density(const Model& m, const Parameters& p, size_t component, Vector u, double r) {
  const double g = 5 * std::log10(r) + 14.2;
  const double near = m.modfit ? 0.76 + 0.52 / (1 + std::exp(12 - r)) : 0.6;
  const double far = m.modfit ? 0.36 : 0.6;
  double colour = 0;
  for (const double c : {-2.41452056e-9, 7.82787167e-7, -1.01910181e-4, 6.7085766339e-3,
                         -0.2283911259, 3.625633392, -27.2234833, 570.50378859}) {
    colour = colour * r + c;
  }
  double sum = 0;
  for (const auto [t, omega] : gauss_legendre(m.convolution_nodes, 3e-11)) {
    const double delta = 1.8 * t;
    const double d = std::pow(10, (g - delta - 14.2) / 5);
    const Vector x = d * u - Vector{m.sun_distance, 0, 0};
    const double s = length({x.x, x.y, x.z / p.flattening});
    double density = 0;
    if (component > 0) {
      const Stream& tube = p.streams[component - 1];
      const Vector v = d * u - tube.distance * stripe_direction(stripe_frame(m.stripe), tube.mu, 0);
      const Vector across = cross(v, direction(degrees(tube.phi), 90 - degrees(tube.theta)));
      density = std::exp(-dot(across, across) / (2 * square(tube.sigma)));
    } else if (m.power_law) {
      density = std::pow(m.sun_distance / s, s < m.halo_radius ? m.inner_power : m.outer_power);
    } else {
      const double halo = std::pow(s, -m.inner_power) *
                          std::pow(s + m.halo_radius, m.inner_power - 3 - m.outer_power);
      density = p.halo_weight * (halo + m.a * square(g + delta) + m.b * (g + delta) + m.c) +
                (1 - p.halo_weight) *
                    std::exp(-0.285714286 * std::hypot(x.x, x.y) - 1.428571429 * std::fabs(x.z));
    }
    sum += omega * cube(d / r) * std::exp(-square(delta / (delta > 0 ? near : far)) / 2) * density;
  }
  return sum / ((near + far) / 2 * std::sqrt(2 * pi)) * (m.modfit ? colour / 532 : 1) * 0.9402 /
         (1 + std::exp(1.6171 * (g - 23.5877)));
}

double plain_integral(const Model& m, const Parameters& p, size_t component, const Box& box) {
  const auto edge = [](const Axis& axis, double i) {
    return axis.min + i * (axis.max - axis.min) / axis.steps;
  };
  double sum = 0;
  for (int h = 0; h < box.nu.steps; ++h) {
    const double band = std::sin(radians(edge(box.nu, h + 1))) - std::sin(radians(edge(box.nu, h)));
    for (int k = 0; k < box.mu.steps; ++k) {
      const Vector u =
          stripe_direction(stripe_frame(m.stripe), edge(box.mu, k + 0.5), edge(box.nu, h + 0.5));
      for (int i = 0; i < box.magnitude.steps; ++i) {
        const double low = std::pow(10, (edge(box.magnitude, i) - 14.2) / 5);
        const double high = std::pow(10, (edge(box.magnitude, i + 1) - 14.2) / 5);
        sum += band * (cube(high) - cube(low)) / 3 * radians(edge(box.mu, 1) - box.mu.min) *
               plain_density(m, p, component, u, (low + high) / 2);
      }
    }
  }
  return sum;
}

Result plain_result(const Model& m, const Parameters& p, const Stars& stars) {
  const std::vector<double> weights = component_weights(p);
  const double z = weights[0] + weights[1] + weights[2];
  Result result{{}, {0, 0, 0}, 0};
  for (size_t j = 0; j < 3; ++j)
    result.integrals.push_back(plain_integral(m, p, j, m.boxes[0]) -
                               plain_integral(m, p, j, m.boxes[1]));
  const auto count = static_cast<double>(stars.size());
  for (size_t i = 0; i < stars.size(); ++i) {
    double total = 0;
    for (size_t j = 0; j < 3; ++j) {
      const double term = weights[j] *
                          plain_density(m, p, j, direction(stars.l[i], stars.b[i]), stars.r[i]) /
                          result.integrals[j];
      result.likelihoods[j] += (std::fabs(term) < 1e-15 ? -241 : std::log10(term / z)) / count;
      total += term;
    }
    result.total += std::log10(total / z) / count;
  }
  return result;
}

TEST(Separation, TheStripeFrameAndTheNodesAreAsPublished) {
  EXPECT_LT(length(stripe_direction(stripe_frame(82), 31.36, 0.5) -
                   Vector{-0.505610682462152, 0.196943080910378, -0.839982893076809}),
            2e-15);
  EXPECT_NEAR(gauss_legendre(120, 3e-11).back().weight, 5.110260636949801e-4, 1e-16);
}

TEST(Separation, EveryBackgroundFollowsTheDefinition) {
  Device device = test_device();
  Random random(3);
  for (int variant = 0; variant < 6; ++variant) {
    Model model = model_of(82, {{16, 22.5, 5}, {310, 419, 7}, {-1.25, 1.25, 2}});
    model.boxes.push_back({{17, 20, 2}, {350, 352, 1}, {0, 1, 1}});
    model.convolution_nodes = variant == 0 ? 120 : 22;
    model.modfit = variant % 2 == 0;
    model.power_law = variant >= 4;
    if (variant >= 2)
      std::tie(model.inner_power, model.outer_power, model.halo_radius, model.sun_distance) =
          std::tuple(1.3, 2.4, 17, 8.1);
    if (variant % 3 != 0) std::tie(model.a, model.b, model.c) = std::tuple(1e-8, -2e-8, 3e-7);
    const Stars stars = stars_in(model, 37, random);
    const Result expected = plain_result(model, kTwoStreams, stars);
    for (const Method method : {Method::kFast, Method::kDirect}) {
      EXPECT_LT(difference(Evaluator(device, model, stars, method).evaluate({&kTwoStreams, 1})[0],
                           expected),
                5e-13)
          << variant;
    }
  }
}

TEST(Separation, AGaussRuleKeepsTheMomentsOfItsMeasure) {
  Random random(4);
  std::vector<QuadratureNode> nodes;
  nodes.reserve(500);
  for (int i = 0; i < 500; ++i)
    nodes.push_back({1 + (i + random.open()) / 500, std::exp(random.between(-20, 0))});
  const std::vector<QuadratureNode> rule = gauss_rule(nodes, 8);
  ASSERT_EQ(rule.size(), 8U);
  const auto moment = [](const std::vector<QuadratureNode>& list, int degree) {
    double sum = 0;
    for (const auto [at, weight] : list) sum += weight * std::cos(degree * std::acos(2 * at - 3));
    return sum;
  };
  for (int degree = 0; degree < 16; ++degree)
    EXPECT_NEAR(moment(rule, degree), moment(nodes, degree), 1e-12);
  EXPECT_GT(std::fabs(moment(rule, 16) - moment(nodes, 16)), 1e-3);
}

// The stripes include ones across the Galactic plane and near the centre, and one so deep that
// modfit's weights turn negative. Every third unit has a tube along the line of sight.
TEST(Separation, FastEqualsDirectOverTheWholeSearchRange) {
  Device device = test_device();
  Random random(5);
  const std::pair<int, Axis> stripes[] = {{15, {135, 240, 96}},
                                          {82, {310, 419, 90}},
                                          {10, {200, 330, 100}},
                                          {-1, {250, 285, 64}},
                                          {40, {-80, 280, 120}}};
  for (int variant = 0; variant < 10; ++variant) {
    const auto [stripe, mu] = stripes[variant % 5];
    Model model = model_of(stripe, {{16, variant == 6 ? 24.2 : 22.5, 24}, mu, {-1.25, 1.25, 26}});
    model.modfit = variant != 7;
    model.power_law = variant == 5 || variant == 8;
    if (variant >= 5) std::tie(model.inner_power, model.outer_power) = std::tuple(2.2, 3.1);
    const Stars stars = stars_in(model, 500, random);
    Evaluator fast(device, model, stars, Method::kFast);
    Evaluator direct(device, model, stars, Method::kDirect);
    for (int draw = 0; draw < 9; ++draw) {
      Parameters unit = random_parameters(random, model, 3);
      if (draw == 1) unit.halo_weight = 0;
      if (draw % 3 == 0) {
        const Vector u = stripe_direction(stripe_frame(stripe), unit.streams[0].mu, 0);
        unit.streams[0].theta = portable::acos(u.z);
        unit.streams[0].phi = portable::atan2(u.y, u.x);
      }
      EXPECT_LT(difference(fast.evaluate({&unit, 1})[0], direct.evaluate({&unit, 1})[0]), 1e-12)
          << variant << " " << draw;
    }
  }
}

TEST(Separation, GivesTheSameBitsEverywhere) {
  Random random(6);
  Model model = model_of(10, {{16, 22.5, 40}, {200, 330, 60}, {-1.25, 1.25, 24}});
  const Stars stars = stars_in(model, 1001, random);
  std::vector<Parameters> units;
  while (units.size() < 6) units.push_back(random_parameters(random, model, 3));
  for (const ComputeOptions& options : every_way_to_compute()) {
    Device device = open_device(options);
    Digest digest;
    for (const int variant : {0, 1, 2}) {
      model.power_law = variant == 2;
      Evaluator evaluator(device, model, stars, variant == 1 ? Method::kDirect : Method::kFast);
      const std::vector<Result> results =
          evaluator.evaluate(std::span(units).first(variant == 0 ? 6 : 1));
      for (const Result& r : results)
        digest.add_values(r.integrals.data(), 4)
            .add_values(r.likelihoods.data(), 4)
            .add_values(&r.total, 1);
      EXPECT_EQ(difference(evaluator.evaluate({&units[results.size() - 1], 1})[0], results.back()),
                0);
    }
    EXPECT_EQ(digest.hex(), "5bfef6f599ab71495c983447d5236e98") << device.info().description();
  }
}

}  // namespace
}  // namespace starwake::separation
