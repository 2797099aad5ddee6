#include "common/runtime/choice.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace starwake {
namespace {

// Loading a GPU driver, making a context and loading the programs.
constexpr double kGpuStartSeconds = 1.5;

// The candidates that --platform, --platform-vendor and --device leave.
std::vector<Candidate> narrowed(std::vector<Candidate> candidates, const ComputeOptions& options) {
  const auto from_vendor = [&](const Candidate& c) {
    return c.info.vendor.find(options.platform_vendor) != std::string::npos;
  };
  if (std::ranges::any_of(candidates, from_vendor)) {
    std::erase_if(candidates, std::not_fn(from_vendor));
  }
  std::erase_if(candidates, [&](const Candidate& c) {
    const bool has_platforms = c.info.backend == BackendKind::kOpenCl;
    return (has_platforms && options.platform.value_or(c.info.platform) != c.info.platform) ||
           options.device.value_or(c.info.index) != c.info.index;
  });
  std::stable_partition(candidates.begin(), candidates.end(),
                        [](const Candidate& c) { return c.info.problem.empty(); });
  return candidates;
}

Candidate named_device(const std::vector<Candidate>& found, const ComputeOptions& options) {
  const char* backend = name_of(options.backend);
  if (found.empty()) throw DeviceError("no {} device was found; is its driver installed?", backend);
  const std::vector<Candidate> left = narrowed(found, options);
  if (left.empty()) {
    throw DeviceError("no {} device has that platform and number; `starwake devices` lists them",
                      backend);
  }
  return left.front();
}

}  // namespace

Candidate choose_device(const ComputeOptions& options, double flops) {
  if (options.backend == BackendKind::kOpenCl)
    return named_device(opencl_candidates(options), options);
  if (options.backend == BackendKind::kCuda) return named_device(cuda_candidates(options), options);
  Candidate cpu = cpu_candidate(options);
  if (options.backend == BackendKind::kCpu || flops / cpu.info.flops < kGpuStartSeconds) return cpu;
  // An OpenCL platform number says nothing about CUDA's devices.
  const bool wants_opencl = options.platform.has_value();
  for (const auto& find : {cuda_candidates, opencl_candidates}) {
    if (wants_opencl && find == cuda_candidates) continue;
    for (Candidate& candidate : narrowed(find(options), options)) {
      if (candidate.info.is_gpu && candidate.info.problem.empty()) return candidate;
    }
  }
  return cpu;
}

bool falls_back_to_cpu(const ComputeOptions& options, const DeviceInfo& failed,
                       std::string_view cause, Host& host) {
  if (options.backend != BackendKind::kAuto || !failed.is_gpu) return false;
  host.note(fmt::format("{}; going on with the CPU", cause));
  return true;
}

DeviceInfo run_on_device(const ComputeOptions& options, double flops, Host& host,
                         const std::function<void(Device&)>& job) {
  const auto run = [&](const Candidate& candidate) {
    Device device(candidate, options, host);
    job(device);
    return candidate.info;
  };
  const Candidate chosen = choose_device(options, flops);
  try {
    return run(chosen);
  } catch (const DeviceError& error) {
    if (!falls_back_to_cpu(options, chosen.info, error.what(), host)) throw;
  }
  return run(cpu_candidate(options));
}

}  // namespace starwake
