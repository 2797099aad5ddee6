// The part of TableReader for tables whose columns have names.
#include "common/io/table.hpp"
#include "common/io/table_syntax.hpp"

namespace starwake {
namespace {

using namespace table_syntax;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// "pmRA [mas/yr]" gives "pmramasyr". Letters beyond ASCII stay.
std::string plain_name(std::string_view name) {
  std::string plain;
  for (const unsigned char c : name) {
    if (c >= 'A' && c <= 'Z') plain += static_cast<char>(c - 'A' + 'a');
    if ((c >= 'a' && c <= 'z') || is_digit(c) || c > 127) plain += static_cast<char>(c);
  }
  return plain;
}

}  // namespace

void TableReader::split_cells(std::string_view line, std::vector<std::string_view>& cells) const {
  const auto ends_cell = [&](char c) {
    return c == delimiter_ || (delimiter_ == ' ' && c == '\t');
  };
  if (delimiter_ == ' ') line = trimmed(line);
  cells.clear();
  bool is_quoted = false;
  for (size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') is_quoted = !is_quoted;
    if (at < line.size() && (is_quoted || !ends_cell(line[at]))) continue;
    std::string_view cell = trimmed(line.substr(start, at - start));
    start = at + 1;
    if (delimiter_ == ' ' && cell.empty()) continue;
    if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"')
      cell = trimmed(cell.substr(1, cell.size() - 2));
    if (cells.size() == kMostFields) throw error("the line has over {} fields", kMostFields);
    cells.push_back(cell);
  }
  if (is_quoted) throw error("a quotation mark is not closed");
}

void TableReader::split_row() {
  fields_.clear();
  if (starts_with_comment(trimmed(whole_line_))) return;
  split_cells(whole_line_, fields_);
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  if (std::ranges::all_of(fields_, is_empty)) return fields_.clear();
  while (fields_.size() > names_.size() && fields_.back().empty()) fields_.pop_back();
  if (fields_.size() != names_.size())
    throw error("this row has {} cells, but {} columns are named", fields_.size(), names_.size());
}

void TableReader::read_names() {
  const std::string_view heading = is_heading() ? whole_line_ : comment_;
  delimiter_ = ' ';
  for (const char c : {',', ';', '\t'}) {
    if (trimmed(heading).find(c) != std::string_view::npos) delimiter_ = c;
  }
  std::vector<std::string_view> cells;
  // A title or a comment may be any text.
  if (std::ranges::count(heading, '"') % 2 == 0) split_cells(heading, cells);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  names_.assign(cells.begin(), cells.end());
}

std::optional<size_t> TableReader::column(const std::vector<std::string_view>& names,
                                          std::string_view unit) const {
  for (const std::string_view name : names) {
    const std::string plain = plain_name(name);
    const auto matches = [&, with_unit = plain + plain_name(unit)](const std::string& given) {
      return plain_name(given) == plain || plain_name(given) == with_unit;
    };
    // Photometry has columns B and R beside b and r.
    const bool is_exact = std::ranges::count(names_, name) == 1;
    if (is_exact) return std::ranges::find(names_, name) - names_.begin();
    const auto found = std::ranges::find_if(names_, matches);
    if (found == names_.end()) continue;
    if (std::any_of(found + 1, names_.end(), matches))
      throw error("two columns are named {}", starwake::quoted(name));
    return found - names_.begin();
  }
  return std::nullopt;
}

void TableReader::split_by_names() {
  has_cells_ = true;
  if (!is_heading()) return split_row();
  // Rows of units and of dashes may follow the names.
  while (next_line() && is_heading()) {
  }
}

}  // namespace starwake
