#pragma once

#include "common/app/session.hpp"

namespace starwake::fit {

int run_fit(const Words& words, Session& session);
int run_sweep(const Words& words, Session& session);

}  // namespace starwake::fit
