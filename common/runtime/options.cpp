#include "common/runtime/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "common/io/table.hpp"

namespace starwake {
namespace {

using Names = std::array<const char*, 4>;
constexpr Names kBackendNames = {"auto", "cpu", "opencl", "cuda"};
constexpr Names kSimdNames = {"scalar", "avx2", "avx512", "neon"};

long index_in(const Names& names, const std::string& name, const char* what) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw Error("{} is not {}; choose from {}", starwake::quoted(name), what,
                fmt::join(names, ", "));
  }
  return found - names.begin();
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

const char* name_of(BackendKind backend) { return kBackendNames[static_cast<int>(backend)]; }
const char* name_of(Simd simd) { return kSimdNames[static_cast<int>(simd)]; }

BackendKind backend_named(const std::string& name) {
  return static_cast<BackendKind>(index_in(kBackendNames, name, "a backend"));
}

Simd simd_named(const std::string& name) {
  return static_cast<Simd>(index_in(kSimdNames, name, "an instruction set"));
}

ComputeOptions options_from_environment() {
  ComputeOptions options;
  if (const std::string name = variable("STARWAKE_BACKEND"); !name.empty()) {
    options.backend = backend_named(name);
  }
  if (const std::string cache = variable("XDG_CACHE_HOME"); !cache.empty()) {
    options.cache_folder = cache + "/starwake";
  } else if (const std::string home = variable("HOME"); !home.empty()) {
    options.cache_folder = home + "/.cache/starwake";
  }
  return options;
}

}  // namespace starwake
