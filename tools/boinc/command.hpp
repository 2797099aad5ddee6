// `starwake boinc`: the commands of a project's server. docs/boinc.md is their manual.
#pragma once

#include "common/app/session.hpp"

namespace starwake::boinc {

int run_server_command(const Words& words, Session& session);

}  // namespace starwake::boinc
