// An OpenCL layer that alters a driver's answers. Name it in OPENCL_LAYERS, and set any of:
//
//   LAYER_GPU=VENDOR        every device is a GPU of this vendor, such as "NVIDIA Corporation"
//   LAYER_GROUP=N           the largest work-group, which is enforced
//   LAYER_WARP=N            the warp width
//   LAYER_LOCAL=BYTES       local memory
//   LAYER_MEMORY=BYTES      global memory, which is enforced
//   LAYER_NO_DOUBLE=1       no double precision
//   LAYER_SOURCE=OLD=NEW    replaces text in every program, to make it wrong or unbuildable
//   LAYER_SKIP=N            the Nth kernel launch is dropped, and reported as done
//   LAYER_FAIL=CALL:N       the Nth call of that name fails; with N+, so does every later one
//   LAYER_CALLS=FILE        gets each call's name as it is made
//   LAYER_LAUNCHES=FILE     gets each launch's kernel and its seconds on the device
//   LAYER_QUEUES=FILE       gets the name of each queue's device
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

namespace {

cl_icd_dispatch driver;   // the calls below this layer
cl_icd_dispatch altered;  // with the answers changed
cl_icd_dispatch exposed;  // and with the failures

std::optional<cl_ulong> number(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional(std::stoull(value)) : std::nullopt;
}

std::FILE* log_file(const char* name) {
  const char* path = std::getenv(name);
  return path != nullptr ? std::fopen(path, "ae") : nullptr;
}

// The way that every clGet...Info call returns a value.
struct Reply {
  size_t room;
  void* to;
  size_t* size;

  cl_int bytes(const void* from, size_t count) const {
    if (size != nullptr) *size = count;
    if (to == nullptr) return CL_SUCCESS;
    if (room < count) return CL_INVALID_VALUE;
    std::memcpy(to, from, count);
    return CL_SUCCESS;
  }
  cl_int text(const char* from) const { return bytes(from, std::strlen(from) + 1); }
  template <class T>
  cl_int value(T from) const {
    return bytes(&from, sizeof from);
  }
};

cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* to,
                  cl_uint* count) {
  if (std::getenv("LAYER_GPU") != nullptr) {
    if ((type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)) == 0) return CL_DEVICE_NOT_FOUND;
    type = CL_DEVICE_TYPE_ALL;
  }
  return driver.clGetDeviceIDs(platform, type, room, to, count);
}

cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void* to, size_t* size) {
  const Reply reply{room, to, size};
  if (const char* vendor = std::getenv("LAYER_GPU")) {
    if (what == CL_DEVICE_TYPE) return reply.value<cl_device_type>(CL_DEVICE_TYPE_GPU);
    if (what == CL_DEVICE_VENDOR) return reply.text(vendor);
    if (what == CL_DEVICE_VERSION) return reply.text("OpenCL 1.2 test layer");
  }
  if (const auto limit = number("LAYER_GROUP")) {
    if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE) return reply.value<size_t>(*limit);
    if (what == CL_DEVICE_MAX_WORK_ITEM_SIZES)
      return reply.value(std::array<size_t, 3>{*limit, *limit, *limit});
  }
  if (const auto width = number("LAYER_WARP")) {
    if (what == CL_DEVICE_EXTENSIONS) return reply.text("cl_khr_fp64 cl_nv_device_attribute_query");
    if (what == CL_DEVICE_WARP_SIZE_NV) return reply.value(static_cast<cl_uint>(*width));
  }
  if (const auto bytes = number("LAYER_LOCAL"); bytes && what == CL_DEVICE_LOCAL_MEM_SIZE)
    return reply.value(*bytes);
  if (const auto bytes = number("LAYER_MEMORY")) {
    if (what == CL_DEVICE_GLOBAL_MEM_SIZE) return reply.value(*bytes);
    if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) return reply.value(*bytes / 4);
  }
  if (number("LAYER_NO_DOUBLE") && what == CL_DEVICE_DOUBLE_FP_CONFIG)
    return reply.value<cl_device_fp_config>(0);
  return driver.clGetDeviceInfo(device, what, room, to, size);
}

