// Lists of stars: a count and then l, b and r for each, or a table with columns of those names.
#include <array>

#include "common/io/input_file.hpp"
#include "common/io/table.hpp"
#include "separation/input.hpp"

namespace starwake::separation {
namespace {

class StarReader {
 public:
  StarReader(TableReader& table, Host& host) : table_(table), host_(host) {}

  Stars read(size_t file_size) {
    if (!has_value()) throw Error("{}: there are no stars, and no number of stars", table_.name());
    // A list of plain rows, as a spreadsheet saves it, has no count.
    const size_t first_width = table_.fields().size();
    has_count_ = !named_ && first_width % 3 == 1;
    const size_t count = has_count_ ? table_.integer(field_++, "the number of stars", 0, kMostStars)
                                    : size_t{kMostStars};
    for (auto* values : columns_) values->reserve(has_count_ ? std::min(count, file_size / 6) : 0);
    while (stars_.size() < count && has_value()) named_ ? read_row(*named_) : read_three_values();
    if (has_count_ && stars_.size() < count)
      throw table_.error("the file announces {} stars but ends after {}", count, stars_.size());

    first_row_width_ = 0;
    if (!has_value()) return std::move(stars_);
    if (!has_count_) throw table_.error("there are more than {} stars", kMostStars);
    // What looked like a count may be the first row's number.
    if (first_width > 1) {
      throw table_.error(
          "the stars should end before this line, if the first number counts them; "
          "else name the columns l, b and r in a heading");
    }
    host_.note(
        table_.error("the file announces {} stars; the rows from here on are not used", count)
            .what());
    return std::move(stars_);
  }

 private:
  static constexpr std::array<std::string_view, 3> kNames = {"l", "b", "r"};

  bool has_value() {
    while (field_ == table_.fields().size()) {
      field_ = 0;
      if (!table_.next_line()) return false;
      if (!first_row_width_ && table_.is_heading()) read_heading();
    }
    return true;
  }

  // Any other heading is a title, or has its own words for l, b and r.
  void read_heading() {
    table_.read_names();
    const auto l = table_.column({"l", "glon"}, "deg");
    const auto b = table_.column({"b", "glat"}, "deg");
    const auto r = table_.column({"distance", "dist", "r"}, "kpc");
    if (!l && table_.column({"ra"}, "deg") && table_.column({"dec"}, "deg"))
      throw table_.error("the stars need Galactic coordinates, l and b, not ra and dec");
    if (const auto plain_r = table_.column({"r"}, "kpc"); plain_r && plain_r != r)
      throw table_.error("both r and another column could be the distance; rename one");
    if (l && b && !r && (*l != 0 || *b != 1))
      throw table_.error("no column is named r or distance");
    if (!l || !b || !r || (table_.names().size() == 3 && *l == 0 && *b == 1)) {
      field_ = table_.fields().size();
      return;
    }
    named_ = {*l, *b, *r};
    first_row_width_ = 0;
    table_.split_by_names();
  }

  void read_row(const std::array<size_t, 3>& named) {
    for (size_t i = 0; i < 3; ++i) columns_[i]->push_back(table_.number(named[i], kNames[i]));
    field_ = table_.fields().size();
  }

  // Values may be spread over lines in any way, but a longer row would be columns misread.
  void read_three_values() {
    const size_t width = table_.fields().size() - field_;
    if (!first_row_width_) first_row_width_ = width;
    // Six numbers are more likely six columns than two stars.
    if (!has_count_ && width != 3)
      throw table_.error(
          "without the number of stars first, or a heading that names l, b and r, a row needs "
          "three numbers, not {}",
          width);
    if (field_ == 0 && (width > 3 || first_row_width_ == 3) && width % 3 != 0)
      throw table_.error("a star needs three numbers, l, b and r, but this line has {}", width);
    for (size_t i = 0; i < 3; ++i) {
      if (!has_value()) throw table_.error("the file ends before the last star's {}", kNames[i]);
      columns_[i]->push_back(table_.number(field_++, kNames[i]));
    }
  }

  TableReader& table_;
  Host& host_;
  Stars stars_;
  std::array<std::vector<double>*, 3> columns_ = {&stars_.l, &stars_.b, &stars_.r};
  bool has_count_ = false;
  size_t field_ = 0;  // the next to be read
  std::optional<size_t> first_row_width_;
  std::optional<std::array<size_t, 3>> named_;  // the columns of l, b and r
};

}  // namespace

Stars read_stars(const Path& path, Host& host) {
  InputFile file(path, size_t{4} << 30);
  TableReader table(file);
  return StarReader(table, host).read(file.stored_size());
}

}  // namespace starwake::separation
