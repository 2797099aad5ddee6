#pragma once

#include <charconv>
#include <string>

namespace starwake {

// As printf's %*.*f. For long tables: std::to_chars is several times as quick as fmt 9 at this.
inline void append_fixed(std::string& text, double value, int decimals, long width = 0) {
  char digits[400];  // the largest double has 309 before the point
  char* const end =
      std::to_chars(digits, std::end(digits), value, std::chars_format::fixed, decimals).ptr;
  if (end - digits < width) text.append(width - (end - digits), ' ');
  text.append(digits, end);
}

}  // namespace starwake
