#include "tools/boinc/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "common/io/json_count.hpp"
#include "common/io/table.hpp"
#include "separation/candidates.hpp"
#include "tools/boinc/estimate.hpp"
#include "tools/boinc/layout.hpp"
#include "tools/boinc/process.hpp"
#include "tools/boinc/results.hpp"

namespace starwake::boinc {
namespace {

// BOINC divides an estimate by a host's Whetstone score, which is about this for one core.
constexpr double kCoreFlops = 6e9;
// A GPU's peak says little about its speed here, so the limit only catches a task that hangs.
constexpr double kBoundFactor = 1000;
constexpr double kProgramBytes = 200e6;
constexpr size_t kInputSizeLimit = size_t{4} << 30;
constexpr size_t kMostCandidateBytes = 512 << 20;

struct Unit {
  size_t first = 0;
  size_t count = 0;
  double seconds = 0;
  double bytes = 0;
  Words files;  // that an n-body script reads
  std::string refusal;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unit, first, count, seconds, bytes, files, refusal)

// It is stored before any unit is sent, so that a repeated call cuts the batch in the same way.
struct Plan {
  int format_version = 1;
  std::string digest;
  std::vector<Unit> units;

  size_t candidates() const { return units.empty() ? 0 : units.back().first + units.back().count; }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, format_version, digest, units)

struct Order {
  Words command_line;
  std::vector<Input> inputs;
  Words staged_files;
};

// One batch's files in a project.
class Batch {
 public:
  Batch(const Path& project, const std::string& name) : project_(project), name_(name) {
    if (!is_plain(name, "-_") || name.size() > 100 || name[0] == '-') {
      throw Error("{} cannot name a batch: use up to 100 letters, digits, - and _",
                  starwake::quoted(name));
    }
    // The project's database does not tell capitals from small letters.
    std::string small = name;
    for (char& c : small) c = static_cast<char>(std::tolower(c));
    record_ = project / "starwake/batches" / small;
  }

  std::string unit_name(size_t unit) const { return fmt::format("{}_{}", name_, unit); }
  Path outcome(size_t unit) const { return outcome_path(project_, unit_name(unit)); }

  Plan plan() const {
    const Path path = record_ / "plan.json";
    if (!exists(path)) throw Error("{} has no batch {}", project_.string(), name_);
    try {
      const auto plan = nlohmann::json::parse(read_file(path, 1 << 30));
      if (plan.at("format_version") != 1) throw Error("a later version wrote it");
      size_t end = 0;
      for (const auto& unit : plan.at("units")) {
        const u32 count = json_count<u32>(unit.at("count"));
        if (count == 0 || json_count<size_t>(unit.at("first")) != end)
          throw Error("its work units do not take the candidates in turn");
        end += count;
      }
      return plan;
    } catch (const std::exception& error) {
      throw Error("{}: {}", path.string(), error.what());
    }
  }

  // `cut` is called only for a new batch, and `order` for each unit that is not yet sent.
  size_t submit(const App& app, Digest work, size_t candidates, const Policy& policy, Host& host,
                const std::function<std::vector<Unit>()>& cut,
                const std::function<Order(const Unit&, const std::string& name)>& order) const {
    work.add(name_).add(app.name);
    const bool is_repeat = exists(record_ / "plan.json");
    const Plan planned = is_repeat ? plan() : Plan{1, work.hex(), cut()};
    if (planned.digest != work.hex() || planned.candidates() != candidates)
      throw Error("the name {} is taken by other work", name_);
    create_directories(record_);
    if (!is_repeat) write_file(record_ / "plan.json", nlohmann::json(planned).dump() + "\n");
    const Path counter = record_ / "sent";
    const size_t sent = exists(counter) ? integer_value(read_file(counter, 100), 0, INT32_MAX) : 0;
    for (size_t k = sent; k < planned.units.size(); ++k) {
      host.yield();
      const Unit& unit = planned.units[k];
      try {
        unit.refusal.empty() ? create_work(app, unit, k, order(unit, unit_name(k)), policy)
                             : store_failure(project_, unit_name(k), unit.refusal);
      } catch (const Error& error) {
        // The last call may have been killed between creating this unit and counting it.
        const bool is_there = std::string_view(error.what()).find("Duplicate entry") != npos;
        if (!(is_there && is_repeat && k == sent)) throw;
      }
      write_file(counter, std::to_string(k + 1));
    }
    return planned.units.size();
  }

