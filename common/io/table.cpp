#include "common/io/table.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "common/io/input_file.hpp"
#include "common/io/table_syntax.hpp"

namespace starwake {

namespace {

using namespace table_syntax;

constexpr size_t kLongestLine = 16 << 20;

// NaN if it is no number.
inline double value_of(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = fast_float::from_chars(word.begin(), word.end(), value);
  if (error != std::errc() || !std::isfinite(value)) return NAN;
  if (stop == word.end()) return value;
  if (*stop != 'D' && *stop != 'd') return NAN;
  std::string respelled(word);
  respelled[stop - word.data()] = 'e';
  return parse_number(respelled).value_or(NAN);
}

// The same, with a decimal comma and a typeset minus sign allowed.
inline double value_in_table(std::string_view word) {
  const double value = value_of(word);
  if (!std::isnan(value)) return value;
  constexpr std::string_view kMinus = "\xE2\x88\x92";
  std::string respelled(word);
  if (word.starts_with(kMinus)) respelled.replace(0, kMinus.size(), "-");
  std::ranges::replace(respelled, ',', '.');
  return value_of(respelled);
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

std::string comment_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, ' ');
  return text.empty() ? "#\n" : "# " + text + "\n";
}

TableReader::TableReader(std::string name, std::string_view text, std::string_view extra_separators)
    : name_(std::move(name)), rest_(text) {
  const auto mark = [this](std::string_view characters, Kind kind) {
    for (const unsigned char c : characters) kinds_[c] = kind;
  };
  mark(kBlanks, Kind::kBlank);
  mark("\"", Kind::kQuote);
  mark(extra_separators, Kind::kBlank);
  mark(",;", Kind::kDelimiter);
  mark("#", Kind::kComment);
}

TableReader::TableReader(InputFile& file, std::string_view extra_separators,
                         std::function<void(std::string_view)> observe)
    : TableReader(file.path(), "", extra_separators) {
  file_ = &file;
  observe_ = std::move(observe);
}

bool TableReader::has_more() {
  if (!rest_.empty() || file_ == nullptr) return !rest_.empty();
  buffer_.erase(0, whole_bytes_);
  whole_bytes_ = 0;
  while (whole_bytes_ == 0) {
    const size_t searched = buffer_.size() - std::min<size_t>(buffer_.size(), 1);
    if (buffer_.size() > kLongestLine) {
      throw Error("{}:{}: the line is longer than the limit of {} MiB", name_, line_number_ + 1,
                  kLongestLine >> 20);
    }
    if (!file_->append_to(buffer_)) {
      whole_bytes_ = buffer_.size();
      break;
    }
    // A carriage return at the very end may be half of a line end.
    std::string_view fresh = std::string_view(buffer_).substr(searched);
    if (fresh.ends_with('\r')) fresh.remove_suffix(1);
    const size_t end = fresh.find_last_of("\r\n");
    if (end != std::string_view::npos) whole_bytes_ = searched + end + 1;
  }
  if (line_number_ == 0) {
    const size_t unfinished = buffer_.size() - whole_bytes_;
    remove_byte_order_mark(name_, buffer_);
    whole_bytes_ = buffer_.size() - unfinished;
  }
  rest_ = {buffer_.data(), whole_bytes_};
  if (observe_) observe_(rest_);
  return !rest_.empty();
}

void TableReader::take_line() {
  if (line_number_ == INT32_MAX) throw error("there are too many lines");
  ++line_number_;
  // Searching a window keeps a file whose lines all end in the other character linear.
  constexpr size_t kWindow = 256;
  size_t size = 0;
  for (size_t found = kWindow; found == kWindow; size += found) {
    std::string_view window = rest_.substr(size, kWindow);
    window = window.substr(0, window.find('\n'));
    found = window.substr(0, window.find('\r')).size();
  }
  whole_line_ = rest_.substr(0, size);
  line_ = rest_.substr(0, size);
  rest_.remove_prefix(size);
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(1, rest_.size()));
}

