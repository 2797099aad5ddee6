// CUDA as a backend: the same kernel sources, compiled at run time by NVRTC.
#include <fmt/format.h>

#include <array>
#include <map>

#include "common/error.hpp"
#include "common/runtime/backend.hpp"
#include "common/runtime/cuda_graphs.hpp"
#include "common/runtime/program_cache.hpp"

namespace starwake {
namespace {

using cuda::api;
using cuda::Handle;

struct CudaBuffer : Buffer {
  CudaBuffer() = default;
  CudaBuffer(const CudaBuffer&) = delete;
  CudaBuffer& operator=(const CudaBuffer&) = delete;
  ~CudaBuffer() override { api().cuMemFree_v2(pointer); }
  const void* handle() const override { return &pointer; }
  cuda::Pointer pointer = 0;
};

cuda::Pointer native(const Buffer& buffer) {
  return static_cast<const CudaBuffer&>(buffer).pointer;
}

int attribute(const DeviceInfo& info, int device, cuda::Attribute which) {
  int value = 0;
  CUDA_CALL(cuDeviceGetAttribute, &value, which, device);
  return value;
}

std::string compile(const DeviceInfo& info, std::string_view source,
                    std::span<const char* const> options) {
  Handle program = nullptr;
  CUDA_CALL(nvrtcCreateProgram, &program, std::string(source).c_str(), "kernels", 0, nullptr,
            nullptr);
  const std::unique_ptr<Handle, int (*)(Handle*)> owner(&program, api().nvrtcDestroyProgram);
  size_t size = 0;
  if (api().nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) != 0) {
    CUDA_CALL(nvrtcGetProgramLogSize, program, &size);
    std::string log(size, '\0');
    CUDA_CALL(nvrtcGetProgramLog, program, log.data());
    throw DeviceError("nvrtcCompileProgram failed on {}; build log:\n{}", info.name, log.c_str());
  }
  CUDA_CALL(nvrtcGetCUBINSize, program, &size);
  std::string binary(size, '\0');
  CUDA_CALL(nvrtcGetCUBIN, program, binary.data());
  return binary;
}

// The primary context is kept until the process ends: making it again takes most of a second.
class CudaBackend : public Backend {
 public:
  CudaBackend(int device, DeviceInfo description, std::string cache_folder)
      : info(std::move(description)),
        cache_folder_(std::move(cache_folder)),
        architecture_(fmt::format("--gpu-architecture=sm_{}{}",
                                  attribute(info, device, cuda::kCapabilityMajor),
                                  attribute(info, device, cuda::kCapabilityMinor))) {
    CUDA_CALL(cuDevicePrimaryCtxRetain, &context_, device);
    enter();
    CUDA_CALL(cuStreamCreate, &stream_, cuda::kNonBlockingStream);
  }

  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;
  ~CudaBackend() override {
    api().cuCtxSetCurrent(context_);
    api().cuStreamSynchronize(stream_);
    graphs_.reset();
    for (const auto& [program, module] : modules_) api().cuModuleUnload(module);
    api().cuStreamDestroy_v2(stream_);
  }

  std::unique_ptr<Buffer> allocate(size_t bytes) override {
    enter();
    auto buffer = std::make_unique<CudaBuffer>();
    CUDA_CALL(cuMemAlloc_v2, &buffer->pointer, bytes);
    CUDA_CALL(cuMemsetD8Async, buffer->pointer, 0, bytes, stream_);
    return buffer;
  }

  // Copies from and to pageable memory return only when that memory is no longer needed.
  void write(Buffer& to, size_t offset, const void* from, size_t bytes) override {
    enter();
    CUDA_CALL(cuMemcpyHtoDAsync_v2, native(to) + offset, from, bytes, stream_);
  }

  void read(const Buffer& from, size_t offset, void* to, size_t bytes) override {
    enter();
    CUDA_CALL(cuMemcpyDtoHAsync_v2, to, native(from) + offset, bytes, stream_);
  }

  void copy(const Buffer& from, Buffer& to, size_t bytes) override {
    enter();
    CUDA_CALL(cuMemcpyDtoDAsync_v2, native(to), native(from), bytes, stream_);
  }

  Launcher kernel(const Program& program, std::string_view name) override {
    enter();
    if (!modules_.contains(&program)) modules_.emplace(&program, build(program));
    Handle function = nullptr;
    CUDA_CALL(cuModuleGetFunction, &function, modules_.at(&program), std::string(name).c_str());
    return [this, function](const Launch& launch) {
      held_.emplace_back(function, launch);
      if (!is_holding_) enter();
    };
  }

