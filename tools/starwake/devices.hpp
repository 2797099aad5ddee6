// `starwake devices`.
#pragma once

#include "common/app/session.hpp"

namespace starwake {

int list_devices(const Words& words, Session& session);

}  // namespace starwake
