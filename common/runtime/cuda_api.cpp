#include "common/runtime/cuda_api.hpp"

#include <dlfcn.h>

#include <initializer_list>

#include "common/error.hpp"
#include "common/runtime/backend.hpp"

namespace starwake::cuda {
namespace {

void* open_first(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

#define STARWAKE_BIND(name, ...) \
  &&(api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #name))) != nullptr

Api load() {
  Api api;
  void* library = open_first({"libcuda.so.1"});
  api.has_driver = library != nullptr STARWAKE_CUDA_DRIVER(STARWAKE_BIND);
  if (!api.has_driver) return api;
  library = open_first({"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so",
                        "/usr/local/cuda/lib64/libnvrtc.so"});
  api.has_compiler = library != nullptr STARWAKE_NVRTC(STARWAKE_BIND);
  return api;
}

}  // namespace

const Api& api() {
  static const Api loaded = load();
  return loaded;
}

void check(int status, const char* call, const std::string& device) {
  if (status == kSuccess) return;
  const bool is_driver = call[0] == 'c';
  if (is_driver && status == kOutOfMemory) throw_out_of_memory(device, call);
  const char* reason = nullptr;
  if (is_driver) api().cuGetErrorName(status, &reason);
  throw DeviceError("{} failed with {} on {}", call,
                    reason != nullptr ? reason : fmt::format("error {}", status), device);
}

}  // namespace starwake::cuda
