#include "tools/fit/minimise.hpp"

#include <nlopt.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

namespace starwake::fit {
namespace {

class Minimiser {
 public:
  Minimiser(nlopt_algorithm method, const Function& function, size_t size, Stop stop)
      : function_(function), handle_(nlopt_create(method, size), nlopt_destroy) {
    if (!handle_) throw std::bad_alloc();
    nlopt_set_min_objective(get(), call, this);
    nlopt_set_ftol_abs(get(), stop.gain);
    nlopt_set_maxeval(get(), stop.calls);
  }

  nlopt_opt get() const { return handle_.get(); }

  void keep_within(const Space& space) const {
    for (size_t i = 0; i < space.size(); ++i) {
      nlopt_set_lower_bound(get(), static_cast<int>(i), space[i].lower);
      nlopt_set_upper_bound(get(), static_cast<int>(i), space[i].upper);
    }
  }

  // However NLopt ends, which near a minimum is often for rounding, the best call stands.
  Minimum run(Point start) {
    best_ = {start, INFINITY};
    double value = 0;
    if (start.empty()) return {start, function_(start, nullptr)};
    nlopt_optimize(get(), start.data(), &value);
    if (failure_) std::rethrow_exception(failure_);
    return best_;
  }

 private:
  // An exception may not pass through C.
  static double call(unsigned size, const double* x, double* slope, void* data) {
    Minimiser& self = *static_cast<Minimiser*>(data);
    const auto is_finite = [](double value) { return std::isfinite(value); };
    const Point at(x, x + size);
    Point gradient(size);
    try {
      if (std::ranges::all_of(at, is_finite)) {
        const double value = self.function_(at, slope != nullptr ? &gradient : nullptr);
        if (slope != nullptr) std::ranges::copy(gradient, slope);
        if (value < self.best_.value) self.best_ = {at, value};
        return value;
      }
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    nlopt_force_stop(self.get());
    return INFINITY;
  }

  const Function& function_;
  std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> handle_;
  Minimum best_{};
  std::exception_ptr failure_;
};

// The bounds as seen from z, where x = start + L^-T z.
struct Walls {
  Rows normals;
  Point distances;

  static void call(unsigned count, double* excess, unsigned size, const double* z, double* slopes,
                   void* data) {
    const Walls& walls = *static_cast<const Walls*>(data);
    for (unsigned i = 0; i < count; ++i) {
      excess[i] = inner(walls.normals[i], {z, z + size}) - walls.distances[i];
      if (slopes != nullptr) std::ranges::copy(walls.normals[i], slopes + size_t{i} * size);
    }
  }
};

}  // namespace

Minimum minimise(const Function& function, const Space& space, const Point& start, Stop stop) {
  const Function inside = [&](const Point& x, Point* gradient) {
    return function(clamped(space, x), gradient);
  };
  Minimiser slsqp(NLOPT_LD_SLSQP, inside, start.size(), stop);
  slsqp.keep_within(space);
  const Minimum found = slsqp.run(clamped(space, start));
  return {clamped(space, found.at), found.value};
}

Minimum minimise(const Function& function, const Space& space, const Point& start, Stop stop,
                 const Cholesky& hessian) {
  const size_t size = start.size();
  Walls walls;
  Point widths;
  for (size_t i = 0; i < size; ++i) {
    Point axis(size);
    axis[i] = 1;
    Point normal = hessian.forward(axis);
    widths.push_back(std::sqrt(inner(normal, normal)));
    for (double& component : normal) component /= widths[i];
    for (const double room : {space[i].upper - start[i], start[i] - space[i].lower}) {
      walls.normals.push_back(normal);
      walls.distances.push_back(room / widths[i]);
      for (double& component : normal) component = -component;
    }
  }
  // What is within rounding of a bound is put on it.
  const auto point_at = [&](const Point& z) {
    Point x = hessian.backward(z);
    for (size_t i = 0; i < size; ++i) {
      x[i] += start[i];
      if (x[i] < space[i].lower + 1e-6 * widths[i]) x[i] = space[i].lower;
      if (x[i] > space[i].upper - 1e-6 * widths[i]) x[i] = space[i].upper;
    }
    return x;
  };
  const Function whitened = [&](const Point& z, Point* gradient) {
    const double value = function(point_at(z), gradient);
    if (gradient != nullptr) *gradient = hessian.forward(*gradient);
    return value;
  };
  Minimiser slsqp(NLOPT_LD_SLSQP, whitened, size, stop);
  const Point tolerances(2 * size, 1e-6);
  nlopt_add_inequality_mconstraint(slsqp.get(), 2 * size, Walls::call, &walls, tolerances.data());
  const Minimum found = slsqp.run(Point(size));
  return {point_at(found.at), found.value};
}

Minimum explore(const std::function<double(const Point&)>& function, const Space& space,
                Effort effort, Random& random) {
  // The population is kept sorted, and NaN has no place in that order.
  const Function ordered = [&](const Point& x, Point* /*gradient*/) {
    return std::fmin(function(x), std::numeric_limits<double>::max());
  };
  Minimiser search(NLOPT_GN_CRS2_LM, ordered, space.size(), {0, effort.calls});
  search.keep_within(space);
  nlopt_set_population(search.get(), effort.population);
  nlopt_srand(random.next_seed());  // each thread has its own generator
  Point first;
  for (const Parameter& range : space) first.push_back(random.between(range.lower, range.upper));
  return search.run(first);
}

}  // namespace starwake::fit
