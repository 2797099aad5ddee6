// OpenCL 1.2 as a backend.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <algorithm>
#include <map>
#include <utility>

#include "common/error.hpp"
#include "common/runtime/backend.hpp"
#include "common/runtime/program_cache.hpp"

namespace starwake {
namespace {

constexpr size_t kGroupSize = 128;
constexpr u64 kLeastLocalMemory = 8 << 10;

std::string failure_text(const cl::Error& error) {
  return fmt::format("{} failed with OpenCL error {}", error.what(), error.err());
}

// Runs OpenCL calls, and turns a failure into an error that names the call and the device.
template <class Calls>
auto checked(const std::string& device, const Calls& calls) {
  try {
    return calls();
  } catch (const cl::Error& error) {
    if (error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE) throw_out_of_memory(device, error.what());
    throw DeviceError("{} on {}", failure_text(error), device);
  }
}

struct OpenClBuffer : Buffer {
  explicit OpenClBuffer(cl::Buffer created) : buffer(std::move(created)) {}
  const void* handle() const override { return &buffer(); }
  cl::Buffer buffer;
};

const cl::Buffer& native(const Buffer& buffer) {
  return static_cast<const OpenClBuffer&>(buffer).buffer;
}

// Setting an argument costs a call of the driver, so those that are as last time are left alone.
struct OpenClKernel {
  void set(cl_uint index, const Argument& argument) {
    const std::string_view bytes(static_cast<const char*>(argument.bytes), argument.size);
    if (index >= arguments.size()) arguments.resize(index + 1);
    if (arguments[index] == bytes) return;
    kernel.setArg(index, argument.size, argument.bytes);
    arguments[index] = bytes;
  }

  cl::Kernel kernel;
  std::vector<std::string> arguments = {};
  u64 allocations = 0;  // when those were set: a new buffer may have an old one's handle
};

class OpenClBackend : public Backend {
 public:
  OpenClBackend(const cl::Device& device, DeviceInfo info, std::string cache_folder)
      : device_(device),
        context_(device),
        queue_(context_, device),
        info_(std::move(info)),
        cache_folder_(std::move(cache_folder)),
        group_limit_(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                              device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0))),
        team_threads_(group_limit_ >= kTeamSlots ? kTeamSlots : 1) {}

  OpenClBackend(const OpenClBackend&) = delete;
  OpenClBackend& operator=(const OpenClBackend&) = delete;
  ~OpenClBackend() override { clFinish(queue_()); }

  std::unique_ptr<Buffer> allocate(size_t bytes) override {
    ++allocations_;
    return checked(info_.name, [&] {
      cl::Buffer buffer(context_, CL_MEM_READ_WRITE, bytes);
      queue_.enqueueFillBuffer(buffer, cl_uchar{0}, 0, bytes);
      return std::make_unique<OpenClBuffer>(std::move(buffer));
    });
  }

  void write(Buffer& to, size_t offset, const void* from, size_t bytes) override {
    checked(info_.name,
            [&] { queue_.enqueueWriteBuffer(native(to), CL_TRUE, offset, bytes, from); });
  }

  void read(const Buffer& from, size_t offset, void* to, size_t bytes) override {
    checked(info_.name,
            [&] { queue_.enqueueReadBuffer(native(from), CL_TRUE, offset, bytes, to); });
  }

  void copy(const Buffer& from, Buffer& to, size_t bytes) override {
    checked(info_.name, [&] { queue_.enqueueCopyBuffer(native(from), native(to), 0, 0, bytes); });
  }

  Launcher kernel(const Program& program, std::string_view name) override {
    return checked(info_.name, [&]() -> Launcher {
      if (!programs_.contains(&program)) programs_.emplace(&program, build(program));
      const auto kernel = std::make_shared<OpenClKernel>(
          OpenClKernel{{programs_.at(&program), std::string(name).c_str()}});
      const size_t group_size = std::bit_floor(
          std::min({kGroupSize, group_limit_,
                    kernel->kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_)}));
      return [this, kernel, group_size](const Launch& launch) {
        checked(info_.name, [&] { enqueue(*kernel, group_size, launch); });
      };
    });
  }

  bool is_idle() override {
    return checked(info_.name, [&] {
      if (marker_() == nullptr) {
        queue_.enqueueMarkerWithWaitList(nullptr, &marker_);
        queue_.flush();
      }
      const cl_int status = marker_.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
      if (status < 0) throw cl::Error(status, "a queued command");
      if (status == CL_COMPLETE) marker_ = cl::Event();
      return status == CL_COMPLETE;
    });
  }

  void finish() override {
    checked(info_.name, [&] {
      marker_ = cl::Event();
      queue_.finish();
    });
  }

 private:
  void enqueue(OpenClKernel& kernel, size_t group_size, const Launch& launch) {
    if (std::exchange(kernel.allocations, allocations_) != allocations_) kernel.arguments.clear();
    cl_uint index = 0;
    kernel.set(index++, {&launch.first, sizeof launch.first});
    kernel.set(index++, {&launch.end, sizeof launch.end});
    for (const Argument& argument : launch.arguments) kernel.set(index++, argument);
    const size_t items = launch.end - launch.first;
    const bool teams = launch.shape == Shape::kTeams;
    const size_t local = teams ? team_threads_ : group_size;
    const size_t groups = teams ? items : (items + local - 1) / local;
    queue_.enqueueNDRangeKernel(kernel.kernel, cl::NullRange, groups * local, local);
  }

  std::string build_log(const cl::Program& program) const {
    try {
      return "; build log:\n" + program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_);
    } catch (const cl::Error&) {
      return "";
    }
  }

  cl::Program build(const Program& source) const {
    const std::string options = fmt::format("-cl-std=CL1.2 -w -DTEAM_THREADS={}", team_threads_);
    const CachedProgram cache(cache_folder_, info_, source.opencl_source, options);
    if (const std::optional<std::string> binary = cache.load()) {
      try {
        cl::Program program(context_, {device_}, {{binary->begin(), binary->end()}});
        program.build(options.c_str());
        return program;
      } catch (const cl::Error&) {  // NOLINT(bugprone-empty-catch): build it afresh instead
      }
    }
    cl::Program program(context_, std::string(source.opencl_source));
    // Unlike Program::build, this reports its own failure even if there is no log to be had.
    const cl_int status = clBuildProgram(program(), 0, nullptr, options.c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS) {
      throw DeviceError("{} on {}{}", failure_text(cl::Error(status, "clBuildProgram")), info_.name,
                        build_log(program));
    }
    // PoCL keeps its own cache, and takes seconds to make a binary that holds every kernel.
    if (info_.driver.find("PoCL") == std::string::npos && !cache_folder_.empty()) {
      const auto binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
      cache.store({reinterpret_cast<const char*>(binary.data()), binary.size()});
    }
    return program;
  }

  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  DeviceInfo info_;
  std::string cache_folder_;
  size_t group_limit_;
  size_t team_threads_;
  u64 allocations_ = 0;
  std::map<const Program*, cl::Program> programs_;
  cl::Event marker_;  // the end of the queue, while is_idle is being polled
};