// Memory that is released is not counted back.
cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* from,
                     cl_int* status) {
  static std::atomic<size_t> total = 0;
  total += bytes;
  if (total <= number("LAYER_MEMORY").value_or(SIZE_MAX))
    return driver.clCreateBuffer(context, flags, bytes, from, status);
  *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_program create_program(cl_context context, cl_uint count, const char** parts,
                          const size_t* lengths, cl_int* status) {
  const char* change = std::getenv("LAYER_SOURCE");
  if (change == nullptr)
    return driver.clCreateProgramWithSource(context, count, parts, lengths, status);
  const std::string old(change, std::strchr(change, '='));
  const std::string fresh = change + old.size() + 1;
  std::string source = parts[0];
  for (size_t at = 0; (at = source.find(old, at)) != std::string::npos; at += fresh.size())
    source.replace(at, old.size(), fresh);
  const char* text = source.c_str();
  return driver.clCreateProgramWithSource(context, 1, &text, nullptr, status);
}

class LaunchLog {
 public:
  bool is_on() const { return file_ != nullptr; }

  void add(cl_kernel kernel, cl_event event) {
    std::array<char, 64> name{};
    driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
    const std::scoped_lock lock(mutex_);
    pending_.emplace_back(name.data(), event);
  }

  void write_finished() {
    const std::scoped_lock lock(mutex_);
    for (; !pending_.empty(); pending_.pop_front()) {
      const auto& [name, event] = pending_.front();
      const cl_ulong end = time_of(event, CL_PROFILING_COMMAND_END);
      if (end == 0) return;
      const cl_ulong nanoseconds = end - time_of(event, CL_PROFILING_COMMAND_START);
      std::fprintf(file_, "%s %.9f\n", name.c_str(), 1e-9 * static_cast<double>(nanoseconds));
      driver.clReleaseEvent(event);
    }
  }

 private:
  static cl_ulong time_of(cl_event event, cl_profiling_info what) {
    cl_ulong time = 0;
    driver.clGetEventProfilingInfo(event, what, sizeof time, &time, nullptr);
    return time;
  }

  std::FILE* file_ = log_file("LAYER_LAUNCHES");
  std::mutex mutex_;
  std::deque<std::pair<std::string, cl_event>> pending_;
};
LaunchLog launch_log;

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties properties, cl_int* status) {
  if (static std::FILE* const log = log_file("LAYER_QUEUES"); log != nullptr) {
    std::array<char, 256> name{};
    driver.clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr);
    std::fprintf(log, "%s\n", name.data());
  }
  if (launch_log.is_on()) properties |= CL_QUEUE_PROFILING_ENABLE;
  return driver.clCreateCommandQueue(context, device, properties, status);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_list,
              cl_event* event) {
  static std::atomic<cl_ulong> launches = 0;
  if (++launches == number("LAYER_SKIP")) return CL_SUCCESS;
  if (local != nullptr && local[0] > number("LAYER_GROUP").value_or(SIZE_MAX))
    return CL_INVALID_WORK_GROUP_SIZE;
  cl_event timer = nullptr;
  const cl_int status =
      driver.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, waits, wait_list,
                                    launch_log.is_on() && event == nullptr ? &timer : event);
  if (timer != nullptr) launch_log.add(kernel, timer);
  return status;
}

cl_int finish(cl_command_queue queue) {
  const cl_int status = driver.clFinish(queue);
  launch_log.write_finished();
  return status;
}

bool is_to_fail(const std::string& call, cl_ulong made) {
  const char* setting = std::getenv("LAYER_FAIL");
  if (setting == nullptr || !std::string(setting).starts_with(call + ":")) return false;
  char* end = nullptr;
  const cl_ulong first = std::strtoull(setting + call.size() + 1, &end, 10);
  return made == first || (made > first && *end == '+');
}

