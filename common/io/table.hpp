// The one reader of text tables: stars, parameters, histograms, bodies and catalogues.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"

namespace starwake {

class InputFile;

// A finite decimal number that fills the whole word. A plus sign and Fortran's D are allowed.
std::optional<double> parse_number(std::string_view word);

// The word in quotes, shortened and printable, for a message.
std::string quoted(std::string_view word);

// A comment line that holds the text, which may be a user's, and so must not be able to end it.
std::string comment_line(std::string text);

// Walks the lines of a text, skipping blank ones and `#` comments, and splits them into fields at
// blanks, tabs, commas, semicolons and any `extra_separators`. A comma between digits is a decimal
// one if it is in quotes, or if the row is split by something else.
class TableReader {
 public:
  // `name` is used in messages. The text must outlive the reader.
  TableReader(std::string name, std::string_view text, std::string_view extra_separators = "");
  // Holds only a piece of the file at a time, so a line and its fields last until the next.
  // `observe` gets each piece of the text.
  explicit TableReader(InputFile& file, std::string_view extra_separators = "",
                       std::function<void(std::string_view)> observe = {});
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;

  // Moves to the next line that has a field; false at the end.
  bool next_line();

  const std::string& name() const { return name_; }
  std::string_view line() const { return line_; }
  int line_number() const { return line_number_; }
  const std::vector<std::string_view>& fields() const { return fields_; }
  bool starts_with_number() const { return parse_number(fields_.front()).has_value(); }

  // True if no field is a number, as in a row of column names.
  bool is_heading() const;

  // Takes the names of the columns from the current line if it is a heading, or else from the
  // comment above it.
  void read_names();
  const std::vector<std::string>& names() const { return names_; }

  // The column with the first of these names. Case, blanks and punctuation do not count, and the
  // unit may follow the name.
  std::optional<size_t> column(const std::vector<std::string_view>& names,
                               std::string_view unit = "") const;

  // Splits the rows, from the first with a number, as a spreadsheet would: into one cell for each
  // name. A cell may then be empty, or hold any text in quotes.
  void split_by_names();

  // The field's value; throws, naming `what`, if it is missing or something else.
  double number(size_t field, std::string_view what) const;
  long long integer(size_t field, std::string_view what, long long least, long long most) const;

  // Throws if a number follows the field: a comma in its value would have cut that short.
  void check_last(size_t field, std::string_view what) const;

  // An error that names the file and the current line.
  template <class... Args>
  Error error(fmt::format_string<Args...> format, Args&&... args) const {
    return Error("{}:{}: {}", name_, line_number_,
                 fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  enum class Kind : unsigned char { kText, kBlank, kQuote, kDelimiter, kComment };

  Kind kind_of(char c) const { return kinds_[static_cast<unsigned char>(c)]; }
  bool has_more();
  void take_line();
  void split_loosely();
  void join_decimal_commas();
  void split_cells(std::string_view line, std::vector<std::string_view>& cells) const;
  void split_row();
  double unusual_number(size_t field, std::string_view what) const;

  std::string name_;
  InputFile* file_ = nullptr;
  std::function<void(std::string_view)> observe_;
  std::string buffer_;  // the file's whole lines that rest_ is part of, then the start of the next
  size_t whole_bytes_ = 0;
  std::string_view rest_;
  std::string_view line_;
  int line_number_ = 0;
  std::vector<std::string_view> fields_;
  Kind kinds_[256] = {};
  std::string_view whole_line_;  // with any comment
  std::string comment_;          // the last before the first row
  std::vector<std::string> names_;
  char delimiter_ = ' ';  // of the names
  bool has_cells_ = false;
  bool has_rows_ = false;
};

}  // namespace starwake
