#include "separation/options.hpp"

#include "common/io/table.hpp"
#include "separation/command.hpp"

namespace starwake::separation {
namespace {

void add_reference_options(CommandLine& line, bool& cpu_only) {
  line.group("");
  line.flag("force-no-opencl", "", cpu_only);
  line.value("b,process-priority", "N", "",
             [](const std::string& text) { integer_value(text, -99, 99); });
  for (const char* name : {"g,debug-boinc", "force-no-il-kernel", "force-no-intrinsics",
                           "force-x87", "force-sse2", "force-sse3", "force-sse4.1", "force-avx"}) {
    line.flag(name, "", [] {});
  }
}

}  // namespace

void add_input_options(CommandLine& line, InputOptions& options) {
  line.group("Model and stars:");
  line.value("a,astronomy-parameter-file", "FILE",
             "legacy or Lua; default astronomy_parameters.txt", options.parameter_file);
  line.value("s,star-points-file", "FILE", "may be gzipped; default stars.txt", options.star_file);
  line.flag("f,modfit", "use the modified magnitude distribution", options.modfit);
  line.flag("y,newbg", "use a broken power law as the background", options.power_law);
  line.value("method", "NAME", "fast (default), or direct to check it",
             [&](const std::string& name) {
               if (name != "fast" && name != "direct") throw Error("choose from fast, direct");
               options.method = name == "fast" ? Method::kFast : Method::kDirect;
             });
}

std::optional<Options> parse_options(Words words) {
  Options options;
  options.app.compute = options_from_environment();
  options.app.checkpoint_file = "separation_checkpoint";
  bool cpu_only = false;

  CommandLine line(kProgram, "[OPTION...] [-np N -p VALUE...]",
                   "starwake-separation -a stripe.lua -s stars.txt -f --result result.json");
  add_input_options(line, options.input);
  line.value("candidates", "FILE", "score one work unit for each row; text or .npy",
             options.candidate_file);
  line.flag("scores-only", "keep only each work unit's total likelihood",
            options.keeps_only_scores);
  line.group("Stars by component:");
  line.value("memberships", "FILE", "write each star's l, b, r and probabilities",
             options.membership_file);
  line.value("o,output", "FILE", "give each star to a component at random",
             options.assignment_file);
  line.value("e,seed", "N", "seed for --output; default the clock",
             [&](const std::string& text) { options.seed = seed_value(text); });
  add_report_options(line, options.app, "v,version");
  line.flag("t,print-likelihood-text", "write the likelihood to results.txt",
            options.write_likelihood_text);
  add_compute_options(line, options.app.compute,
                      {"nthreads", "l,platform", "q,gpu-target-frequency", "w,gpu-wait-factor",
                       "m,gpu-polling-mode"});
  add_checkpoint_options(line, options.app, "checkpoint", "checkpoint-interval");
  line.flag("c,cleanup-checkpoint", "remove it after success", options.app.removes_checkpoint);
  add_reference_options(line, cpu_only);

  if (words.empty()) {
    line.print_usage_to_stderr();
    throw Error("no arguments were given");
  }
  if (const std::optional<MarkedValues> marked = take_marked_values(words)) {
    options.fit_values = marked->values;
    if (marked->values.size() != marked->announced) {
      throw Error("-np announces {} values, but {} follow -p", marked->announced,
                  marked->values.size());
    }
  }
  const bool has_marked_values = !options.fit_values.empty();
  // Plain numbers are fit values too, and BOINC may append options after them.
  while (!words.empty()) {
    std::optional<Words> rest = line.parse(words);
    if (!rest) return std::nullopt;
    words = std::move(*rest);
    if (words.empty()) break;
    if (has_marked_values)
      throw Error("{} follows the values that -np announces", starwake::quoted(words[0]));
    const auto option = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
      return word.starts_with('-') && !parse_number(word);
    });
    options.fit_values.insert(options.fit_values.end(), words.begin(), option);
    words.erase(words.begin(), option);
  }
  if (!options.candidate_file.empty() && !options.fit_values.empty()) {
    throw Error("give either --candidates or fit parameters, not both");
  }
  if (options.keeps_only_scores &&
      !(options.assignment_file.empty() && options.membership_file.empty())) {
    throw Error("--scores-only keeps too little for --output and --memberships");
  }
  if (cpu_only && options.app.compute.backend == BackendKind::kAuto) {
    options.app.compute.backend = BackendKind::kCpu;
  }
  return options;
}

}  // namespace starwake::separation
