// The subcommands of `starwake`. Each gets the words after its name, and returns the exit status.
#pragma once

#include "common/app/session.hpp"

namespace starwake {

int list_devices(const Words& words, Session& session);

}  // namespace starwake
