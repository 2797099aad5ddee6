// A run started by a person or a script.
#include <unistd.h>

#include <mutex>

#include "common/app/pace.hpp"
#include "common/app/session.hpp"
#include "common/stopwatch.hpp"

namespace starwake {
namespace {

constexpr double kDefaultCheckpointInterval = 900;

class TerminalSession : public Session {
 public:
  explicit TerminalSession(std::string program) : program_(std::move(program)) {}

  bool is_volunteer() const override { return false; }
  Path resolve(const std::string& name) const override { return name; }

  void start(AppOptions& options) override {
    interval_ =
        options.checkpoint_interval == 0 ? kDefaultCheckpointInterval : options.checkpoint_interval;
    shows_bar_ = options.show_progress || isatty(STDERR_FILENO) != 0;
    catch_stop_signals();
  }

  void note(std::string_view line) override { report(fmt::format("{}: {}\n", program_, line)); }

  void report(std::string_view text) override {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(bar_is_drawn_, false)) std::fputs("\r\033[K", stderr);
    std::fwrite(text.data(), 1, text.size(), stderr);
  }

  void progress(double fraction) override {
    constexpr int kWidth = 30;
    constexpr double kRedrawSeconds = 0.25;
    const std::scoped_lock lock(mutex_);
    pace_.report(fraction, watch_.seconds());
    const std::optional<double> seconds_left = pace_.seconds_left();
    if (!shows_bar_ || !seconds_left || since_drawn_.seconds() < kRedrawSeconds) return;
    const auto left = static_cast<long>(*seconds_left);
    fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {}:{:02}:{:02} left\033[K",
               std::string(static_cast<size_t>(fraction * kWidth), '='), kWidth, 100 * fraction,
               left / 3600, left / 60 % 60, left % 60);
    bar_is_drawn_ = true;
    since_drawn_ = {};
  }

  void yield() override {
    if (stop_signal() != 0) throw Interrupted();
  }

  bool checkpoint_due() override {
    return interval_ > 0 && since_checkpoint_.seconds() >= interval_;
  }
  void checkpoint_done() override { since_checkpoint_ = {}; }

  int finish(int status, std::string_view error) override {
    error.empty() ? report("") : note(fmt::format("error: {}", error));
    return status;
  }

  int finish_interrupted() override {
    note("interrupted; the same command goes on from any checkpoint");
    return 128 + stop_signal();
  }

  int finish_without_device(const DeviceError& error) override { return finish(1, error.what()); }

 private:
  std::string program_;
  std::mutex mutex_;
  double interval_ = 0;
  bool shows_bar_ = false;
  bool bar_is_drawn_ = false;
  Pace pace_;
  Stopwatch watch_;
  Stopwatch since_drawn_;
  Stopwatch since_checkpoint_;
};

}  // namespace

std::unique_ptr<Session> terminal_session(std::string program) {
  return std::make_unique<TerminalSession>(std::move(program));
}

}  // namespace starwake
