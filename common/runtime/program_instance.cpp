// Compiled once for each program, with PROGRAM_NAME and PROGRAM_HEADER defined: the header's
// kernels for every instruction set, and its embedded sources for the GPUs.
#include "common/runtime/program.hpp"
#include "kernels/dialect/cpu.hpp"
#include PROGRAM_TYPES

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/runtime/program_instance.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#define CPU_KERNEL(name) make_cpu_kernel<&name>(#name, &name),

// The other targets lack a fused multiply-add; the scalar build serves their processors.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON
HWY_BEFORE_NAMESPACE();
namespace starwake::PROGRAM_NAME::HWY_NAMESPACE {
#include "kernels/dialect/lanes.h"
#include PROGRAM_HEADER
}  // namespace starwake::PROGRAM_NAME::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace starwake::PROGRAM_NAME::HWY_NAMESPACE {
static std::vector<CpuKernel> kernels() { return {KERNELS(CPU_KERNEL)}; }
}  // namespace starwake::PROGRAM_NAME::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace starwake::PROGRAM_NAME {

namespace scalar {
#include "kernels/dialect/scalar.h"
#include PROGRAM_HEADER
static std::vector<CpuKernel> kernels() { return {KERNELS(CPU_KERNEL)}; }
}  // namespace scalar

static std::vector<CpuKernel> cpu_kernels(Simd simd) {
#if HWY_TARGETS & HWY_AVX3
  if (simd == Simd::kAvx512) return N_AVX3::kernels();
#endif
#if HWY_TARGETS & HWY_AVX2
  if (simd == Simd::kAvx2) return N_AVX2::kernels();
#endif
#if HWY_TARGETS & HWY_NEON
  if (simd == Simd::kNeon) return N_NEON::kernels();
#endif
  return scalar::kernels();
}

constexpr char kOpenClSource[] =
#include "opencl_source.inc"
    ;
constexpr char kCudaSource[] =
#include "cuda_source.inc"
    ;

extern const Program program;
const Program program = {HWY_STR(PROGRAM_NAME), kOpenClSource, kCudaSource, cpu_kernels};

}  // namespace starwake::PROGRAM_NAME
#endif
