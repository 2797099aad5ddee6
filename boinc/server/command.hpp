#pragma once

#include "common/app/session.hpp"

namespace starwake::boinc {

int run_server_command(const Words& words, Session& session);

}  // namespace starwake::boinc
