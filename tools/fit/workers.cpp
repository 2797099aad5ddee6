#include "tools/fit/workers.hpp"

#include <atomic>
#include <mutex>
#include <numeric>
#include <thread>

#include "common/error.hpp"
#include "common/runtime/choice.hpp"

namespace starwake::fit {

size_t thread_count(const ComputeOptions& options) {
  return cpu_candidate(options).info.occupancy.compute_units;
}

void in_parallel(size_t jobs, size_t threads, const std::function<void(size_t, size_t)>& job) {
  std::atomic<size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr failure;
  const auto work = [&](size_t thread) {
    try {
      for (size_t index = next++; index < jobs; index = next++) job(index, thread);
    } catch (...) {
      next = jobs;
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t thread = 1; thread < std::min(jobs, threads); ++thread)
      others.emplace_back(work, thread);
    work(0);
  }
  if (failure) std::rethrow_exception(failure);
}

Workers::Workers(const ComputeOptions& options, double flops, Sharing sharing, Host& host)
    : options_(options), sharing_(sharing), host_(host), devices_{choose_device(options, flops)} {
  const DeviceInfo first = devices_.front().info;
  if (!first.is_gpu || options.device) return;
  const bool is_cuda = first.backend == BackendKind::kCuda;
  for (const Candidate& other : is_cuda ? cuda_candidates(options) : opencl_candidates(options)) {
    const DeviceInfo& info = other.info;
    if (info.is_gpu && info.problem.empty() && info.platform == first.platform &&
        info.index != first.index) {
      devices_.push_back(other);
    }
  }
}

DeviceInfo Workers::info() const {
  DeviceInfo all = devices_.front().info;
  for (size_t i = 1; i < devices_.size(); ++i) all.name += " + " + devices_[i].info.name;
  return all;
}

void Workers::run(size_t jobs, const std::function<void(size_t, Worker&)>& job) {
  std::vector<size_t> open(jobs);
  std::iota(open.begin(), open.end(), 0);
  std::vector<char> is_done(jobs);
  try {
    run_once(open, [&](size_t index, Worker& worker) {
      job(index, worker);
      is_done[index] = 1;
    });
  } catch (const DeviceError& error) {
    if (!falls_back_to_cpu(options_, devices_.front().info, error.what(), host_)) throw;
    workers_.clear();
    devices_ = {cpu_candidate(options_)};
    std::erase_if(open, [&](size_t index) { return is_done[index] != 0; });
    run_once(open, job);
  }
}

void Workers::run_once(const std::vector<size_t>& jobs,
                       const std::function<void(size_t, Worker&)>& job) {
  if (jobs.empty()) return;
  const DeviceInfo& info = devices_.front().info;
  const bool is_cpu = info.backend == BackendKind::kCpu;
  const size_t threads = thread_count(options_);
  size_t count = info.is_gpu ? devices_.size() * sharing_.per_gpu : 1;
  if (is_cpu && sharing_.splits_cpu) count = std::min(threads, jobs.size());
  if (count != workers_.size()) workers_ = decltype(workers_)(count);
  ComputeOptions share = options_;
  share.threads = static_cast<int>(std::max<size_t>(1, threads / count));
  in_parallel(jobs.size(), count, [&](size_t index, size_t thread) {
    std::unique_ptr<Worker>& worker = workers_[thread];
    if (!worker) {
      const Candidate device = is_cpu ? cpu_candidate(share) : devices_[thread % devices_.size()];
      worker.reset(new Worker{Device(device, share, host_), nullptr});
    }
    job(jobs[index], *worker);
  });
}

}  // namespace starwake::fit
