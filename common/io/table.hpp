// The one reader of text tables: stars, parameters, histograms and bodies.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"

namespace starwake {

// A finite decimal number that fills the whole word. A plus sign and Fortran's D are allowed.
std::optional<double> parse_number(std::string_view word);

// The word in quotes, shortened and printable, for a message.
std::string quoted(std::string_view word);

// Walks the lines of a text, skipping blank ones and `#` comments, and splits them into fields at
// blanks, tabs, commas, semicolons and any `extra_separators`.
class TableReader {
 public:
  // `name` is used in messages. The text must outlive the reader.
  TableReader(std::string name, std::string_view text, std::string_view extra_separators = "");

  // Moves to the next line that has a field; false at the end.
  bool next_line();

  std::string_view line() const { return line_; }
  int line_number() const { return line_number_; }
  const std::vector<std::string_view>& fields() const { return fields_; }
  bool starts_with_number() const { return parse_number(fields_.front()).has_value(); }

  // True if no field is a number, as in a row of column names.
  bool is_heading() const;

  // The field's value; throws, naming `what`, if it is missing or something else.
  double number(size_t field, std::string_view what) const;
  long long integer(size_t field, std::string_view what, long long least, long long most) const;

  // An error that names the file and the current line.
  template <class... Args>
  Error error(fmt::format_string<Args...> format, Args&&... args) const {
    return Error("{}:{}: {}", name_, line_number_,
                 fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  enum class Kind : unsigned char { kText, kBlank, kDelimiter, kComment, kLineEnd };

  std::string name_;
  std::string_view rest_;
  std::string_view line_;
  int line_number_ = 0;
  std::vector<std::string_view> fields_;
  Kind kinds_[256] = {};
};

}  // namespace starwake
