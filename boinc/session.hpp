// An app under a BOINC client. docs/boinc-client.md says how it behaves.
#pragma once

#include "common/app/session.hpp"

namespace starwake {

// The client's session if the working folder is a BOINC slot; otherwise the terminal's, and BOINC's
// library is then never called. Call it first in main.
std::unique_ptr<Session> open_session(std::string program);

}  // namespace starwake
