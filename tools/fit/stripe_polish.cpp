// The top of the true likelihood and its curvature, by differences. The binned likelihood's Hessian
// gives their steps, and the quasi-Newton method its start.
#include <algorithm>

#include "common/math.hpp"
#include "tools/fit/minimise.hpp"
#include "tools/fit/stripe.hpp"

namespace starwake::fit {
namespace {

// Steps, in units of the error that a parameter would have if all others were fixed.
constexpr double kGradientStep = 1e-4;
constexpr double kHessianStep = 0.1;
// The broken power law jumps whenever its break passes a node, so the steps of q must be long.
constexpr double kRoughStep = 1;

// Some of the parameters about a point. The cost is the negated natural logarithm of all the stars'
// likelihood.
class Neighbourhood {
 public:
  Neighbourhood(Point centre, std::vector<size_t> moving, const StripeCells& cells, Ledger& ledger)
      : centre_(std::move(centre)),
        moving_(std::move(moving)),
        cells_(cells),
        ledger_(ledger),
        seams_(ledger.space()) {
    for (const size_t i : moving_) {
      box.push_back(seams_.open_space()[i]);
      start.push_back(centre_[i]);
    }
  }

  Space box;
  Point start;

  bool is_rough(size_t k) const { return cells_.model.power_law && moving_[k] == kFlattening; }

  Point values_at(const Point& at) const {
    Point values = centre_;
    for (size_t k = 0; k < at.size(); ++k) values[moving_[k]] = at[k];
    return values;
  }

  std::vector<double> costs(const char* stage, std::vector<Point> points) const {
    for (Point& point : points) point = seams_.folded(values_at(point));
    std::vector<double> values = ledger_.likelihoods(stage, points);
    for (double& value : values) value *= -cells_.star_count * std::numbers::ln10;
    return values;
  }

  // Positive definite, with no direction flatter than the bounds are wide.
  Rows binned_hessian(BinnedStripe& binned) const {
    const size_t size = start.size();
    Point slopes;
    Point moved_slopes;
    binned.log_likelihood(centre_, &slopes);
    Rows hessian = zeros(size, size);
    for (size_t k = 0; k < size; ++k) {
      const double step = moving_[k] == kHaloWeight ? -1e-6 : 1e-4;
      Point moved = centre_;
      moved[moving_[k]] += step;
      binned.log_likelihood(moved, &moved_slopes);
      for (size_t m = 0; m < size; ++m) {
        const double change = (slopes[moving_[m]] - moved_slopes[moving_[m]]) / step;
        if (!std::isfinite(change)) continue;
        hessian[k][m] += change / 2;
        hessian[m][k] += change / 2;
      }
    }
    for (size_t k = 0; k < size; ++k) {
      const Parameter& range = ledger_.space()[moving_[k]];
      hessian[k][k] = std::fabs(hessian[k][k]) + 16 / square(range.upper - range.lower);
    }
    for (int doublings = 0; doublings < 100 && !Cholesky::is_positive_definite(hessian);
         ++doublings) {
      for (size_t k = 0; k < size; ++k) hessian[k][k] *= 1 + std::ldexp(1e-4, doublings);
    }
    return hessian;
  }

