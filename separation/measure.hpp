// The volume sum as a product of three lists of nodes and weights: mu, nu and distance.
#pragma once

#include <unordered_map>

#include "common/math.hpp"
#include "separation/model.hpp"

namespace starwake::separation {

// A run of a measure's nodes, or of the node table's rows. A measure's panels come from halving.
struct Panel {
  u32 first = 0;
  u32 count = 0;

  u32 last() const { return first + count - 1; }
  u32 middle() const { return first + count / 2; }
  Panel lower() const { return {first, count / 2}; }
  Panel upper() const { return {middle(), count - count / 2}; }
};

// What the kernel reads. It only grows.
struct NodeTable {
  std::vector<NodePair> pairs;
  std::vector<double> weights;
};

constexpr u32 kHighestOrder = 16;
constexpr u32 kOwnNodes = 0;  // as an order: no compression

// Ascending nodes with positive weights. Angles are in radians.
class Measure {
 public:
  Measure(std::vector<QuadratureNode> nodes, bool is_angle);

  Panel whole() const { return {0, static_cast<u32>(nodes_.size())}; }
  const QuadratureNode& node(u32 i) const { return nodes_[i]; }
  // Of an angle: (cos, sin, 0).
  const Vector& unit(u32 i) const { return units_[i]; }
  // An upper bound, close but for rounding.
  double mass(Panel panel) const;
  double total_mass() const;

  // The table's rows for the panel's Gauss rule of this order, added at the first use.
  // Their values do not depend on what was asked for before.
  Panel rows(Panel panel, u32 order, NodeTable& table);

 private:
  const std::vector<QuadratureNode>& highest_rule(Panel panel);

  std::vector<QuadratureNode> nodes_;
  bool is_angle_;
  std::vector<Vector> units_;
  std::vector<double> mass_before_;
  // By key_of.
  std::unordered_map<u64, std::vector<QuadratureNode>> highest_rules_;
  std::unordered_map<u64, Panel> rows_;
};

enum AxisIndex { kMu, kNu, kDistance, kAxes };

// A box, or the part of it whose weights have one sign.
struct Region {
  double sign;  // negative for a cut, and again for negative weights
  std::vector<Measure> axes;
};

struct Volume {
  std::vector<Region> regions;
  double quadratic_integral = 0;  // of the background's term in magnitude alone
};

Volume volume_of(const Model& model);

}  // namespace starwake::separation
