#include "boinc/time_share.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

namespace starwake::boinc {

TimeShare::TimeShare(Path file, double expected_seconds)
    : file_(std::move(file)), expected_seconds_(expected_seconds) {
  double seconds = 0;
  double share = 0;
  if (std::ifstream(file_) >> seconds >> share && seconds >= 0 && share >= 0 && share < 1) {
    earlier_seconds_ = seconds;
    share_ = share;
  }
}

void TimeShare::report(double fraction, double seconds) {
  pace_.report(fraction, seconds);
  const double used = earlier_seconds_ + seconds;
  if (const std::optional<double> left = pace_.seconds_left()) raise_to(used / (used + *left));
}

double TimeShare::at(double seconds) {
  // A share that ran ahead cannot be taken back, so a guess may lead the work only by this much.
  constexpr double kGuessLead = 0.05;
  if (!pace_.seconds_left())
    raise_to(
        std::min((earlier_seconds_ + seconds) / expected_seconds_, pace_.fraction() + kGuessLead));
  return share_;
}

void TimeShare::raise_to(double share) { share_ = std::max(share_, std::min(share, 0.999)); }

// A failure costs only the smoothness of a bar, so it is ignored.
void TimeShare::save(double seconds) const {
  std::ofstream(file_) << fmt::format("{} {}\n", earlier_seconds_ + seconds, share_);
}

}  // namespace starwake::boinc