  // Puts a file where clients can fetch it, and returns its name.
  std::string stage(const std::string& name, std::string_view contents) const {
    const Path path = project_ / output_of({"bin/dir_hier_path", name}, project_);
    if (!exists(path)) write_file(path, gzip(contents));
    return name;
  }

  // Such a file is named by its contents, because BOINC's files may never change.
  std::string stage_shared(const Path& path) {
    std::string& name = shared_[path];
    if (name.empty()) {
      const std::string contents = read_file(path, kInputSizeLimit);
      name = stage("starwake_" + Digest().add(contents).hex(), contents);
    }
    return name;
  }

 private:
  static constexpr size_t npos = std::string_view::npos;

  void create_work(const App& app, const Unit& unit, size_t index, const Order& order,
                   const Policy& policy) const {
    Path inputs = app.input_template();
    if (!unit.files.empty()) {
      const std::string text = input_template(order.inputs);
      inputs += "_" + Digest().add(text).hex();
      write_file(project_ / inputs, text);
    }
    Words words = {"bin/create_work"};
    const auto option = [&](const char* name, const auto& value) {
      words.insert(words.end(), {fmt::format("--{}", name), fmt::format("{}", value)});
    };
    option("appname", app.name);
    option("wu_name", unit_name(index));
    option("wu_template", inputs.string());
    option("result_template", kOutputTemplate);
    option("command_line", fmt::to_string(fmt::join(order.command_line, " ")));
    option("min_quorum", policy.quorum);
    option("target_nresults", policy.quorum);
    option("max_error_results", policy.quorum + 3);
    option("max_success_results", 2 * policy.quorum + 2);
    option("max_total_results", 3 * policy.quorum + 6);
    option("delay_bound", std::lround(policy.deadline_days * 86400));
    option("rsc_fpops_est", unit.seconds * kCoreFlops);
    option("rsc_fpops_bound", std::max(unit.seconds, 10.0) * kCoreFlops * kBoundFactor);
    option("rsc_memory_bound", kProgramBytes + unit.bytes);
    option("rsc_disk_bound", kProgramBytes + unit.bytes);
    words.insert(words.end(), order.staged_files.begin(), order.staged_files.end());
    output_of(words, project_);
  }

