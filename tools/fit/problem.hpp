// What the commands need to know of an app.
#pragma once

#include "tools/fit/algebra.hpp"
#include "tools/fit/ledger.hpp"
#include "tools/fit/options.hpp"
#include "tools/fit/workers.hpp"

namespace starwake::fit {

// A quantity that follows from the parameters. The error is NaN if there is none.
struct Derived {
  const char* key;
  const char* label;
  double value, error;
};

// What a fit learns beside the ledger's best evaluation.
struct Findings {
  bool finished = false;
  Rows covariance;  // empty if there is none; NaN for a parameter without an error
  std::vector<size_t> at_bound;
  Rows refits;  // the search's estimate less the error of each refit
  Rows ranges;  // by parameter, the least and the most that the data allow; empty if unknown
  std::vector<Derived> dwarf;
};

class Problem {
 public:
  virtual ~Problem() = default;

  // The bounds and the values that the files and the options give.
  const Space& space() const { return space_; }
  const Point& values() const { return values_; }
  // Of all that an evaluation depends on, beside its trial.
  const std::string& digest() const { return digest_; }
  DeviceInfo device() const { return workers_->info(); }

  virtual void evaluate(std::span<const Trial> trials, const Deliver& deliver) = 0;
  // Why the evaluation failed; empty if it did not.
  virtual std::string failure(const Evaluation& evaluation) = 0;

  // Leaves a best evaluation in the ledger, even if its limit comes first.
  virtual Findings fit(Ledger& ledger) = 0;

 protected:
  Space space_;
  Point values_;
  std::string digest_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace starwake::fit
