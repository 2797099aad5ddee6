// The JSON file of --result. docs/results.md has the format.
#pragma once

#include <nlohmann/json.hpp>

#include "common/io/file.hpp"
#include "common/runtime/backend.hpp"

namespace starwake {

using Json = nlohmann::ordered_json;

struct RunRecord {
  std::string app;
  std::string inputs_digest;
  std::vector<std::string> arguments;
  u32 seed;
  DeviceInfo device;
  double setup_seconds;
  double compute_seconds;
  // Each role's file, for the tools that draw the result. An empty name is left out.
  std::vector<std::pair<std::string, std::string>> files = {};
};

// `results` are the app's own members, which depend on the inputs alone.
void write_result_file(const Path& path, const RunRecord& run, Json results);

}  // namespace starwake
