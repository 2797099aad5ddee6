#include "boinc/allotment.hpp"

#include <boinc/app_ipc.h>

#include <algorithm>
#include <cstring>

#include "common/error.hpp"
#include "common/runtime/backend.hpp"

namespace starwake::boinc {
namespace {

// The client has names of its own for three makers, and uses the driver's for the others.
std::string gpu_type_of(const std::string& vendor) {
  const auto has = [&](const char* word) { return strcasestr(vendor.c_str(), word) != nullptr; };
  if (has("AMD") || has("Advanced Micro Devices")) return "ATI";
  if (has("NVIDIA")) return "NVIDIA";
  return has("Intel") ? "intel_gpu" : vendor;
}

void take_gpu(ComputeOptions& options, const APP_INIT_DATA& task) {
  // CUDA must be asked for, because its compiler is not part of a driver.
  const bool is_cuda = options.backend == BackendKind::kCuda;
  const int index = is_cuda ? task.gpu_device_num : task.gpu_opencl_dev_index;
  for (const Candidate& candidate : (is_cuda ? cuda_candidates : opencl_candidates)(options)) {
    const DeviceInfo& info = candidate.info;
    if (!info.is_gpu || info.index != index || gpu_type_of(info.vendor) != task.gpu_type) continue;
    if (!info.problem.empty())
      throw Error("{} cannot be used: {}", info.description(), info.problem);
    options.backend = info.backend;
    options.platform = info.platform;
    options.platform_vendor.clear();
    options.device = index;
    return;
  }
  throw DeviceError("{} GPU {} is not available", task.gpu_type, index);
}

}  // namespace

void narrow_to_allotment(ComputeOptions& options, const APP_INIT_DATA& task) {
  // A GPU task gets a fraction of a core.
  const int allotted = static_cast<int>(std::clamp(task.ncpus, 1.0, 1024.0));
  options.threads = options.threads > 0 ? std::min(options.threads, allotted) : allotted;
  // A slot is emptied after each task, and a task may not write to the home folder.
  options.cache_folder =
      task.project_dir[0] == '\0' ? "" : std::string(task.project_dir) + "/starwake-programs";
  if (task.gpu_type[0] == '\0') {
    options.backend = BackendKind::kCpu;
  } else {
    take_gpu(options, task);
  }
}

}  // namespace starwake::boinc
