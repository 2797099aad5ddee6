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

// The same for a long table, which is never in memory whole. `append` adds a row, less its line
// end.
void write_rows(const Path& path, std::string head, size_t rows,
                const std::function<void(size_t row, std::string& text)>& append,
                std::string_view foot = "");

// Throws now if write_file would, so that a long run does not end without its output; or if that
// would replace one of the inputs.
void check_writable(const Path& path, std::initializer_list<Path> inputs = {});

// The bytes in gzip format, whose checksum read_file verifies.
enum class Packing { kNone, kQuick };
std::string gzip(std::string_view bytes, Packing packing = Packing::kQuick);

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
