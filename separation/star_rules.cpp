#include "separation/star_rules.hpp"

#include <algorithm>

#include "separation/ellipses.hpp"
#include "separation/formulas.hpp"
#include "separation/gauss_rule.hpp"

namespace starwake::separation {
namespace {

constexpr std::array<u32, kStarRules - 1> kOrders = {12, 16, 20, 26, 32};
// Of one star's convolved density.
constexpr double kLogTolerance = -43;
// With modfit the near half's width varies from star to star, about this one. The rest of the
// weight is a smooth factor of the density, except at a ratio of 0.
constexpr double kTypicalNearSigma = 0.95;
constexpr double kLogOfVaryingWeight = 6;
constexpr double kNearestRatio = 0.15;

double log_allowed_growth(double order, const Ellipse& ellipse, bool weights_vary) {
  return order / ellipse.per_log + kLogTolerance - (weights_vary ? kLogOfVaryingWeight : 0);
}

}  // namespace

StarRules::StarRules(const Model& model, const Stars& stars) : nodes_(convolution_nodes(model)) {
  double least_latitude = 90;
  for (const double b : stars.b)
    least_latitude = std::min(least_latitude, std::fabs(b) <= 90 ? std::fabs(b) : 0);
  least_tangent_ = portable::tan(radians(least_latitude));

  const u32 count = model.convolution_nodes / 2;
  for (u32 h = 0; h < 2; ++h) {
    const bool weights_vary = h == 1 && model.modfit;
    const double rate = formula::gaussian_rate(weights_vary   ? kTypicalNearSigma
                                               : model.modfit ? MODFIT_FAR_SIGMA
                                                              : PLAIN_SIGMA);
    std::vector<QuadratureNode> measure;
    double mass = 0;
    for (u32 k = (h + 1) * count; k-- > h * count;) {
      measure.push_back(
          {nodes_[k].ratio, portable::exp2(formula::node_log2_weight(nodes_[k], rate))});
      mass += measure.back().weight;
    }
    const double lightest = std::ranges::min(measure, {}, &QuadratureNode::weight).weight;
    halves_[h] = {(measure.back().at + measure.front().at) / 2,
                  (measure.back().at - measure.front().at) / 2, rough_log2(mass / lightest),
                  weights_vary};
    for (u32 level = 0; level < kStarRules; ++level) {
      StarRule& rule = rules_.rules[h][level] = {-INFINITY, h * count, (h + 1) * count};
      // Close to the full count, the recurrence behind a rule loses digits.
      if (level == kOrders.size() || 9 * kOrders[level] > 5 * count) continue;
      rule.first = static_cast<u32>(nodes_.size());
      for (const auto [ratio, weight] : gauss_rule(measure, kOrders[level])) {
        const double offset = -5 * portable::log10(ratio);
        nodes_.push_back({offset, ratio, portable::log2(weight) + rate * offset * offset,
                          portable::log2(weight), weight});
      }
      rule.end = static_cast<u32>(nodes_.size());
    }
  }
}

StarPlan StarRules::full_plan() const { return rules_; }

// The largest half-width, in the tube's own unit, for which the order is enough when the tube lies
// at most `depth` away. Beyond the interval 2^(-D^2) grows by 2 depth (along - 1) H + (across H)^2.
double StarRules::tube_reach(const Half& half, double order, double depth) const {
  double widest = 0;
  for (const Ellipse& e : kEllipses) {
    if (half.weights_vary && half.middle - e.along * half.half_width < kNearestRatio) break;
    const double growth = log_allowed_growth(order, e, half.weights_vary) - half.log_range;
    const double linear = depth * (e.along - 1);
    if (growth > 0)
      widest = std::max(widest,
                        growth / (linear + std::sqrt(square(linear) + square(e.across) * growth)));
  }
  return widest;
}

// A line of sight meets the halo's centre at complex distances, whose angle from the real axis is
// at least that of the lowest star. The ellipse must stay well inside that wedge.
bool StarRules::suits_halo(const Half& half, double order, const Density& halo) const {
  const double tangent = least_tangent_ * std::fabs(halo.shape.z.z);
  const double steepness = std::fabs(halo.inner) + std::fabs(halo.outer);
  return std::ranges::any_of(kEllipses, [&](const Ellipse& e) {
    const double clearance = square(half.middle) - square(e.along * half.half_width);
    return half.middle - e.along * half.half_width > kNearestRatio &&
           square(e.across * half.half_width) < 0.6 * square(tangent) * clearance &&
           log_allowed_growth(order, e, half.weights_vary) > 3 * steepness;
  });
}

StarPlan StarRules::plan_for(const Density& density, double factor) const {
  StarPlan plan = rules_;
  for (u32 h = 0; h < 2; ++h) {
    for (u32 level = 0; level < kOrders.size(); ++level) {
      StarRule& rule = plan.rules[h][level];
      if (density.kind == kTube && factor > 0 && factor < INFINITY) {
        // The nodes' weights add up to less than 4.
        const double depth = std::sqrt(std::max(0.0, rough_log2(factor) + 52));
        rule.reach = tube_reach(halves_[h], kOrders[level], depth) /
                     (halves_[h].half_width * length(density.shape.x));
      } else if (density.kind == kHernquist || density.kind == kGeneralHernquist) {
        rule.reach = suits_halo(halves_[h], kOrders[level], density) ? INFINITY : -INFINITY;
      }
    }
  }
  return plan;
}

}  // namespace starwake::separation
