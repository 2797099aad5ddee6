#include "common/math.hpp"

namespace starwake {

Matrix rotation_about_x(double angle) {
  const auto [c, s, unused] = direction(angle, 0);
  return {{1, 0, 0}, {0, c, -s}, {0, s, c}};
}

Matrix rotation_about_y(double angle) {
  const auto [c, s, unused] = direction(angle, 0);
  return {{c, 0, s}, {0, 1, 0}, {-s, 0, c}};
}

Matrix rotation_about_z(double angle) {
  const auto [c, s, unused] = direction(angle, 0);
  return {{c, -s, 0}, {s, c, 0}, {0, 0, 1}};
}

Vector direction(double longitude, double latitude) {
  const double flat = portable::cos(radians(latitude));
  return {portable::cos(radians(longitude)) * flat, portable::sin(radians(longitude)) * flat,
          portable::sin(radians(latitude))};
}

std::vector<QuadratureNode> gauss_legendre(int order, double tolerance) {
  std::vector<QuadratureNode> nodes(order);
  for (int m = 1; m <= (order + 1) / 2; ++m) {
    double z = portable::cos(pi * (m - 0.25) / (order + 0.5));
    double slope = 0;
    for (double moved = 1; moved > tolerance;) {
      double value = 1;
      double lower = 0;
      for (int degree = 1; degree <= order; ++degree) {
        const double next = ((2 * degree - 1) * z * value - (degree - 1) * lower) / degree;
        lower = value;
        value = next;
      }
      slope = order * (z * value - lower) / (z * z - 1);
      const double before = z;
      z -= value / slope;
      moved = std::fabs(z - before);
    }
    const double weight = 2 / ((1 - z * z) * slope * slope);
    nodes[m - 1] = {-z, weight};
    nodes[order - m] = {z, weight};
  }
  return nodes;
}

}  // namespace starwake
