#include "nbody/run.hpp"

#include <nlohmann/json.hpp>

#include "nbody/script/script.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"

namespace starwake::nbody {
namespace {

class Interrupter : public Host {
 public:
  void yield() override {
    if (++yields > allowed) throw Interrupted();
  }
  int yields = 0;
  int allowed = INT32_MAX;
};

// A GPU scores many steps at once, so an interruption may find some of them waiting.
TEST(Run, FindsTheBestStepOnEveryDeviceWhereverItIsInterrupted) {
  Interrupter host;
  const Script script{"s.lua",
                      replaced(example_text("nbody/stream.lua"), "theta = 1,",
                               "theta = 1, useBestLike = true, BestLikeStart = 0.1,"),
                      {"0.1", "0.3", "12", "300"},
                      {lua::Trust::kNone, 1, 0},
                      {}};
  const ScriptResult job =
      evaluate_script(script, Need::kYes, Need::kYes, host, [](const Workunit&) {});

  // The data are the stream at one step, so no other can match them as well.
  constexpr u64 kBest = 70;
  Workunit shortened = job.workunit;
  shortened.steps = kBest;
  nbody::Run truth(shortened, job.bodies, {nullptr, true, false, true, {}}, host);
  Device cpu = test_device();
  truth.finish(cpu);
  const Scorer scorer = scorer_for(job.workunit, truth.outcome().histogram);

  for (const ComputeOptions& options : every_way_to_compute()) {
    if (options.backend == BackendKind::kCpu && options.threads != 2) continue;
    const Candidate candidate = choose_device(options, 0);
    const auto finish = [&](int allowed) {
      nbody::Run run(job.workunit, job.bodies, {&scorer, true, false, true, {}}, host);
      nlohmann::json saved;
      Device first(candidate, options, host);
      host.yields = 0;
      host.allowed = allowed;
      try {
        run.finish(first, [&] { saved = run.saved(); });
      } catch (const Interrupted&) {
        run.restore(saved);
        run.finish(cpu);
      }
      host.allowed = INT32_MAX;
      EXPECT_EQ(run.outcome().step, kBest) << allowed << " on " << candidate.info.description();
      EXPECT_TRUE(run.outcome().bodies.at(7).position == truth.outcome().bodies[7].position);
      return host.yields;
    };
    const int yields = finish(INT32_MAX);
    for (const int before_end : {2, 3, 4, 5, 6, yields / 2}) finish(yields - before_end);
  }
}

TEST(Run, SkipsNoStepThatIsBestOnAGridWithBetaBins) {
  Host host;
  std::string text = replaced(example_text("nbody/stream.lua"), "theta = 1,",
                              "theta = 1, useBestLike = true, BestLikeStart = 0,");
  text = replaced(replaced(text, "betaBins = 1", "betaBins = 12"),
                  "useBetaDisp = true, useVlos = true, useDist = true", "useBetaDisp = false");
  const auto job_for = [&](u32 reseed) {
    return evaluate_script(
        {"s.lua", text, {"0.05", "0.6", "50", "300"}, {lua::Trust::kNone, 1, reseed}, {}},
        Need::kYes, Need::kYes, host);
  };
  Device cpu = test_device();
  const auto histogram_after = [&](ScriptResult job, u64 steps) {
    job.workunit.steps = steps;
    nbody::Run run(job.workunit, job.bodies, {nullptr, true, false, false, {}}, host);
    run.finish(cpu);
    return run.outcome().histogram;
  };
  const ScriptResult job = job_for(0);
  const u64 steps = job.workunit.steps;
  const Scorer scorer = scorer_for(job.workunit, histogram_after(job_for(1), steps * 2 / 3));
  std::vector<double> totals;
  std::vector<double> bounds;
  for (u64 step = 1; step <= steps; ++step) {
    const Histogram model = histogram_after(job, step);
    totals.push_back(scorer.score(model).clamped());
    EXPECT_LE(bounds.emplace_back(scorer.least_total(model)), totals.back()) << step;
  }
  const auto best = std::ranges::min_element(totals);
  ASSERT_GT(bounds.back(), *best) << "some step must be skipped";

  for (const ComputeOptions& options : every_way_to_compute()) {
    Device device(choose_device(options, 0), options, host);
    nbody::Run run(job.workunit, job.bodies, {&scorer, true, false, false, {}}, host);
    run.finish(device);
    EXPECT_EQ(run.outcome().step, 1 + (best - totals.begin())) << device.info().description();
    EXPECT_EQ(run.outcome().score.total, *best);
  }
}

}  // namespace
}  // namespace starwake::nbody