  Path project_;
  std::string name_;
  Path record_;
  std::map<Path, std::string> shared_;
};

Digest digest_of(std::initializer_list<Path> files) {
  Digest digest;
  for (const Path& file : files) digest.add(read_file(file, kInputSizeLimit));
  return digest;
}

// Equal bundles, as few as keep each within the time and the limits of size.
std::vector<Unit> bundles(size_t candidates, size_t bytes_each, const SeparationCost& cost,
                          const Policy& policy) {
  constexpr double kScoreBytes = 120;  // in the results, a checkpoint and the JSON
  const auto most = static_cast<size_t>(
      std::clamp(policy.seconds * policy.speed / cost.seconds_each, 1.0,
                 static_cast<double>(std::min(kMostCandidates, kMostCandidateBytes / bytes_each))));
  const size_t count = (candidates + most - 1) / most;
  std::vector<Unit> units(count);
  for (size_t k = 0; k < count; ++k) {
    Unit& unit = units[k];
    unit.first = k * candidates / count;
    unit.count = (k + 1) * candidates / count - unit.first;
    const auto size = static_cast<double>(unit.count);
    unit.seconds = cost.setup.seconds + (size - 1) * cost.seconds_each;
    unit.bytes = cost.setup.bytes + size * (3.0 * static_cast<double>(bytes_each) + kScoreBytes);
  }
  return units;
}

// The client cuts a command line at blanks, into at most 100 words.
void check_arguments(const Words& arguments) {
  if (arguments.size() > 64) throw Error("a work unit can take at most 64 script arguments");
  for (const std::string& word : arguments) {
    if (!is_plain(word, "+-_.=") || word.size() > 48) {
      throw Error("{} cannot be sent: an argument may have up to 48 letters, digits and +-_.=",
                  starwake::quoted(word));
    }
  }
}

}  // namespace

void add_policy_options(CommandLine& line, Policy& policy) {
  using Text = const std::string&;
  line.group("Work units:");
  line.value("unit-seconds", "S", "how long a bundle of separation should take; default 600",
             [&](Text text) { policy.seconds = number_value(text, 1e-3, 1e7); });
  line.value("host-speed", "X", "on a host that is X times one core of this one; default 1",
             [&](Text text) { policy.speed = number_value(text, 1e-3, 1e6); });
  line.value("quorum", "N", "results that must agree; default 2",
             [&](Text text) { policy.quorum = static_cast<int>(integer_value(text, 1, 10)); });
  line.value("deadline", "DAYS", "for a volunteer to answer; default 7",
             [&](Text text) { policy.deadline_days = number_value(text, 1e-3, 365); });
}

Project::Project(const Path& folder, Policy policy, Host& host)
    : folder_(std::filesystem::absolute(folder)), policy_(policy), host_(host) {
  check_project(folder);
}

size_t Project::submit(const std::string& name, const separation::InputOptions& inputs,
                       std::span<const separation::Parameters> candidates) {
  if (candidates.empty()) throw Error("there are no candidates");
  Batch batch(folder_, name);
  const std::vector<Input>& files = kSeparation.inputs;
  Words command_line = {"-a",           files[0].logical_name, "-s",       files[1].logical_name,
                        "--candidates", files[2].logical_name, "--result", kResultName,
                        "--scores-only"};
  if (inputs.modfit) command_line.emplace_back("-f");
  if (inputs.power_law) command_line.emplace_back("-y");
  Digest work = digest_of({inputs.parameter_file, inputs.star_file});
  work.add(separation::Candidates(candidates).bytes());
  for (const std::string& word : command_line) work.add(word);
  const auto cut = [&] {
    return bundles(candidates.size(), candidates[0].values().size() * sizeof(double),
                   estimate(inputs, candidates, host_), policy_);
  };
  const auto order = [&](const Unit& unit, const std::string& unit_name) {
    const separation::Candidates own(candidates.subspan(unit.first, unit.count));
    return Order{command_line,
                 files,
                 {batch.stage_shared(inputs.parameter_file), batch.stage_shared(inputs.star_file),
                  batch.stage(unit_name + ".npy", own.npy())}};
  };
  return batch.submit(kSeparation, work, candidates.size(), policy_, host_, cut, order);
}

size_t Project::submit(const std::string& name, const NbodyInputs& inputs,
                       std::span<const NbodyCandidate> candidates) {
  if (candidates.empty()) throw Error("there are no candidates");
  Batch batch(folder_, name);
  Digest work = digest_of({inputs.script, inputs.data});
  std::vector<Words> command_lines;
  for (const auto& [arguments, reseed, coarseness] : candidates) {
    check_arguments(arguments);
    Words& words = command_lines.emplace_back(
        Words{"-f", kNbody.inputs[0].logical_name, "-h", kNbody.inputs[1].logical_name, "--result",
              kResultName, "--seed", std::to_string(inputs.seed), "--reseed",
              std::to_string(reseed), "--coarseness", std::to_string(static_cast<int>(coarseness)),
              "-np", std::to_string(arguments.size()), "-p"});
    words.insert(words.end(), arguments.begin(), arguments.end());
    for (const std::string& word : words) work.add(word);
  }
  const auto cut = [&] {
    std::vector<Unit> units;
    for (auto& [cost, files, refusal] : estimate(inputs, candidates, host_))
      units.push_back({units.size(), 1, cost.seconds, cost.bytes, files, refusal});
    if (std::ranges::none_of(units, [](const Unit& unit) { return unit.refusal.empty(); }))
      throw Error("{}", units[0].refusal);
    return units;
  };
  const auto order = [&](const Unit& unit, const std::string& /*unit_name*/) {
    Order order = {command_lines[unit.first],
                   kNbody.inputs,
                   {batch.stage_shared(inputs.script), batch.stage_shared(inputs.data)}};
    for (const std::string& file : unit.files) {
      order.inputs.push_back({file});
      order.staged_files.push_back(batch.stage_shared(inputs.script.parent_path() / file));
    }
    return order;
  };
  return batch.submit(kNbody, work, candidates.size(), policy_, host_, cut, order);
}

size_t Project::unfinished(const std::string& name) const {
  const Batch batch(folder_, name);
  const size_t units = batch.plan().units.size();
  size_t count = 0;
  for (size_t k = 0; k < units; ++k) count += exists(batch.outcome(k)) ? 0 : 1;
  return count;
}

std::vector<Returned> Project::collect(const std::string& name) const {
  const Batch batch(folder_, name);
  const std::vector<Unit> units = batch.plan().units;
  std::vector<Returned> returned;
  for (size_t k = 0; k < units.size(); ++k) {
    if (exists(batch.outcome(k)))
      returned.push_back(read_outcome(batch.outcome(k), units[k].first, units[k].count));
  }
  return returned;
}

}  // namespace starwake::boinc
