// An n-body run's results as text.
#pragma once

#include "nbody/run.hpp"

namespace starwake::nbody {

// One line that the project's server parses. The score is negated, so that higher is better.
std::string likelihood_tag(double score, std::string_view term = "");

std::string result_tags(const Score& score, const Terms& terms);

// The comment lines above a model histogram. `provenance` are further lines, without their `#`.
std::string histogram_header(const Workunit& workunit, const Run& run,
                             std::span<const std::string> provenance);

}  // namespace starwake::nbody
