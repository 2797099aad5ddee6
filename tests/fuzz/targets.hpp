// Every reader of files, behind one interface. libFuzzer and the tests both call these.
#pragma once

#include <span>

#include "common/io/file.hpp"

namespace starwake::fuzz {

struct Target {
  const char* name;
  // May throw Error. Any other exception, or a result that breaks an invariant, is a fault.
  void (*read)(const Path& file);
};

std::span<const Target> targets();

// Whether the target accepts a file with these bytes.
bool accepts(const Target& target, std::string_view bytes);

}  // namespace starwake::fuzz
