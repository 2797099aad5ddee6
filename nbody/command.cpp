#include "nbody/command.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include "common/app/result_file.hpp"
#include "common/checkpoint.hpp"
#include "common/io/json_count.hpp"
#include "common/runtime/choice.hpp"
#include "nbody/options.hpp"
#include "nbody/report.hpp"
#include "nbody/score/histogram_file.hpp"
#include "nbody/script/script.hpp"

namespace starwake::nbody {
namespace {

// The exit statuses that the project's tools know.
enum Status { kNothingToDo = 12, kBadScript = 13, kBadScriptedField = 14, kBadHistogram = 15 };

class Command {
 public:
  Command(Options options, Words words, Session& session)
      : options_(std::move(options)),
        words_(std::move(words)),
        session_(session),
        seed_(options_.seed.value_or(default_seed(session))) {
    session.start(options_.app);
  }

  int run() {
    for (const std::string& name :
         {options_.app.result_file, options_.histogram_file, options_.bodies_file}) {
      if (!name.empty())
        check_writable(session_.resolve(name), {options_.script_file, options_.data_file});
    }
    try {
      if (options_.comparison) return compare(*options_.comparison);
      if (options_.script_file.empty())
        throw ExitError(kNothingToDo, "a script is needed; give it with -f");
      return options_.only_verifies ? verify() : simulate();
    } catch (const HistogramError& error) {
      throw ExitError(kBadHistogram, error.what());
    } catch (const ScriptedFieldError& error) {
      throw ExitError(kBadScriptedField, error.what());
    }
  }

 private:
  template <class Action>
  static auto as_histogram_error(const Action& action) {
    try {
      return action();
    } catch (const Error& error) {
      throw HistogramError("{}", error.what());
    }
  }

  Histogram read(const std::string& name) {
    return as_histogram_error(
        [&] { return read_histogram(session_.resolve(name), session_, digest_); });
  }

  int compare(const Comparison& comparison) {
    if (options_.data_file.empty()) throw Error("a comparison needs the data; give them with -h");
    Histogram data = read(options_.data_file);
    const Histogram model = read(comparison.model_file);
    if (!model.ranges.empty() && (comparison.is_of_196 || model.ranges_are_from_script))
      data.ranges = model.ranges;
    const Scorer scorer = as_histogram_error([&] {
      if (!model.simulated)
        throw Error("{}: a model needs the key totalSimulated, its number of visible bodies",
                    model.name);
      if (comparison.terms[kMomentumTerm] && !model.momentum)
        throw Error("{}: the key L is missing", model.name);
      return Scorer(std::move(data), model, comparison.terms, ShapeMethod::kEmd);
    });
    const Score score = scorer.score(model);
    write_result({}, watch_.seconds(), score_json(score, score.total, scorer.terms()));
    session_.report(likelihood_tag(score.total));
    return std::isnan(score.total) ? 1 : 0;
  }

  bool wants_histogram() const {
    return !options_.data_file.empty() || !options_.histogram_file.empty() ||
           options_.prints_histogram;
  }

  // The default seed is the clock, and yet the same command must resume the same run.
  void take_saved_seed() {
    if (session_.is_volunteer()) return;
    for_each_checkpoint(options_.app.checkpoint_file, [&](const nlohmann::json& state) {
      if (state.at("command_digest") == command_digest_ && state.contains("default_seed"))
        seed_ = json_count<u32>(state.at("default_seed"));
    });
  }

