#include "separation/command.hpp"

#include "common/app/result_file.hpp"
#include "common/runtime/choice.hpp"
#include "separation/bundle.hpp"
#include "separation/report.hpp"

namespace starwake::separation {
namespace {

// A volunteer's stderr is cut to 63 KiB; the result file has every work unit.
constexpr size_t kMostVolunteerTagBytes = 16 << 10;
constexpr const char* kLikelihoodText = "results.txt";

// The files describe the last work unit. Returns the summaries of all.
std::string write_star_files(Evaluator& evaluator, const Job& job, const Bundle& bundle,
                             const Options& options, u32 seed, Session& session) {
  const bool assigns = !options.assignment_file.empty();
  if (!assigns && options.membership_file.empty()) return "";
  Random random(seed);
  Memberships memberships;
  Assignment assignment;
  std::string summaries;
  for (size_t i = assigns ? 0 : bundle.finished() - 1; i < bundle.finished(); ++i) {
    const Result result = bundle.result(i);
    memberships = evaluator.memberships(job.units[i], result);
    if (assigns) assignment = assign_stars(job.model, job.units[i], result, memberships, random);
    summaries += assignment.summary;
  }
  if (assigns) {
    write_assignment(session.resolve(options.assignment_file), job.model, job.stars, assignment);
  }
  if (!options.membership_file.empty()) {
    write_memberships(session.resolve(options.membership_file), job.stars, memberships,
                      job.units.streams());
  }
  return summaries;
}

Json results_json(const Job& job, const Bundle& bundle, const Options& options) {
  Json units = Json::array();
  for (size_t i = 0; i < bundle.finished(); ++i) {
    const Result r = bundle.result(i);
    if (options.keeps_only_scores) {
      units.push_back(r.total);
      continue;
    }
    units.push_back(
        {{"parameters", job.units[i].values()},
         {"background_integral", r.integrals[0]},
         {"stream_integrals", std::vector(r.integrals.begin() + 1, r.integrals.end())},
         {"background_likelihood", r.likelihoods[0]},
         {"stream_likelihoods", std::vector(r.likelihoods.begin() + 1, r.likelihoods.end())},
         {"likelihood", r.total}});
  }
  Json results = {{"modfit", job.model.modfit}, {"power_law", job.model.power_law}};
  results[options.keeps_only_scores ? "likelihoods" : "work_units"] = std::move(units);
  return results;
}

void report_tags(const Job& job, const Bundle& bundle, Session& session) {
  std::string tags = fmt::format(
      "<number_WUs> {} </number_WUs>\n<number_params_per_WU> {} </number_params_per_WU>\n",
      job.announced_units, job.values_per_unit);
  for (size_t i = 0; i < bundle.finished(); ++i) {
    const Result result = bundle.result(i);
    const std::string more = result_tags(result, i);
    if (session.is_volunteer() && tags.size() + more.size() > kMostVolunteerTagBytes) break;
    tags += more;
    if (result.total != kFailedLikelihood || result.integrals.empty()) continue;
    session.note(fmt::format("work unit {} scores -999 because {}", i + 1,
                             failure_cause(job.model, job.stars, job.units[i], result)));
  }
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
    if (!name.empty())
      check_writable(session.resolve(name), {options.input.parameter_file, options.input.star_file,
                                             options.candidate_file});
  }
  const u32 seed = options.seed.value_or(default_seed(session));
  Bundle bundle(job, options, session);
  const double setup_seconds = watch.seconds();

  const double flops = static_cast<double>(job.units.size() - bundle.finished()) *
                       Evaluator::estimated_flops(job.model, job.stars.size(), job.units.streams(),
                                                  options.input.method);
  std::string summaries;
  const DeviceInfo used = run_on_device(options.app.compute, flops, session, [&](Device& device) {
    Evaluator evaluator(device, job.model, job.stars, options.input.method);
    bundle.finish(evaluator, device);
    summaries = write_star_files(evaluator, job, bundle, options, seed, session);
  });

  fmt::print("{}", summaries);
  if (options.app.verbose)
    session.note(fmt::format("{:.3f} s on {}", watch.seconds(), used.description()));
  report_tags(job, bundle, session);
  if (!job.refusal.empty()) throw Error("{}", job.refusal);
  if (!text_file.empty())
    write_file(session.resolve(text_file),
               fmt::format("{:.15f}", bundle.result(bundle.finished() - 1).total));
  if (!options.app.result_file.empty()) {
    RunRecord run{"separation",
                  job.digest,
                  std::move(words),
                  seed,
                  used,
                  setup_seconds,
                  watch.seconds() - setup_seconds};
    if (!session.is_volunteer())
      run.files = {{"parameters", options.input.parameter_file},
                   {"stars", options.input.star_file}};
    write_result_file(session.resolve(options.app.result_file), run,
                      results_json(job, bundle, options));
  }
  if (options.app.removes_checkpoint) bundle.remove_checkpoint();
  return 0;
}

}  // namespace starwake::separation
