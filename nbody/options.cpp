#include "nbody/options.hpp"

#include <algorithm>
#include <map>

#include "nbody/command.hpp"

namespace starwake::nbody {
namespace {

constexpr unsigned long bit(int term) { return 1UL << term; }
constexpr unsigned long kMeans = bit(kMeanVelocity) | bit(kMeanBeta) | bit(kMeanDistance);
constexpr unsigned long kDispersions = bit(kBetaDispersion) | bit(kVelocityDispersion);
constexpr unsigned long kProperMotions = bit(kMeanPmDec) | bit(kMeanPmRa);

struct Match {
  const char* name;
  const char* help;
  unsigned long terms;
};

// Each names the model. If several are given, the first here wins.
constexpr Match kMatches[] = {
    {"s,match-histogram", "score this model histogram: shape and mass", 0},
    {"S,match-histogram-betadisp", "the same, and the beta dispersion", bit(kBetaDispersion)},
    {"V,match-histogram-veldisp", "the same, and the velocity dispersion",
     bit(kVelocityDispersion)},
    {"D,match-histogram-betaveldisp", "the same, and both dispersions", kDispersions},
    {"Q,match-histogram-betavlosdist", "the same, and the mean beta, velocity and distance",
     kMeans},
    {"A,match-histogram-all", "the same, and all seven statistics",
     kDispersions | kMeans | kProperMotions}};

// 1.96 adds terms to -s with switches instead.
constexpr Match kSwitches[] = {
    {"match-betadisp", "with -s, add the beta dispersion (or -S alone)", bit(kBetaDispersion)},
    {"match-veldisp", "the velocity dispersion (or -V alone)", bit(kVelocityDispersion)},
    {"match-dist", "the mean distance (or -D alone)", bit(kMeanDistance)},
    {"match-vlos", "the mean velocity (or -Q alone)", bit(kMeanVelocity)},
    {"B,match-betaavg", "the mean beta", bit(kMeanBeta)},
    {"U,match-pm", "the proper motions", kProperMotions},
    {"L,match-momentum", "the angular momentum", bit(kMomentumTerm)}};

// Four letters take a file in 1.93 and none in 1.96.
void spell_out_switches(Words& words) {
  const auto end = std::ranges::find(words, "--");
  const auto names_model = [](const std::string& word) {
    return word == "-s" || word == "--match-histogram" || word.starts_with("--match-histogram=");
  };
  if (std::none_of(words.begin(), end, names_model)) return;
  for (auto word = words.begin(); word != end; ++word) {
    const size_t which =
        word->size() == 2 && (*word)[0] == '-' ? std::string_view("SVDQ").find((*word)[1]) : 4;
    if (which < 4 && (word + 1 == end || word[1].starts_with('-')))
      *word = std::string("--") + kSwitches[which].name;
  }
}

void add_reference_options(CommandLine& line, bool& cpu_only, Host& host) {
  line.group("");
  line.flag("disable-opencl", "", cpu_only);
  line.flag("g,debug-boinc", "", [] {});
  line.flag("u,visualizer", "",
            [&host] { host.note("there is no live viewer; a script can write snapshots"); });
  for (const char* name : {"visualizer-args", "visualizer-bin"})
    line.value(name, "TEXT", "", [](const std::string&) {});
}

}  // namespace

std::optional<Options> parse_options(Words words, Host& host) {
  using Text = const std::string&;
  Options options;
  options.app.compute = options_from_environment();
  options.app.checkpoint_file = "nbody_checkpoint";

  CommandLine line(kProgram, "[OPTION...] [--] [SCRIPT ARGUMENT...]",
                   "starwake-nbody -f stream.lua -h data.hist -o bodies.out 4 1 0.2 0.2 12 0.2");
  line.group("Inputs:");
  line.value("f,input-file", "FILE", "the Lua script", options.script_file);
  line.value("h,histogram-file", "FILE", "the data to score against", options.data_file);
  line.value("e,seed", "N", "the script's argSeed; default the clock",
             [&](Text text) { options.seed = seed_value(text); });
  line.value("reseed", "N", "add this to every seed in the script",
             [&](Text text) { options.reseed = seed_value(text); });
  line.value(
      "coarseness", "N", "0 (default) to 3: one of the cheaper runs of a search",
      [&](Text text) { options.coarseness = static_cast<Coarseness>(integer_value(text, 0, 3)); });
  line.flag("a,lua-debug-libraries", "give the script io, os, math and debug",
            options.has_debug_libraries);
  line.group("Outputs:");
  line.value("z,histoout-file", "FILE", "write the model histogram", options.histogram_file);
  line.value("o,output-file", "FILE", "write the bodies", options.bodies_file);
  line.flag("b,output-lbrcartesian", "in the 13-column layout",
            [&] { options.layout = BodiesLayout::kOldLbrCartesian; });
  line.flag("x,output-cartesian", "in the older 9-column layout",
            [&] { options.layout = BodiesLayout::kOldCartesian; });
  line.flag("m,print-histogram", "print the last step's histogram", options.prints_histogram);
  line.flag("t,timing", "print the seconds of evolution", options.prints_time);
  line.flag("P,progress", "show progress even if this is no terminal", options.app.show_progress);

  line.group("Without a run:");
  line.flag("v,verify-file", "evaluate the script, and say if it is sound", options.only_verifies);
  line.value("score-bodies", "FILE", "observe and score these bodies as the script would",
             options.given_bodies_file);
  std::map<const Match*, std::string> models;
  for (const Match& match : kMatches)
    line.value(match.name, "FILE", match.help, [&](Text path) { models[&match] = path; });
  Terms switched;
  for (const Match& match : kSwitches)
    line.flag(match.name, match.help, [&] { switched |= match.terms; });

  add_report_options(line, options.app, "version");
  add_compute_options(
      line, options.app.compute,
      {"n,nthreads", "platform", "gpu-target-frequency", "gpu-wait-factor", "gpu-polling-mode"});
  add_checkpoint_options(line, options.app, "c,checkpoint", "w,checkpoint-interval");
  line.flag("no-clean-checkpoint", "keep one at the end", options.keeps_checkpoint);
  bool cpu_only = false;
  add_reference_options(line, cpu_only, host);

  if (words.empty()) {
    line.print_usage_to_stderr();
    throw Error("no arguments were given");
  }
  if (const std::optional<MarkedValues> marked = take_marked_values(words)) {
    options.script_arguments = marked->values;
    if (marked->values.size() < marked->announced) {
      host.note(fmt::format("warning: -np announces {} values, but {} follow -p", marked->announced,
                            marked->values.size()));
    }
  }
  spell_out_switches(words);
  const std::optional<Words> rest = line.parse(words);
  if (!rest) return std::nullopt;
  options.script_arguments.insert(options.script_arguments.end(), rest->begin(), rest->end());

  options.app.removes_checkpoint = !options.keeps_checkpoint;

  if (!models.empty()) {
    options.comparison = {models.begin()->second, Terms(models.begin()->first->terms) | switched,
                          switched.any()};
  } else if (switched.any()) {
    throw Error("the --match switches need a model histogram from -s");
  }
  if (cpu_only && options.app.compute.backend == BackendKind::kAuto)
    options.app.compute.backend = BackendKind::kCpu;
  return options;
}

}  // namespace starwake::nbody
