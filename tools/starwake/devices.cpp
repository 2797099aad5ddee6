#include <fmt/format.h>

#include <cmath>

#include "common/runtime/choice.hpp"
#include "tools/starwake/devices.hpp"

namespace starwake {

int list_devices(const Words& words, Session& /*session*/) {
  ComputeOptions options = options_from_environment();
  CommandLine line("starwake devices", "[OPTION...]", "starwake devices");
  add_compute_options(line, options);
  if (!line.parse_only_options(words)) return 0;

  std::vector<const char*> sets;
  for (const Simd simd : supported_simd()) sets.push_back(name_of(simd));
  const std::string cpu = cpu_candidate(options).info.description();
  fmt::print("--backend cpu\n    {}; --simd may be {}\n", cpu, fmt::join(sets, ", "));
  for (const auto& [backend, find] : {std::pair(BackendKind::kOpenCl, &opencl_candidates),
                                      std::pair(BackendKind::kCuda, &cuda_candidates)}) {
    const std::vector<Candidate> found = find(options);
    if (found.empty()) fmt::print("--backend {}\n    no device was found\n", name_of(backend));
    for (const auto& [info, open] : found) {
      fmt::print(
          "--backend {}{} --device {}\n    {}: {}, {} compute units, {} MiB; {}\n",
          name_of(backend),
          backend == BackendKind::kOpenCl ? fmt::format(" --platform {}", info.platform) : "",
          info.index, info.name, info.is_gpu ? "GPU" : "CPU", info.occupancy.compute_units,
          info.memory >> 20, info.driver);
      if (!info.problem.empty()) fmt::print("    It cannot be used: {}\n", info.problem);
    }
  }
  options.backend = BackendKind::kAuto;
  fmt::print("\nauto takes\n    for a job of a second or so: {}\n    for a longer one: {}\n", cpu,
             choose_device(options, INFINITY).info.description());
  return 0;
}

}  // namespace starwake
