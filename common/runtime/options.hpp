// The user's choices about where and how to compute. None of them changes a result.
#pragma once

#include <optional>
#include <string>

namespace starwake {

enum class BackendKind { kAuto, kCpu, kOpenCl, kCuda };
enum class Simd { kScalar, kAvx2, kAvx512, kNeon };

struct ComputeOptions {
  BackendKind backend = BackendKind::kAuto;
  int threads = 0;           // 0: all
  std::optional<Simd> simd;  // none: the best present
  std::optional<int> platform;
  std::string platform_vendor;
  std::optional<int> device;
  double target_frequency = 60;  // launches a second
  bool responsive = true;        // false: no chunking
  double wait_factor = 0.75;     // the share of a launch's expected time that is slept through
  // -2: sleep, then poll; -1: the driver's wait; 0: sleep, then the driver's wait;
  // n > 0: sleep, then poll every n ms.
  int polling_mode = -2;
  std::string cache_folder;  // for compiled programs; empty: no cache
};

const char* name_of(BackendKind backend);
const char* name_of(Simd simd);

// Throw Error for an unknown name.
BackendKind backend_named(const std::string& name);
Simd simd_named(const std::string& name);

// The defaults, with STARWAKE_BACKEND and the user's cache folder applied.
ComputeOptions options_from_environment();

}  // namespace starwake
