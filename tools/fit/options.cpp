#include "tools/fit/options.hpp"

#include "common/io/table.hpp"
#include "tools/fit/report.hpp"

namespace starwake::fit {
namespace {

using Text = const std::string&;

Point start_values(Text text) {
  const Words words = comma_separated(text);
  if (words.size() == 1 && !parse_number(words[0])) return best_parameters_in(text);
  Point values;
  for (Text word : words) values.push_back(number_value(word, -1e30, 1e30));
  return values;
}

void add_model_options(CommandLine& line, Options& options) {
  if (options.is_nbody) {
    line.group("Model and data:");
    line.value("f,input-file", "FILE", "the Lua script", options.script_file);
    line.value("h,histogram-file", "FILE", "the data", options.data_file);
    line.value("reseed", "N", "add N to every seed in the script",
               [&](Text text) { options.reseed = seed_value(text); });
  } else {
    add_input_options(line, options.stripe);
  }
  line.value("bounds", "LIST",
             options.is_nbody ? "[NAME=]LOW:HIGH or [NAME=]VALUE for each argument of the script"
                              : "such as q=0.4:0.8,mu1=182; replaces those of the parameter file",
             [&](Text text) { options.bounds = parse_bounds(text); });
}

void add_fit_options(CommandLine& line, Options& options) {
  line.group("Search:");
  line.value("start", "LIST", "search only near these values, or the best of this result file",
             [&](Text text) { options.start = start_values(text); });
  line.flag("polish",
            options.is_nbody ? "climb the script's likelihood even if it is mostly noise"
                             : "search only near the parameter file's values",
            options.polishes);
  line.value("max-evaluations", "N", "stop there; by default the search decides",
             [&](Text text) { options.max_evaluations = integer_value(text, 1, INT64_MAX); });
  if (!options.is_nbody) return;
  line.value("refits", "N", "that give the errors; default 32; 0: none", [&](Text text) {
    options.refits = integer_value(text, 0, 10'000);
    if (options.refits == 1) throw Error("one refit gives no errors");
  });
}

void add_sweep_options(CommandLine& line, Options& options) {
  line.group("Scan of the one or two ranges in --bounds:");
  line.value("steps", "N[,M]", "values along each; default 21", [&](Text text) {
    options.steps.clear();
    for (Text word : comma_separated(text)) options.steps.push_back(integer_value(word, 2, 1000));
  });
  if (options.is_nbody) return;
  line.value("start", "LIST", "values of the other parameters, or a fit's result file",
             [&](Text text) { options.start = start_values(text); });
}

}  // namespace

std::optional<Options> parse_options(Task task, const Words& words) {
  const std::string command = task == Task::kFit ? "starwake fit" : "starwake sweep";
  const std::string app = words.empty() ? "" : words.front();
  if (app == "--help" || app == "-?") {
    fmt::print("Usage: {} separation|nbody [--help] ...\n", command);
    return std::nullopt;
  }
  if (app != "separation" && app != "nbody")
    throw Error("`{}` must be followed by separation or nbody", command);
  Options options;
  options.task = task;
  options.is_nbody = app == "nbody";
  options.app.compute = options_from_environment();

  const char* examples[2][2] = {
      {"-a stripe.txt -s stars.txt -f", "-f stream.lua -h data.hist --bounds 3:5,1,0.1:0.5"},
      {"-a stripe.txt -s stars.txt -f --bounds q=0.5:0.7",
       "-f stream.lua -h data.hist --bounds 3:5,1,0.2"}};
  CommandLine line(command + " " + app, "[OPTION...]",
                   fmt::format("{} {} {} --result result.json", command, app,
                               examples[task == Task::kFit ? 0 : 1][options.is_nbody ? 1 : 0]));
  add_model_options(line, options);
  task == Task::kFit ? add_fit_options(line, options) : add_sweep_options(line, options);
  line.value("e,seed", "N", "of the search, and a script's argSeed; default 1",
             [&](Text text) { options.seed = seed_value(text); });
  line.group("Files:");
  line.value("result", "FILE", "write the best and every evaluation, as JSON",
             options.app.result_file);
  line.value("checkpoint", "FILE", "keeps each evaluation; default fit-DIGEST.state",
             options.app.checkpoint_file);
  line.flag("i,ignore-checkpoint", "empty it, and start afresh", options.app.ignore_checkpoint);
  add_compute_options(line, options.app.compute);
  line.group("On a BOINC project's server:");
  line.value("boinc", "PROJECT_DIR", "send the candidates out as work units", options.boinc_folder);
  line.value("boinc-patience", "S", "compute here what is not back by then; default 172800",
             [&](Text text) { options.boinc_patience = number_value(text, 0, 1e9); });
  add_policy_options(line, options.policy);

  if (!line.parse_only_options({words.begin() + 1, words.end()})) return std::nullopt;
  if (options.is_nbody &&
      (options.script_file.empty() || options.data_file.empty() || options.bounds.empty())) {
    throw Error("a script (-f), the data (-h) and --bounds are needed; see --help");
  }
  return options;
}

}  // namespace starwake::fit
