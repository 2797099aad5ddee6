// A file read piece by piece, so that a bad one is refused before it fills the memory.
#pragma once

#include <memory>

#include "common/io/file.hpp"

namespace starwake {

// Gzipped files are unpacked. Failures, and more than `limit` bytes, throw Error.
class InputFile {
 public:
  InputFile(Path path, size_t limit);
  // A gzipped file whose bytes are in memory, and outlive this.
  InputFile(Path path, std::string_view packed, size_t limit);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const Path& path() const { return path_; }

  // The size on disk; 0 for a pipe.
  size_t stored_size() const { return stored_size_; }

  // The rest of the contents.
  std::string rest();

  // Appends some more of the contents; false at their end.
  bool append_to(std::string& bytes);

 private:
  struct Inflater;

  [[noreturn]] void fail() const;
  void check_size(size_t size) const;
  void check_announced_size() const;
  bool refill();
  bool inflate_to(std::string& bytes);

  Path path_;
  size_t limit_;
  size_t stored_size_ = 0;
  size_t delivered_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string piece_;
  std::string_view unread_;
  std::unique_ptr<Inflater> inflater_;
};

// Takes a UTF-8 byte-order mark off the start of a text. Throws Error for that of UTF-16.
void remove_byte_order_mark(const Path& path, std::string& text);

}  // namespace starwake
