#include "common/checkpoint.hpp"

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "common/error.hpp"

namespace starwake {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int kFormatVersion = 1;
constexpr std::string_view kMagic = "starwake checkpoint\n";
constexpr size_t kSizeLimit = size_t{4} << 30;

}  // namespace

Checkpoint::Checkpoint(Path path, std::string app, std::string digest, Host& host)
    : path_(std::move(path)), app_(std::move(app)), digest_(std::move(digest)), host_(host) {}

std::string Checkpoint::try_restore(
    const Path& path, const std::function<void(const nlohmann::json&)>& restore) const {
  try {
    const std::string bytes = read_file(path, kSizeLimit);
    if (!bytes.starts_with(kMagic)) return "it is damaged, or not a checkpoint";
    const auto saved = nlohmann::json::from_cbor(bytes.begin() + kMagic.size(), bytes.end());
    if (saved.at("format_version") != kFormatVersion) return "a later version of Starwake wrote it";
    if (saved.at("app") != app_ || saved.at("inputs_digest") != digest_) {
      return "it belongs to other inputs";
    }
    restore(saved.at("state"));
    return "";
  } catch (const Error&) {
    return "it is damaged";
  } catch (const nlohmann::json::exception&) {
    return "it is damaged";
  }
}

void Checkpoint::open(const std::function<void(const nlohmann::json&)>& restore) {
  const Path given = path_;
  std::optional<Path> free_name;
  // The first spare name is tried even if the given one is free: its owner may have finished.
  for (int spare = 0;; ++spare) {
    const Path path =
        spare == 0 ? given
                   : Path(fmt::format("{}.{}-{}", given.string(), digest_.substr(0, 8), spare));
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored)) {
      path_ = free_name.value_or(path);
      if (spare > 0) return;
      free_name = path;
      continue;
    }
    const std::string reason = try_restore(path, restore);
    if (reason.empty()) {
      path_ = path;
      is_ours_ = true;
      return;
    }
    host_.note(fmt::format("{} is not resumed, and is left as it is: {}", path.string(), reason));
  }
}

void Checkpoint::save(const nlohmann::json& state) {
  try {
    // Another run in this folder may have taken the name since it was chosen.
    if (!is_ours_) open([](const nlohmann::json&) {});
    std::string bytes(kMagic);
    const nlohmann::json saved = {{"format_version", kFormatVersion},
                                  {"app", app_},
                                  {"inputs_digest", digest_},
                                  {"state", state}};
    nlohmann::json::to_cbor(saved, bytes);
    write_file(path_, gzip(bytes));
    is_ours_ = true;
  } catch (const Error& error) {
    if (!std::exchange(failure_noted_, true)) {
      host_.note(fmt::format("{}; going on without a new checkpoint", error.what()));
    }
  }
  host_.checkpoint_done();
}

void Checkpoint::remove() {
  std::error_code ignored;
  if (std::exchange(is_ours_, false)) std::filesystem::remove(path_, ignored);
}

void pack_bytes(nlohmann::json& to, const void* from, size_t size) {
  const auto* bytes = static_cast<const std::uint8_t*>(from);
  to = nlohmann::json::binary({bytes, bytes + size});
}

void unpack_bytes(const nlohmann::json& from, void* to, size_t size) {
  const auto& bytes = from.get_binary();
  if (bytes.size() != size) throw Error("an array has {} bytes, not {}", bytes.size(), size);
  std::copy(bytes.begin(), bytes.end(), static_cast<std::uint8_t*>(to));
}

}  // namespace starwake
