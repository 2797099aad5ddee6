// Whole files in and out. Failures throw Error with the path and the system's reason.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace starwake {

using Path = std::filesystem::path;

// The contents, unpacked if the file is gzipped. More than `limit` bytes is an error.
std::string read_file(const Path& path, size_t limit);

// The same without a leading byte-order mark.
std::string read_text(const Path& path, size_t limit);

// A file that appears whole or not at all: it is written beside its place, then synced and
// renamed. Devices and pipes, such as /dev/stdout, are written directly.
class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  Path path_;
  Path temporary_;  // empty once committed, or if the path is written directly
  std::FILE* file_ = nullptr;
};

void write_file(const Path& path, std::string_view bytes);

// Throws now if write_file would, so that a long run does not end without its output.
void check_writable(const Path& path);

// The bytes in gzip format, whose checksum read_file verifies.
std::string gzip(std::string_view bytes);

// Identifies a run's inputs: 128 bits, in hexadecimal.
class Digest {
 public:
  Digest& add(std::string_view bytes);
  template <class T>
  Digest& add_values(const T* values, size_t count) {
    return add({reinterpret_cast<const char*>(values), count * sizeof(T)});
  }
  // The same as adding, in one piece, all that `produce` hands to its argument.
  using Append = std::function<void(std::string_view)>;
  Digest& add_pieces(const std::function<void(const Append&)>& produce);
  const std::string& hex() const { return hex_; }

 private:
  std::string hex_;
};

}  // namespace starwake
