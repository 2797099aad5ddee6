#include "tools/boinc/command.hpp"

#include "common/io/table.hpp"
#include "separation/candidates.hpp"
#include "separation/input.hpp"
#include "tools/boinc/layout.hpp"
#include "tools/boinc/results.hpp"
#include "tools/boinc/versions.hpp"

namespace starwake::boinc {
namespace {

using Text = const std::string&;

// The options of one command, which has `--project` first.
class Line : public CommandLine {
 public:
  Line(Text command, Text usage, Text example, const char* folder_help = kServerFolder)
      : CommandLine("starwake boinc " + command, usage,
                    fmt::format("starwake boinc {} {}", command, example)) {
    group("Options:");
    value("project", "FOLDER", folder_help, project);
  }

  std::string project = ".";

 private:
  static constexpr const char* kServerFolder = "the project's root; default the working folder";
};

void require(Text value, const char* option) {
  if (value.empty()) throw Error("{} is needed; see --help", option);
}

struct Build {
  explicit Build(Line& line) {
    line.value("programs", "FOLDER", "of the executables; default this one's", programs);
    line.value("app-version", "N", fmt::format("BOINC's version number; default {}", number),
               [this](Text text) { number = static_cast<int>(integer_value(text, 1, 999999)); });
  }
  std::string programs = std::filesystem::canonical("/proc/self/exe").parent_path();
  int number = default_version_number();
};

int run_install(const Words& words, Session& session) {
  Line line("install", "[OPTION...]", "--project ~/projects/streams");
  Build build(line);
  if (!line.parse_only_options(words)) return 0;
  install(line.project, build.programs, build.number, session);
  session.note("now run bin/xadd, bin/update_versions, bin/stop and bin/start in the project");
  return 0;
}

int run_app_info(const Words& words, Session& /*session*/) {
  Line line("app-info", "[OPTION...]", "--project /var/lib/boinc/projects/example.org --gpu nvidia",
            "the client's folder for the project; default the working folder");
  Build build(line);
  Hardware hardware;
  line.value("gpu", "MAKER", "also use GPUs of nvidia, amd or intel", hardware.gpu);
  line.value("nthreads", "N", "threads of an n-body task; default 1",
             [&](Text text) { hardware.threads = static_cast<int>(integer_value(text, 1, 1024)); });
  if (line.parse_only_options(words))
    write_app_info(line.project, build.programs, build.number, hardware);
  return 0;
}

void report_batch(Text name, size_t candidates, size_t units) {
  fmt::print("{}: {} candidate{} in {} work unit{}\n", name, candidates, candidates == 1 ? "" : "s",
             units, units == 1 ? "" : "s");
}

int run_separation(const Words& words, Session& session) {
  Line line("separation", "--name NAME --candidates FILE [OPTION...]",
            "--name s82 -a stripe.lua -s stars.txt -f --candidates list.txt");
  std::string name;
  std::string list;
  line.value("name", "NAME", "of the batch", name);
  line.value("candidates", "FILE", "one for each row; text or .npy", list);
  separation::InputOptions inputs;
  add_input_options(line, inputs);
  Policy policy;
  add_policy_options(line, policy);
  if (!line.parse_only_options(words)) return 0;
  require(name, "--name");
  require(list, "--candidates");
  Project project(line.project, policy, session);
  Host silent;  // the estimate reads the file again
  const size_t streams =
      separation::read_parameter_file(inputs.parameter_file, {}, silent).parameters.streams.size();
  const auto candidates = separation::Candidates::read(list, streams, session);
  report_batch(name, candidates.size(),
               project.submit(name, inputs, candidates.slice(0, candidates.size())));
  return 0;
}

std::vector<NbodyCandidate> read_argument_rows(const Path& path, u32 reseed) {
  const std::string text = read_text(path, 64 << 20);
  TableReader table(path, text);
  std::vector<NbodyCandidate> candidates;
  while (table.next_line()) {
    if (candidates.empty() && table.is_heading()) continue;
    candidates.push_back({{table.fields().begin(), table.fields().end()}, reseed});
  }
  return candidates;
}

int run_nbody(const Words& words, Session& session) {
  Line line("nbody", "--name NAME -f FILE -h FILE [OPTION...] [--] [SCRIPT ARGUMENT...]",
            "--name orphan -f stream.lua -h data.hist --candidates list.txt");
  std::string name;
  std::string list;
  NbodyInputs inputs;
  u32 reseed = 0;
  line.value("name", "NAME", "of the batch", name);
  line.value("candidates", "FILE", "the script's arguments, a row for each work unit", list);
  line.value("f,input-file", "FILE", "the Lua script", [&](Text text) { inputs.script = text; });
  line.value("h,histogram-file", "FILE", "the data", [&](Text text) { inputs.data = text; });
  line.value("e,seed", "N", "the script's argSeed; default 0",
             [&](Text text) { inputs.seed = seed_value(text); });
  line.value("reseed", "N", "add this to every seed in the script",
             [&](Text text) { reseed = seed_value(text); });
  Policy policy;
  add_policy_options(line, policy);
  const std::optional<Words> arguments = line.parse(words);
  if (!arguments) return 0;
  require(name, "--name");
  require(inputs.script, "-f");
  require(inputs.data, "-h");
  if (!list.empty() && !arguments->empty())
    throw Error("give either --candidates or script arguments, not both");
  const std::vector<NbodyCandidate> candidates =
      list.empty() ? std::vector<NbodyCandidate>{{*arguments, reseed}}
                   : read_argument_rows(list, reseed);
  Project project(line.project, policy, session);
  report_batch(name, candidates.size(), project.submit(name, inputs, candidates));
  for (const Returned& unit : project.collect(name)) {
    if (!unit.failure.empty())
      session.note(fmt::format("candidate {} failed: {}", unit.first + 1, unit.failure));
  }
  return 0;
}

int run_results(const Words& words, Session& session) {
  constexpr int kIncomplete = 2;
  Line line("results", "--name NAME [OPTION...]", "--name s82 >scores.csv");
  std::string name;
  line.value("name", "NAME", "of the batch", name);
  if (!line.parse_only_options(words)) return 0;
  require(name, "--name");
  const Project project(line.project, {}, session);
  const size_t unfinished = project.unfinished(name);
  bool is_whole = unfinished == 0;
  fmt::print("candidate,likelihood\n");
  for (const Returned& unit : project.collect(name)) {
    for (size_t i = 0; i < unit.likelihoods.size(); ++i)
      fmt::print("{},{}\n", unit.first + i + 1, unit.likelihoods[i]);
    if (unit.failure.empty()) continue;
    is_whole = false;
    session.note(fmt::format("candidates {} to {} failed: {}", unit.first + 1,
                             unit.first + unit.count, unit.failure));
  }
  if (unfinished > 0) session.note(fmt::format("work units still out: {}", unfinished));
  return is_whole ? 0 : kIncomplete;
}

// The daemons' scripts take plain words. Returns false if the help was printed instead.
bool has_words(const Words& words, size_t count, const char* usage) {
  const bool wants_help = words == Words{"--help"};
  if (wants_help) fmt::print("Usage: starwake boinc {}\n", usage);
  if (!wants_help && words.size() != count) throw Error("usage: starwake boinc {}", usage);
  return !wants_help;
}

int run_check(const Words& words, Session& /*session*/) {
  if (has_words(words, 1, "check FILE")) science_of_file(words[0]);
  return 0;
}

int run_compare(const Words& words, Session& /*session*/) {
  if (has_words(words, 2, "compare FILE FILE") &&
      science_of_file(words[0]) != science_of_file(words[1])) {
    throw Error("{} and {} differ", words[0], words[1]);
  }
  return 0;
}

// The server names an upload WORK_UNIT_REPLICA_rRANDOM_0; older ones leave out the random part. The
// daemon could pass the name itself, but some of its versions ignore all but the default tokens.
std::string work_unit_of(const Path& upload) {
  std::string name = upload.filename();
  const auto cut = [&] { name.resize(std::min(name.rfind('_'), name.size())); };
  cut();
  if (name[name.rfind('_') + 1] == 'r') cut();
  cut();
  return name;
}

// A failure here stops the daemon, so only a fault of the server's may be one.
int run_assimilate(const Words& words, Session& /*session*/) {
  const bool has_failed = words.size() > 1 && words[1] == "--error";
  if (!has_words(words, has_failed ? 6 : 3,
                 "assimilate PROJECT {ID FILE | --error MASK WORK_UNIT ID BATCH}")) {
    return 0;
  }
  check_project(words[0]);
  if (has_failed) {
    store_failure(words[0], words[3], "BOINC gave up, with error mask " + words[2]);
    return 0;
  }
  const std::string work_unit = work_unit_of(words[2]);
  std::string science;
  try {
    science = science_of_file(words[2]);
  } catch (const ExitError&) {
    throw;
  } catch (const Error& error) {
    store_failure(words[0], work_unit, error.what());
    return 0;
  }
  store_result(words[0], work_unit, science);
  return 0;
}

constexpr Subcommand kCommands[] = {
    {"install", "add both apps, their templates and their daemons to a project", run_install},
    {"separation", "send separation candidates out, in bundles", run_separation},
    {"nbody", "send n-body candidates out", run_nbody},
    {"results", "print a batch's likelihoods as CSV", run_results},
    {"app-info", "let a volunteer's client run this build", run_app_info},
    {"check", "for script_validator: is a result file well formed?", run_check},
    {"compare", "for script_validator: do two agree?", run_compare},
    {"assimilate", "for script_assimilator: keep a work unit's outcome", run_assimilate}};

}  // namespace

int run_server_command(const Words& words, Session& session) {
  return run_subcommand("starwake boinc", kCommands, words, session);
}

}  // namespace starwake::boinc
