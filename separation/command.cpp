#include "separation/command.hpp"

#include "common/app/result_file.hpp"
#include "common/checkpoint.hpp"
#include "common/runtime/choice.hpp"
#include "separation/input.hpp"
#include "separation/options.hpp"
#include "separation/report.hpp"

namespace starwake::separation {
namespace {

// A volunteer's stderr is cut to 63 KiB; the result file has every work unit.
constexpr size_t kMostVolunteerTags = 50;
constexpr const char* kLikelihoodText = "results.txt";

struct Job {
  Model model;
  Stars stars;
  std::vector<Parameters> units;  // up to the first that is not valid
  size_t announced_units;
  size_t values_per_unit;
  std::string refusal;  // why the units end early; empty if they do not
  std::string digest;

  size_t streams() const { return units.front().streams.size(); }
};

std::string digest_of(const Job& job, Method method) {
  const Model& m = job.model;
  std::vector<double> settings = {1.0 * m.stripe,
                                  1.0 * m.convolution_nodes,
                                  m.modfit ? 1.0 : 0.0,
                                  m.power_law ? 1.0 : 0.0,
                                  method == Method::kFast ? 1.0 : 0.0,
                                  m.sun_distance,
                                  m.halo_radius,
                                  m.inner_power,
                                  m.outer_power,
                                  m.a,
                                  m.b,
                                  m.c};
  for (const Box& box : m.boxes) {
    for (const Axis& axis : {box.magnitude, box.mu, box.nu}) {
      settings.insert(settings.end(), {axis.min, axis.max, 1.0 * axis.steps});
    }
  }
  Digest digest;
  const auto add = [&](const std::vector<double>& values) {
    digest.add_values(values.data(), values.size());
  };
  add(settings);
  add(job.stars.l);
  add(job.stars.b);
  add(job.stars.r);
  for (const Parameters& unit : job.units) add(unit.values());
  return digest.hex();
}

Job read_job(const Options& options, Session& session) {
  const InputOptions& input = options.input;
  const ParameterFile file =
      read_parameter_file(session.resolve(input.parameter_file), options.fit_values, session);
  const size_t streams = file.parameters.streams.size();
  Job job;
  job.model = file.model;
  job.model.modfit = input.modfit;
  job.model.power_law = input.power_law;
  const bool has_candidates = !options.candidate_file.empty();
  job.units = has_candidates ? read_candidates(session.resolve(options.candidate_file), streams)
                             : work_units(file, options.fit_values);
  job.announced_units = job.units.size();
  const bool uses_file_values = !has_candidates && options.fit_values.empty();
  job.values_per_unit =
      uses_file_values ? file.flag_count.value_or(0) : Parameters::count_for(streams);
  for (size_t i = 0; i < job.units.size(); ++i) {
    try {
      validate(job.units[i]);
    } catch (const Error& error) {
      job.refusal = fmt::format(
          "{}: {}", uses_file_values ? input.parameter_file : fmt::format("work unit {}", i + 1),
          error.what());
      job.units.resize(i);
    }
  }
  if (job.units.empty()) throw Error("{}", job.refusal);
  job.stars = read_stars(session.resolve(input.star_file), session);
  job.digest = digest_of(job, input.method);
  return job;
}

// Scores a job's work units in batches, and keeps the finished ones through a checkpoint.
class Bundle {
 public:
  Bundle(const Job& job, const Options& options, Session& session)
      : job_(job),
        options_(options),
        session_(session),
        checkpoint_(options.app.checkpoint_file, "separation", job.digest, session) {
    if (!options.app.ignore_checkpoint)
      checkpoint_.open([this](const auto& state) { restore(state); });
  }

  const std::vector<Result>& results() const { return results_; }
  void remove_checkpoint() { checkpoint_.remove(); }

  void finish(Evaluator& evaluator, const Device& device) {
    const bool saves = options_.app.saves_on(device.info());
    const std::span units(job_.units);
    try {
      while (results_.size() < units.size()) {
        const size_t done = results_.size();
        const size_t count = std::min(evaluator.batch_size(job_.streams()), units.size() - done);
        const auto report = [&](double share) {
          session_.progress((static_cast<double>(done) + share * static_cast<double>(count)) /
                            static_cast<double>(units.size()));
        };
        report(0);
        for (Result& result : evaluator.evaluate(units.subspan(done, count), report)) {
          results_.push_back(std::move(result));
        }
        if (saves && session_.checkpoint_due()) save();
      }
    } catch (const std::runtime_error&) {
      if (saves && !results_.empty()) save();
      throw;
    }
  }

 private:
  void save() {
    std::vector<double> values;
    for (const Result& result : results_) {
      values.insert(values.end(), result.integrals.begin(), result.integrals.end());
      values.insert(values.end(), result.likelihoods.begin(), result.likelihoods.end());
      values.push_back(result.total);
    }
    nlohmann::json state = {{"finished", results_.size()}};
    pack_bytes(state["results"], values.data(), values.size() * sizeof(double));
    checkpoint_.save(state);
  }

