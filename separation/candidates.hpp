// A list of work units, in no more memory than their numbers take: there may be millions.
#pragma once

#include "common/host.hpp"
#include "common/io/input_file.hpp"
#include "separation/model.hpp"

namespace starwake::separation {

class Candidates {
 public:
  Candidates() = default;
  // There must be at least one, and all must have the same number of streams.
  explicit Candidates(std::span<const Parameters> units);

  // A text table, or NumPy's format if the name ends in .npy; one work unit a row.
  static Candidates read(const Path& path, size_t streams, Host& host);
  std::string npy() const;

  size_t size() const { return bytes_.size() / row_bytes(); }
  size_t streams() const { return streams_; }
  std::string_view bytes() const { return bytes_; }

  Parameters operator[](size_t unit) const;
  std::vector<Parameters> slice(size_t first, size_t count) const;
  void truncate(size_t count) { bytes_.resize(count * row_bytes()); }

 private:
  size_t row_bytes() const { return Parameters::count_for(streams_) * sizeof(double); }
  void append(double value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void read_npy(InputFile& file, Host& host);
  void read_table(InputFile& file, Host& host);

  size_t streams_ = 0;
  std::string bytes_;  // a string, so that a file's contents need no copy
};

}  // namespace starwake::separation
