#include "boinc/time_share.hpp"

#include "tests/support/files.hpp"

namespace starwake::boinc {
namespace {

// A job of 10 s of set-up and 90 s of work, in a simulated time.
TEST(TimeShare, FollowsTheTimeUsedWhateverWasExpected) {
  for (const double expected : {1.0, 100.0, 1e4}) {
    const Scratch scratch;
    TimeShare share(scratch / "progress", expected);
    double last = 0;
    for (int tick = 0; tick <= 1000; ++tick) {
      const double seconds = tick / 10.0;
      if (seconds >= 10) share.report((seconds - 10) / 90, seconds);
      const double shown = share.at(seconds);
      ASSERT_GE(shown, last);
      ASSERT_NEAR(shown, seconds / 100, seconds < 11 ? 0.105 : 0.002) << seconds;
      last = shown;
    }
  }
}

TEST(TimeShare, DoesNotGoBackAfterARestartOrALostCheckpoint) {
  const Scratch scratch;
  TimeShare first(scratch / "progress", 100);
  for (int second = 0; second <= 50; ++second) first.report(second / 100.0, second);
  first.save(50);
  for (const double resumed_at : {0.5, 0.0}) {
    TimeShare next(scratch / "progress", 100);
    EXPECT_NEAR(next.at(0), 0.5, 1e-9);
    for (int second = 0; second <= 10; ++second) next.report(resumed_at + second / 100.0, second);
    EXPECT_NEAR(next.at(10), resumed_at > 0 ? 0.6 : 0.5, 1e-9);
  }
}

}  // namespace
}  // namespace starwake::boinc
