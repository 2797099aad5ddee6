#include "common/runtime/program_cache.hpp"

#include "common/error.hpp"

namespace starwake {

// Drivers may crash on a damaged binary, so a file starts with the digest of the rest.
constexpr size_t kDigestLength = 32;

CachedProgram::CachedProgram(const std::string& folder, const DeviceInfo& device,
                             std::string_view source, std::string_view build_options) {
  if (folder.empty()) return;
  Digest key;
  key.add(source).add(build_options).add(device.description()).add(device.driver);
  path_ = Path(folder) / ("program-" + key.hex());
}

std::optional<std::string> CachedProgram::load() const {
  try {
    const std::string stored = read_file(path_, 256 << 20);
    std::string binary = stored.substr(std::min(kDigestLength, stored.size()));
    if (stored.starts_with(Digest().add(binary).hex())) return binary;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void CachedProgram::store(std::string_view binary) const {
  if (path_.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  try {
    write_file(path_, Digest().add(binary).hex() + std::string(binary));
  } catch (const Error&) {
    return;
  }
}

}  // namespace starwake
