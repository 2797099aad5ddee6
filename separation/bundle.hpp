// One command's work units, from its input files to their results.
#pragma once

#include "common/checkpoint.hpp"
#include "separation/candidates.hpp"
#include "separation/evaluator.hpp"
#include "separation/options.hpp"

namespace starwake::separation {

struct Job {
  Model model;
  Stars stars;
  Candidates units;  // up to the first that is not valid
  size_t announced_units = 0;
  size_t values_per_unit = 0;
  std::string refusal;  // why the units end early; empty if they do not
  std::string digest;
};

Job read_job(const Options& options, Session& session);

// Scores a job's work units in batches, and keeps the finished ones through a checkpoint.
class Bundle {
 public:
  Bundle(const Job& job, const Options& options, Host& host);

  void finish(Evaluator& evaluator, const Device& device);
  void remove_checkpoint() { checkpoint_.remove(); }

  size_t finished() const { return values_.size() / width(); }
  // With --scores-only, its lists are empty.
  Result result(size_t unit) const;

 private:
  size_t width() const { return 2 * components_ + 1; }
  void save();
  void restore(const nlohmann::json& state);

  const Job& job_;
  const Options& options_;
  Host& host_;
  size_t components_;           // whose integrals and likelihoods are kept
  std::vector<double> values_;  // each unit's integrals, likelihoods and total
  Checkpoint checkpoint_;
};

}  // namespace starwake::separation
