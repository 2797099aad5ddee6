// `starwake fit` and `starwake sweep`, run as a user would.
#include <csignal>

#include "common/app/result_file.hpp"
#include "tests/fit/mock_stripe.hpp"
#include "tests/support/files.hpp"

namespace starwake::fit {
namespace {

using testing::ElementsAre;

const Path kStored = kSourceFolder / "tests/data/fits";

class Fit : public testing::Test {
 protected:
  static constexpr const char* kStripe = "separation -a stripe.lua -s stars.txt";
  static constexpr const char* kStream = "nbody -f dwarf.lua -h data.hist";

  void write_stripe(size_t count) const {
    const separation::Stars stars = mock_stars(count, 1);
    std::string text;
    for (size_t i = 0; i < count; ++i)
      text += fmt::format("{} {} {}\n", stars.l[i], stars.b[i], stars.r[i]);
    scratch.write("stars.txt", text);
    scratch.write("stripe.lua", kMockStripe);
  }

  void write_stream() const {
    std::filesystem::copy(kStored / "dwarf.lua", scratch / "dwarf.lua");
    ASSERT_EQ(scratch.run("starwake-nbody -f dwarf.lua --reseed 5 -z data.hist 0.3 12").status, 0);
  }

  Json result_of(const std::string& command) {
    last = scratch.run("OMP_WAIT_POLICY=passive " + command + " --result result.json");
    EXPECT_EQ(last.status, 0) << last.err;
    return Json::parse(scratch.read("result.json"));
  }

  // What the last fit printed for the apps' command lines.
  std::string best_arguments() const {
    const size_t first = last.out.rfind("-np");
    return last.out.substr(first, last.out.size() - 1 - first);
  }

  size_t evaluations_in(const std::string& state) const {
    const std::string text = scratch.read(state);
    size_t count = 0;
    for (size_t at = 0; (at = text.find("\nevaluation ", at)) != std::string::npos; ++at) ++count;
    return count;
  }

