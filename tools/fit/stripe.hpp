// Separation as a problem to fit. docs/fit-method.md explains the search.
#pragma once

#include "separation/input.hpp"
#include "tools/fit/binned_stripe.hpp"
#include "tools/fit/problem.hpp"

namespace starwake::fit {

// A stream's parameters, in their order.
enum TubeParameter { kEpsilon, kMu, kRadius, kTheta, kPhi, kSigma, kTubeParameters };
constexpr size_t kHaloWeight = 0;
constexpr size_t kFlattening = 1;
constexpr size_t index_of(size_t stream, TubeParameter parameter) {
  return 2 + kTubeParameters * stream + parameter;
}
inline size_t stream_count(const Space& space) { return space.size() / kTubeParameters; }

// A tube has no sense of direction. Where the bounds of its angles admit nearly every axis, they
// are only a seam, and would trap a search.
class Seams {
 public:
  explicit Seams(const Space& space);
  // The bounds without those.
  const Space& open_space() const { return open_; }
  // The same tubes, with those angles from 0 to pi.
  Point folded(Point values) const;

 private:
  Space open_;
  std::vector<size_t> streams_;
};

class Stripe : public Problem {
 public:
  Stripe(const Options& options, Host& host);

  void evaluate(std::span<const Trial> trials, const Deliver& deliver) override;
  std::string failure(const Evaluation& evaluation) override;
  Findings fit(Ledger& ledger) override;

 private:
  const Options& options_;
  Host& host_;
  separation::Model model_;
  separation::Stars stars_;
};

// The distinct maxima of the binned likelihood that may hold the best, best first.
std::vector<Point> search_stripe(const StripeCells& cells, const Options& options, Ledger& ledger,
                                 Host& host);
// The maximum of the binned likelihood near a point.
Point climb_from(const Point& start, const StripeCells& cells, const Space& space,
                 BinnedStripe& binned);

// Climbs the true likelihood.
void polish_stripe(const Point& start, const StripeCells& cells, BinnedStripe& binned,
                   Ledger& ledger);
// At the ledger's best, from the Hessian of the true likelihood.
Rows stripe_covariance(const StripeCells& cells, BinnedStripe& binned, Ledger& ledger);

}  // namespace starwake::fit
