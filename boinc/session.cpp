#include "boinc/session.hpp"

#include <boinc/boinc_api.h>
#include <boinc/error_numbers.h>
#include <sys/utsname.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <csignal>
#include <mutex>
#include <thread>

#include "boinc/allotment.hpp"
#include "boinc/time_share.hpp"
#include "common/stopwatch.hpp"

namespace starwake {
namespace {

constexpr std::chrono::milliseconds kTick(25);
// How long a job may take to reach Host::yield before it is stopped where it is.
constexpr double kPatience = 0.4;
// The client reports only the last 63 KiB of stderr, over all starts.
constexpr size_t kMostNoteBytes = 4 << 10;
constexpr int kDeviceRetrySeconds = 120;

bool must_stop() {
  return boinc_status.quit_request != 0 || boinc_status.abort_request != 0 ||
         boinc_status.no_heartbeat != 0 || stop_signal() != 0;
}

bool must_pause() { return boinc_status.suspended != 0 && !must_stop(); }

// Also a signal's handler, so it may only sleep.
void wait_while_paused(int /*signal*/ = 0) {
  const int error = errno;
  while (must_pause()) std::this_thread::sleep_for(kTick);
  errno = error;
}

// Without boinc_finish, a status of 0 makes the client start the task again.
int stop_status() { return boinc_status.abort_request != 0 ? EXIT_ABORTED_BY_CLIENT : 0; }

APP_INIT_DATA connect_to_client() {
  BOINC_OPTIONS options;
  boinc_options_defaults(options);
  // The library would stop one thread a tick, and quit without saving.
  options.direct_process_action = 0;
  if (const int failure = boinc_init_options(&options)) boinc_finish(failure);
  APP_INIT_DATA task;
  boinc_get_init_data(task);
  return task;
}

double expected_seconds(const APP_INIT_DATA& task) {
  const double flops = task.host_info.p_fpops * std::max(1.0, task.ncpus);
  return task.rsc_fpops_est > 0 && flops > 0 ? task.rsc_fpops_est / flops : 600;
}

class BoincSession : public Session {
 public:
  explicit BoincSession(std::string program)
      : program_(std::move(program)),
        task_(connect_to_client()),
        share_("starwake_progress", expected_seconds(task_)) {
    // stderr is a file by now, which earlier starts have written to.
    std::error_code ignored;
    if (std::filesystem::file_size("stderr.txt", ignored) == 0) {
      utsname system{};
      uname(&system);
      fmt::print(stderr, "<search_application> {} {} {} {} double{} </search_application>\n",
                 program_, version(), system.sysname, system.machine,
                 task_.gpu_type[0] != '\0' ? " OpenCL" : "");
    }
    catch_stop_signals();
    std::signal(SIGUSR2, wait_while_paused);
    watcher_ = std::jthread(
        [this, job = pthread_self()](const std::stop_token& stop) { watch(job, stop); });
  }

  bool is_volunteer() const override { return true; }

  void start(AppOptions& options) override {
    // A slot starts empty and is cleared at the end, so either of these could only lose work.
    options.ignore_checkpoint = options.removes_checkpoint = false;
    boinc::narrow_to_allotment(options.compute, task_);
  }

  Path resolve(const std::string& name) const override {
    std::string path;
    boinc_resolve_filename_s(name.c_str(), path);
    return path;
  }

  // init_data.xml holds the volunteer's account key.
  Path resolve_untrusted(const std::string& name) const override {
    if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos ||
        name == INIT_DATA_FILE) {
      throw Error("{} is not a file of this work unit", name);
    }
    return resolve(name);
  }

  void note(std::string_view line) override {
    const std::string text = fmt::format("{}: {}\n", program_, line.substr(0, kMostNoteBytes));
    if (note_bytes_.fetch_add(text.size()) < kMostNoteBytes) report(text);
  }

  // The client would turn any other byte into six, after it has cut the text to size.
  void report(std::string_view text) override {
    std::string ascii(text);
    std::ranges::replace_if(
        ascii, [](unsigned char c) { return c > '~' || (c < ' ' && c != '\n' && c != '\t'); }, '?');
    std::fputs(ascii.c_str(), stderr);
    std::fflush(stderr);
  }

  void progress(double fraction) override {
    if (fraction > first_fraction_.value_or(fraction)) has_work_to_save_ = true;
    if (!first_fraction_) first_fraction_ = fraction;
    const std::scoped_lock lock(mutex_);
    share_.report(fraction, running_seconds());
  }

  void yield() override {
    wait_while_paused();
    if (must_stop()) throw Interrupted();
  }

  bool checkpoint_due() override { return boinc_time_to_checkpoint() != 0; }

  void checkpoint_done() override {
    boinc_checkpoint_completed();
    const std::scoped_lock lock(mutex_);
    share_.save(running_seconds());
  }

  int finish(int status, std::string_view error) override {
    watcher_ = {};
    note_bytes_ = 0;
    if (!error.empty()) note(fmt::format("error: {}", error));
    return boinc_finish(status);
  }

  int finish_interrupted() override {
    leave();
    return stop_status();
  }

  int finish_without_device(const DeviceError& error) override {
    leave();
    report(fmt::format("{}: waiting for the GPU: {}\n", program_, error.what()));
    boinc_temporary_exit(kDeviceRetrySeconds, "the GPU is busy or not available");
    return finish(1, error.what());
  }

 private:
  double running_seconds() const { return watch_.seconds() - paused_seconds_; }

  // Tells the client what the last checkpoint holds, which the library does only once a second.
  void leave() {
    watcher_ = {};
    if (!has_work_to_save_ || !must_stop()) return;
    const double used = task_.wu_cpu_time + boinc_worker_thread_cpu_time();
    boinc_report_app_status(used, used, share_.at(running_seconds()));
  }

  // Shows progress, and stops a job that is busy where it cannot yield, as in a driver's compiler.
  void watch(pthread_t job, const std::stop_token& stop) {
    Stopwatch since_free;  // since the client last wanted the job to run
    bool is_held = false;
    while (!stop.stop_requested()) {
      const Stopwatch tick;
      std::this_thread::sleep_for(kTick);
      if (must_stop()) {
        if (!has_work_to_save_ && since_free.seconds() > kPatience) std::_Exit(stop_status());
      } else if (must_pause()) {
        paused_seconds_ += tick.seconds();
        if (since_free.seconds() > kPatience && !std::exchange(is_held, true))
          pthread_kill(job, SIGUSR2);
      } else {
        since_free = {};
        is_held = false;
        const std::scoped_lock lock(mutex_);
        boinc_fraction_done(share_.at(running_seconds()));
      }
    }
  }

  std::string program_;
  APP_INIT_DATA task_;
  Stopwatch watch_;
  std::atomic<double> paused_seconds_ = 0;
  std::atomic<size_t> note_bytes_ = 0;
  std::optional<double> first_fraction_;
  std::atomic<bool> has_work_to_save_ = false;
  std::mutex mutex_;  // for share_
  boinc::TimeShare share_;
  std::jthread watcher_;
};

}  // namespace

std::unique_ptr<Session> open_session(std::string program) {
  // Debian's BOINC library is built with -ffast-math, so merely loading it makes the processor
  // flush denormal numbers to zero. Threads inherit the setting, and none has started yet.
  std::fesetenv(FE_DFL_ENV);
  std::error_code ignored;
  if (!std::filesystem::exists(INIT_DATA_FILE, ignored))
    return terminal_session(std::move(program));
  return std::make_unique<BoincSession>(std::move(program));
}

}  // namespace starwake
