// libFuzzer's entry: starwake-fuzz --TARGET [libFuzzer's options] CORPUS...
#include <fmt/core.h>

#include <cstdint>

#include "tests/fuzz/targets.hpp"

namespace {
const starwake::fuzz::Target* chosen = nullptr;
}

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  for (const starwake::fuzz::Target& target : starwake::fuzz::targets()) {
    if (*count > 1 && (*words)[1] == fmt::format("--{}", target.name)) chosen = &target;
  }
  if (chosen != nullptr) return 0;
  fmt::print(stderr, "The first argument must name a target:\n");
  for (const starwake::fuzz::Target& target : starwake::fuzz::targets())
    fmt::print(stderr, "  --{}\n", target.name);
  std::exit(1);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  accepts(*chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}
