#include "common/runtime/device.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "common/error.hpp"

namespace starwake {
namespace {

// The CPU draws no display, so its chunks only need to keep pausing prompt.
constexpr double kCpuPeriod = 0.1;
// Chunks aim below the period, because items differ in cost.
constexpr double kChunkShare = 0.8;
// A launch of less than this share of the period is queued without a wait, and seldom timed.
constexpr double kShortShare = 0.25;
constexpr u64 kUntimedLaunches = 2048;
// A queue of short launches ends here, so that a pause is prompt, and because drivers spin when
// their own queue is full.
constexpr double kLongestQueueSeconds = 0.25;
constexpr u32 kMostQueuedLaunches = 500;
constexpr u32 kLongQueueLaunches = 100;

void sleep_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

}  // namespace

void throw_out_of_memory(std::string_view device, std::string_view call) {
  throw DeviceError("{} has too little free memory for this job ({} failed)", device, call);
}

Device::Device(const Candidate& candidate, ComputeOptions options, Host& host)
    : info_(candidate.info), options_(std::move(options)), host_(host) {
  if (!info_.problem.empty()) {
    throw DeviceError("{} cannot be used: {}", info_.description(), info_.problem);
  }
  backend_ = candidate.open();
  launch_count_ = allocate<u32>(1);
  if (!is_cpu()) check_known_answers();
}

Device Device::one_thread(ComputeOptions options, Host& host) {
  options.threads = 1;
  return {cpu_candidate(options), options, host};
}

int Device::host_threads() const {
  return static_cast<int>(
      (is_cpu() ? info_ : cpu_candidate(options_).info).occupancy.compute_units);
}

double Device::period() const { return is_cpu() ? kCpuPeriod : 1 / options_.target_frequency; }

void Device::check_range(size_t end, size_t size) {
  if (end > size) throw std::logic_error("access beyond the end of a device array");
}

std::unique_ptr<Buffer> Device::allocate_bytes(size_t bytes) {
  if (bytes > info_.largest_allocation) {
    throw DeviceError(
        "{} has too little memory: this job needs {} KiB in one piece, and it allows {}",
        info_.description(), bytes >> 10, info_.largest_allocation >> 10);
  }
  return backend_->allocate(bytes);
}

Kernel Device::kernel(const Program& program, std::string_view name, Shape shape) {
  Kernel kernel;
  kernel.launcher_ = backend_->kernel(program, name);
  kernel.shape_ = shape;
  return kernel;
}

void Device::launch(Kernel& kernel, const Launch& launch) {
  if (!busy_) since_busy_ = {};
  busy_ = !is_cpu();
  ++launches_;
  ++queue_.launches;
  kernel.launcher_(launch);
}

void Device::dispatch(Kernel& kernel, Work work, std::span<const Argument> arguments) {
  if (work.items == 0) return;
  if (work.items > INT32_MAX) throw std::logic_error("too many items for one kernel");
  const auto items = static_cast<u32>(work.items);
  KernelPace& pace = kernel.pace_;
  if (std::exchange(kernel.era_, era_) != era_) {
    pace = KernelPace(info_.flops);
    kernel.untimed_launches_ = 0;
  }
  const auto seconds_for = [&](u32 count) {
    return pace.expected_seconds(count * work.flops_per_item);
  };
  if (kernel.untimed_launches_ > 0 && seconds_for(items) < kShortShare * period()) {
    --kernel.untimed_launches_;
    if (queue_.launches >= kMostQueuedLaunches || queue_.seconds >= kLongestQueueSeconds) yield();
    queue_.seconds += seconds_for(items);
    return launch(kernel, {0, items, kernel.shape_, arguments, seconds_for(items)});
  }

  // Borders fall on whole packs of lanes whatever the warp size is.
  const u64 lanes = (info_.occupancy.block() + kTeamSlots - 1) / kTeamSlots * kTeamSlots;
  const u64 block = kernel.shape_ == Shape::kTeams ? lanes / kTeamSlots : lanes;
  const double frequency = options_.responsive || is_cpu() ? 1 / (kChunkShare * period()) : 0;
  for (u32 first = 0; first < items;) {
    yield();
    const u32 left = items - first;
    const ChunkPlan plan(left, block, pace.cautious_seconds(left * work.flops_per_item), frequency);
    const auto count = static_cast<u32>(plan.border(1));
    const Stopwatch watch;
    launch(kernel, {first, first + count, kernel.shape_, arguments, seconds_for(count)});
    // The first estimate is only a guess, which would be a bad one to sleep on.
    sleep_until_idle(pace.is_timed() ? seconds_for(count) : 0);
    const double seconds = watch.seconds();
    if (on_chunk) on_chunk(seconds);
    // The first launch's time says little, so the second one is timed too.
    kernel.untimed_launches_ = pace.is_timed() ? kUntimedLaunches : 0;
    pace.learn(count * work.flops_per_item, seconds, count < items);
    first += count;
  }
}

void Device::sleep_until_idle(double expected_seconds) {
  if (!busy_) return;
  queue_ = {};
  const int mode = options_.polling_mode;
  // An estimate may be far too high, and would stay so if it were slept through and then timed. So
  // no part of the sleep is longer than the wait so far.
  constexpr double kShortestNap = 1e-3;
  // Polls grow sparser with the wait, so the device idles for at most a small share of it.
  constexpr double kShortestPoll = 10e-6;
  constexpr double kPollShare = 0.01;
  while (mode == -1 || !backend_->is_idle()) {
    const double waited = since_busy_.seconds();
    const double nap = mode == -1 ? 0 : expected_seconds * options_.wait_factor - waited;
    if (nap > 0) {
      sleep_for(std::min(nap, std::max(kShortestNap, waited)));
    } else if (mode == -1 || mode == 0) {
      backend_->finish();
      break;
    } else {
      sleep_for(mode > 0 ? mode * 1e-3 : std::max(kShortestPoll, kPollShare * waited));
    }
  }
  busy_ = false;
}

void Device::wait() {
  const Queue queue = queue_;
  if (!busy_ || queue.launches < kLongQueueLaunches) return sleep_until_idle(0);
  sleep_until_idle(long_queue_share_ * queue.seconds);
  // It grows slowly, because the host may have been held up, and sleeping too long idles the
  // device.
  long_queue_share_ = std::min(1.25 * long_queue_share_, since_busy_.seconds() / queue.seconds);
}

void Device::yield() {
  wait();
  queue_ = {};  // the CPU never waits
  if (yields_) host_.yield();
}

void Device::verify_launches() {
  wait();
  if (is_cpu() || verified_launches_ == launches_) return;
  u32 counted = 0;
  backend_->read(*launch_count_.buffer_, 0, &counted, sizeof counted);
  if (counted != launches_) {
    throw DeviceError("{} skipped a launch: it ran {} of {}", info_.description(), counted,
                      launches_);
  }
  verified_launches_ = launches_;
}

void Device::check_known_answers() {
  const auto answers_of = [](Device& device) {
    constexpr size_t kCount = 4096;
    Kernel kernel = device.kernel(runtime_kernels::program, "known_answers");
    const Array<u64> answers = device.allocate<u64>(kCount);
    device.run(kernel, {kCount, 200}, answers);
    return device.read(answers, kCount);
  };
  Device cpu = one_thread({}, host_);
  if (answers_of(*this) != answers_of(cpu)) {
    throw DeviceError("{} cannot be used: it gave wrong answers to a test", info_.description());
  }
}

}  // namespace starwake
