// Maths for set-up code on the host. The C library picks its code by processor, so elementary
// functions come from SLEEF's bit-reproducible scalar set instead.
#pragma once

#include <sleef.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/types.h"

namespace starwake {

namespace portable {

#define STARWAKE_UNARY(name, precision) \
  inline double name(double x) { return Sleef_cinz_##name##d1_##precision##purec(x); }
#define STARWAKE_BINARY(name, precision) \
  inline double name(double x, double y) { return Sleef_cinz_##name##d1_##precision##purec(x, y); }

STARWAKE_UNARY(sin, u10)
STARWAKE_UNARY(cos, u10)
STARWAKE_UNARY(tan, u10)
STARWAKE_UNARY(asin, u10)
STARWAKE_UNARY(acos, u10)
STARWAKE_UNARY(atan, u10)
STARWAKE_UNARY(sinh, u10)
STARWAKE_UNARY(cosh, u10)
STARWAKE_UNARY(tanh, u10)
STARWAKE_UNARY(sinpi, u05)
STARWAKE_UNARY(cospi, u05)
STARWAKE_UNARY(exp, u10)
STARWAKE_UNARY(exp2, u10)
STARWAKE_UNARY(exp10, u10)
STARWAKE_UNARY(expm1, u10)
STARWAKE_UNARY(log, u10)
STARWAKE_UNARY(log2, u10)
STARWAKE_UNARY(log10, u10)
STARWAKE_UNARY(log1p, u10)
STARWAKE_UNARY(cbrt, u10)
STARWAKE_UNARY(erf, u10)
STARWAKE_BINARY(pow, u10)
STARWAKE_BINARY(atan2, u10)
STARWAKE_BINARY(hypot, u05)

#undef STARWAKE_UNARY
#undef STARWAKE_BINARY

}  // namespace portable

using std::numbers::pi;

constexpr double square(double x) { return x * x; }
constexpr double cube(double x) { return x * x * x; }
constexpr double radians(double degrees) { return degrees * pi / 180; }
constexpr double degrees(double radians) { return radians * 180 / pi; }

constexpr Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vector operator-(Vector a) { return {-a.x, -a.y, -a.z}; }
constexpr Vector operator*(double k, Vector a) { return {k * a.x, k * a.y, k * a.z}; }
constexpr Vector operator/(Vector a, double k) { return {a.x / k, a.y / k, a.z / k}; }
constexpr void operator+=(Vector& a, Vector b) { a = a + b; }
constexpr bool operator==(Vector a, Vector b) { return a.x == b.x && a.y == b.y && a.z == b.z; }
constexpr double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vector cross(Vector a, Vector b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline double length(Vector a) { return std::sqrt(dot(a, a)); }
inline bool is_finite(Vector a) {
  return std::isfinite(a.x) && std::isfinite(a.y) && std::isfinite(a.z);
}

constexpr Vector operator*(const Matrix& m, Vector v) {
  return {dot(m.x, v), dot(m.y, v), dot(m.z, v)};
}
constexpr Matrix transposed(const Matrix& m) {
  return {{m.x.x, m.y.x, m.z.x}, {m.x.y, m.y.y, m.z.y}, {m.x.z, m.y.z, m.z.z}};
}
constexpr Matrix operator*(const Matrix& a, const Matrix& b) {
  const Matrix columns = transposed(b);
  return {columns * a.x, columns * a.y, columns * a.z};
}

// Active, right-handed rotations by an angle in degrees.
Matrix rotation_about_x(double angle);
Matrix rotation_about_y(double angle);
Matrix rotation_about_z(double angle);

// The unit vector at a longitude and latitude in degrees.
Vector direction(double longitude, double latitude);

// A sum whose rounding errors do not build up.
class CompensatedSum {
 public:
  void operator+=(double term) {
    const double next = sum_ + term;
    error_ += std::fabs(sum_) >= std::fabs(term) ? (sum_ - next) + term : (term - next) + sum_;
    sum_ = next;
  }
  double value() const { return std::isfinite(sum_) ? sum_ + error_ : sum_; }

 private:
  double sum_ = 0;
  double error_ = 0;
};

struct QuadratureNode {
  double at;
  double weight;
};

// Gauss-Legendre nodes on [-1, 1], ascending. Newton's method stops at a step of `tolerance`, and
// the weight uses that step's derivative.
std::vector<QuadratureNode> gauss_legendre(int order, double tolerance = 1e-15);

// The integral of f over [from, to] by the five-point Gauss-Legendre rule on equal panels.
template <class Function>
double integrate(const Function& f, double from, double to, int panels) {
  static const std::vector<QuadratureNode> rule = gauss_legendre(5);
  const double half = (to - from) / panels / 2;
  double sum = 0;
  for (int panel = 0; panel < panels; ++panel) {
    const double middle = from + (2 * panel + 1) * half;
    for (const QuadratureNode& node : rule) sum += node.weight * f(middle + half * node.at);
  }
  return sum * half;
}

}  // namespace starwake