  void hold_launches() override { is_holding_ = true; }

  bool submit_held_launches() override {
    is_holding_ = false;
    if (held_.empty()) return false;
    CUDA_CALL(cuCtxSetCurrent, context_);
    graphs_->launch(std::exchange(held_, {}), stream_);
    return true;
  }

  bool is_idle() override {
    enter();
    const int status = api().cuStreamQuery(stream_);
    if (status == cuda::kNotReady) return false;
    cuda::check(status, "cuStreamQuery", info.name);
    return true;
  }

  void finish() override {
    enter();
    CUDA_CALL(cuStreamSynchronize, stream_);
  }

 private:
  // Comes before every operation: the current context belongs to the thread, and a device may move
  // between threads; and launches that were held back must keep their place in the order.
  void enter() {
    CUDA_CALL(cuCtxSetCurrent, context_);
    is_holding_ = false;
    for (const cuda::HeldLaunch& launch : std::exchange(held_, {})) {
      CUDA_CALL(cuLaunchKernel, launch.function, launch.blocks, 1, 1, launch.threads, 1, 1, 0,
                stream_, launch.parameters(pointers_).arguments, nullptr);
    }
  }

  Handle build(const Program& program) const {
    const std::string team = fmt::format("-DTEAM_THREADS={}", int{kTeamSlots});
    const std::array options = {architecture_.c_str(), team.c_str(), "--fmad=false", "--std=c++17"};
    const CachedProgram cache(cache_folder_, info, program.cuda_source,
                              fmt::to_string(fmt::join(options, " ")));
    Handle module = nullptr;
    const std::optional<std::string> cached = cache.load();
    if (cached && api().cuModuleLoadData(&module, cached->data()) == cuda::kSuccess) return module;
    const std::string binary = compile(info, program.cuda_source, options);
    CUDA_CALL(cuModuleLoadData, &module, binary.data());
    cache.store(binary);
    return module;
  }

  DeviceInfo info;
  std::string cache_folder_;
  std::string architecture_;
  Handle context_ = nullptr;
  Handle stream_ = nullptr;
  std::map<const Program*, Handle> modules_;
  bool is_holding_ = false;
  std::vector<cuda::HeldLaunch> held_;
  std::vector<const void*> pointers_;
  std::unique_ptr<cuda::Graphs> graphs_ = std::make_unique<cuda::Graphs>(info);
};

void describe(DeviceInfo& info, int device) {
  std::array<char, 256> name{};
  CUDA_CALL(cuDeviceGetName, name.data(), name.size() - 1, device);
  info.name = name.data();
  const u32 warp = attribute(info, device, cuda::kWarpSize);
  info.occupancy = {warp, attribute(info, device, cuda::kThreadsPerMultiprocessor) / warp,
                    static_cast<u32>(attribute(info, device, cuda::kMultiprocessors))};
  info.flops = info.occupancy.compute_units * 4e9;
  size_t memory = 0;
  CUDA_CALL(cuDeviceTotalMem_v2, &memory, device);
  info.memory = info.largest_allocation = memory;
  int version = 0;
  CUDA_CALL(cuDriverGetVersion, &version);
  info.driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
  if (!api().has_compiler) {
    info.problem = "NVRTC (libnvrtc) is not installed";
    return;
  }
  int minor = 0;
  CUDA_CALL(nvrtcVersion, &version, &minor);
  info.driver += fmt::format(", NVRTC {}.{}", version, minor);
}

}  // namespace

std::vector<Candidate> cuda_candidates(const ComputeOptions& options) {
  int count = 0;
  if (!api().has_driver || api().cuInit(0) != 0 || api().cuDeviceGetCount(&count) != 0) return {};
  std::vector<Candidate> candidates;
  for (int index = 0; index < count; ++index) {
    DeviceInfo info;
    info.backend = BackendKind::kCuda;
    info.name = "a CUDA device";
    info.vendor = "NVIDIA Corporation";
    info.is_gpu = true;
    info.index = index;
    int device = 0;
    try {
      CUDA_CALL(cuDeviceGet, &device, index);
      describe(info, device);
    } catch (const DeviceError& error) {
      info.problem = error.what();
    }
    candidates.push_back({info, [device, info, cache = options.cache_folder] {
                            return std::make_unique<CudaBackend>(device, info, cache);
                          }});
  }
  return candidates;
}

}  // namespace starwake
