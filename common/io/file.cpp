#include "common/io/file.hpp"

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include "common/error.hpp"

namespace starwake {
namespace {

bool is_special(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_other(std::filesystem::status(path, ignored)) ||
         path.parent_path() == "/dev";
}

}  // namespace

std::string read_file(const Path& path, size_t limit) {
  const auto too_large = [&] {
    return Error("{}: the file is larger than the limit of {} MiB", path.string(), limit >> 20);
  };
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw Error("{}: cannot be read: {}", path.string(), std::strerror(errno));

  std::string bytes;
  std::error_code unknown_size;
  const size_t stored = std::filesystem::file_size(path, unknown_size);
  if (!unknown_size && stored > limit) throw too_large();
  constexpr size_t kPiece = 1 << 16;
  if (!unknown_size) bytes.reserve(stored + kPiece);
  for (int got = kPiece; got == kPiece;) {
    const size_t held = bytes.size();
    if (held > limit) throw too_large();
    bytes.resize(held + kPiece);
    got = gzread(file.get(), bytes.data() + held, kPiece);
    bytes.resize(held + std::max(got, 0));
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status != Z_OK) {
    throw Error("{}: cannot be read: {}", path.string(),
                status == Z_ERRNO ? std::strerror(errno) : "its gzip data are cut short or damaged");
  }
  return bytes;
}

std::string read_text(const Path& path, size_t limit) {
  std::string text = read_file(path, limit);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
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
  file_ = temporary_.empty() ? std::fopen(path_.c_str(), "ab") : std::fopen(temporary_.c_str(), "wb");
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

void check_writable(const Path& path) {
  if (!is_special(path)) const OutputFile probe(path);
}

std::string gzip(std::string_view bytes) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{};
  // Arrays of doubles have few repeats to find, so the quick run-length strategy loses little.
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL, Z_RLE) != Z_OK) {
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
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(bytes.data(), bytes.size(), XXH3_64bits(hex_.data(), hex_.size()));
  hex_ = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  return *this;
}

}  // namespace starwake
