#include "tools/fit/algebra.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "common/math.hpp"

namespace starwake::fit {

double inner(const Point& a, const Point& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Point difference(Point a, const Point& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

Rows transposed(const Rows& rows) {
  Rows columns = zeros(rows.empty() ? 0 : rows.front().size(), rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t j = 0; j < columns.size(); ++j) columns[j][i] = rows[i][j];
  }
  return columns;
}

static bool factor_in_place(Rows& matrix) {
  for (size_t i = 0; i < matrix.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double rest = matrix[i][j];
      for (size_t k = 0; k < j; ++k) rest -= matrix[i][k] * matrix[j][k];
      if (j == i && !(rest > 0 && std::isfinite(rest))) return false;
      matrix[i][j] = j == i ? std::sqrt(rest) : rest / matrix[j][j];
    }
  }
  return true;
}

bool Cholesky::is_positive_definite(Rows matrix) { return factor_in_place(matrix); }

Cholesky::Cholesky(Rows matrix) : lower_(std::move(matrix)) {
  if (!factor_in_place(lower_)) throw std::logic_error("a matrix is not positive definite");
}

Point Cholesky::times(const Point& b) const {
  Point product(b.size());
  for (size_t i = 0; i < b.size(); ++i) {
    for (size_t k = 0; k <= i; ++k) product[i] += lower_[i][k] * b[k];
  }
  return product;
}

Point Cholesky::forward(Point b) const {
  const size_t first = std::ranges::find_if(b, [](double x) { return x != 0; }) - b.begin();
  for (size_t i = first; i < b.size(); ++i) {
    for (size_t k = first; k < i; ++k) b[i] -= lower_[i][k] * b[k];
    b[i] /= lower_[i][i];
  }
  return b;
}

Point Cholesky::backward(Point b) const {
  for (size_t i = b.size(); i-- > 0;) {
    b[i] /= lower_[i][i];
    for (size_t k = 0; k < i; ++k) b[k] -= lower_[i][k] * b[i];
  }
  return b;
}

Rows Cholesky::columns_of_inverse_factor() const {
  Rows columns = zeros(lower_.size(), lower_.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i][i] = 1;
    columns[i] = forward(columns[i]);
  }
  return columns;
}

Rows Cholesky::inverse() const {
  const Rows columns = columns_of_inverse_factor();
  Rows inverse = columns;
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t j = 0; j < columns.size(); ++j) inverse[i][j] = inner(columns[i], columns[j]);
  }
  return inverse;
}

Point Cholesky::inverse_diagonal() const {
  Point diagonal;
  for (const Point& column : columns_of_inverse_factor()) diagonal.push_back(inner(column, column));
  return diagonal;
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (size_t i = 0; i < lower_.size(); ++i) sum += 2 * portable::log(lower_[i][i]);
  return sum;
}

Point quadratic_terms(const Point& z) {
  Point terms = {1};
  for (const double x : z) terms.push_back(x);
  for (size_t i = 0; i < z.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) terms.push_back(z[i] * z[j]);
  }
  return terms;
}

Rows least_squares(const Rows& terms, const Rows& outputs) {
  Rows moments = second_moments(terms);
  for (size_t i = 0; i < moments.size(); ++i) moments[i][i] += 1e-9 * moments[i][i] + 1e-30;
  return solve_for_outputs(Cholesky(std::move(moments)), terms, outputs);
}

Rows solve_for_outputs(const Cholesky& moments, const Rows& terms, const Rows& outputs) {
  Rows coefficients = zeros(outputs.front().size(), terms.front().size());
  for (size_t j = 0; j < coefficients.size(); ++j) {
    for (size_t k = 0; k < terms.size(); ++k) {
      for (size_t i = 0; i < terms[k].size(); ++i)
        coefficients[j][i] += terms[k][i] * outputs[k][j] / static_cast<double>(terms.size());
    }
    coefficients[j] = moments.solve(coefficients[j]);
  }
  return coefficients;
}

double quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

Point mean_of(const Rows& samples) {
  Point mean(samples.front().size());
  for (const Point& sample : samples) {
    for (size_t i = 0; i < mean.size(); ++i)
      mean[i] += sample[i] / static_cast<double>(samples.size());
  }
  return mean;
}

Rows second_moments(const Rows& samples) {
  Rows moments = zeros(samples.front().size(), samples.front().size());
  for (const Point& sample : samples) {
    for (size_t i = 0; i < sample.size(); ++i) {
      for (size_t j = 0; j < sample.size(); ++j)
        moments[i][j] += sample[i] * sample[j] / static_cast<double>(samples.size());
    }
  }
  return moments;
}

Rows covariance_of(Rows samples) {
  const Point mean = mean_of(samples);
  for (Point& sample : samples) sample = difference(sample, mean);
  return second_moments(samples);
}

}  // namespace starwake::fit
