#include "tools/fit/ledger.hpp"

#include <fmt/format.h>

#include <cmath>

namespace starwake::fit {
namespace {

const std::string kEvaluation = "evaluation";

}  // namespace

Point Trial::question() const {
  Point all = {1.0 * coarseness, 1.0 * reseed};
  for (const double value : parameters) all.push_back(value);
  return all;
}

Ledger::Ledger(Space space, Objective objective, Journal& journal, size_t limit, Host& host)
    : space_(std::move(space)),
      objective_(std::move(objective)),
      journal_(journal),
      limit_(limit),
      host_(host) {}

std::vector<const Evaluation*> Ledger::evaluate(const char* stage,
                                                const std::vector<Trial>& trials) {
  host_.yield();
  std::vector<Evaluation> batch;
  std::vector<size_t> places;
  for (const Trial& trial : trials) {
    const Point question = trial.question();
    if (!places_.contains(question)) {
      if (room() == 0) break;
      places_.emplace(question, places_.size());
      batch.push_back({stage, trial, {}});
    }
    places.push_back(places_[question]);
  }
  compute(batch);
  for (Evaluation& evaluation : batch) evaluations_.push_back(std::move(evaluation));
  if (places.size() < trials.size()) throw LimitReached();
  std::vector<const Evaluation*> found;
  found.reserve(places.size());
  for (const size_t place : places) found.push_back(&evaluations_[place]);
  return found;
}

std::vector<double> Ledger::likelihoods(const char* stage, const std::vector<Point>& points) {
  std::vector<Trial> trials;
  trials.reserve(points.size());
  for (const Point& point : points) trials.push_back({point});
  std::vector<double> values;
  for (const Evaluation* evaluation : evaluate(stage, trials))
    values.push_back(evaluation->likelihood());
  return values;
}

void Ledger::compute(std::span<Evaluation> batch) {
  std::vector<Evaluation*> open;
  std::vector<Trial> trials;
  for (Evaluation& evaluation : batch) {
    evaluation.answer = journal_.find(kEvaluation, evaluation.trial.question()).value_or(Answer());
    if (evaluation.answer.empty() || !std::isfinite(evaluation.likelihood())) {
      open.push_back(&evaluation);
      trials.push_back(evaluation.trial);
    } else {
      count(evaluation, false);
    }
  }
  if (trials.empty()) return;
  objective_(trials, [&](size_t index, const Answer& answer) {
    journal_.add(kEvaluation, trials[index].question(), answer);
    open[index]->answer = answer;
    count(*open[index], true);
  });
}

void Ledger::count(const Evaluation& evaluation, bool is_new) {
  constexpr double kNewsSeconds = 2;
  constexpr double kQuietSeconds = 10;
  const std::scoped_lock lock(mutex_);
  ++done_;
  if (evaluation.trial.is_exact() || evaluation.trial.coarseness > 0) {
    const auto [leader, is_first] = leaders_.try_emplace(evaluation.trial.coarseness, evaluation);
    if (is_first || evaluation.likelihood() > leader->second.likelihood()) {
      leader->second = evaluation;
      has_news_ = true;
    }
  }
  if (!is_new || leaders_.empty() ||
      since_shown_.seconds() < (has_news_ ? kNewsSeconds : kQuietSeconds)) {
    return;
  }
  const Evaluation& finest = leaders_.begin()->second;
  const Point& at = finest.trial.parameters;
  host_.note(fmt::format("{}: {} evaluations, best {:.9g}{}{}", evaluation.stage, done_,
                         finest.likelihood(), finest.trial.coarseness > 0 ? " (coarse)" : "",
                         at.size() <= 14 ? fmt::format(" at {:.5g}", fmt::join(at, " ")) : ""));
  has_news_ = false;
  since_shown_ = {};
}

const Evaluation* Ledger::best() const {
  const Evaluation* best = nullptr;
  for (const Evaluation& one : evaluations_) {
    if (one.trial.is_exact() && (best == nullptr || one.likelihood() > best->likelihood()) &&
        contains(space_, one.trial.parameters)) {
      best = &one;
    }
  }
  return best;
}

}  // namespace starwake::fit