  Scratch scratch;
  Finished last;
};

TEST_F(Fit, RecoversAMockStripeWithinItsErrors) {
  write_stripe(6000);
  const Json fit = result_of(fmt::format("starwake fit {} --bounds halo_weight=1", kStripe));
  const Point best = fit["best"]["parameters"];
  const Rows covariance = fit["best"]["covariance"];
  Rows free_part;
  for (size_t i = 1; i < best.size(); ++i) {
    EXPECT_NEAR(best[i], kMockTruth[i], 3.5 * fit["best"]["errors"][i].get<double>()) << i;
    free_part.emplace_back(covariance[i].begin() + 1, covariance[i].end());
  }
  // The central 99.8% of chi-squared with 13 degrees of freedom.
  const Point off = difference(best, kMockTruth);
  const Point z = Cholesky(free_part).forward({off.begin() + 1, off.end()});
  EXPECT_GT(inner(z, z), 2.6);
  EXPECT_LT(inner(z, z), 34.5);
  EXPECT_TRUE(fit["finished"]);
  EXPECT_TRUE(fit["best"]["at_bound"].empty());

  const std::string again = "starwake-separation -a stripe.lua -s stars.txt " + best_arguments();
  EXPECT_EQ(result_of(again)["work_units"][0]["likelihood"], fit["best"]["likelihood"]);
}

TEST_F(Fit, GivesTheErrorOfAShareAndNamesABound) {
  write_stripe(1000);
  const std::string command = fmt::format("starwake fit {} --bounds ", kStripe);
  // With the rest fixed, the error is where the likelihood has fallen by a half.
  const Json fit = result_of(command + "1,0.6,-5:5,385,22,1.4,2.6,2.5,-1.7,352,12,2.2,0.8,1");
  const double best = fit["best"]["parameters"][2];
  const double error = fit["best"]["errors"][2];
  const Json sweep = result_of(
      fmt::format("starwake sweep {} --start result.json --bounds epsilon1={}:{} --steps 3",
                  kStripe, best - error, best + error));
  const Point scores = sweep["evaluations"]["likelihood"];
  EXPECT_NEAR((2 * scores[1] - scores[0] - scores[2]) * 1000 * std::numbers::ln10, 1, 0.01);

  const Json bounded =
      result_of(command + "1,0.4:1,-1,385,22,1.4,2.6,0.5:1.5,-1.7,352,12,2.2,0.8,1");
  EXPECT_EQ(bounded["best"]["at_bound"], Json({"sigma1"}));
  EXPECT_EQ(bounded["best"]["parameters"][7], 1.5);
  EXPECT_TRUE(bounded["best"]["errors"][7].is_null());
  EXPECT_THAT(last.out, HasSubstr("at its upper bound"));
}

TEST_F(Fit, StartsFromAnglesOfAnyTurnAndNoticesAnotherStripesStars) {
  write_stripe(100);
  const std::string command = fmt::format(
      "starwake fit {} --start 1,0.6,-1,25,22,1.4,2.6,2.5,-1.7,352,12,-2.2,0.8,1 --max-evaluations "
      "1",
      kStripe);
  const Point start = result_of(command)["best"]["parameters"];
  EXPECT_EQ(start[3], 385);
  EXPECT_DOUBLE_EQ(start[11], pi - 2.2);
  EXPECT_THAT(last.err, Not(HasSubstr("outside")));
  scratch.write("stripe.lua", replaced(kMockStripe, "82", "86"));
  result_of(command);
  EXPECT_THAT(last.err, HasSubstr("of the stars lie outside the volume of stripe 86"));
}

TEST_F(Fit, RecoversADwarfThoughSomeCandidatesAreRefused) {
  write_stream();
  const Json fit =
      result_of(fmt::format("starwake fit {} --bounds radius=0.1:0.7,mass=1:50", kStream));
  EXPECT_THAT(last.err, HasSubstr("too wide"));
  const Point best = fit["best"]["parameters"];
  const Point errors = fit["best"]["errors"];
  EXPECT_NEAR(best[0], 0.3, 3 * errors[0]);
  EXPECT_NEAR(best[1], 12, 3 * errors[1]);
  EXPECT_LT(errors[0], 0.06);
  EXPECT_LT(errors[1], 1);
  const Rows ranges = fit["best"]["ranges"];
  for (const auto& [i, truth] : {std::pair(0, 0.3), {1, 12.0}}) {
    EXPECT_THAT(ranges[i], ElementsAre(testing::Lt(truth), testing::Gt(truth)));
    EXPECT_LT(ranges[i][1] - ranges[i][0], 8 * errors[i]);
    EXPECT_THAT(last.out, HasSubstr(fmt::format("{:.4g} to {:.4g}", ranges[i][0], ranges[i][1])));
  }
  EXPECT_NEAR(fit["dwarf"]["stellar_mass"]["value"], best[1] * 222288.47, 1);
  EXPECT_NEAR(fit["dwarf"]["stellar_mass"]["error"].get<double>() / 222288.47 / errors[1], 1, 0.2);
  EXPECT_THAT(fit["parameters"]["names"], ElementsAre("radius", "mass"));

  const Json again = result_of("starwake-nbody -f dwarf.lua -h data.hist " + best_arguments());
  EXPECT_EQ(again["likelihood"], fit["best"]["likelihood"]);
  for (const char* member : {"terms", "model", "data", "view"})
    EXPECT_EQ(again[member], fit[member]);
}

TEST_F(Fit, IsTheSameOnAnyThreadsAndBackendAndAfterAnyStop) {
  write_stripe(500);
  write_stream();
  for (const std::string& model :
       {fmt::format("{} --bounds 1,0.4:1,-3:0,370:400,10:40,1.4,2.6,2.5,-1.7,352,12,2.2,0.8,1",
                    kStripe),
        fmt::format("{} --bounds 0.1:0.5,12 --max-evaluations 40", kStream)}) {
    const std::string command = "starwake fit " + model + " --checkpoint state ";
    const Json plain = result_of(command + "-i --backend cpu --nthreads 1");
    const std::string state = scratch.read("state");
    const size_t count = plain["evaluations"]["likelihood"].size();
    const auto expect_same = [&](const std::string& options) {
      const Json other = result_of(command + options);
      EXPECT_EQ(other["evaluations"], plain["evaluations"]) << options;
      EXPECT_EQ(other["best"], plain["best"]) << options;
    };
    // As a crash leaves it. Only the line that was cut is computed twice.
    scratch.write("state",
                  state.substr(0, state.rfind("\nevaluation ", state.size() * 9 / 10) + 20));
    expect_same("--nthreads 3");
    EXPECT_EQ(evaluations_in("state"), count + 1);
    expect_same("-i --backend opencl");
    EXPECT_NE(result_of(command + "-i --seed 2")["evaluations"], plain["evaluations"]);
  }
}

TEST_F(Fit, UsesEveryGpuAndGoesOnWithTheCpuIfOneFails) {
  write_stripe(500);
  write_stream();
  // PoCL's two kinds of device have different names.
  const std::string two_gpus = kLayer + " LAYER_GPU=Acme 'POCL_DEVICES=basic pthread'";
  for (const std::string& model : {fmt::format("{} --bounds q=0.5:0.7 --steps 4", kStripe),
                                   fmt::format("{} --bounds 0.1:0.5,12 --steps 4", kStream)}) {
    const std::string command = " starwake sweep " + model + " -i --backend ";
    const Json expected = result_of(command + "cpu")["evaluations"];
    std::filesystem::remove(scratch / "queues");
    const Json shared =
        result_of(fmt::format("{} LAYER_QUEUES=queues {} opencl", two_gpus, command));
    EXPECT_EQ(shared["evaluations"], expected);
    EXPECT_THAT(scratch.read("queues"), testing::AllOf(HasSubstr("basic"), HasSubstr("pthread")));
  }
  // For one scalar thread, this is enough work for `auto` to take the GPUs.
  const std::string command = fmt::format(
      " starwake sweep {} --bounds 0.1:0.5,12 --steps 4 -i --nthreads 1 --simd scalar", kStream);
  const Json expected = result_of(command + " --backend cpu")["evaluations"];
  EXPECT_EQ(result_of(two_gpus + " LAYER_FAIL=clEnqueueNDRangeKernel:300+" + command +
                      " --backend auto")["evaluations"],
            expected);
  EXPECT_THAT(last.err, HasSubstr("going on with the CPU"));
}

TEST_F(Fit, GoesOnFromTheStatesAndTheResultOfEarlierReleases) {
  std::filesystem::copy(kStored, scratch / "");
  for (const char* input : {"stripe.lua", "stars.txt"})
    std::filesystem::copy(kStored / "../checkpoints" / input, scratch / input);
  const std::pair<std::string, std::string> fits[] = {
      {"nbody-1.state", fmt::format("fit {} --bounds 0.1:0.5,12 --max-evaluations 1", kStream)},
      {"separation-1.state", fmt::format("sweep {} --bounds q=0.5:0.7 --steps 3", kStripe)}};
  for (const auto& [state, command] : fits) {
    const std::string before = scratch.read(state);
    Json resumed = result_of(fmt::format("starwake {} --checkpoint {}", command, state));
    EXPECT_EQ(scratch.read(state), before + "\n") << "nothing is computed again";
    Json fresh = result_of(fmt::format("starwake {} --checkpoint other -i", command));
    for (const char* member : {"evaluations", "terms", "model", "dwarf"})
      EXPECT_EQ(resumed[member], fresh[member]) << state << ": " << member;
  }
  const Json started = result_of(fmt::format(
      "starwake fit {} --bounds 0.1:0.5,12 --start nbody-1.json --max-evaluations 1", kStream));
  EXPECT_EQ(started["best"]["parameters"],
            Json::parse(scratch.read("nbody-1.json"))["best"]["parameters"]);
}

TEST_F(Fit, IsTheSameThroughABoincProjectWhetherOrNotWorkComesBack) {
  write_stripe(500);
  write_stream();
  const std::string make = (kSourceFolder / "tests/boinc/mock-project").string();
  ASSERT_EQ(scratch.run(make + " busy").status + scratch.run(make + " idle --hold").status, 0);
  for (const std::string& model :
       {fmt::format("{} --bounds 1,0.4:1,-3:0,385,22,1.4,2.6,2.5,-1.7,352,12,2.2,0.8,1 --polish",
                    kStripe),
        fmt::format("{} --bounds 0.1:0.7,12 --max-evaluations 8", kStream)}) {
    const std::string command = "starwake fit " + model + " -i ";
    const Json local = result_of(command);
    EXPECT_EQ(result_of(command + "--boinc idle --boinc-patience 0.03")["evaluations"],
              local["evaluations"]);
    EXPECT_THAT(last.err, HasSubstr("are not back"));
    const Json remote = result_of(command + "--boinc busy");
    EXPECT_EQ(remote["evaluations"], local["evaluations"]);
    EXPECT_EQ(remote["best"], local["best"]);
    // Only what the script refuses is left to compute here.
    EXPECT_EQ(last.err.find("are not back") != std::string::npos,
              last.err.find("too wide") != std::string::npos);
  }
}

TEST_F(Fit, KeepsToItsLimitAndStopsAtASignal) {
  write_stripe(500);
  write_stream();
  for (const std::string& model :
       {fmt::format("{} --polish", kStripe), fmt::format("{} --bounds 0.1:0.5,1:50", kStream)}) {
    for (const size_t limit : {1, 2, 30}) {
      const Json fit = result_of(fmt::format("starwake fit {} --max-evaluations {}", model, limit));
      EXPECT_LE(fit["evaluations"]["likelihood"].size(), limit);
      EXPECT_FALSE(fit["finished"]);
      EXPECT_LT(fit["best"]["likelihood"], 0);
    }
  }
  const Finished stopped = scratch.run(
      fmt::format("starwake sweep {} --bounds 0.1:0.5,1:50 --steps 300 --nthreads 1", kStream),
      Signal{SIGINT, 1});
  EXPECT_EQ(stopped.status, 128 + SIGINT);
}

TEST_F(Fit, SweepsTheAppsLikelihoodRowByRow) {
  write_stream();
  const Json sweep =
      result_of(fmt::format("starwake sweep {} --bounds 0.1:0.5,10:12 --steps 3,2", kStream));
  EXPECT_EQ(sweep["axes"][0]["values"], Json({0.1, 0.3, 0.5}));
  EXPECT_EQ(sweep["evaluations"]["parameters"][3], Json({0.3, 12}));
  const double score = sweep["evaluations"]["likelihood"][3];
  EXPECT_THAT(last.out, HasSubstr(fmt::format("\n0.3 12 {}\n", score)));
  EXPECT_EQ(result_of("starwake-nbody -f dwarf.lua -h data.hist -np 2 -p 0.3 12")["likelihood"],
            score);
}

TEST_F(Fit, RefusesBadInputAndNamesTheCause) {
  write_stripe(20);
  write_stream();
  scratch.write("none.txt", "0\n");
  scratch.write("negative.txt", "10 20 -3\n");
  const std::string stripe = fmt::format("fit {} ", kStripe);
  const std::string stream = fmt::format("fit {} ", kStream);
  const std::pair<std::string, const char*> cases[] = {
      {"fit", "separation or nbody"},
      {stream, "--bounds are needed"},
      {stream + "--bounds 0.5:0.1,12", "must ascend"},
      {stream + "--bounds 0.1:0.5,,12", "entry 2"},
      {stream + "--bounds 0.1:0.2:0.3,12", "entry 1"},
      {stream + "--bounds 0.3,12", "free parameters"},
      {stream + "--bounds 0.6:0.9,12", "dwarf.lua:3: too wide"},
      {stream + "--bounds 0.1:0.5,12 --start 1", "2 are needed"},
      {stream + "--bounds 0.1:0.5,12 --start data.hist", "not the result file"},
      {stream + "--bounds 0.1:0.5,12 --checkpoint data.hist -i", "not the state"},
      {stream + "--bounds 0.1:0.5,12 --result nowhere/fit.json", "nowhere"},
      {stripe + "--bounds p=1", "halo_weight, q, epsilon1"},
      {stripe + "--bounds 1,2", "there are 14"},
      {stripe + "--bounds sigma2=0:1", "sigma2"},
      {stripe + "--bounds halo_weight=0:2", "from 0 to 1"},
      {stripe + "-s none.txt", "no stars"},
      {stripe + "-s negative.txt", "star 1 is at distance -3"},
      {fmt::format("sweep {}", kStripe), "one or two ranges"}};
  for (const auto& [command, cause] : cases) {
    const Finished finished = scratch.run("starwake " + command);
    EXPECT_EQ(finished.status, 1) << command;
    EXPECT_THAT(finished.err, HasSubstr(cause)) << command;
  }
}

}  // namespace
}  // namespace starwake::fit
