#include "tools/fit/stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "nbody/run.hpp"
#include "nbody/score/histogram_file.hpp"
#include "tools/fit/dwarf.hpp"

namespace starwake::fit {
namespace {

using nbody::Coarseness;

// One simulation leaves most of a GPU idle.
constexpr size_t kSimulationsPerGpu = 16;
constexpr size_t kScatterRuns = 8;
// Every run's histogram is kept.
constexpr size_t kMostRows = 5000;

// The numbers of an answer, after the likelihood.
template <class Run, class Visit>
void visit_numbers(Run& run, const Visit& visit) {
  for (auto& term : run.score.terms) visit(term);
  auto& model = run.model;
  visit(model.count);
  visit(model.body_mass);
  if (model.simulated) visit(*model.simulated);
  for (auto& row : model.rows) {
    visit(row.fraction.value);
    visit(row.fraction.error);
    for (auto& statistic : row.statistics) {
      visit(statistic.value);
      visit(statistic.error);
    }
  }
  if (!model.momentum) return;
  auto& mean = model.momentum->mean;
  for (auto* value : {&mean.x, &mean.y, &mean.z}) visit(*value);
}

// With true errors, a score of S scatters by less than about the root of 2 S.
bool is_mostly_noise(const std::vector<const Evaluation*>& runs, Host& host) {
  Rows scores;
  for (const Evaluation* run : runs) scores.push_back({-run->likelihood()});
  const Point mean = mean_of(scores);
  const double scatter = std::sqrt(covariance_of(scores)[0][0]);
  if (scatter <= 1 + 2 * std::sqrt(std::fabs(mean[0]))) return false;
  host.note(fmt::format(
      "other random numbers alone move the likelihood by {:.3g}, so climbing it would fit noise; "
      "--polish climbs it anyway",
      scatter));
  return true;
}

// Unlike the errors, these show a second maximum or a plateau on one side.
Rows ranges_of(const Rows& cloud, const Cube& cube, const Point& best) {
  Rows values;
  for (const Point& place : cloud) values.push_back(cube.values_at(place));
  Rows ranges;
  for (const Point& own : transposed(values)) {
    const double value = best[ranges.size()];
    ranges.push_back({std::min(value, quantile(own, 0.01)), std::max(value, quantile(own, 0.99))});
  }
  return ranges;
}

// The first few, scaled along each coordinate to be as large as all of them are.
Rows few_of(const Rows& errors) {
  if (errors.empty()) return {};
  Rows few = errors;
  few.resize(std::min(few.size(), kScatterRuns));
  const Rows wanted = second_moments(errors);
  const Rows found = second_moments(few);
  for (Point& error : few) {
    for (size_t k = 0; k < error.size(); ++k)
      error[k] *= found[k][k] > 0 ? std::sqrt(wanted[k][k] / found[k][k]) : 1;
  }
  return few;
}

}  // namespace

Answer Simulated::answer() const {
  Answer numbers = {-score.clamped()};
  visit_numbers(*this, [&](double value) { numbers.push_back(std::isnan(value) ? NAN : value); });
  return numbers;
}

std::optional<Simulated> Simulated::from(const Answer& answer, const nbody::Grid& grid) {
  Simulated run{{-answer.front(), {}}, empty_histogram(grid)};
  run.model.simulated = 0;
  run.model.momentum.reset();
  const size_t size = run.answer().size();
  if (answer.size() == size + 3) {
    run.model.momentum.emplace();
  } else if (answer.size() != size) {
    return std::nullopt;
  }
  size_t next = 1;
  visit_numbers(run, [&](double& value) { value = answer[next++]; });
  return run;
}

Words arguments_of(const Point& values) {
  Words words;
  for (const double value : values) words.push_back(fmt::format("{}", value));
  return words;
}

Stream::Stream(const Options& options, Host& host)
    : options_(options),
      host_(host),
      quiet_(host),
      source_(read_text(options.script_file, nbody::kScriptSizeLimit)) {
  space_ = options.bounds;
  Digest digest;
  data_ = nbody::read_histogram(options.data_file, host, digest.add(source_));
  if (data_.rows.size() > kMostRows)
    throw Error("{}: a fit takes up to {} bins, not {}", data_.name, kMostRows, data_.rows.size());
  for (size_t i = 0; i < space_.size(); ++i) {
    if (space_[i].name.empty()) space_[i].name = fmt::format("arg{}", i + 1);
  }
  const Cube cube(space_);
  const Point middle = cube.values_at(Point(cube.size(), 0.5));
  values_ = options.start.value_or(middle);
  if (values_.size() != space_.size())
    throw Error("--start has {} values, but {} are needed", values_.size(), space_.size());
  values_ = clamped(space_, values_);

  auto [workunit, bodies] = prepare({options.start ? values_ : middle}, host);
  workunit_ = std::move(workunit);
  scorer_ = std::make_unique<nbody::Scorer>(scorer_for(workunit_, data_));
  nbody::visible_bodies(bodies);
  // The bodies stand for any file that the script reads.
  digest.add(fmt::format("{} {}", options.seed, options.reseed));
  add_to_digest(digest, workunit_, bodies);
  digest_ = digest.hex();

  const size_t count = bodies.size();
  coarsen_before_running(bodies, Coarseness::kFewBodies);
  has_many_bodies_ = bodies.size() < count;
  // A GPU takes tens of microseconds for the smallest step, and a Lua potential runs on the host.
  const double step_flops = estimated_flops_per_step(workunit_.physics.gravity, count);
  const bool suits_gpu = !workunit_.physics.scripted_field &&
                         step_flops > 5e-5 * cpu_candidate(options.app.compute).info.flops;
  // By default CUDA has fewer queues than there are simulations, and those that share one wait.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  workers_ = std::make_unique<Workers>(options.app.compute, suits_gpu ? INFINITY : 0,
                                       Workers::Sharing{kSimulationsPerGpu, true}, host);
}

