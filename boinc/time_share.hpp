// A task's progress as the share of its time that is used, set-up and earlier starts included.
#pragma once

#include "common/app/pace.hpp"
#include "common/io/file.hpp"

namespace starwake::boinc {

// Times are the seconds that this process has run, without pauses. The share never goes back.
class TimeShare {
 public:
  // Goes on from what `save` left in the file. `expected_seconds` is for the whole task, and only
  // serves until the job's speed is known.
  TimeShare(Path file, double expected_seconds);

  void report(double fraction, double seconds);
  double at(double seconds);
  void save(double seconds) const;

 private:
  void raise_to(double share);

  Path file_;
  double expected_seconds_;
  double earlier_seconds_ = 0;
  double share_ = 0;
  Pace pace_;
};

}  // namespace starwake::boinc