Occupancy occupancy_of(const cl::Device& device, bool is_gpu) {
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  Occupancy occupancy{is_gpu ? 32U : 8U, 32, device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()};
  if (extensions.find("cl_nv_device_attribute_query") != std::string::npos) {
    device.getInfo(CL_DEVICE_WARP_SIZE_NV, &occupancy.warp_size);
    occupancy.resident_warps = 64;
  } else if (is_gpu && extensions.find("cl_amd_device_attribute_query") != std::string::npos) {
    device.getInfo(CL_DEVICE_WAVEFRONT_WIDTH_AMD, &occupancy.warp_size);
  }
  return occupancy;
}

std::string problem_of(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() == 0) return "it has no double precision";
  if ((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_DENORM) == 0) {
    return "it flushes denormal numbers to zero, which would change results";
  }
  if (device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>() < kLeastLocalMemory) {
    return fmt::format("it has less than {} KiB of local memory", kLeastLocalMemory >> 10);
  }
  return "";
}

DeviceInfo describe(const cl::Device& device) {
  DeviceInfo info;
  info.backend = BackendKind::kOpenCl;
  info.name = "an OpenCL device";
  try {
    info.name = device.getInfo<CL_DEVICE_NAME>();
    info.vendor = device.getInfo<CL_DEVICE_VENDOR>();
    info.driver = device.getInfo<CL_DEVICE_VERSION>() + ", " + device.getInfo<CL_DRIVER_VERSION>();
    info.is_gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
    info.occupancy = occupancy_of(device, info.is_gpu);
    info.flops = info.occupancy.compute_units * (info.is_gpu ? 4e9 : 5e8);
    info.memory = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
    info.largest_allocation = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
    info.problem = problem_of(device);
  } catch (const cl::Error& error) {
    info.problem = failure_text(error);
  }
  return info;
}

// Stands in for the devices of a driver that cannot list them, which must not hide the others.
Candidate unlisted(const char* name, const cl::Error& error) {
  DeviceInfo info;
  info.backend = BackendKind::kOpenCl;
  info.name = name;
  info.problem = failure_text(error);
  return {info, nullptr};
}

std::vector<Candidate> candidates_of(const cl::Platform& platform, const std::string& cache) {
  std::vector<cl::Device> devices;
  try {
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  } catch (const cl::Error& error) {
    return {unlisted("an OpenCL platform", error)};
  }
  std::vector<Candidate> candidates;
  for (const cl::Device& device : devices) {
    const DeviceInfo info = describe(device);
    // A platform's own devices last as long as the process.
    candidates.push_back({info, [id = device(), info, cache] {
                            return checked(info.name, [&] {
                              return std::make_unique<OpenClBackend>(cl::Device(id), info, cache);
                            });
                          }});
  }
  std::stable_partition(candidates.begin(), candidates.end(),
                        [](const Candidate& c) { return c.info.is_gpu; });
  return candidates;
}

}  // namespace

std::vector<Candidate> opencl_candidates(const ComputeOptions& options) {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error& error) {
    if (error.err() == CL_PLATFORM_NOT_FOUND_KHR) return {};
    return {unlisted("the OpenCL loader", error)};
  }
  std::vector<std::vector<Candidate>> by_platform;
  for (const cl::Platform& platform : platforms) {
    std::vector<Candidate> found = candidates_of(platform, options.cache_folder);
    if (!found.empty()) by_platform.push_back(std::move(found));
  }
  std::stable_partition(by_platform.begin(), by_platform.end(),
                        [](const auto& found) { return found[0].info.is_gpu; });

  std::vector<Candidate> candidates;
  for (size_t platform = 0; platform < by_platform.size(); ++platform) {
    int index = 0;
    for (Candidate& candidate : by_platform[platform]) {
      candidate.info.platform = static_cast<int>(platform);
      candidate.info.index = index++;
      candidates.push_back(std::move(candidate));
    }
  }
  return candidates;
}

}  // namespace starwake
