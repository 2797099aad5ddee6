// The few entry points of the CUDA driver and NVRTC that Starwake uses. They are declared here and
// loaded at run time, so that one binary builds without the toolkit and runs without a driver.
#pragma once

#include <cstddef>
#include <string>

#include "kernels/types.h"

namespace starwake::cuda {

using Handle = void*;  // a context, stream, module, function, graph, node or NVRTC program
using Pointer = u64;

constexpr int kSuccess = 0;
constexpr int kOutOfMemory = 2;
constexpr int kNotReady = 600;
constexpr unsigned kNonBlockingStream = 1;

enum Attribute {
  kWarpSize = 10,
  kMultiprocessors = 16,
  kThreadsPerMultiprocessor = 39,
  kCapabilityMajor = 75,
  kCapabilityMinor = 76,
};

// CUDA_KERNEL_NODE_PARAMS_v1.
struct KernelParameters {
  Handle function;
  unsigned grid[3], block[3];
  unsigned shared_bytes;
  const void** arguments;
  void** extra;
};

#define STARWAKE_CUDA_DRIVER(X)                                                                   \
  X(cuInit, unsigned)                                                                             \
  X(cuGetErrorName, int, const char**)                                                            \
  X(cuDriverGetVersion, int*)                                                                     \
  X(cuDeviceGetCount, int*)                                                                       \
  X(cuDeviceGet, int*, int)                                                                       \
  X(cuDeviceGetName, char*, int, int)                                                             \
  X(cuDeviceGetAttribute, int*, int, int)                                                         \
  X(cuDeviceTotalMem_v2, size_t*, int)                                                            \
  X(cuDevicePrimaryCtxRetain, Handle*, int)                                                       \
  X(cuCtxSetCurrent, Handle)                                                                      \
  X(cuStreamCreate, Handle*, unsigned)                                                            \
  X(cuStreamDestroy_v2, Handle)                                                                   \
  X(cuStreamQuery, Handle)                                                                        \
  X(cuStreamSynchronize, Handle)                                                                  \
  X(cuMemAlloc_v2, Pointer*, size_t)                                                              \
  X(cuMemFree_v2, Pointer)                                                                        \
  X(cuMemsetD8Async, Pointer, unsigned char, size_t, Handle)                                      \
  X(cuMemcpyHtoDAsync_v2, Pointer, const void*, size_t, Handle)                                   \
  X(cuMemcpyDtoHAsync_v2, void*, Pointer, size_t, Handle)                                         \
  X(cuMemcpyDtoDAsync_v2, Pointer, Pointer, size_t, Handle)                                       \
  X(cuModuleLoadData, Handle*, const void*)                                                       \
  X(cuModuleUnload, Handle)                                                                       \
  X(cuModuleGetFunction, Handle*, Handle, const char*)                                            \
  X(cuGraphCreate, Handle*, unsigned)                                                             \
  X(cuGraphDestroy, Handle)                                                                       \
  X(cuGraphAddKernelNode, Handle*, Handle, const Handle*, size_t, const KernelParameters*)        \
  X(cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long)                             \
  X(cuGraphExecDestroy, Handle)                                                                   \
  X(cuGraphExecKernelNodeSetParams, Handle, Handle, const KernelParameters*)                      \
  X(cuGraphLaunch, Handle, Handle)                                                                \
  X(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    Handle, const void**, void**)

#define STARWAKE_NVRTC(X)                                                           \
  X(nvrtcVersion, int*, int*)                                                       \
  X(nvrtcCreateProgram, Handle*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                             \
  X(nvrtcDestroyProgram, Handle*)                                                   \
  X(nvrtcCompileProgram, Handle, int, const char* const*)                           \
  X(nvrtcGetProgramLogSize, Handle, size_t*)                                        \
  X(nvrtcGetProgramLog, Handle, char*)                                              \
  X(nvrtcGetCUBINSize, Handle, size_t*)                                             \
  X(nvrtcGetCUBIN, Handle, char*)

struct Api {
#define STARWAKE_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  STARWAKE_CUDA_DRIVER(STARWAKE_DECLARE)
  STARWAKE_NVRTC(STARWAKE_DECLARE)
#undef STARWAKE_DECLARE
  bool has_driver = false;
  bool has_compiler = false;
};

// Loads the libraries at the first call.
const Api& api();

// Throws a DeviceError that names the call and the device, unless the status is success.
void check(int status, const char* call, const std::string& device);

// Needs a DeviceInfo named `info`.
#define CUDA_CALL(call, ...) cuda::check(cuda::api().call(__VA_ARGS__), #call, info.name)

}  // namespace starwake::cuda