  ScriptResult evaluate(Need grid) {
    std::optional<Histogram> data;
    if (!options_.data_file.empty()) data = read(options_.data_file);
    const auto check = [&](const Workunit& workunit) {
      if (data)
        scorer_ = as_histogram_error(
            [&] { return scorer_for(workunit, std::move(*data), options_.coarseness); });
      if (!session_.is_volunteer() &&
          (workunit.writes_initial_state || workunit.snapshot_period > 0))
        check_writable("initial.out");
    };
    const bool has_given_bodies = !options_.given_bodies_file.empty();
    ScriptResult result;
    try {
      const lua::Trust trust = session_.is_volunteer()        ? lua::Trust::kNone
                               : options_.has_debug_libraries ? lua::Trust::kAll
                                                              : lua::Trust::kFiles;
      std::string source = read_text(session_.resolve(options_.script_file), kScriptSizeLimit);
      digest_.add(source);
      for (const std::string& argument : options_.script_arguments) digest_.add(argument);
      digest_.add(std::to_string(static_cast<int>(options_.coarseness)));
      command_digest_ = digest_.hex();
      if (!options_.seed && !options_.app.ignore_checkpoint) take_saved_seed();
      Script script{options_.script_file,
                    std::move(source),
                    options_.script_arguments,
                    {trust, seed_, options_.reseed},
                    [this](const std::string& name) { return session_.resolve_untrusted(name); }};
      result = evaluate_script(std::move(script), options_.coarseness, grid,
                               has_given_bodies ? Need::kNo : Need::kYes, session_, check);
    } catch (const HistogramError&) {
      throw;
    } catch (const ScriptedFieldError&) {
      throw;
    } catch (const Error& error) {
      throw ExitError(kBadScript, error.what());
    }
    if (has_given_bodies) {
      result.bodies = read_bodies(session_.resolve(options_.given_bodies_file));
      Workunit& workunit = result.workunit;
      workunit.steps = workunit.snapshot_period = workunit.calibration_runs = 0;
      workunit.writes_initial_state = false;
    }
    // The bodies stand for the seed and for any file that the script read.
    add_to_digest(digest_, result.workunit, result.bodies);
    return result;
  }

  int verify() {
    try {
      const ScriptResult result = evaluate(wants_histogram() ? Need::kYes : Need::kIfDefined);
      if (wants_histogram()) visible_bodies(result.bodies);
    } catch (const Error&) {
      session_.report("File failed\n");
      throw;
    }
    session_.report("File is OK\n");
    return 0;
  }

  void write_bodies_file(const Path& path, const Workunit& workunit, const Bodies& bodies) const {
    if (!std::ranges::all_of(
            bodies, [](const Body& b) { return is_finite(b.position) && is_finite(b.velocity); })) {
      throw Error(
          "the bodies' motion is no longer finite; check the potential's values and the timestep");
    }
    write_bodies(path, bodies,
                 {options_.layout.value_or(workunit.simple_output ? BodiesLayout::kSimple
                                                                  : BodiesLayout::kFull),
                  viewpoint_of(workunit.observing, workunit.grid.value_or(Grid())),
                  workunit.grid.has_value(), workunit.has_galaxy, session_.is_volunteer()});
  }

  Request request_for(const Workunit& workunit) {
    Request request;
    request.scorer = scorer_ ? &*scorer_ : nullptr;
    request.wants_histogram = wants_histogram();
    request.wants_last_histogram = options_.prints_histogram;
    request.wants_bodies = !options_.bodies_file.empty();
    if (!session_.is_volunteer()) {
      request.snapshot = [&](std::optional<u64> step, const Bodies& bodies) {
        write_bodies_file(step ? std::to_string(*step) : "initial.out", workunit, bodies);
      };
    }
    return request;
  }

  int simulate() {
    if (!wants_histogram() && options_.bodies_file.empty() && !options_.prints_time &&
        options_.app.result_file.empty()) {
      throw ExitError(
          kNothingToDo,
          "no output was asked for; give at least one of -h, -z, -o, -m, -t and --result");
    }
    auto [workunit, bodies] = evaluate(wants_histogram() ? Need::kYes : Need::kNo);
    malloc_trim(0);  // or the heap would keep what the script's bodies took
    Run run(workunit, std::move(bodies), request_for(workunit), session_);

    // A checkpoint holds the best step's bodies only if they are wanted.
    const bool holds_best_bodies =
        scorer_ && workunit.window_start && !options_.bodies_file.empty();
    Checkpoint checkpoint(options_.app.checkpoint_file, "nbody",
                          Digest(digest_).add(holds_best_bodies ? "with bodies" : "").hex(),
                          session_);
    if (!options_.app.ignore_checkpoint)
      checkpoint.open([&](const nlohmann::json& saved) { run.restore(saved); });
    const std::function<void()> save = [&] {
      nlohmann::json state = run.saved();
      state["command_digest"] = command_digest_;
      if (!options_.seed) state["default_seed"] = seed_;
      checkpoint.save(std::move(state));
    };
    run.keeps_final_state = options_.keeps_checkpoint && options_.app.checkpoint_interval >= 0;

    const double setup_seconds = watch_.seconds();
    const DeviceInfo used =
        run_on_device(options_.app.compute, run.remaining_flops(), session_, [&](Device& device) {
          run.finish(device, options_.app.saves_on(device.info()) ? save : nullptr);
        });
    if (options_.prints_time)
      fmt::print("<run_time> {:f} </run_time>\n", watch_.seconds() - setup_seconds);
    if (run.keeps_final_state) save();
    if (options_.app.verbose) {
      session_.note(fmt::format(
          "{} steps of {} bodies in {:.3f} s, after {:.3f} s of set-up, on {}", workunit.steps,
          run.body_count(), watch_.seconds() - setup_seconds, setup_seconds, used.description()));
    }
    write_outputs(workunit, run, used, setup_seconds);
    if (options_.app.removes_checkpoint) checkpoint.remove();
    return 0;
  }

