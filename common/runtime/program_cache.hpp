// Compiled GPU programs on disk. The cache only saves time: whatever is wrong with it is ignored.
#pragma once

#include <optional>

#include "common/io/file.hpp"
#include "common/runtime/backend.hpp"

namespace starwake {

class CachedProgram {
 public:
  CachedProgram(const std::string& folder, const DeviceInfo& device, std::string_view source,
                std::string_view build_options);

  std::optional<std::string> load() const;
  void store(std::string_view binary) const;

 private:
  Path path_;  // empty without a cache
};

}  // namespace starwake
