#include "separation/candidates.hpp"

#include <cstring>

#include "common/io/input_file.hpp"
#include "common/io/table.hpp"

namespace starwake::separation {
namespace {

constexpr size_t kSizeLimit = size_t{2} << 30;

// Version 1.0: this, two bytes of length, and a Python dictionary that ends with a line.
constexpr std::string_view kNpyMagic("\x93NUMPY\x01\x00", 8);
constexpr size_t kNpyPreamble = kNpyMagic.size() + 2;

std::string npy_dictionary(size_t rows, size_t columns) {
  return fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}), }}", rows,
                     columns);
}

}  // namespace

Candidates::Candidates(std::span<const Parameters> units) : streams_(units.front().streams.size()) {
  bytes_.reserve(units.size() * row_bytes());
  for (const Parameters& unit : units) {
    for (const double value : unit.values()) append(value);
  }
}

Candidates Candidates::read(const Path& path, size_t streams, Host& host) {
  InputFile file(path, kSizeLimit);
  Candidates units;
  units.streams_ = streams;
  path.extension() == ".npy" ? units.read_npy(file, host) : units.read_table(file, host);
  if (units.size() == 0) throw Error("{}: there are no candidates", path.string());
  return units;
}

void Candidates::read_npy(InputFile& file, Host& host) {
  const size_t columns = Parameters::count_for(streams_);
  const auto refusal = [&] {
    return Error("{}: {} streams need a whole array of float64 in C order, with {} columns",
                 file.path().string(), streams_, columns);
  };
  file.append_to(bytes_);
  const size_t end = bytes_.find('\n', kNpyPreamble);
  if (!bytes_.starts_with(kNpyMagic) || end == std::string::npos) throw refusal();
  const std::string header = bytes_.substr(kNpyPreamble, end - kNpyPreamble);
  const size_t rows = std::strtoul(&header[header.find('(') + 1], nullptr, 10);
  if (!header.starts_with(npy_dictionary(rows, columns)) || rows > kSizeLimit / row_bytes())
    throw refusal();
  // With room for the piece that finds the end.
  bytes_.erase(0, end + 1).reserve(rows * row_bytes() + (4 << 20));
  while (file.append_to(bytes_)) host.yield();
  if (bytes_.size() != rows * row_bytes()) throw refusal();
}

void Candidates::read_table(InputFile& file, Host& host) {
  const size_t columns = Parameters::count_for(streams_);
  TableReader table(file);
  while (table.next_line()) {
    if (bytes_.empty() && table.is_heading()) continue;
    if (table.fields().size() != columns) {
      throw table.error("{} streams need {} values, not {}", streams_, columns,
                        table.fields().size());
    }
    for (size_t i = 0; i < columns; ++i) append(table.number(i, "a parameter"));
    host.yield();
  }
}

std::string Candidates::npy() const {
  constexpr size_t kLength = 128 - kNpyPreamble;
  return fmt::format("{}{:c}{:c}{:<{}}\n", kNpyMagic, kLength, 0,
                     npy_dictionary(size(), Parameters::count_for(streams_)), kLength - 1) +
         bytes_;
}

Parameters Candidates::operator[](size_t unit) const {
  std::vector<double> values(Parameters::count_for(streams_));
  std::memcpy(values.data(), &bytes_[unit * row_bytes()], row_bytes());
  return Parameters::from_values(values);
}

std::vector<Parameters> Candidates::slice(size_t first, size_t count) const {
  std::vector<Parameters> units;
  units.reserve(count);
  for (size_t i = 0; i < count; ++i) units.push_back((*this)[first + i]);
  return units;
}

}  // namespace starwake::separation
