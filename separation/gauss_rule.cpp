#include "separation/gauss_rule.hpp"

#include <algorithm>

namespace starwake::separation {
namespace {

// Element i of `beside` couples rows i and i + 1.
struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> beside;
};

// The compiler's own vectors, two at a time, so that the additions overlap in a fixed order.
using Pair = double __attribute__((vector_size(16)));
using Pairs = std::vector<Pair>;

template <class Term>
double sum_of(size_t count, const Term& term) {
  Pair even{};
  Pair odd{};
  for (size_t i = 0; i < count; i += 2) {
    even += term(i);
    odd += term(i + 1);
  }
  return (even[0] + even[1]) + (odd[0] + odd[1]);
}

// Lanczos's recurrence for the measure's orthonormal polynomials. `roots` are those of the
// normalised weights. It ends early if the nodes are exhausted.
Tridiagonal jacobi_matrix(const Pairs& places, Pairs roots, size_t order) {
  Tridiagonal matrix;
  Pairs spare(places.size());
  const Pair* x = places.data();
  Pair* current = roots.data();
  Pair* previous = spare.data();
  for (double coupling = 1;; std::swap(previous, current)) {
    const double scale = 1 / coupling;
    const double centre = sum_of(places.size(), [=](size_t i) {
      current[i] *= scale;
      previous[i] = x[i] * current[i] - coupling * previous[i];
      return previous[i] * current[i];
    });
    matrix.diagonal.push_back(centre);
    coupling = std::sqrt(sum_of(places.size(), [=](size_t i) {
      previous[i] -= centre * current[i];
      return previous[i] * previous[i];
    }));
    if (matrix.diagonal.size() == order || coupling < 1e-10) break;
    matrix.beside.push_back(coupling);
  }
  matrix.beside.push_back(0);
  return matrix;
}

// Implicit QL with shifts. Leaves the eigenvalues on the diagonal, and returns the first component
// of each eigenvector. The matrix's norm is about 1.
std::vector<double> diagonalise(Tridiagonal& matrix) {
  auto& [d, e] = matrix;
  std::vector<double> first(d.size());
  first[0] = 1;
  for (size_t top = 0; top < d.size(); ++top) {
    for (int sweep = 0; sweep < 60; ++sweep) {
      size_t bottom = top;
      while (std::fabs(e[bottom]) > 1e-18) ++bottom;
      if (bottom == top) break;
      const double gap = (d[top + 1] - d[top]) / (2 * e[top]);
      double g = d[bottom] - d[top] + e[top] / (gap + std::copysign(std::sqrt(gap * gap + 1), gap));
      double sine = 1;
      double cosine = 1;
      double moved = 0;
      for (size_t i = bottom; i-- > top;) {
        const double f = sine * e[i];
        const double b = cosine * e[i];
        e[i + 1] = std::sqrt(f * f + g * g);
        sine = f / e[i + 1];
        cosine = g / e[i + 1];
        g = d[i + 1] - moved;
        const double r = (d[i] - g) * sine + 2 * cosine * b;
        moved = sine * r;
        d[i + 1] = g + moved;
        g = cosine * r - b;
        const double next = first[i + 1];
        first[i + 1] = sine * first[i] + cosine * next;
        first[i] = cosine * first[i] - sine * next;
      }
      d[top] -= moved;
      e[top] = g;
      e[bottom] = 0;
    }
  }
  return first;
}

}  // namespace

std::vector<QuadratureNode> gauss_rule(std::span<const QuadratureNode> nodes, size_t order) {
  const double middle = (nodes.front().at + nodes.back().at) / 2;
  const double half = nodes.back().at - middle;
  CompensatedSum total;
  for (const QuadratureNode& node : nodes) total += node.weight;
  const double mass = total.value();
  if (half == 0) return {{middle, mass}};

  Pairs x((nodes.size() + 3) / 4 * 2);
  Pairs roots(x.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    x[i / 2][i % 2] = (nodes[i].at - middle) / half;
    roots[i / 2][i % 2] = std::sqrt(nodes[i].weight / mass);
  }
  Tridiagonal matrix = jacobi_matrix(x, std::move(roots), order);
  const std::vector<double> first = diagonalise(matrix);
  std::vector<QuadratureNode> rule;
  rule.reserve(first.size());
  for (size_t i = 0; i < first.size(); ++i) {
    rule.push_back({middle + half * matrix.diagonal[i], mass * square(first[i])});
  }
  std::ranges::stable_sort(rule, {}, &QuadratureNode::at);
  return rule;
}

}  // namespace starwake::separation