  void write_outputs(const Workunit& workunit, const Run& run, const DeviceInfo& used,
                     double setup_seconds) {
    const Outcome& outcome = run.outcome();
    const bool long_rows = workunit.has_long_rows();
    Json results = {{"script_arguments", options_.script_arguments},
                    {"reseed", options_.reseed},
                    {"bodies", run.body_count()},
                    {"steps", workunit.steps},
                    {"timestep", workunit.physics.dt},
                    {"reported_step", outcome.step},
                    {"reported_time", static_cast<double>(outcome.step) * workunit.physics.dt},
                    {"snapshot_period", workunit.snapshot_period},
                    {"view", view_json(workunit)}};
    if (!options_.app.result_file.empty()) {
      if (scorer_)
        results.update(score_json(outcome.score, outcome.score.clamped(), scorer_->terms()));
      if (wants_histogram()) results["model"] = histogram_json(outcome.histogram, long_rows);
      if (scorer_) results["data"] = histogram_json(scorer_->data(), long_rows);
    }
    write_result(used, setup_seconds, std::move(results), workunit.snapshot_period > 0);
    if (!options_.bodies_file.empty())
      write_bodies_file(session_.resolve(options_.bodies_file), workunit, outcome.bodies);
    if (!options_.histogram_file.empty()) {
      const std::array provenance = {
          fmt::format("Program = {} {}", kProgram, version()),
          fmt::format("Script = {}", options_.script_file),
          fmt::format("Arguments = {}", fmt::join(options_.script_arguments, " ")),
          fmt::format("Seed = {}, reseed = {}", seed_, options_.reseed)};
      std::string rows = histogram_text(outcome.histogram, long_rows);
      if (session_.is_volunteer()) rows = "<histogram>\n" + rows + "</histogram>\n";
      write_file(session_.resolve(options_.histogram_file),
                 histogram_header(workunit, run, provenance) + rows);
    }
    if (options_.prints_histogram) session_.report(histogram_text(run.last_histogram(), long_rows));
    if (scorer_) session_.report(result_tags(outcome.score, scorer_->terms()));
  }

  void write_result(const DeviceInfo& used, double setup_seconds, Json results,
                    bool has_snapshots = false) const {
    if (options_.app.result_file.empty()) return;
    const std::string& bodies =
        options_.bodies_file.empty() ? options_.given_bodies_file : options_.bodies_file;
    RunRecord run{"nbody",
                  digest_.hex(),
                  words_,
                  seed_,
                  used,
                  setup_seconds,
                  watch_.seconds() - setup_seconds};
    if (!session_.is_volunteer())
      run.files = {{"bodies", bodies}, {"snapshot_folder", has_snapshots ? "." : ""}};
    write_result_file(session_.resolve(options_.app.result_file), run, std::move(results));
  }

  Stopwatch watch_;
  Options options_;
  Words words_;
  Session& session_;
  u32 seed_;
  Digest digest_;
  std::string command_digest_;  // of the data, the script and its arguments
  std::optional<Scorer> scorer_;
};

}  // namespace

int run_command(Words words, Session& session) {
  std::optional<Options> options = parse_options(words, session);
  if (!options || print_version(session, options->app, kProgram)) return 0;
  return Command(std::move(*options), std::move(words), session).run();
}

}  // namespace starwake::nbody
