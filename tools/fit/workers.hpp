// Spreads independent jobs over the cores, or over every GPU.
#pragma once

#include "common/random.hpp"
#include "common/runtime/device.hpp"

namespace starwake::fit {

size_t thread_count(const ComputeOptions& options);

// Calls job(index, thread) for each index. After an exception no job is begun; it is thrown again
// once the others have ended.
void in_parallel(size_t jobs, size_t threads, const std::function<void(size_t, size_t)>& job);

// The results of job(index, random). Each job has its own random numbers, so the threads change
// nothing.
template <class Job>
auto seeded_in_parallel(size_t jobs, size_t threads, Random& seeds, const Job& job) {
  const u32 first_seed = seeds.next_seed();
  std::vector<std::invoke_result_t<Job, size_t, Random&>> results(jobs);
  in_parallel(jobs, threads, [&](size_t index, size_t) {
    Random own(first_seed + static_cast<u32>(index));
    results[index] = job(index, own);
  });
  return results;
}

struct Worker {
  Device device;
  std::shared_ptr<void> prepared;  // whatever the jobs keep on the device
};

class Workers {
 public:
  struct Sharing {
    size_t per_gpu;
    bool splits_cpu;  // false: one worker has all the cores
  };

  // `flops` is the work of the whole fit, roughly.
  Workers(const ComputeOptions& options, double flops, Sharing sharing, Host& host);

  size_t device_count() const { return devices_.size(); }
  DeviceInfo info() const;

  // With `auto`, what a failing GPU leaves undone is done on the CPU.
  void run(size_t jobs, const std::function<void(size_t, Worker&)>& job);

 private:
  void run_once(const std::vector<size_t>& jobs, const std::function<void(size_t, Worker&)>& job);

  ComputeOptions options_;
  Sharing sharing_;
  Host& host_;
  std::vector<Candidate> devices_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace starwake::fit
