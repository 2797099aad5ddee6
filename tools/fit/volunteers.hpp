// Has a BOINC project's volunteers evaluate a search's trials.
#pragma once

#include "tools/fit/problem.hpp"

namespace starwake::fit {

// What fails out there or stays away is computed here, so the search is the same as a local one.
void evaluate_with_volunteers(const Options& options, Problem& problem, Host& host,
                              std::span<const Trial> trials, const Deliver& deliver);

}  // namespace starwake::fit
