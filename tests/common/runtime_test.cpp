#include <algorithm>

#include "common/random.hpp"
#include "common/runtime/program_cache.hpp"
#include "common/runtime/sort.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"

namespace starwake {
namespace {

// Of any magnitude, with the neighbours of powers of two, and of the largest value, common.
u64 any_size(Random& random) {
  const int bits = static_cast<int>(random.between(0, 65));
  const u64 power = bits == 64 ? 0 : u64{1} << bits;
  if (random.open() < 0.5) return power + static_cast<u64>(random.between(0, 5)) - 2;
  return static_cast<u64>(random.open() * 0x1p64) & (power - 1);
}

TEST(ChunkPlan, CoversAnyRangeWithWholeBlocks) {
  Random random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const u64 items = any_size(random);
    const Occupancy device{static_cast<u32>(any_size(random) % 129),
                           static_cast<u32>(any_size(random)),
                           static_cast<u32>(trial % 2 == 0 ? any_size(random) : 132)};
    const u64 block = device.block();
    const double seconds = trial % 100 == 0   ? NAN
                           : trial % 100 == 1 ? INFINITY
                                              : std::ldexp(random.open(), trial % 90 - 20);
    const ChunkPlan plan(items, block, seconds, random.between(0, 200));
    ASSERT_EQ(plan.count() == 0, items == 0);
    ASSERT_EQ(plan.border(0), 0U);
    ASSERT_EQ(plan.border(plan.count()), items);
    for (const u64 pick : {u64{0}, plan.count() - 1, any_size(random)}) {
      if (items == 0) break;
      const u64 chunk = pick % plan.count();
      ASSERT_EQ(plan.border(chunk) % block, 0U);
      ASSERT_LT(plan.border(chunk), plan.border(chunk + 1));
    }
  }
}

TEST(ChunkPlan, AimsAtTheFrequency) {
  const u64 block = Occupancy{32, 64, 132}.block();
  EXPECT_EQ(block, 270'336U);
  EXPECT_EQ(ChunkPlan(1000 * block, block, 2, 60).count(), 120U);
  EXPECT_EQ(ChunkPlan(1000 * block, block, 2, 0).count(), 1U);
  EXPECT_EQ(ChunkPlan(3 * block + 1, block, 2, 60).count(), 4U);
}

// Stretches of items that take one second alternate with stretches of items that take four.
TEST(KernelPace, ChunksOfUnevenItemsStayNearTheirAim) {
  constexpr double kAim = 400;
  KernelPace pace(1);
  std::vector<double> times;
  for (u64 first = 0; first < 100'000;) {
    const auto count = static_cast<u64>(kAim / pace.cautious_seconds(1));
    double seconds = 0;
    for (u64 item = first; item < first + count; ++item) seconds += item / 1000 % 2 == 0 ? 4 : 1;
    if (pace.is_timed()) times.push_back(seconds);
    pace.learn(static_cast<double>(count), seconds, true);
    first += count;
  }
  EXPECT_LT(std::ranges::max(times), 1.25 * kAim);
  EXPECT_GT(std::ranges::min(times), kAim / 4.1);
}

TEST(KernelPace, NeitherLatencyNorAHeldUpHostCutsWorkSmallForLong) {
  KernelPace pace(1);
  pace.learn(1, 1e6, true);
  EXPECT_EQ(pace.expected_seconds(10), 40);  // the first launch may have been compiled
  for (const bool was_cut : {false, true}) {
    pace.learn(1, 1e3, was_cut);
    pace.learn(1, 1, true);
    EXPECT_EQ(pace.cautious_seconds(1), was_cut ? 8 : 1);
    for (int launch = 0; launch < 400; ++launch) pace.learn(1, 1, true);
    EXPECT_EQ(pace.cautious_seconds(1), 1);
  }
}

TEST(Device, ResultsDependNeitherOnTheBackendNorOnTheChunks) {
  constexpr size_t kCount = 600'001;
  std::vector<u64> first;
  for (ComputeOptions options : every_way_to_compute()) {
    for (const double frequency : {1e-3, 1e6}) {
      options.target_frequency = frequency;
      Device device = open_device(options);
      int chunks = 0;
      device.on_chunk = [&](double) { ++chunks; };
      Kernel kernel = device.kernel(runtime_kernels::program, "known_answers");
      const Array<u64> answers = device.allocate<u64>(kCount);
      device.run(kernel, {kCount, 200}, answers);
      if (first.empty()) first = device.read(answers, kCount);
      EXPECT_TRUE(device.read(answers, kCount) == first) << device.info().description();
      EXPECT_TRUE(device.is_cpu() || (chunks > 1) == (frequency > 1)) << chunks;
    }
  }
}

TEST(Device, AQueueOfShortLaunchesStillLetsTheHostPause) {
  struct : Host {
    void yield() override { ++yields; }
    int yields = 0;
  } host;
  for (const BackendKind backend : {BackendKind::kCpu, BackendKind::kOpenCl}) {
    ComputeOptions options;
    options.backend = backend;
    options.target_frequency = 1e-3;
    Device device(choose_device(options, 0), options, host);
    Kernel kernel = device.kernel(runtime_kernels::program, "known_answers");
    const Array<u64> answers = device.allocate<u64>(1);
    for (int launch = 0; launch < 2000; ++launch) {
      if (launch == 2) host.yields = 0;  // the first two are timed
      device.run(kernel, {1, 200}, answers);
    }
    EXPECT_GE(host.yields, 2);
  }
}

TEST(Device, EveryWayToWaitGivesTheResult) {
  std::vector<u64> first;
  for (const int mode : {-2, -1, 0, 2}) {
    ComputeOptions options;
    options.backend = BackendKind::kOpenCl;
    options.polling_mode = mode;
    options.wait_factor = mode == 0 ? 0 : 2;
    Device device = open_device(options);
    Kernel kernel = device.kernel(runtime_kernels::program, "known_answers");
    const Array<u64> answers = device.allocate<u64>(50'000);
    device.run(kernel, {answers.size(), 2000}, answers);
    if (first.empty()) first = device.read(answers, answers.size());
    EXPECT_TRUE(device.read(answers, answers.size()) == first) << mode;
  }
}

// The last launch is expected to take years.
TEST(Device, AWildEstimateIsNotSleptThrough) {
  ComputeOptions options;
  options.backend = BackendKind::kOpenCl;
  options.responsive = false;
  Device device = open_device(options);
  Kernel kernel = device.kernel(runtime_kernels::program, "known_answers");
  const Array<u64> answers = device.allocate<u64>(50'000);
  for (int launch = 0; launch < 2; ++launch) device.run(kernel, {1, 200}, answers);
  device.run(kernel, {answers.size(), 1e12}, answers);
  EXPECT_NE(device.read(answers, answers.size()).back(), 0U);
}

TEST(ProgramCache, IsKeyedByEverythingAndHarmlessWhenDamaged) {
  const Scratch scratch;
  DeviceInfo device;
  const auto cached = [&](const char* source = "source", const char* options = "options") {
    return CachedProgram(scratch / "", device, source, options);
  };
  cached().store("binary");
  EXPECT_EQ(cached().load(), "binary");
  EXPECT_FALSE(cached("other").load() || cached("source", "other").load());
  for (std::string* part : {&device.name, &device.driver}) {
    *part = "other";
    EXPECT_FALSE(cached().load());
    part->clear();
  }
  const std::string name = scratch.names().at(0);
  const std::string stored = scratch.read(name);
  for (const std::string& damaged :
       {std::string(), stored.substr(0, 35), replaced(stored, "binary", "binarx")}) {
    scratch.write(name, damaged);
    EXPECT_FALSE(cached().load());
  }
  const CachedProgram unwritable("/dev/null/cache", device, "source", "options");
  unwritable.store("binary");
  EXPECT_FALSE(unwritable.load());
}

TEST(Sorter, SortsAnyCountWithTiesByIndex) {
  Random random(2);
  const auto as_pair = [](const SortEntry& entry) { return std::pair(entry.key, entry.index); };
  for (const ComputeOptions& options : every_way_to_compute()) {
    Device device = open_device(options);
    for (const size_t count : {1, 2, 16, 17, 128, 129, 1025, 20'011}) {
      std::vector<SortEntry> entries(count);
      for (size_t i = 0; i < count; ++i) entries[i] = {count - i, any_size(random) >> 1};
      Array<SortEntry> array;
      device.assign(array, entries);
      Sorter(device, count).sort(array);
      std::ranges::sort(entries, {}, as_pair);
      EXPECT_TRUE(std::ranges::equal(device.read(array, count), entries, {}, as_pair, as_pair))
          << count << " on " << device.info().description();
    }
  }
}

TEST(DeviceChoice, ANamedBackendThatIsMissingIsAnError) {
  ComputeOptions options;
  options.backend = BackendKind::kOpenCl;
  options.platform_vendor = "nobody";
  EXPECT_EQ(choose_device(options, 0).info.backend, BackendKind::kOpenCl);
  options.device = 99;
  EXPECT_THAT(error_of([&] { choose_device(options, 0); }), HasSubstr("no opencl device has that"));
  options.backend = BackendKind::kAuto;
  EXPECT_EQ(choose_device(options, INFINITY).info.backend, BackendKind::kCpu);
}

TEST(DeviceChoice, TheListNamesEveryBackend) {
  const Finished listed = Scratch().run("starwake devices");
  EXPECT_EQ(listed.status, 0);
  for (const char* part : {"--backend cpu", "--backend opencl --platform 0 --device 0",
                           "--backend cuda", "auto takes"}) {
    EXPECT_THAT(listed.out, HasSubstr(part));
  }
}

}  // namespace
}  // namespace starwake