  void restore(const nlohmann::json& state) {
    const size_t finished = state.at("finished");
    if (finished > job_.units.size()) throw Error("too many results");
    const size_t components = job_.streams() + 1;
    std::vector<double> values(finished * (2 * components + 1));
    unpack_bytes(state.at("results"), values.data(), values.size() * sizeof(double));
    for (const double* at = values.data(); results_.size() < finished; at += 2 * components + 1) {
      results_.push_back(
          {{at, at + components}, {at + components, at + 2 * components}, at[2 * components]});
    }
  }

  const Job& job_;
  const Options& options_;
  Session& session_;
  Checkpoint checkpoint_;
  std::vector<Result> results_;
};

// The files describe the last work unit. Returns the summaries of all.
std::string write_star_files(Evaluator& evaluator, const Job& job,
                             const std::vector<Result>& results, const Options& options, u32 seed,
                             Session& session) {
  const bool assigns = !options.assignment_file.empty();
  if (!assigns && options.membership_file.empty()) return "";
  Random random(seed);
  Memberships memberships;
  Assignment assignment;
  std::string summaries;
  for (size_t i = assigns ? 0 : results.size() - 1; i < results.size(); ++i) {
    memberships = evaluator.memberships(job.units[i], results[i]);
    if (assigns)
      assignment = assign_stars(job.model, job.units[i], results[i], memberships, random);
    summaries += assignment.summary;
  }
  if (assigns) {
    write_file(session.resolve(options.assignment_file),
               assignment_table(job.model, job.stars, assignment));
  }
  if (!options.membership_file.empty()) {
    write_file(session.resolve(options.membership_file),
               membership_table(job.stars, memberships, job.streams()));
  }
  return summaries;
}

Json results_json(const Job& job, const std::vector<Result>& results) {
  Json units = Json::array();
  for (size_t i = 0; i < results.size(); ++i) {
    const Result& r = results[i];
    units.push_back(
        {{"parameters", job.units[i].values()},
         {"background_integral", r.integrals[0]},
         {"stream_integrals", std::vector(r.integrals.begin() + 1, r.integrals.end())},
         {"background_likelihood", r.likelihoods[0]},
         {"stream_likelihoods", std::vector(r.likelihoods.begin() + 1, r.likelihoods.end())},
         {"likelihood", r.total}});
  }
  return {{"work_units", std::move(units)}};
}

void report_tags(const Job& job, const std::vector<Result>& results, Session& session) {
  const size_t shown =
      session.is_volunteer() ? std::min(results.size(), kMostVolunteerTags) : results.size();
  for (size_t i = 0; i < shown; ++i) {
    if (results[i].total != kFailedLikelihood) continue;
    session.note(fmt::format("work unit {} scores -999 because {}", i + 1,
                             failure_cause(job.model, job.stars, job.units[i], results[i])));
  }
  std::string tags = fmt::format(
      "<number_WUs> {} </number_WUs>\n<number_params_per_WU> {} </number_params_per_WU>\n",
      job.announced_units, job.values_per_unit);
  for (size_t i = 0; i < shown; ++i) tags += result_tags(results[i], i);
  session.report(tags);
}

}  // namespace

int run_command(Words words, Session& session) {
  const Stopwatch watch;
  std::optional<Options> parsed = parse_options(words);
  if (!parsed || print_version(session, parsed->app, kProgram)) return 0;
  Options& options = *parsed;
  session.start(options.app);

  const Job job = read_job(options, session);
  const std::string text_file = options.write_likelihood_text ? kLikelihoodText : "";
  for (const std::string& name :
       {options.app.result_file, options.assignment_file, options.membership_file, text_file}) {
    if (!name.empty()) check_writable(session.resolve(name));
  }
  const u32 seed = options.seed.value_or(default_seed(session));
  Bundle bundle(job, options, session);
  const double setup_seconds = watch.seconds();

  const double flops =
      static_cast<double>(job.units.size() - bundle.results().size()) *
      Evaluator::estimated_flops(job.model, job.stars.size(), job.streams(), options.input.method);
  std::string summaries;
  const DeviceInfo used = run_on_device(options.app.compute, flops, session, [&](Device& device) {
    Evaluator evaluator(device, job.model, job.stars, options.input.method);
    bundle.finish(evaluator, device);
    summaries = write_star_files(evaluator, job, bundle.results(), options, seed, session);
  });
  const std::vector<Result>& results = bundle.results();

  fmt::print("{}", summaries);
  if (options.app.verbose)
    session.note(fmt::format("{:.3f} s on {}", watch.seconds(), used.description()));
  report_tags(job, results, session);
  if (!job.refusal.empty()) throw Error("{}", job.refusal);
  if (!text_file.empty())
    write_file(session.resolve(text_file), fmt::format("{:.15f}", results.back().total));
  if (!options.app.result_file.empty()) {
    write_result_file(session.resolve(options.app.result_file),
                      {"separation", job.digest, std::move(words), seed, used, setup_seconds,
                       watch.seconds() - setup_seconds},
                      results_json(job, results));
  }
  if (options.remove_checkpoint) bundle.remove_checkpoint();
  return 0;
}

}  // namespace starwake::separation
