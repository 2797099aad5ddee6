// A set of kernels in every form that a backend needs. starwake_add_program in
// cmake/Programs.cmake makes one from a kernel header.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "common/runtime/options.hpp"
#include "kernels/types.h"

namespace starwake {

// The bytes of one kernel argument. For an array they are the backend's handle.
struct Argument {
  const void* bytes;
  size_t size;
};

struct CpuKernel {
  std::string_view name;
  std::vector<size_t> argument_sizes;
  void (*run)(u32 first, u32 end, const Argument* arguments);

  // Throws std::logic_error unless they have the sizes of the kernel's parameters.
  void check(std::span<const Argument> arguments) const;

  // For host code that only wants the vectors: runs on this thread, with pointers for arrays.
  template <class... Values>
  void operator()(u32 items, const Values&... values) const {
    const Argument arguments[] = {{&values, sizeof(Values)}...};  // NOLINT(*-sizeof-expression)
    check(arguments);
    run(0, items, arguments);
  }
};

struct Program {
  std::string_view name;
  std::string_view opencl_source;
  std::string_view cuda_source;
  // Only for an instruction set that this processor has.
  std::vector<CpuKernel> (*cpu_kernels)(Simd simd);
};

CpuKernel cpu_kernel(const Program& program, std::string_view name, Simd simd);

template <auto kFunction, class... Parameters>
CpuKernel make_cpu_kernel(std::string_view name, void (* /*signature*/)(u32, u32, Parameters...)) {
  const auto run = [](u32 first, u32 end, const Argument* arguments) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      kFunction(first, end, *static_cast<const Parameters*>(arguments[kIndex].bytes)...);
    }
    (std::index_sequence_for<Parameters...>());
  };
  return {name, {sizeof(Parameters)...}, run};  // NOLINT(*-sizeof-expression): some are pointers
}

}  // namespace starwake
