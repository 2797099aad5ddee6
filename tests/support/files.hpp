// Scratch folders, and the product's commands run as a user would.
#pragma once

#include <gmock/gmock.h>

#include <optional>

#include "common/error.hpp"
#include "common/host.hpp"
#include "common/io/file.hpp"

namespace starwake {

const Path kSourceFolder = STARWAKE_SOURCE_DIR;
const Path kExamples = kSourceFolder / "examples";

inline std::string example_text(const char* name) { return read_text(kExamples / name, 1 << 20); }

// Put this before a command; opencl_layer.cpp has its settings. Generic work-groups let PoCL
// compile each kernel once for all the limits that are tried.
const std::string kLayer = "POCL_WORK_GROUP_SPECIALIZATION=0 OPENCL_LAYERS=" STARWAKE_TEST_LAYER;

struct Finished {
  int status;  // 128 + the signal, if one ended it
  std::string out, err;
  double seconds;
};

struct Signal {
  int number;
  double after_seconds;
};

class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  Path operator/(const std::string& name) const { return folder_ / name; }
  Path write(const std::string& name, std::string_view text) const;
  std::string read(const std::string& name) const;
  std::vector<std::string> names() const;  // sorted

  // One command of a shell, in this folder, with the built programs on its PATH. Leading words
  // may set variables. The signal is sent if it has not ended by then.
  Finished run(const std::string& command, std::optional<Signal> signal = {}) const;

 private:
  Path folder_;
};

class NoteTaker : public Host {
 public:
  void note(std::string_view line) override { notes += std::string(line) + "\n"; }
  std::string notes;
};

// The message of the Error that the action throws; "no error" if it throws none.
std::string error_of(const std::function<void()>& action);

// The lines of stderr that are result tags.
std::string tags_of(const Finished& finished);

std::string replaced(std::string text, std::string_view from, std::string_view to);

using testing::HasSubstr;
using testing::Not;

}  // namespace starwake
