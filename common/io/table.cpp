#include "common/io/table.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

namespace starwake {

namespace {

// NaN if it is no number.
inline double value_of(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const char* end = word.data() + word.size();
  const auto [stop, error] = fast_float::from_chars(word.data(), end, value);
  if (error != std::errc() || !std::isfinite(value)) return NAN;
  if (stop == end) return value;
  if (*stop != 'D' && *stop != 'd') return NAN;
  std::string respelled(word);
  respelled[stop - word.data()] = 'e';
  return parse_number(respelled).value_or(NAN);
}

}  // namespace

std::optional<double> parse_number(std::string_view word) {
  const double value = value_of(word);
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

std::string quoted(std::string_view word) {
  constexpr size_t kLongest = 40;
  std::string shown(word.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return fmt::format("\"{}{}\"", shown, word.size() > kLongest ? "..." : "");
}

TableReader::TableReader(std::string name, std::string_view text, std::string_view extra_separators)
    : name_(std::move(name)), rest_(text) {
  const auto mark = [this](std::string_view characters, Kind kind) {
    for (const unsigned char c : characters) kinds_[c] = kind;
  };
  mark(" \t\v\f\"", Kind::kBlank);
  mark(extra_separators, Kind::kBlank);
  mark(",;", Kind::kDelimiter);
  mark("#", Kind::kComment);
  mark("\r\n", Kind::kLineEnd);
}

bool TableReader::next_line() {
  constexpr size_t kMostFields = 1 << 24;
  const char* const end = rest_.data() + rest_.size();
  const auto kind_at = [&](const char* at) {
    return at == end ? Kind::kLineEnd : kinds_[static_cast<unsigned char>(*at)];
  };
  fields_.clear();
  while (fields_.empty() && !rest_.empty()) {
    ++line_number_;
    const char* at = rest_.data();
    int delimiters = 1;  // since the last field; the line's start counts as one
    for (Kind kind = kind_at(at); kind < Kind::kComment; kind = kind_at(at)) {
      const char* const start = at++;
      if (kind == Kind::kDelimiter) ++delimiters;
      if (kind != Kind::kText) continue;
      // Skipping an empty cell would shift the later ones into the wrong columns.
      if (delimiters > 1) throw error("field {} is empty", fields_.size() + 1);
      if (fields_.size() == kMostFields) throw error("the line has over {} fields", kMostFields);
      while (kind_at(at) == Kind::kText) ++at;
      fields_.emplace_back(start, at - start);
      delimiters = 0;
    }
    line_ = {rest_.data(), at};
    while (kind_at(at) != Kind::kLineEnd) ++at;
    rest_ = {at, end};
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(1, rest_.size()));
  }
  return !fields_.empty();
}

bool TableReader::is_heading() const {
  return std::ranges::none_of(fields_, [](auto field) { return parse_number(field).has_value(); });
}

double TableReader::number(size_t field, std::string_view what) const {
  if (field >= fields_.size()) throw error("{} is missing", what);
  const double value = value_of(fields_[field]);
  if (std::isnan(value))
    throw error("{} must be a finite number, not {}", what, quoted(fields_[field]));
  return value;
}

long long TableReader::integer(size_t field, std::string_view what, long long least,
                               long long most) const {
  const double value = number(field, what);
  if (value != std::floor(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    throw error("{} must be a whole number from {} to {}, not {}", what, least, most, value);
  }
  return static_cast<long long>(value);
}

}  // namespace starwake
