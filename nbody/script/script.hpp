// Reads a work-unit script of N-body 1.93 or 1.96. docs/nbody-scripts.md is the reference.
#pragma once

#include "common/error.hpp"
#include "common/io/file.hpp"
#include "common/lua/interpreter.hpp"
#include "nbody/workunit.hpp"

namespace starwake::nbody {

constexpr size_t kScriptSizeLimit = 64 << 20;

struct Script {
  std::string name;
  std::string source;
  std::vector<std::string> arguments;
  lua::Environment environment;
  // Finds a file that the script names. By default the name is the path.
  std::function<Path(const std::string&)> resolve;
  // If set, gets the run's length and the script's timestep, and gives the timestep to use.
  std::function<double(double time, double timestep)> choose_timestep = {};
};

enum class Need { kNo, kIfDefined, kYes };

struct ScriptResult {
  Workunit workunit;
  Bodies bodies;
};

// Errors of the parts that the reference gives exit statuses of their own.
class HistogramError : public Error {
 public:
  using Error::Error;
};
class ScriptedFieldError : public Error {
 public:
  using Error::Error;
};

// Called once all but the bodies are known, so that a bad job is refused before they are drawn.
using EarlyCheck = std::function<void(const Workunit&)>;

// A Lua potential keeps an interpreter, which reports to `host`.
ScriptResult evaluate_script(const Script& script, Need grid, Need bodies, Host& host,
                             const EarlyCheck& check = {});

}  // namespace starwake::nbody
