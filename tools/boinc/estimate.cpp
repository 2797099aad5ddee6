#include "tools/boinc/estimate.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "common/io/table.hpp"
#include "common/runtime/choice.hpp"
#include "nbody/run.hpp"
#include "nbody/score/histogram_file.hpp"
#include "nbody/script/script.hpp"
#include "separation/evaluator.hpp"
#include "separation/input.hpp"
#include "tools/boinc/layout.hpp"

namespace starwake::boinc {
namespace {

constexpr double kTrialSeconds = 0.5;

// Unlike the clock, it does not depend on the server's load.
double seconds_of(const std::function<void()>& action) {
  const double start = thread_seconds();
  action();
  return thread_seconds() - start;
}

class NbodyTrials {
 public:
  NbodyTrials(const NbodyInputs& inputs, Host& host)
      : inputs_(inputs),
        source_(read_text(inputs.script, nbody::kScriptSizeLimit)),
        data_(nbody::read_histogram(inputs.data, host)) {}

  // May be called from several threads.
  NbodyCost cost_of(const NbodyCandidate& candidate) {
    constexpr double kBytesPerBody = 700;  // with a checkpoint being written
    NbodyCost result;
    const auto resolve = [&](const std::string& name) {
      if (!is_plain(name, "-_.") || name == kResultName)
        throw Error("{} cannot be sent: give it a plain name", starwake::quoted(name));
      if (std::ranges::count(result.files, name) == 0) result.files.push_back(name);
      return inputs_.script.parent_path() / name;
    };
    Host silent;
    nbody::ScriptResult run;
    result.cost.seconds = seconds_of([&] {
      nbody::Script script{inputs_.script,
                           source_,
                           candidate.arguments,
                           {lua::Trust::kNone, inputs_.seed, candidate.reseed},
                           resolve};
      run = evaluate_script(std::move(script), candidate.coarseness, nbody::Need::kYes,
                            nbody::Need::kYes, silent);
    });
    const nbody::Workunit& workunit = run.workunit;
    const auto steps = static_cast<double>(workunit.steps * (workunit.calibration_runs + 1));
    result.cost.seconds +=
        steps * seconds_per_step(run, scorer_for(workunit, data_, candidate.coarseness), silent);
    result.cost.bytes = kBytesPerBody * static_cast<double>(run.bodies.size());
    return result;
  }

 private:
  // The whole run in small: its first steps, with the same share of them scored.
  double seconds_per_step(const nbody::ScriptResult& run, const nbody::Scorer& scorer, Host& host) {
    const nbody::GravitySettings& gravity = run.workunit.physics.gravity;
    const std::scoped_lock lock(mutex_);
    double& known = step_seconds_[{run.bodies.size(), gravity.theta, gravity.criterion}];
    nbody::Workunit trial = run.workunit;
    trial.calibration_runs = 0;
    nbody::Request request;
    request.scorer = &scorer;
    Device device = Device::one_thread({}, host);
    for (trial.steps = 1; known == 0; trial.steps *= 3) {
      const double seconds =
          seconds_of([&] { nbody::Run(trial, run.bodies, request, host).finish(device); });
      // The forces are evaluated twice before the first step.
      if (seconds > kTrialSeconds / 2 || trial.steps >= run.workunit.steps)
        known = seconds / static_cast<double>(trial.steps + 2);
    }
    return known;
  }

  const NbodyInputs& inputs_;
  std::string source_;
  nbody::Histogram data_;
  std::mutex mutex_;
  std::map<std::tuple<size_t, double, nbody::Criterion>, double> step_seconds_;
};

}  // namespace

SeparationCost estimate(const separation::InputOptions& inputs,
                        std::span<const separation::Parameters> candidates, Host& host) {
  using namespace separation;
  if (inputs.method != Method::kFast) throw Error("volunteers run only --method fast");
  const ParameterFile file = read_parameter_file(inputs.parameter_file, {}, host);
  const size_t streams = file.parameters.streams.size();
  for (size_t i = 0; i < candidates.size(); ++i) {
    try {
      if (candidates[i].streams.size() != streams) throw Error("it needs {} streams", streams);
      validate(candidates[i]);
    } catch (const Error& error) {
      throw Error("candidate {}: {}", i + 1, error.what());
    }
  }

  SeparationCost cost;
  Device device = Device::one_thread({}, host);
  std::optional<Evaluator> evaluator;
  cost.setup.seconds = seconds_of([&] {
    const Stars stars = read_stars(inputs.star_file, host);
    cost.setup.bytes = 8.0 * static_cast<double>(stars.size() * (streams + 24));
    evaluator.emplace(device, inputs.completed(file.model), stars, inputs.method);
    // The first likelihood also builds the rules that the others share.
    evaluator->evaluate(candidates.first(1));
  });
  // Steps of the golden ratio spread any number of samples evenly over the list.
  constexpr double kStride = 0.6180339887498949;
  constexpr size_t kLeastSamples = 4;
  constexpr size_t kMostSamples = 32;
  size_t samples = 0;
  double seconds = 0;
  while (samples < std::min(candidates.size(), kMostSamples) &&
         (samples < kLeastSamples || seconds < kTrialSeconds)) {
    const double place = std::fmod(kStride * static_cast<double>(++samples), 1.0);
    const auto index = static_cast<size_t>(place * static_cast<double>(candidates.size()));
    seconds += seconds_of([&] { evaluator->evaluate(candidates.subspan(index, 1)); });
  }
  cost.seconds_each = seconds / static_cast<double>(samples);
  return cost;
}

std::vector<NbodyCost> estimate(const NbodyInputs& inputs,
                                std::span<const NbodyCandidate> candidates, Host& host) {
  constexpr size_t kRound = 64;
  NbodyTrials trials(inputs, host);
  std::vector<NbodyCost> costs(candidates.size());
  for (size_t first = 0; first < costs.size(); first += kRound) {
    host.yield();
    const size_t end = std::min(first + kRound, costs.size());
#pragma omp parallel for schedule(dynamic)
    for (size_t i = first; i < end; ++i) {
      try {
        costs[i] = trials.cost_of(candidates[i]);
      } catch (const std::exception& error) {
        costs[i].refusal = error.what();
      }
    }
  }
  return costs;
}

}  // namespace starwake::boinc
