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
                      replaced(read_text(kExamples / "nbody/stream.lua", 1 << 20), "theta = 1,",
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

}  // namespace
}  // namespace starwake::nbody
