// What a search evaluates through: it answers from the journal where it can, counts, keeps every
// evaluation in the order that it was asked for, and shows the progress.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include "common/host.hpp"
#include "common/stopwatch.hpp"
#include "kernels/types.h"
#include "tools/fit/journal.hpp"

namespace starwake::fit {

struct Trial {
  Point parameters;
  u32 coarseness = 0;  // 0 is the likelihood as the app gives it
  u32 reseed = 0;      // added to the user's

  bool is_exact() const { return coarseness == 0 && reseed == 0; }
  Point question() const;
};

// An answer starts with the likelihood, which is finite. They may come in any order and from any
// thread.
using Deliver = std::function<void(size_t trial, const Answer&)>;
using Objective = std::function<void(std::span<const Trial>, const Deliver&)>;

struct Evaluation {
  const char* stage;
  Trial trial;
  Answer answer;

  double likelihood() const { return answer.front(); }
};

struct LimitReached {};

class Ledger {
 public:
  Ledger(Space space, Objective objective, Journal& journal, size_t limit, Host& host);

  // A trial that was evaluated before costs nothing, and is not listed again. If the limit comes
  // within `reserve`, the trials before that are evaluated and LimitReached is thrown.
  std::vector<const Evaluation*> evaluate(const char* stage, const std::vector<Trial>& trials);
  std::vector<double> likelihoods(const char* stage, const std::vector<Point>& points);
  size_t reserve = 0;
  size_t room() const { return limit_ - std::min(limit_, places_.size() + reserve); }

  const Space& space() const { return space_; }
  Journal& journal() { return journal_; }
  const std::deque<Evaluation>& evaluations() const { return evaluations_; }
  // The first of the best exact evaluations within the bounds, if there is one.
  const Evaluation* best() const;

 private:
  void compute(std::span<Evaluation> batch);
  void count(const Evaluation& evaluation, bool is_new);

  Space space_;
  Objective objective_;
  Journal& journal_;
  size_t limit_;
  Host& host_;
  std::deque<Evaluation> evaluations_;
  std::map<Point, size_t> places_;  // by question

  std::mutex mutex_;  // of the progress
  size_t done_ = 0;
  std::map<u32, Evaluation> leaders_;  // by coarseness
  bool has_news_ = false;
  Stopwatch since_shown_;
};

}  // namespace starwake::fit
