// Minimisers, from NLopt. These methods use none of the C library's inexact functions.
#pragma once

#include <functional>

#include "common/random.hpp"
#include "tools/fit/algebra.hpp"

namespace starwake::fit {

// Fills in the gradient if it is asked for. It is only called within the bounds, and may throw.
using Function = std::function<double(const Point&, Point* gradient)>;

struct Minimum {
  Point at;
  double value;
};

struct Stop {
  double gain;  // a step that gains less is the last
  int calls;
};

// By SLSQP, a quasi-Newton method. The curvature should be about 1 along each axis.
Minimum minimise(const Function& function, const Space& space, const Point& start, Stop stop);

// The same with a first estimate of the Hessian.
Minimum minimise(const Function& function, const Space& space, const Point& start, Stop stop,
                 const Cholesky& hessian);

struct Effort {
  unsigned population;  // more than there are coordinates
  int calls;
};

// A global search, without gradients: controlled random search with local mutation.
Minimum explore(const std::function<double(const Point&)>& function, const Space& space,
                Effort effort, Random& random);

}  // namespace starwake::fit