 private:
  Point centre_;
  std::vector<size_t> moving_;
  const StripeCells& cells_;
  Ledger& ledger_;
  Seams seams_;
};

Point moved(Point point, size_t k, double step) {
  point[k] += step;
  return point;
}

// The inverse, among the parameters that the Hessian constrains; NaN for the others.
Rows inverse_where_curved(const Rows& hessian) {
  std::vector<size_t> kept;
  Rows inverse;
  for (size_t k = 0; k < hessian.size(); ++k) {
    kept.push_back(k);
    Rows part = zeros(kept.size(), kept.size());
    for (size_t a = 0; a < kept.size(); ++a) {
      for (size_t b = 0; b <= a; ++b) part[a][b] = hessian[kept[a]][kept[b]];
    }
    if (Cholesky::is_positive_definite(part)) {
      inverse = Cholesky(part).inverse();
    } else {
      kept.pop_back();
    }
  }
  Rows all(hessian.size(), Point(hessian.size(), NAN));
  for (size_t a = 0; a < kept.size(); ++a) {
    for (size_t b = 0; b < kept.size(); ++b) all[kept[a]][kept[b]] = inverse[a][b];
  }
  return all;
}

}  // namespace

void polish_stripe(const Point& start, const StripeCells& cells, BinnedStripe& binned,
                   Ledger& ledger) {
  if (ledger.likelihoods("polish", {start}).front() == separation::kFailedLikelihood) return;
  const Neighbourhood near(start, free_indices(ledger.space()), cells, ledger);
  const Rows hessian = near.binned_hessian(binned);
  const Function cost = [&](const Point& at, Point* gradient) {
    // Each slope is taken between two points; one of them is `at`, unless it is rough.
    std::vector<Point> points = {at};
    for (size_t k = 0; gradient != nullptr && k < at.size(); ++k) {
      const double step =
          (near.is_rough(k) ? kRoughStep : kGradientStep) / std::sqrt(hessian[k][k]);
      const bool is_at_top = at[k] + step > near.box[k].upper;
      points.push_back(clamped(near.box, moved(at, k, near.is_rough(k) || is_at_top ? -step : 0)));
      points.push_back(clamped(near.box, moved(at, k, near.is_rough(k) || !is_at_top ? step : 0)));
    }
    const std::vector<double> costs = near.costs("polish", points);
    for (size_t k = 0; 2 * k + 1 < points.size(); ++k) {
      (*gradient)[k] =
          (costs[2 * k + 2] - costs[2 * k + 1]) / (points[2 * k + 2][k] - points[2 * k + 1][k]);
    }
    return costs.front();
  };
  const Minimum top = minimise(cost, near.box, near.start, {1e-4, 100}, Cholesky(hessian));
  // An angle may lie in the sliver between a bound of 3.14 and pi.
  ledger.likelihoods(
      "polish", {clamped(ledger.space(), Seams(ledger.space()).folded(near.values_at(top.at)))});
}

Rows stripe_covariance(const StripeCells& cells, BinnedStripe& binned, Ledger& ledger) {
  const Point best = ledger.best()->trial.parameters;
  const Space open = Seams(ledger.space()).open_space();
  std::vector<size_t> inside;
  for (size_t i = 0; i < best.size(); ++i) {
    if (best[i] > open[i].lower && best[i] < open[i].upper) inside.push_back(i);
  }
  const Neighbourhood near(best, inside, cells, ledger);
  const Rows rough = near.binned_hessian(binned);
  const size_t size = inside.size();

  // Close to a bound, the differences are taken a step away from it.
  Point centre = near.start;
  Point steps;
  for (size_t k = 0; k < size; ++k) {
    steps.push_back((near.is_rough(k) ? kRoughStep : kHessianStep) / std::sqrt(rough[k][k]));
    centre[k] = std::clamp(centre[k], near.box[k].lower + steps[k], near.box[k].upper - steps[k]);
  }
  std::vector<Point> points = {centre};
  for (size_t k = 0; k < size; ++k) {
    for (size_t m = 0; m <= k; ++m) {
      for (const double sign : {-1, 1}) {
        const Point along = moved(centre, k, sign * steps[k]);
        points.push_back(clamped(near.box, m == k ? along : moved(along, m, sign * steps[m])));
      }
    }
  }
  const std::vector<double> costs = near.costs("errors", points);
  const auto second_difference = [&](size_t k, size_t m) {
    const size_t first = 1 + k * (k + 1) + 2 * m;
    return (costs[first] - costs[0]) + (costs[first + 1] - costs[0]);
  };
  Rows hessian = zeros(size, size);
  for (size_t k = 0; k < size; ++k) {
    hessian[k][k] = second_difference(k, k) / square(steps[k]);
    for (size_t m = 0; m < k; ++m) {
      hessian[k][m] =
          (second_difference(k, m) - second_difference(k, k) - second_difference(m, m)) /
          (2 * steps[k] * steps[m]);
    }
  }

  const Rows inverse = inverse_where_curved(hessian);
  Rows covariance = zeros(best.size(), best.size());
  for (const size_t i : free_indices(ledger.space())) {
    for (const size_t j : free_indices(ledger.space())) covariance[i][j] = NAN;
  }
  for (size_t k = 0; k < size; ++k) {
    for (size_t m = 0; m < size; ++m) covariance[inside[k]][inside[m]] = inverse[k][m];
  }
  return covariance;
}

}  // namespace starwake::fit
