// Small symmetric systems. The order of every sum is fixed, as a search that is the same on every
// machine needs; tuned libraries block their products by the size of the cache.
#pragma once

#include "tools/fit/space.hpp"

namespace starwake::fit {

using Rows = std::vector<Point>;

inline Rows zeros(size_t rows, size_t columns) { return {rows, Point(columns)}; }
double inner(const Point& a, const Point& b);
Point difference(Point a, const Point& b);
Rows transposed(const Rows& rows);

// A = L L^T.
class Cholesky {
 public:
  // Both read the lower triangle. The matrix to be factored must be positive definite.
  static bool is_positive_definite(Rows matrix);
  explicit Cholesky(Rows matrix);

  Point times(const Point& b) const;  // L b
  Point forward(Point b) const;       // L^-1 b
  Point backward(Point b) const;      // L^-T b
  Point solve(const Point& b) const { return backward(forward(b)); }
  Rows inverse() const;
  Point inverse_diagonal() const;
  double log_determinant() const;  // of A

 private:
  Rows columns_of_inverse_factor() const;

  Rows lower_;
};

// 1, each coordinate, then each product of two.
Point quadratic_terms(const Point& z);

// The coefficients, by output, that give the outputs from the terms with the least squared error.
// A slight ridge keeps them finite where the samples leave them open.
Rows least_squares(const Rows& terms, const Rows& outputs);
// The same with any ridge, given the terms' second moments plus that.
Rows solve_for_outputs(const Cholesky& moments, const Rows& terms, const Rows& outputs);

// The value that this share of the values, of which there must be some, lie below.
double quantile(std::vector<double> values, double share);

Point mean_of(const Rows& samples);
// About zero.
Rows second_moments(const Rows& samples);
Rows covariance_of(Rows samples);

}  // namespace starwake::fit
