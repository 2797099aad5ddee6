// Turns a job's share of work done into time.
#pragma once

#include <optional>

namespace starwake {

// The speed is measured from the first advance: before it come set-up and compiling, and a resumed
// job does not start at zero.
class Pace {
 public:
  void report(double fraction, double seconds) {
    if (!first_ && last_ && fraction > last_->fraction) first_ = {fraction, seconds};
    last_ = {fraction, seconds};
  }

  double fraction() const { return last_ ? last_->fraction : 0; }

  // From the last report on. Nothing until there is enough to go by.
  std::optional<double> seconds_left() const {
    constexpr double kShortestSample = 0.2;
    if (!first_ || !last_) return std::nullopt;
    const double seconds = last_->seconds - first_->seconds;
    const double done = last_->fraction - first_->fraction;
    if (seconds < kShortestSample || done <= 0) return std::nullopt;
    return seconds * (1 - last_->fraction) / done;
  }

 private:
  struct Report {
    double fraction, seconds;
  };
  std::optional<Report> first_, last_;
};

}  // namespace starwake
