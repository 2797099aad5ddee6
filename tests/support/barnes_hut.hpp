// The body-by-body tree walk whose accuracy a script's settings name. Slow and obvious.
#pragma once

#include <numeric>

#include "nbody/body.hpp"
#include "nbody/dynamics/accuracy.hpp"

namespace starwake::nbody {

class BarnesHut {
 public:
  explicit BarnesHut(const Bodies& bodies) : bodies_(bodies) {
    double side = 4;
    for (const Body& body : bodies) {
      for (const double x : {body.position.x, body.position.y, body.position.z}) {
        while (side < 2 * std::fabs(x)) side *= 2;
      }
    }
    std::vector<size_t> all(bodies.size());
    std::iota(all.begin(), all.end(), 0);
    root_ = build(all, {}, side);
  }

  Vector acceleration(size_t body, const GravitySettings& settings) const {
    return pull(root_, bodies_[body].position, settings);
  }

 private:
  struct Cell {
    double side = 0, mass = 0;
    Vector middle{}, centre{};
    Matrix quadrupole{};
    std::vector<Cell> children;
  };

  Cell build(const std::vector<size_t>& members, Vector middle, double side) const {
    Cell cell{side, 0, middle, bodies_[members[0]].position, {}, {}};
    for (const size_t i : members) cell.mass += bodies_[i].mass;
    if (members.size() == 1) return cell;
    cell.centre = {};
    for (const size_t i : members) cell.centre += bodies_[i].mass / cell.mass * bodies_[i].position;
    std::array<std::vector<size_t>, 8> octants;
    for (const size_t i : members) {
      const Vector x = bodies_[i].position;
      const Vector y = x - cell.centre;
      cell.quadrupole.x += bodies_[i].mass * (3 * y.x * y - Vector{dot(y, y), 0, 0});
      cell.quadrupole.y += bodies_[i].mass * (3 * y.y * y - Vector{0, dot(y, y), 0});
      cell.quadrupole.z += bodies_[i].mass * (3 * y.z * y - Vector{0, 0, dot(y, y)});
      octants[(x.x >= middle.x ? 4 : 0) + (x.y >= middle.y ? 2 : 0) + (x.z >= middle.z ? 1 : 0)]
          .push_back(i);
    }
    for (int k = 0; k < 8; ++k) {
      const Vector corner = {k & 4 ? 1.0 : -1.0, k & 2 ? 1.0 : -1.0, k & 1 ? 1.0 : -1.0};
      if (!octants[k].empty())
        cell.children.push_back(build(octants[k], middle + side / 4 * corner, side / 2));
    }
    return cell;
  }

  static double opening_radius(const Cell& cell, const GravitySettings& settings) {
    const Vector off = cell.centre - cell.middle;
    const double half = cell.side / 2;
    if (settings.criterion == Criterion::kBh86) return cell.side / settings.theta;
    if (settings.criterion == Criterion::kTreeCode) return cell.side / settings.theta + length(off);
    return length({half + std::fabs(off.x), half + std::fabs(off.y), half + std::fabs(off.z)}) /
           settings.theta;
  }

  static Vector pull(const Cell& cell, Vector x, const GravitySettings& settings) {
    const Vector d = cell.centre - x;
    Vector sum{};
    if (!cell.children.empty() && length(d) < opening_radius(cell, settings)) {
      for (const Cell& child : cell.children) sum += pull(child, x, settings);
      return sum;
    }
    const double y = 1 / std::sqrt(dot(d, d) + settings.softening.mixed);
    sum = cell.mass * cube(y) * d;
    const Vector qd = cell.quadrupole * d;
    if (settings.quadrupoles) sum += cube(y) * y * y * (2.5 * dot(d, qd) * y * y * d - qd);
    return sum;
  }

  const Bodies& bodies_;
  Cell root_;
};

}  // namespace starwake::nbody
