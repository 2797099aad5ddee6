#include "tools/boinc/results.hpp"

#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "common/io/table.hpp"
#include "nbody/report.hpp"
#include "tools/boinc/layout.hpp"

namespace starwake::boinc {
namespace {

using json = nlohmann::ordered_json;

constexpr const char* kScienceMembers[] = {
    "format_version", "app",      "inputs_digest", "likelihoods",  "likelihood", "terms",
    "model",          "data",     "seed",          "reseed",       "bodies",     "script_arguments",
    "steps",          "timestep", "reported_step", "reported_time"};

// A real result has a few hundred lists and keys. Counting them first bounds the depth of nesting,
// which the library's printer recurses over, and the memory that parsing takes.
void check_shape(std::string_view text) {
  constexpr size_t kMostStructure = 1000;
  size_t structure = 0;
  size_t values = 0;
  for (const char c : text) {
    structure += c == '[' || c == '{' || c == ':' ? 1 : 0;
    values += c == ',' ? 1 : 0;
  }
  if (structure > kMostStructure || values > kMostCandidates + kMostStructure)
    throw Error("it has more parts than any result");
}

Returned contents_of(const json& result) {
  Returned returned;
  if (result.at("app") == "separation") {
    result.at("likelihoods").get_to(returned.likelihoods);
  } else if (result.at("app") == "nbody") {
    returned.likelihoods = {result.at("likelihood").get<double>()};
    returned.score = nbody::score_of(result);
    returned.model = nbody::model_of(result.at("model"));
  }
  if (returned.likelihoods.empty()) throw Error("it has no likelihood");
  return returned;
}

}  // namespace

std::string science_of(std::string_view result) {
  check_shape(result);
  try {
    json whole = json::parse(result);
    if (whole.at("format_version") != 1) throw Error("its format_version is not 1");
    if (!is_plain(whole.at("inputs_digest").get<std::string>(), ""))
      throw Error("its inputs_digest is not one");
    contents_of(whole);
    json science;
    for (const char* name : kScienceMembers) {
      if (whole.contains(name)) science[name] = std::move(whole[name]);
    }
    return science.dump();
  } catch (const json::exception& error) {
    // The library's message would copy the volunteer's text into the project's log.
    throw Error("it is not a result file (JSON error {})", error.id);
  }
}

std::string science_of_file(const Path& path) {
  const Path folder = std::filesystem::absolute(path).parent_path();
  if (access(path.c_str(), R_OK) != 0 && (errno != ENOENT || access(folder.c_str(), X_OK) != 0))
    throw ExitError(kTryLater, fmt::format("{}: {}", path.string(), std::strerror(errno)));
  try {
    const std::string text = read_file(path, kResultSizeLimit);
    try {
      return science_of(text);
    } catch (const Error& error) {
      throw Error("{}: {}", path.string(), error.what());
    }
  } catch (const std::bad_alloc&) {
    throw ExitError(kTryLater, "there is not enough memory");
  }
}

Path outcome_path(const Path& project, const std::string& work_unit) {
  if (!is_plain(work_unit, "-_."))
    throw Error("{} is not a work unit's name", starwake::quoted(work_unit));
  return project / "starwake/results" / (work_unit + ".json");
}

void store_result(const Path& project, const std::string& work_unit, const std::string& science) {
  const Path path = outcome_path(project, work_unit);
  std::filesystem::create_directories(path.parent_path());
  write_file(path, science + "\n");
}

void store_failure(const Path& project, const std::string& work_unit, const std::string& cause) {
  const json record = {{"format_version", 1}, {"failure", cause}};
  store_result(project, work_unit, record.dump(-1, ' ', false, json::error_handler_t::replace));
}

Returned read_outcome(const Path& path, size_t first, size_t count) {
  Returned returned;
  try {
    const json record = json::parse(read_file(path, 2 * kResultSizeLimit));
    returned.failure = record.value("failure", "");
    if (returned.failure.empty()) returned = contents_of(record);
  } catch (const json::exception& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
  if (const size_t found = returned.likelihoods.size(); found != 0 && found != count) {
    returned = {};
    returned.failure = fmt::format("{} likelihoods came back, not {}", found, count);
  }
  returned.first = first;
  returned.count = count;
  return returned;
}

}  // namespace starwake::boinc
