// The command lines of `starwake fit` and `starwake sweep`.
#pragma once

#include "tools/boinc/project.hpp"
#include "tools/fit/space.hpp"

namespace starwake::fit {

enum class Task { kFit, kSweep };

struct Options {
  Task task = Task::kFit;
  bool is_nbody = false;
  AppOptions app;

  separation::InputOptions stripe;
  std::string script_file;
  std::string data_file;
  u32 reseed = 0;

  Space bounds;
  std::optional<Point> start;
  bool polishes = false;
  u32 seed = 1;
  size_t max_evaluations = SIZE_MAX;
  std::optional<size_t> refits;
  std::vector<size_t> steps;  // of a sweep's axes

  std::string boinc_folder;
  double boinc_patience = 2 * 86400;  // seconds
  boinc::Policy policy;
};

// Nothing if the help was printed.
std::optional<Options> parse_options(Task task, const Words& words);

}  // namespace starwake::fit
