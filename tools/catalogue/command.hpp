// `starwake histogram`: a data histogram from a star catalogue.
#pragma once

#include "common/app/session.hpp"

namespace starwake::catalogue {

int run_command(const Words& words, Session& session);

}  // namespace starwake::catalogue
