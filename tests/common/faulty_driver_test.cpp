// Both apps on PoCL, behind a layer that alters its answers; see tests/support/opencl_layer.cpp.
#include <fmt/format.h>

#include <fstream>
#include <map>
#include <numeric>

#include "common/random.hpp"
#include "tests/support/files.hpp"

namespace starwake {
namespace {

const std::string kLaunch = "clEnqueueNDRangeKernel";
const std::string kGpu = "LAYER_GPU=Acme";

struct App {
  const char* name;
  std::string command;
};
void PrintTo(const App& app, std::ostream* out) { *out << app.name; }

std::string nbody(const char* arguments) {
  return fmt::format("starwake-nbody -i -f {0}/stream.lua -h {0}/data.hist {1}",
                     (kExamples / "nbody").string(), arguments);
}

class FaultyDriver : public testing::TestWithParam<App> {
 protected:
  // The options go before the script's arguments.
  Finished run(const std::string& settings, const char* options = "--backend opencl") const {
    return scratch_.run(fmt::format(
        "{} {} {}", kLayer, settings,
        replaced(GetParam().command, " -i ", fmt::format(" -i --nthreads 1 {} ", options))));
  }

  std::map<std::string, int> calls_of_a_run() const {
    EXPECT_EQ(tags_of(run("LAYER_CALLS=calls")), right_);
    return logged_calls();
  }

  std::map<std::string, int> logged_calls() const {
    std::map<std::string, int> calls;
    std::ifstream log(scratch_ / "calls");
    for (std::string name; log >> name;) ++calls[name];
    return calls;
  }

  static void expect_refusal(const Finished& finished, const std::string& cause) {
    EXPECT_EQ(finished.status, 1) << finished.err;
    EXPECT_EQ(tags_of(finished), "");
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }

  // Some numbers from 1 to `count`; all of them if STARWAKE_EXHAUSTIVE is set.
  std::vector<int> drawn(int draws, int count) {
    const bool all = std::getenv("STARWAKE_EXHAUSTIVE") != nullptr;
    std::vector<int> numbers(all ? count : draws);
    std::iota(numbers.begin(), numbers.end(), 1);
    for (int& number : numbers)
      number = all ? number : static_cast<int>(random_.between(1, count + 1));
    return numbers;
  }

