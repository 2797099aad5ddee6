#include "common/io/input_file.hpp"

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "common/error.hpp"

namespace starwake {
namespace {

constexpr size_t kPiece = 1 << 16;

}  // namespace

// zlib's gzread would be shorter, but can miss a checksum that has been cut off.
struct InputFile::Inflater {
  Inflater() {
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream); }

  z_stream stream{};
  int status = Z_OK;
};

InputFile::InputFile(Path path, size_t limit)
    : path_(std::move(path)), limit_(limit), file_(std::fopen(path_.c_str(), "rb"), std::fclose) {
  if (!file_) fail();
  std::error_code is_a_stream;
  const size_t size = std::filesystem::file_size(path_, is_a_stream);
  if (!is_a_stream) stored_size_ = size;
  check_size(stored_size_);
  if (!refill() || !unread_.starts_with("\x1F\x8B")) return;
  check_announced_size();
  inflater_ = std::make_unique<Inflater>();
}

InputFile::InputFile(Path path, std::string_view packed, size_t limit)
    : path_(std::move(path)),
      limit_(limit),
      file_(nullptr, std::fclose),
      unread_(packed),
      inflater_(std::make_unique<Inflater>()) {}

InputFile::~InputFile() = default;

void InputFile::fail() const {
  throw Error("{}: cannot be read: {}", path_.string(), std::strerror(errno));
}

void InputFile::check_size(size_t size) const {
  if (size > limit_)
    throw Error("{}: the file is larger than the limit of {} MiB", path_.string(), limit_ >> 20);
}

// A gzip file ends with the unpacked size of its last part, modulo 4 GiB.
void InputFile::check_announced_size() const {
  constexpr size_t kMostGrowth = 1032;
  std::uint32_t size = 0;
  const off_t end = static_cast<off_t>(stored_size_);
  if (pread(fileno(file_.get()), &size, sizeof size, end - 4) == sizeof size && size > limit_ &&
      size <= kMostGrowth * stored_size_) {
    throw Error("{}: the gzip file is cut short, or unpacks to more than the limit of {} MiB",
                path_.string(), limit_ >> 20);
  }
}

bool InputFile::refill() {
  if (!unread_.empty() || !file_) return !unread_.empty();
  piece_.resize(kPiece);
  unread_ = {piece_.data(), std::fread(piece_.data(), 1, kPiece, file_.get())};
  if (std::ferror(file_.get()) != 0) fail();
  return !unread_.empty();
}

bool InputFile::inflate_to(std::string& bytes) {
  auto& [stream, status] = *inflater_;
  if (!refill() && status == Z_STREAM_END) return false;
  if (status == Z_STREAM_END) inflateReset(&stream);
  const size_t held = bytes.size();
  bytes.resize(held + kPiece);
  stream.next_in = reinterpret_cast<const Bytef*>(unread_.data());
  stream.avail_in = std::min(unread_.size(), kPiece);
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data() + held);
  stream.avail_out = kPiece;
  status = inflate(&stream, Z_NO_FLUSH);
  if (status != Z_OK && status != Z_STREAM_END)
    throw Error("{}: cannot be read: its gzip data are cut short or damaged", path_.string());
  unread_.remove_prefix(reinterpret_cast<const char*>(stream.next_in) - unread_.data());
  bytes.resize(held + kPiece - stream.avail_out);
  return true;
}

bool InputFile::append_to(std::string& bytes) {
  const size_t held = bytes.size();
  if (!(inflater_ ? inflate_to(bytes) : refill())) return false;
  if (!inflater_) bytes += std::exchange(unread_, {});
  delivered_ += bytes.size() - held;
  check_size(delivered_);
  return true;
}

std::string InputFile::rest() {
  std::string bytes;
  bytes.reserve(stored_size_);
  while (append_to(bytes)) {
  }
  return bytes;
}

void remove_byte_order_mark(const Path& path, std::string& text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw Error("{}: the file is in UTF-16; save it as UTF-8", path.string());
}

}  // namespace starwake
