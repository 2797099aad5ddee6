// The runtime's public interface: arrays and chunked kernel launches on any backend.
#pragma once

#include <array>
#include <type_traits>

#include "common/host.hpp"
#include "common/runtime/backend.hpp"
#include "common/runtime/kernel_pace.hpp"
#include "common/stopwatch.hpp"

namespace starwake {

// Device memory, zero at first. Kernels may read and write up to kPadding elements past the end.
// An array must not outlive its device.
template <class T>
class Array {
 public:
  static constexpr size_t kPadding = 2 * size_t{kMaxLanes};

  size_t size() const { return size_; }

  // The elements in place. Only for an array on the CPU.
  T* host_data() const { return *static_cast<T* const*>(buffer_->handle()); }

 private:
  friend class Device;
  std::unique_ptr<Buffer> buffer_;
  size_t size_ = 0;
};

// The distance between planes of `count` elements in one array: whole packs of lanes, and odd in
// packs so that the planes do not collide in the cache.
constexpr u32 plane_stride(size_t count) {
  return static_cast<u32>(((count + kMaxLanes - 1) / kMaxLanes | 1) * kMaxLanes);
}

// A kernel on one device, and what has been learnt about its speed.
class Kernel {
 private:
  friend class Device;
  Backend::Launcher launcher_;
  Shape shape_ = Shape::kItems;
  u64 era_ = 0;  // the device's, when the two below were learnt
  KernelPace pace_;
  u64 untimed_launches_ = 0;  // how many short launches may still be queued without timing one
};

struct Work {
  size_t items;
  double flops_per_item;  // roughly; only the first launch and changes between launches rely on it
};

// One thread uses a device at a time. Calls take effect in order.
class Device {
 public:
  // Any device but the CPU must first pass a known-answer check. Throws DeviceError.
  Device(const Candidate& candidate, ComputeOptions options, Host& host);
  // The calling thread alone.
  static Device one_thread(ComputeOptions options, Host& host);

  const DeviceInfo& info() const { return info_; }
  bool is_cpu() const { return info_.backend == BackendKind::kCpu; }
  // The threads that host code may use beside this device.
  int host_threads() const;

  template <class T>
  Array<T> allocate(size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    Array<T> array;
    array.buffer_ = allocate_bytes((count + Array<T>::kPadding) * sizeof(T));
    array.size_ = count;
    return array;
  }

  // Makes room for `count` elements. The contents are lost if the array has to grow.
  template <class T>
  void reserve(Array<T>& array, size_t count) {
    if (array.buffer_ && array.size() >= count) return;
    const size_t size = std::max(count, array.size() * 3 / 2);
    array = {};
    array = allocate<T>(size);
  }

  template <class T>
  void write(Array<T>& to, std::span<const std::type_identity_t<T>> values, size_t offset = 0) {
    check_range(offset + values.size(), to.size());
    if (values.empty()) return;
    wait();
    backend_->write(*to.buffer_, offset * sizeof(T), values.data(), values.size_bytes());
  }

  // Makes room, then writes.
  template <class T>
  void assign(Array<T>& to, std::span<const std::type_identity_t<T>> values) {
    reserve(to, values.size());
    write(to, values);
  }

  template <class T>
  void read(const Array<T>& from, std::span<std::type_identity_t<T>> to, size_t offset = 0) {
    check_range(offset + to.size(), from.size());
    if (to.empty()) return;
    verify_launches();
    backend_->read(*from.buffer_, offset * sizeof(T), to.data(), to.size_bytes());
  }

  template <class T>
  std::vector<T> read(const Array<T>& from, size_t count) {
    std::vector<T> values(count);
    read(from, std::span(values));
    return values;
  }

  template <class T>
  void copy(const Array<T>& from, Array<T>& to) {
    check_range(from.size(), to.size());
    if (from.size() > 0) backend_->copy(*from.buffer_, *to.buffer_, from.size() * sizeof(T));
  }

  Kernel kernel(const Program& program, std::string_view name, Shape shape = Shape::kItems);

  // Runs the kernel over the items, with arrays and plain values as its arguments after ITEMS.
  // Long work is cut into timed chunks, with Host::yield between them. Short work is only queued,
  // until the queue is long.
  template <class... Arguments>
  void run(Kernel& kernel, Work work, const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments) + 1> all = {argument(launch_count_),
                                                                argument(arguments)...};
    dispatch(kernel, work, std::span(all).subspan(is_cpu() ? 1 : 0));
  }

  // For runs that recur with few changes, such as a simulation's step; a backend may then submit
  // them more cheaply. Their arrays must outlive this call.
  template <class Runs>
  void run_as_one(const Runs& runs) {
    const u32 queued = queue_.launches;
    backend_->hold_launches();
    runs();
    // They take about as much of the driver's queue as this many single launches.
    constexpr u32 kWeight = 4;
    if (backend_->submit_held_launches())
      queue_.launches = std::min(queue_.launches, queued + kWeight);
  }

  // For when launches turn out to have skipped their work. Their times would make long kernels
  // pass for short ones, which are neither cut nor timed.
  void forget_speeds() { ++era_; }

  // Until everything queued is done, without spinning.
  void wait();

  // Waits, then lets the host pause or stop the job.
  void yield();

  // For work that an interrupted job must finish before it can be saved.
  void stop_yielding() { yields_ = false; }

  // How long a launch, or a queue of short ones, should keep the device busy.
  double period() const;

  // Called with the duration of every timed chunk; for benchmarks.
  std::function<void(double seconds)> on_chunk;

 private:
  template <class T>
  static Argument argument(const Array<T>& array) {
    return {array.buffer_->handle(), sizeof(void*)};
  }
  template <class T>
  static Argument argument(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>);
    return {&value, sizeof(T)};
  }

  static void check_range(size_t end, size_t size);
  std::unique_ptr<Buffer> allocate_bytes(size_t bytes);
  void dispatch(Kernel& kernel, Work work, std::span<const Argument> arguments);
  void launch(Kernel& kernel, const Launch& launch);
  void sleep_until_idle(double expected_seconds);
  void verify_launches();
  void check_known_answers();

  DeviceInfo info_;
  ComputeOptions options_;
  Host& host_;
  std::unique_ptr<Backend> backend_;
  Array<u32> launch_count_;  // as the device counts them
  u32 launches_ = 0;
  u32 verified_launches_ = 0;
  u64 era_ = 1;
  bool busy_ = false;
  Stopwatch since_busy_;
  bool yields_ = true;
  // What was launched since the last wait.
  struct Queue {
    u32 launches = 0;
    double seconds = 0;  // as the kernels were timed, each with the cost of a wait
  } queue_;
  double long_queue_share_ = 0.02;  // of those seconds, how many the last long queue really took
};

namespace runtime_kernels {
extern const Program program;
}

}  // namespace starwake