// Routes one entry of the table through the log and the failures.
template <auto kEntry, class Result, class... Arguments>
void expose(const char* call, Result (* /*signature*/)(Arguments...)) {
  static const std::string name = call;
  static std::atomic<cl_ulong> made = 0;
  static std::FILE* const log = log_file("LAYER_CALLS");
  exposed.*kEntry = [](Arguments... arguments) -> Result {
    if (log != nullptr) std::fprintf(log, "%s\n", name.c_str()), std::fflush(log);
    if (!is_to_fail(name, ++made)) return (altered.*kEntry)(arguments...);
    if constexpr (std::is_pointer_v<Result>) {
      *std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)) = CL_OUT_OF_RESOURCES;
      return nullptr;
    } else {
      return CL_OUT_OF_RESOURCES;
    }
  };
}

// Every call that Starwake makes; a test holds this list to the programs' imports.
void expose_all() {
#define EXPOSE(call) expose<&cl_icd_dispatch::call>(#call, driver.call);
  EXPOSE(clBuildProgram)
  EXPOSE(clCreateBuffer)
  EXPOSE(clCreateCommandQueue)
  EXPOSE(clCreateContext)
  EXPOSE(clCreateKernel)
  EXPOSE(clCreateProgramWithBinary)
  EXPOSE(clCreateProgramWithSource)
  EXPOSE(clEnqueueCopyBuffer)
  EXPOSE(clEnqueueFillBuffer)
  EXPOSE(clEnqueueMarkerWithWaitList)
  EXPOSE(clEnqueueNDRangeKernel)
  EXPOSE(clEnqueueReadBuffer)
  EXPOSE(clEnqueueWriteBuffer)
  EXPOSE(clFinish)
  EXPOSE(clFlush)
  EXPOSE(clGetDeviceIDs)
  EXPOSE(clGetDeviceInfo)
  EXPOSE(clGetEventInfo)
  EXPOSE(clGetKernelWorkGroupInfo)
  EXPOSE(clGetPlatformIDs)
  EXPOSE(clGetProgramBuildInfo)
  EXPOSE(clGetProgramInfo)
  EXPOSE(clReleaseCommandQueue)
  EXPOSE(clReleaseContext)
  EXPOSE(clReleaseDevice)
  EXPOSE(clReleaseEvent)
  EXPOSE(clReleaseKernel)
  EXPOSE(clReleaseMemObject)
  EXPOSE(clReleaseProgram)
  EXPOSE(clRetainDevice)
  EXPOSE(clRetainKernel)
  EXPOSE(clRetainMemObject)
  EXPOSE(clSetKernelArg)
}

}  // namespace

// NOLINTBEGIN(readability-*): the loader fixes these names.
extern "C" cl_int clGetLayerInfo(cl_layer_info what, size_t room, void* to, size_t* size) {
  if (what != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  return Reply{room, to, size}.value<cl_layer_api_version>(CL_LAYER_API_VERSION_100);
}

extern "C" cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* below, cl_uint* own_entries,
                              const cl_icd_dispatch** own) {
  *own_entries = std::min<cl_uint>(entries, sizeof driver / sizeof(void*));
  std::memcpy(&driver, below, *own_entries * sizeof(void*));
  altered = driver;
  altered.clGetDeviceIDs = device_ids;
  altered.clGetDeviceInfo = device_info;
  altered.clCreateBuffer = create_buffer;
  altered.clCreateProgramWithSource = create_program;
  altered.clCreateCommandQueue = create_queue;
  altered.clEnqueueNDRangeKernel = launch;
  altered.clFinish = finish;
  exposed = altered;
  expose_all();
  *own = &exposed;
  return CL_SUCCESS;
}
// NOLINTEND(readability-*)
