// One run of an app, as seen by whoever started it: a person at a terminal, or a BOINC client.
#pragma once

#include <memory>

#include "common/app/command_line.hpp"
#include "common/error.hpp"
#include "common/host.hpp"
#include "common/io/file.hpp"
#include "common/runtime/backend.hpp"

namespace starwake {

const char* version();

// The options that both apps have.
struct AppOptions {
  ComputeOptions compute;
  std::string result_file;
  std::string checkpoint_file;
  double checkpoint_interval = 0;  // seconds; 0: the default; negative: never
  bool ignore_checkpoint = false;
  bool removes_checkpoint = false;  // after success
  bool gpu_checkpoints = true;
  bool verbose = false;
  bool show_progress = false;  // even if stderr is not a terminal
  bool show_version = false;
  bool show_copyright = false;

  bool saves_on(const DeviceInfo& device) const {
    return checkpoint_interval >= 0 && (gpu_checkpoints || device.backend == BackendKind::kCpu);
  }
};

// An error with an exit status other than 1.
class ExitError : public Error {
 public:
  ExitError(int status, const std::string& message) : Error("{}", message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

class Session : public Host {
 public:
  // True if the inputs come from a server, and the result must be the same for everyone.
  virtual bool is_volunteer() const = 0;

  // Takes the parsed options, and may narrow them to what the run was allotted.
  virtual void start(AppOptions& options) = 0;

  // The path of an input or output that the command line names.
  virtual Path resolve(const std::string& name) const = 0;

  // The same for an input that a script names, which a volunteer's machine must limit.
  virtual Path resolve_untrusted(const std::string& name) const { return resolve(name); }

  // Results, and anything else that must reach stderr as it is.
  virtual void report(std::string_view text) = 0;

  // Each gives the process's exit status, or does not return.
  virtual int finish(int status, std::string_view error) = 0;  // the error is empty after success
  virtual int finish_interrupted() = 0;
  virtual int finish_without_device(const DeviceError& error) = 0;
};

// Shows notes and a progress bar on stderr, and stops the job on SIGINT and SIGTERM.
std::unique_ptr<Session> terminal_session(std::string program);

// From then on, the first SIGINT or SIGTERM only sets stop_signal. A second ends the process.
void catch_stop_signals();
int stop_signal();

// Runs an app's body, and turns whatever it throws into a message and an exit status.
int run_session(Session& session, const std::function<int()>& body);

// `run` gets the words after the name, and returns the exit status.
struct Subcommand {
  std::string_view name;
  const char* summary;
  int (*run)(const Words&, Session&);
};
// Runs the one that the first word names, or else lists them.
int run_subcommand(std::string_view program, std::span<const Subcommand> commands,
                   const Words& words, Session& session);

// Each app has its own letters for some of these, so it gives their names.
struct OptionNames {
  const char* threads;
  const char* platform;
  const char* frequency;
  const char* wait_factor;
  const char* polling_mode;
};
void add_compute_options(CommandLine& line, ComputeOptions& options, const OptionNames& names);
void add_compute_options(CommandLine& line, ComputeOptions& options);

void add_checkpoint_options(CommandLine& line, AppOptions& options, const char* file_name,
                            const char* interval_name);
void add_report_options(CommandLine& line, AppOptions& options, const char* version_name);

// Prints the version or the copyright if one was asked for, and says whether it did.
bool print_version(Session& session, const AppOptions& options, const char* program);

// From the clock; fixed for a volunteer.
u32 default_seed(const Session& session);

}  // namespace starwake
