// The ways of computing that this machine has.
#pragma once

#include "common/runtime/choice.hpp"

namespace starwake {

inline Device open_device(const ComputeOptions& options) {
  static Host host;
  return {choose_device(options, 0), options, host};
}

// The CPU, or the backend that STARWAKE_BACKEND names.
inline Device test_device() { return open_device(options_from_environment()); }

// Every instruction set, 1, 2 and 7 threads, and each OpenCL and CUDA device.
inline std::vector<ComputeOptions> every_way_to_compute() {
  std::vector<ComputeOptions> ways;
  ComputeOptions options = options_from_environment();
  options.backend = BackendKind::kCpu;
  for (const Simd simd : supported_simd()) {
    ways.push_back(options);
    ways.back().simd = simd;
  }
  for (const int threads : {1, 2, 7}) {
    ways.push_back(options);
    ways.back().threads = threads;
  }
  std::vector<Candidate> devices = opencl_candidates(options);
  if (devices.empty()) throw std::runtime_error("the tests need an OpenCL device; install PoCL");
  for (Candidate& candidate : cuda_candidates(options)) devices.push_back(std::move(candidate));
  for (const auto& [info, open] : devices) {
    options.backend = info.backend;
    options.platform = info.platform;
    options.device = info.index;
    ways.push_back(options);
  }
  return ways;
}

}  // namespace starwake
