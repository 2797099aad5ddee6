#include "tools/fit/command.hpp"

#include "tools/fit/report.hpp"
#include "tools/fit/stream.hpp"
#include "tools/fit/stripe.hpp"
#include "tools/fit/volunteers.hpp"

namespace starwake::fit {
namespace {

constexpr size_t kDefaultSteps = 21;

std::vector<SweepAxis> axes_of(const Space& space, const std::vector<size_t>& steps) {
  const std::vector<size_t> free = free_indices(space);
  if (free.empty() || free.size() > 2)
    throw Error("a sweep needs one or two ranges in --bounds, not {}", free.size());
  if (steps.size() > free.size()) throw Error("--steps has more entries than there are ranges");
  std::vector<SweepAxis> axes;
  for (const size_t index : free) {
    const size_t count = steps.empty()  ? kDefaultSteps
                         : axes.empty() ? steps.front()
                                        : steps.back();
    const Parameter& range = space[index];
    SweepAxis& axis = axes.emplace_back(SweepAxis{index, {}});
    for (size_t k = 0; k < count; ++k) {
      // Rounding gives 0.3 where the sum gives 0.30000000000000004.
      const double share = static_cast<double>(k) / static_cast<double>(count - 1);
      const double value = range.lower * (1 - share) + range.upper * share;
      axis.values.push_back(
          std::clamp(std::stod(fmt::format("{:.15g}", value)), range.lower, range.upper));
    }
  }
  return axes;
}

void sweep(const Point& others, const std::vector<SweepAxis>& axes, Ledger& ledger) {
  std::vector<Point> points = {others};
  for (const SweepAxis& axis : axes) {
    std::vector<Point> longer;
    for (const Point& point : points) {
      for (const double value : axis.values) longer.emplace_back(point)[axis.index] = value;
    }
    points = std::move(longer);
  }
  ledger.likelihoods("sweep", points);
}

// Searches that share nothing get files of their own, so that they can run side by side.
std::string search_name(const Options& options, const Problem& problem) {
  Digest digest;
  digest.add(problem.digest()).add_values(&options.seed, 1);
  for (const Parameter& p : problem.space()) digest.add_values(&p.lower, 1).add_values(&p.upper, 1);
  return "fit-" + digest.hex().substr(0, 8);
}

int run(Task task, const Words& words, Session& session) {
  const Stopwatch watch;
  std::optional<Options> parsed = parse_options(task, words);
  if (!parsed) return 0;
  Options& options = *parsed;
  session.start(options.app);
  if (!options.app.result_file.empty())
    check_writable(options.app.result_file,
                   {options.stripe.parameter_file, options.stripe.star_file, options.script_file,
                    options.data_file, options.app.checkpoint_file});
  std::unique_ptr<Problem> problem;
  if (options.is_nbody) {
    problem = std::make_unique<Stream>(options, session);
  } else {
    problem = std::make_unique<Stripe>(options, session);
  }
  const Space& space = problem->space();
  const std::vector<SweepAxis> axes =
      task == Task::kSweep ? axes_of(space, options.steps) : std::vector<SweepAxis>();
  const size_t most_free = options.is_nbody ? 30 : 200;
  if (const size_t free = free_indices(space).size(); free == 0 || free > most_free)
    throw Error("a fit needs from 1 to {} free parameters, not {}", most_free, free);

  const std::string& named = options.app.checkpoint_file;
  Journal journal(named.empty() ? search_name(options, *problem) + ".state" : named,
                  problem->digest(), options.app.ignore_checkpoint);
  if (journal.restored() > 0)
    session.note(fmt::format("going on from {}", journal.path().string()));
  const Objective objective = [&](std::span<const Trial> trials, const Deliver& deliver) {
    options.boinc_folder.empty()
        ? problem->evaluate(trials, deliver)
        : evaluate_with_volunteers(options, *problem, session, trials, deliver);
  };
  Ledger ledger(space, objective, journal, options.max_evaluations, session);
  const double setup_seconds = watch.seconds();

  Findings findings;
  if (task == Task::kFit) {
    findings = problem->fit(ledger);
    if (const std::string failure = problem->failure(*ledger.best()); !failure.empty())
      throw Error("no candidate could be scored: {}", failure);
  } else {
    sweep(problem->values(), axes, ledger);
    findings.finished = true;
  }
  if (!findings.finished)
    session.note("--max-evaluations cut the fit short; run it again with more to go on");
  fmt::print("{}", task == Task::kFit ? fit_table(ledger, findings) : sweep_table(ledger, axes));
  if (!options.app.result_file.empty()) {
    write_report({options, words, *problem, ledger, findings, axes, setup_seconds,
                  watch.seconds() - setup_seconds});
  }
  return 0;
}

}  // namespace

int run_fit(const Words& words, Session& session) { return run(Task::kFit, words, session); }
int run_sweep(const Words& words, Session& session) { return run(Task::kSweep, words, session); }

}  // namespace starwake::fit
