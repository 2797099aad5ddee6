#include "separation/measure.hpp"

#include "common/runtime/sort.hpp"
#include "separation/formulas.hpp"
#include "separation/gauss_rule.hpp"

namespace starwake::separation {
namespace {

using Nodes = std::vector<QuadratureNode>;

u64 key_of(Panel panel, u32 order) { return (u64{panel.first} << 32 | panel.count) << 5 | order; }

double step_of(const Axis& axis) { return (axis.max - axis.min) / axis.steps; }
Nodes mu_nodes(const Axis& axis) {
  Nodes nodes;
  const double step = step_of(axis);
  for (int m = 0; m < axis.steps && step > 0; ++m) {
    nodes.push_back({radians(axis.min + (m + 0.5) * step - kNodeLongitude), radians(step)});
  }
  return nodes;
}

// Here and for the distances, the rounding of the cell edges is part of the definition.
Nodes nu_nodes(const Axis& axis) {
  Nodes nodes;
  const double step = step_of(axis);
  for (int h = 0; h < axis.steps; ++h) {
    const double edge = axis.min + h * step;
    const double weight =
        portable::cos(radians((90 - edge) - step)) - portable::cos(radians(90 - edge));
    if (weight > 0) nodes.push_back({radians(edge + step / 2), weight});
  }
  return nodes;
}

// The magnitude cells and their convolution nodes make one list of distances.
struct Distances {
  Nodes positive;
  Nodes negative;  // modfit's efficiency is negative far out; these have the weights' sizes
  double quadratic;
};

Nodes sorted(std::vector<SortEntry>& entries) {
  sort_on_host(entries);
  Nodes nodes;
  nodes.reserve(entries.size());
  for (const SortEntry& entry : entries) {
    nodes.push_back({std::bit_cast<double>(entry.key), std::bit_cast<double>(entry.index)});
  }
  return nodes;
}

Distances distance_nodes(const Axis& axis, Convolution convolution,
                         const std::vector<ConvolutionNode>& nodes) {
  // Positive doubles sort as their bits do.
  std::vector<SortEntry> positive;
  std::vector<SortEntry> negative;
  positive.reserve(axis.steps * nodes.size());
  CompensatedSum quadratic;
  const double step = step_of(axis);
  for (int i = 0; i < axis.steps; ++i) {
    const double edge = axis.min + i * step;
    const double near = distance_at(edge);
    const double far = distance_at(edge + step);
    const double r = (near + far) / 2;
    const double volume = (cube(far) - cube(near)) / 3;
    const formula::Selection selection = formula::selection_at(r, convolution.modfit);
    quadratic += volume * formula::convolved_quadratic(convolution, nodes.data(), selection);
    for (u32 k = 0; k < nodes.size(); ++k) {
      const double weight = volume * selection.scale *
                            formula::node_weight(convolution, nodes.data(), k, selection.near_rate);
      if (weight == 0) continue;
      (weight > 0 ? positive : negative)
          .push_back(
              {std::bit_cast<u64>(std::fabs(weight)), std::bit_cast<u64>(r * nodes[k].ratio)});
    }
  }
  return {sorted(positive), sorted(negative), quadratic.value()};
}

}  // namespace

Measure::Measure(Nodes nodes, bool is_angle) : nodes_(std::move(nodes)), is_angle_(is_angle) {
  mass_before_.reserve(nodes_.size() + 1);
  mass_before_.push_back(0);
  for (const auto [at, weight] : nodes_) {
    mass_before_.push_back(mass_before_.back() + weight);
    if (is_angle) units_.push_back({portable::cos(at), portable::sin(at), 0});
  }
}

double Measure::mass(Panel panel) const {
  const double through = mass_before_[panel.last() + 1];
  return through - mass_before_[panel.first] + 1e-15 * through;
}

double Measure::total_mass() const {
  CompensatedSum sum;
  for (const QuadratureNode& node : nodes_) sum += node.weight;
  return sum.value();
}

// A rule of the halves' rules is a rule of the panel, so each node is read about once.
const Nodes& Measure::highest_rule(Panel panel) {
  constexpr u32 kMostReadDirectly = 2048;
  Nodes& rule = highest_rules_[key_of(panel, kHighestOrder)];
  if (!rule.empty()) return rule;
  if (panel.count <= kMostReadDirectly) {
    rule = gauss_rule(std::span(nodes_).subspan(panel.first, panel.count), kHighestOrder);
  } else {
    Nodes halves = highest_rule(panel.lower());
    const Nodes& upper = highest_rule(panel.upper());
    halves.insert(halves.end(), upper.begin(), upper.end());
    rule = gauss_rule(halves, kHighestOrder);
  }
  return rule;
}

Panel Measure::rows(Panel panel, u32 order, NodeTable& table) {
  const auto [found, is_new] = rows_.try_emplace(key_of(panel, order));
  if (!is_new) return found->second;
  Nodes rule;
  if (order == kOwnNodes) {
    rule.assign(&nodes_[panel.first], &nodes_[panel.last()] + 1);
  } else {
    rule = order == kHighestOrder ? highest_rule(panel) : gauss_rule(highest_rule(panel), order);
  }
  found->second = {static_cast<u32>(table.weights.size()), static_cast<u32>(rule.size())};
  for (const auto [at, weight] : rule) {
    table.pairs.push_back(is_angle_ ? NodePair{portable::cos(at), portable::sin(at)}
                                    : NodePair{at, portable::log2(weight)});
    table.weights.push_back(weight);
  }
  return found->second;
}

Volume volume_of(const Model& model) {
  const std::vector<ConvolutionNode> nodes = convolution_nodes(model);
  Volume volume;
  for (const Box& box : model.boxes) {
    const double sign = &box == model.boxes.data() ? 1 : -1;
    const Measure mu(mu_nodes(box.mu), true);
    const Measure nu(nu_nodes(box.nu), true);
    if (mu.whole().count == 0 || nu.whole().count == 0) continue;
    Distances distances = distance_nodes(box.magnitude, convolution_of(model), nodes);
    volume.quadratic_integral += sign * mu.total_mass() * nu.total_mass() * distances.quadratic;
    const auto add_region = [&](Nodes& list, double weight_sign) {
      if (list.empty()) return;
      volume.regions.push_back({sign * weight_sign, {mu, nu}});
      volume.regions.back().axes.emplace_back(std::move(list), false);
    };
    add_region(distances.positive, 1);
    add_region(distances.negative, -1);
  }
  return volume;
}

}  // namespace starwake::separation