nbody::ScriptResult Stream::prepare(const Trial& trial, Host& host) const {
  const auto coarseness = static_cast<Coarseness>(trial.coarseness);
  nbody::Script script{options_.script_file,
                       source_,
                       arguments_of(trial.parameters),
                       {lua::Trust::kFiles, options_.seed, options_.reseed + trial.reseed},
                       {}};
  return evaluate_script(std::move(script), coarseness, nbody::Need::kYes, nbody::Need::kYes, host);
}

Answer Stream::simulate(const Trial& trial, Device& device, bool measures_dwarf) {
  try {
    const auto [workunit, bodies] = prepare(trial, quiet_);
    const nbody::Scorer scorer =
        scorer_for(workunit, data_, static_cast<Coarseness>(trial.coarseness));
    nbody::Request request;
    request.scorer = &scorer;
    request.wants_bodies = measures_dwarf;
    nbody::Run run(workunit, bodies, request, quiet_);
    run.finish(device);
    const nbody::Outcome& outcome = run.outcome();
    return measures_dwarf ? measure_dwarf(workunit, bodies, outcome.bodies)
                          : Simulated{outcome.score, outcome.histogram}.answer();
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    std::call_once(refusal_noted_, [&] {
      host_.note(fmt::format("a candidate that cannot be run gets the worst score, as {} does: {}",
                             fmt::join(trial.parameters, " "), error.what()));
    });
    return measures_dwarf ? Answer() : Answer{-nbody::kWorstScore};
  }
}

void Stream::evaluate(std::span<const Trial> trials, const Deliver& deliver) {
  workers_->run(trials.size(), [&](size_t index, Worker& worker) {
    deliver(index, simulate(trials[index], worker.device, false));
  });
}

std::string Stream::failure(const Evaluation& evaluation) {
  if (evaluation.likelihood() > -nbody::kWorstScore) return "";
  return evaluation.answer.size() == 1 ? "the script refuses its arguments"
                                       : "the model has no stars near the data's";
}

std::vector<Derived> Stream::describe(const std::vector<Trial>& trials, Journal& journal) {
  Rows measurements(trials.size());
  workers_->run(trials.size(), [&](size_t index, Worker& worker) {
    measurements[index] = journal.recall("dwarf", trials[index].question(), kDwarfQuantities, [&] {
      return simulate(trials[index], worker.device, true);
    });
  });
  return dwarf_quantities(measurements);
}

Findings Stream::fit(Ledger& ledger) {
  const Cube cube(space_);
  Random random(options_.seed);
  const Location location = locate(*this, options_, ledger, random, host_);
  Findings findings;
  ledger.reserve = 0;
  try {
    std::vector<Trial> runs(options_.polishes ? 1 : kScatterRuns, {cube.values_at(location.place)});
    for (u32 i = 0; i < runs.size(); ++i) runs[i].reseed = i;
    const std::vector<const Evaluation*> scored = ledger.evaluate("polish", runs);
    if (options_.polishes || !is_mostly_noise(scored, host_))
      polish_stream(cube, location, ledger, random);
    findings.finished = location.finished;
  } catch (const LimitReached&) {
    findings.finished = false;
  }

  const Point best = ledger.best()->trial.parameters;
  const Point place = cube.place_of(best);
  const std::vector<size_t> free = free_indices(space_);
  for (size_t k = 0; k < free.size(); ++k) {
    const double margin = std::clamp(std::sqrt(location.covariance[k][k]), 0.01, 0.05);
    if (std::min(place[k], 1 - place[k]) <= margin) findings.at_bound.push_back(free[k]);
  }
  findings.ranges = ranges_of(location.cloud, cube, best);
  // The spread is taken about the best, so it includes how far the polish went from the estimate.
  Rows offsets;
  const auto less = [&](const Point& error) {
    return cube.unbounded_values_at(difference(location.place, error));
  };
  for (const Point& error : location.errors)
    offsets.push_back(difference(findings.refits.emplace_back(less(error)), best));
  if (!offsets.empty()) findings.covariance = second_moments(offsets);

  // The counts choose the step, so that the remnant lies where the data have it.
  std::vector<Trial> dwarfs = {{best, static_cast<u32>(Coarseness::kCountsOnly)}};
  for (const Point& error : few_of(location.errors)) {
    dwarfs.push_back({clamped(space_, less(error)), static_cast<u32>(Coarseness::kLongSteps),
                      static_cast<u32>(dwarfs.size())});
  }
  if (failure(*ledger.best()).empty()) findings.dwarf = describe(dwarfs, ledger.journal());
  return findings;
}

}  // namespace starwake::fit
