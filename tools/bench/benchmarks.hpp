// Each prints one line of JSON.
#pragma once

#include <ctime>

#include "common/app/session.hpp"
#include "tools/fit/algebra.hpp"

namespace starwake {

using fit::quantile;

// Of all threads.
inline double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

int time_steps(const Words& words, Session& session);
int time_separation(const Words& words, Session& session);

}  // namespace starwake
