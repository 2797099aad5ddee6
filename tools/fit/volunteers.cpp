#include "tools/fit/volunteers.hpp"

#include <thread>

#include "tools/fit/stream.hpp"

namespace starwake::fit {
namespace {

// A fit that is started again asks for the same batch, and so finds its work units.
std::string batch_name(const Problem& problem, std::span<const Trial> trials) {
  Digest digest;
  digest.add(problem.digest());
  for (const Trial& trial : trials) {
    const Point question = trial.question();
    digest.add_values(question.data(), question.size());
  }
  return "fit-" + digest.hex().substr(0, 16);
}

size_t submit(boinc::Project& project, const std::string& batch, const Options& options,
              std::span<const Trial> trials) {
  if (options.is_nbody) {
    std::vector<boinc::NbodyCandidate> candidates;
    for (const Trial& trial : trials) {
      candidates.push_back({arguments_of(trial.parameters), options.reseed + trial.reseed,
                            static_cast<nbody::Coarseness>(trial.coarseness)});
    }
    return project.submit(batch, {options.script_file, options.data_file, options.seed},
                          candidates);
  }
  std::vector<separation::Parameters> candidates;
  for (const Trial& trial : trials)
    candidates.push_back(separation::Parameters::from_values(trial.parameters));
  return project.submit(batch, options.stripe, candidates);
}

// The last tenth of the work units gets only as long again as the rest took.
void wait_for(const boinc::Project& project, const std::string& batch, size_t units,
              double patience, Host& host) {
  const Stopwatch watch;
  for (size_t out = 0; (out = project.unfinished(batch)) > 0 && watch.seconds() < patience;) {
    if (10 * out <= units) patience = std::min(patience, 2 * watch.seconds());
    const double next_look = std::min(patience, 1.02 * watch.seconds());
    do {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      host.yield();
    } while (watch.seconds() < next_look);
  }
}

}  // namespace

void evaluate_with_volunteers(const Options& options, Problem& problem, Host& host,
                              std::span<const Trial> trials, const Deliver& deliver) {
  boinc::Project project(options.boinc_folder, options.policy, host);
  const std::string batch = batch_name(problem, trials);
  const size_t units = submit(project, batch, options, trials);
  host.note(fmt::format("batch {}: {} candidates in {} work units", batch, trials.size(), units));
  wait_for(project, batch, units, options.boinc_patience, host);

  std::vector<bool> is_back(trials.size());
  for (const boinc::Returned& unit : project.collect(batch)) {
    std::vector<Answer> answers;
    if (unit.model) answers = {Simulated{unit.score, *unit.model}.answer()};
    for (size_t i = 0; !options.is_nbody && i < unit.likelihoods.size(); ++i)
      answers.push_back({unit.likelihoods[i]});
    if (answers.size() != unit.count) continue;
    for (size_t i = 0; i < unit.count; ++i) {
      is_back.at(unit.first + i) = true;
      deliver(unit.first + i, answers[i]);
    }
  }
  std::vector<size_t> places;
  std::vector<Trial> missing;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (is_back[i]) continue;
    places.push_back(i);
    missing.push_back(trials[i]);
  }
  if (missing.empty()) return;
  host.note(
      fmt::format("batch {}: computing the {} that failed or are not back", batch, missing.size()));
  problem.evaluate(missing,
                   [&](size_t index, const Answer& answer) { deliver(places[index], answer); });
}

}  // namespace starwake::fit