  Scratch scratch_;
  Random random_{1};
  std::string right_ = tags_of(run("", "--backend cpu"));
};

TEST_P(FaultyDriver, AnyFailedCallIsNamedOrHarmless) {
  ASSERT_THAT(right_, HasSubstr("<search_likelihood>"));
  int refusals = 0;
  for (const auto& [call, count] : calls_of_a_run()) {
    for (const int index : drawn(1, count)) {
      const std::string failure = fmt::format("LAYER_FAIL={}:{}", call, index);
      SCOPED_TRACE(failure);
      // What a driver fails to release is leaked.
      const Finished finished =
          run(failure + (call.starts_with("clRelease") ? " LSAN_OPTIONS=detect_leaks=0" : ""));
      if (finished.status == 0) {
        EXPECT_EQ(tags_of(finished), right_);
        continue;
      }
      ++refusals;
      const bool counts_references = call.starts_with("clRetain") || call.starts_with("clRelease");
      expect_refusal(finished, counts_references ? " Object failed" : call);
      EXPECT_THAT(finished.err, testing::ContainsRegex("pthread|an OpenCL|the OpenCL loader"));
    }
  }
  EXPECT_GE(refusals, 15);
}

TEST_P(FaultyDriver, ASkippedLaunchNeverYieldsAResult) {
  const int launches = calls_of_a_run().at(kLaunch);
  // Chunks follow the clock, so a run may make fewer launches than another.
  for (const int index : drawn(5, launches)) {
    SCOPED_TRACE(index);
    std::filesystem::remove(scratch_ / "calls");
    const Finished finished = run(fmt::format("LAYER_CALLS=calls LAYER_SKIP={}", index));
    if (logged_calls().at(kLaunch) >= index) expect_refusal(finished, "skipped a launch");
  }
}

TEST_P(FaultyDriver, LimitsGiveTheSameResultOrOneSentence) {
  for (const char* limit : {"LAYER_GROUP=1", "LAYER_GROUP=64", "LAYER_GROUP=256", "LAYER_WARP=8",
                            "LAYER_WARP=48", "LAYER_WARP=64", "LAYER_LOCAL=8192"}) {
    EXPECT_EQ(tags_of(run(kGpu + " " + limit)), right_) << limit;
  }
  for (const auto& [limit, cause] : {std::pair("LAYER_LOCAL=1024", "local memory"),
                                     {"LAYER_MEMORY=140000", "too little"},
                                     {"LAYER_NO_DOUBLE=1", "no double precision"},
                                     {"OCL_ICD_VENDORS=.", "no opencl device was found"}}) {
    const Finished finished = run(limit);
    expect_refusal(finished, cause);
    EXPECT_THAT(finished.err, testing::ContainsRegex("error: [^\n]*\n$"));
  }
}

INSTANTIATE_TEST_SUITE_P(
    , FaultyDriver,
    testing::Values(App{"Nbody", nbody("0.002 0.3 12 600")},
                    App{"Separation", fmt::format("starwake-separation -i -a {0}/stripe.lua -s "
                                                  "{0}/stars.txt.gz -f",
                                                  (kExamples / "separation").string())}),
    [](const auto& info) { return info.param.name; });

Finished run_nbody(const std::string& settings, const std::string& options, const char* arguments) {
  return Scratch().run(fmt::format("{} {} {}", kLayer, settings,
                                   replaced(nbody(arguments), " -i ", " -i " + options + " ")));
}

TEST(FaultyDevice, OneThatComputesWronglyIsRefused) {
  for (const char* change :
       {"FP_CONTRACT OFF=FP_CONTRACT ON", "0.0555041086648216=0.0555041086649"}) {
    const Finished finished =
        run_nbody(fmt::format("'LAYER_SOURCE={}'", change), "--backend opencl", "0.002");
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, HasSubstr("gave wrong answers to a test")) << change;
  }
}

// The kernels that follow then meet what an earlier tree left.
TEST(FaultyDevice, ALaunchDroppedFromATreeIsNoCrashAndNoHang) {
  const char* job = "0.004 0.3 12 600";
  const Scratch scratch;
  run_nbody("LAYER_LAUNCHES=" + (scratch / "launches").string(), "--backend opencl -r", job);
  std::ifstream log(scratch / "launches");
  std::vector<std::string> kernels;
  for (std::string kernel, seconds; log >> kernel >> seconds;) kernels.push_back(kernel);
  const auto last = [&](const char* kernel) {
    return kernels.rend() - std::find(kernels.rbegin(), kernels.rend(), kernel);
  };
  for (const auto index : {last("start_tree"), last("sum_cells") - 5, last("sum_cells") - 4,
                           last("sum_cells") - 3, last("tally_tiles")}) {
    const Finished finished = run_nbody(fmt::format("LAYER_SKIP={} timeout -s KILL 200", index),
                                        "--backend opencl -r", job);
    EXPECT_THAT(finished.err, HasSubstr("skipped a launch")) << kernels.at(index - 1);
  }
}

TEST(FaultyDevice, AFailedBuildShowsItsLog) {
  const Finished finished =
      run_nbody("LAYER_SOURCE=as_ulong=as_nothing", "--backend opencl", "0.002");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, testing::ContainsRegex("clBuildProgram.*pthread.*log.*as_nothing"));
}

TEST(FaultyDevice, WithAutoTheCpuGoesOnToTheSameBits) {
  // Long enough, for one scalar thread, that `auto` takes a GPU.
  const char* job = "1.2 0.3 12 300";
  const std::string right = tags_of(run_nbody("", "--backend cpu --nthreads 1", job));
  ASSERT_THAT(right, HasSubstr("<search_likelihood>"));
  for (const char* fault : {"LAYER_FAIL=clEnqueueNDRangeKernel:900+", "LAYER_SKIP=900"}) {
    const Finished finished =
        run_nbody(kGpu + " " + fault,
                  "--backend auto --simd scalar --nthreads 1 --checkpoint-interval 0.05", job);
    EXPECT_THAT(finished.err, HasSubstr("going on with the CPU")) << fault;
    EXPECT_EQ(tags_of(finished), right) << fault;
  }
}

TEST(FaultyDevice, TheLayerCanFailEveryCallThatIsImported) {
  const std::string layer = read_file(kSourceFolder / "tests/support/opencl_layer.cpp", 1 << 20);
  std::istringstream imports(Scratch().run("nm -Du " STARWAKE_BIN_DIR "/starwake-nbody").out);
  int calls = 0;
  for (std::string word; imports >> word;) {
    if (word.find("@OPENCL") == std::string::npos) continue;
    ++calls;
    EXPECT_THAT(layer, HasSubstr(fmt::format("EXPOSE({})", word.substr(0, word.find('@')))));
  }
  EXPECT_GT(calls, 20);
}

}  // namespace
}  // namespace starwake
