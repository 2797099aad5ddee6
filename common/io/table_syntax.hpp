// What the two files of TableReader share.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace starwake::table_syntax {

constexpr size_t kMostFields = 1 << 20;
constexpr std::string_view kBlanks = " \t\v\f";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// A spreadsheet's failed cell must not hide its row.
inline bool starts_with_comment(std::string_view text) {
  constexpr std::array kFailures = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                    "#NUM!",   "#REF!", "#VALUE!"};
  return text.starts_with('#') &&
         std::ranges::none_of(kFailures, [&](const char* word) { return text.starts_with(word); });
}

}  // namespace starwake::table_syntax
