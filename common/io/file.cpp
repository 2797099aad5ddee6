#include "common/io/file.hpp"

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <utility>

#include "common/error.hpp"
#include "common/io/input_file.hpp"

namespace starwake {
namespace {

constexpr int kGzipWindow = MAX_WBITS + 16;

bool is_special(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_other(std::filesystem::status(path, ignored)) ||
         path.parent_path() == "/dev";
}

}  // namespace

std::string read_file(const Path& path, size_t limit) { return InputFile(path, limit).rest(); }

std::string read_text(const Path& path, size_t limit) {
  std::string text = read_file(path, limit);
  remove_byte_order_mark(path, text);
  return text;
}

OutputFile::OutputFile(const Path& path) : path_(path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    errno = EISDIR;
    fail();
  }
  if (!is_special(path)) {
    // Renaming onto a link would replace the link, not the file that it names.
    if (std::filesystem::is_symlink(path, ignored)) {
      path_ = path.parent_path() / std::filesystem::read_symlink(path);
    }
    static std::atomic<unsigned> serial;
    temporary_ = fmt::format("{}.{}-{}.part", path_.string(), getpid(), serial++);
  }
  file_ =
      temporary_.empty() ? std::fopen(path_.c_str(), "ab") : std::fopen(temporary_.c_str(), "wb");
  if (file_ == nullptr) fail();
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (std::fflush(file_) != 0) fail();
  if (!temporary_.empty() && fsync(fileno(file_)) != 0) fail();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() const {
  throw Error("{}: cannot be written: {}", path_.string(), std::strerror(errno));
}

void write_file(const Path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void write_rows(const Path& path, std::string head, size_t rows,
                const std::function<void(size_t, std::string&)>& append, std::string_view foot) {
  OutputFile file(path);
  std::string text = std::move(head);
  for (size_t row = 0; row < rows; ++row) {
    append(row, text);
    text += '\n';
    if (text.size() < 1 << 16) continue;
    file.write(text);
    text.clear();
  }
  file.write(text.append(foot));
  file.commit();
}

void check_writable(const Path& path, std::initializer_list<Path> inputs) {
  if (is_special(path)) return;
  for (const Path& input : inputs) {
    std::error_code differ;
    if (std::filesystem::equivalent(input, path, differ))
      throw Error("{}: the output would replace this input", input.string());
  }
  const OutputFile probe(path);
}

std::string gzip(std::string_view bytes, Packing packing) {
  z_stream stream{};
  // Arrays of doubles have few repeats to find, so the quick run-length strategy loses little.
  const int level = packing == Packing::kNone ? Z_NO_COMPRESSION : Z_BEST_SPEED;
  if (deflateInit2(&stream, level, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL, Z_RLE) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (stream.total_in != bytes.size()) throw Error("more than 4 GiB cannot be compressed");
  return packed;
}

Digest& Digest::add(std::string_view bytes) {
  return add_pieces([&](const Append& append) { append(bytes); });
}

Digest& Digest::add_pieces(const std::function<void(const Append&)>& produce) {
  XXH3_state_t state{};
  XXH3_128bits_reset_withSeed(&state, XXH3_64bits(hex_.data(), hex_.size()));
  produce([&](std::string_view bytes) { XXH3_128bits_update(&state, bytes.data(), bytes.size()); });
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  hex_ = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  return *this;
}

}  // namespace starwake
