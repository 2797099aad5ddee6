// A run started by a person or a script.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "common/app/session.hpp"
#include "common/stopwatch.hpp"

namespace starwake {
namespace {

constexpr double kDefaultCheckpointInterval = 900;

std::atomic<int> stop_signal = 0;

// A second signal ends the process at once.
void request_stop(int number) {
  stop_signal = number;
  std::signal(number, SIG_DFL);
}

class TerminalSession : public Session {
 public:
  explicit TerminalSession(std::string program) : program_(std::move(program)) {}

  bool is_volunteer() const override { return false; }
  Path resolve(const std::string& name) const override { return name; }

  void start(AppOptions& options) override {
    interval_ =
        options.checkpoint_interval == 0 ? kDefaultCheckpointInterval : options.checkpoint_interval;
    shows_bar_ = options.show_progress || isatty(STDERR_FILENO) != 0;
    std::signal(SIGINT, request_stop);
    std::signal(SIGTERM, request_stop);
    std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then fails the write, as a full disk does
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
    // The first report is the baseline, because a resumed run does not start at zero.
    if (!first_fraction_) {
      first_fraction_ = fraction;
      since_first_ = {};
    }
    if (!shows_bar_ || since_drawn_.seconds() < kRedrawSeconds || fraction <= *first_fraction_)
      return;
    const auto left =
        static_cast<long>(since_first_.seconds() * (1 - fraction) / (fraction - *first_fraction_));
    fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {}:{:02}:{:02} left\033[K",
               std::string(static_cast<size_t>(fraction * kWidth), '='), kWidth, 100 * fraction,
               left / 3600, left / 60 % 60, left % 60);
    bar_is_drawn_ = true;
    since_drawn_ = {};
  }

  void yield() override {
    if (stop_signal != 0) throw Interrupted();
  }

  bool checkpoint_due() override {
    return interval_ > 0 && since_checkpoint_.seconds() >= interval_;
  }
  void checkpoint_done() override { since_checkpoint_ = {}; }

  int finish(int status) override {
    report("");
    return status;
  }

  int finish_interrupted() override {
    note("interrupted; the same command goes on from any checkpoint");
    return 128 + stop_signal;
  }

  int finish_without_device(const DeviceError& error) override {
    note(fmt::format("error: {}", error.what()));
    return 1;
  }

 private:
  std::string program_;
  std::mutex mutex_;
  double interval_ = 0;
  bool shows_bar_ = false;
  bool bar_is_drawn_ = false;
  std::optional<double> first_fraction_;
  Stopwatch since_first_;
  Stopwatch since_drawn_;
  Stopwatch since_checkpoint_;
};

}  // namespace

std::unique_ptr<Session> terminal_session(std::string program) {
  return std::make_unique<TerminalSession>(std::move(program));
}

}  // namespace starwake
