#pragma once

#include <string>

namespace starwake {

// As printf's %*.*f, for 1 to 15 decimals, at a few times the speed of fmt or std::to_chars.
void append_fixed(std::string& text, double value, int decimals, long width = 0);

}  // namespace starwake
