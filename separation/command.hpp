// The starwake-separation command: options in, tags and files out.
#pragma once

#include "common/app/session.hpp"

namespace starwake::separation {

constexpr const char* kProgram = "starwake-separation";

// Returns the exit status.
int run_command(Words words, Session& session);

}  // namespace starwake::separation