void TableReader::split_loosely() {
  const char* at = line_.data();
  const char* const end = at + line_.size();
  int delimiters = 1;  // since the last field; the line's start counts as one
  size_t empty_field = 0;
  bool may_have_decimal_comma = false;
  while (at != end) {
    const Kind kind = kind_of(*at);
    if (kind == Kind::kComment && starts_with_comment({at, end})) break;
    const char* const start = at++;
    if (kind == Kind::kDelimiter) {
      ++delimiters;
      may_have_decimal_comma |= *start == ',' && at != end && is_digit(*at);
    }
    if (kind != Kind::kText && kind != Kind::kComment) continue;
    if (delimiters > 1 && empty_field == 0) empty_field = fields_.size() + 1;
    if (fields_.size() == kMostFields) throw error("the line has over {} fields", kMostFields);
    while (at != end && kind_of(*at) == Kind::kText) ++at;
    fields_.emplace_back(start, at - start);
    delimiters = 0;
  }
  line_ = {line_.begin(), at};
  if (may_have_decimal_comma) join_decimal_commas();
  // Skipping an empty cell would shift the later ones into the wrong columns.
  if (empty_field > 0 && !is_heading()) throw error("field {} is empty", empty_field);
}

void TableReader::join_decimal_commas() {
  const auto gap_before = [&](size_t i) {
    return std::string_view(fields_[i - 1].end(), fields_[i].begin());
  };
  // A key is set off from its list of values by something else than their commas.
  const bool has_key = !is_digit(fields_[0].back());
  bool is_split_otherwise = false;
  for (size_t i = 1; i < fields_.size() && !has_key; ++i)
    is_split_otherwise |= gap_before(i).find(',') == std::string_view::npos;
  if (!is_split_otherwise && line_.find('"') == std::string_view::npos) return;
  std::vector<std::string_view> joined = {fields_[0]};
  bool is_quoted = std::count(line_.begin(), fields_[0].begin(), '"') % 2 != 0;
  for (size_t i = 1; i < fields_.size(); ++i) {
    const std::string_view gap = gap_before(i);
    is_quoted ^= std::ranges::count(gap, '"') % 2 != 0;
    if (gap == "," && (is_quoted || is_split_otherwise) && is_digit(fields_[i - 1].back()) &&
        is_digit(fields_[i][0])) {
      joined.back() = {joined.back().begin(), fields_[i].end()};
    } else {
      joined.push_back(fields_[i]);
    }
  }
  fields_ = std::move(joined);
}

bool TableReader::next_line() {
  fields_.clear();
  while (fields_.empty() && has_more()) {
    take_line();
    has_cells_ ? split_row() : split_loosely();
    if (!has_rows_ && fields_.empty() && whole_line_.size() > line_.size() + 1)
      comment_ = whole_line_.substr(line_.size() + 1);
  }
  has_rows_ = true;
  return !fields_.empty();
}

bool TableReader::is_heading() const {
  return std::ranges::all_of(fields_, [](auto field) { return std::isnan(value_in_table(field)); });
}

[[gnu::flatten]] double TableReader::number(size_t field, std::string_view what) const {
  if (field >= fields_.size()) return unusual_number(field, what);
  const std::string_view word = fields_[field];
  double value = 0;
  const auto [stop, failure] = fast_float::from_chars(word.begin(), word.end(), value);
  return stop == word.end() && failure == std::errc() && std::isfinite(value)
             ? value
             : unusual_number(field, what);
}

[[gnu::noinline]] double TableReader::unusual_number(size_t field, std::string_view what) const {
  if (field >= fields_.size()) throw error("{} is missing", what);
  const std::string_view word = fields_[field];
  const double value = value_in_table(word);
  if (std::isnan(value)) throw error("{} must be a finite number, not {}", what, quoted(word));
  const auto has_point = [](std::string_view other) {
    return other.find('.') != std::string_view::npos && parse_number(other);
  };
  constexpr size_t kMostCompared = 64;
  if (word.find(',') != std::string_view::npos &&
      std::any_of(fields_.data(), fields_.data() + std::min(fields_.size(), kMostCompared),
                  has_point)) {
    throw error("{} is {}, but this line also has decimal points; leave out commas for thousands",
                what, quoted(word));
  }
  return value;
}

void TableReader::check_last(size_t field, std::string_view what) const {
  if (field + 1 < fields_.size() && parse_number(fields_[field + 1]))
    throw error("{} has too many numbers; write each without commas, as in 1234.5", what);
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
