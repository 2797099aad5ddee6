// The starwake-nbody command: options in, tags and files out.
#pragma once

#include "common/app/session.hpp"

namespace starwake::nbody {

constexpr const char* kProgram = "starwake-nbody";

// Returns the exit status.
int run_command(Words words, Session& session);

}  // namespace starwake::nbody
