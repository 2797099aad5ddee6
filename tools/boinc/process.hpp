// Runs the project's own tools.
#pragma once

#include "common/app/command_line.hpp"
#include "common/io/file.hpp"

namespace starwake::boinc {

// Runs the words, without a shell, in the folder. Returns stdout and stderr together. Throws Error,
// with that text, unless the status is 0.
std::string output_of(const Words& words, const Path& folder = ".");

}  // namespace starwake::boinc
