#include "common/checkpoint.hpp"

#include <zlib.h>

#include <bit>
#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>

#include "common/error.hpp"
#include "common/io/input_file.hpp"

namespace starwake {
namespace {

static_assert(std::endian::native == std::endian::little);

using Visit = std::function<void(const nlohmann::json&)>;

constexpr int kFormatVersion = 1;
constexpr std::string_view kMagic = "starwake checkpoint ";
constexpr size_t kSizeLimit = size_t{4} << 30;

// gzip's own checksum would miss a flipped bit in its header or padding.
std::string first_line_for(std::string_view body) {
  return fmt::format("{}{:08x}\n", kMagic,
                     crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

nlohmann::json read_saved(const Path& path) {
  std::string bytes = read_file(path, kSizeLimit);
  const std::string_view body = std::string_view(bytes).substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(first_line_for(body))) throw Error("the checksum is wrong");
  bytes = InputFile(path, body, kSizeLimit).rest();
  return nlohmann::json::from_cbor(bytes);
}

// Calls `use` with the file's map. Returns why that could not be done, or nothing.
std::string try_to_use(const Path& path, const Visit& use) {
  constexpr const char* kDamaged = "it is damaged, or not a checkpoint";
  try {
    const nlohmann::json saved = read_saved(path);
    if (saved.at("format_version") != kFormatVersion) return "a later version of Starwake wrote it";
    use(saved);
    return "";
  } catch (const Error&) {
    return kDamaged;
  } catch (const nlohmann::json::exception&) {
    return kDamaged;
  }
}

// The files whose names are the path's, a dot and more.
std::vector<Path> files_beside(const Path& path) {
  const std::string prefix = path.filename().string() + ".";
  std::vector<Path> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(
           std::filesystem::absolute(path).parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(prefix))
      found.push_back(path.parent_path() / entry.path().filename());
  }
  return found;
}

// A process that was killed while it saved leaves NAME.PID-N.part; see OutputFile.
void remove_abandoned_parts(const Path& path) {
  for (const Path& file : files_beside(path)) {
    const std::string mark = file.stem().extension();
    if (file.extension() != ".part" || mark.empty()) continue;
    char* end = nullptr;
    const auto writer = static_cast<pid_t>(std::strtol(&mark[1], &end, 10));
    std::error_code ignored;
    if (writer > 0 && *end == '-' && kill(writer, 0) != 0 && errno == ESRCH)
      std::filesystem::remove(file, ignored);
  }
}

}  // namespace

Checkpoint::Checkpoint(Path path, std::string app, std::string digest, Host& host)
    : path_(std::move(path)), app_(std::move(app)), digest_(std::move(digest)), host_(host) {}

std::string Checkpoint::try_restore(const Path& path, const Visit& restore) const {
  bool is_foreign = false;
  const std::string reason = try_to_use(path, [&](const nlohmann::json& saved) {
    is_foreign = saved.at("app") != app_ || saved.at("inputs_digest") != digest_;
    if (!is_foreign) restore(saved.at("state"));
  });
  return is_foreign ? "it belongs to other inputs" : reason;
}

void Checkpoint::open(const Visit& restore) {
  const Path given = path_;
  remove_abandoned_parts(given);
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

void Checkpoint::save(nlohmann::json state) {
  try {
    // Another run in this folder may have taken the name since it was chosen.
    if (!is_ours_) open([](const nlohmann::json&) {});
    std::string body;
    nlohmann::json::to_cbor({{"format_version", kFormatVersion},
                             {"app", app_},
                             {"inputs_digest", digest_},
                             {"state", std::move(state)}},
                            body);
    // Packing would save 15% of the bytes, and take several times as long as all the rest.
    body = gzip(body, Packing::kNone);
    OutputFile file(path_);
    file.write(first_line_for(body));
    file.write(body);
    file.commit();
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

void for_each_checkpoint(const Path& path, const Visit& visit) {
  std::vector<Path> files = files_beside(path);
  // Only the spare names, such as NAME.0123abcd-1: an output beside them may be huge.
  std::erase_if(files, [](const Path& file) { return file.extension().string().find('-') != 9; });
  files.push_back(path);
  for (const Path& file : files) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored)) continue;
    try_to_use(file, [&](const nlohmann::json& saved) { visit(saved.at("state")); });
  }
}

nlohmann::json packed(std::span<const double> values) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
  return nlohmann::json::binary({bytes, bytes + values.size_bytes()});
}

std::vector<double> unpacked(const nlohmann::json& from) {
  const auto& bytes = from.get_binary();
  if (bytes.size() % sizeof(double) != 0) throw Error("an array is cut short");
  std::vector<double> values(bytes.size() / sizeof(double));
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::uint8_t*>(values.data()));
  return values;
}

}  // namespace starwake
