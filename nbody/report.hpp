// An n-body run's results as text and JSON.
#pragma once

#include "nbody/run.hpp"

namespace starwake::nbody {

// One line that the project's server parses. The score is negated, so that higher is better.
std::string likelihood_tag(double score, std::string_view term = "");

std::string result_tags(const Score& score, const Terms& terms);

// Members of the result file; see docs/results.md. `total` is the score's, clamped or not.
nlohmann::ordered_json score_json(const Score& score, double total, const Terms& terms);
nlohmann::ordered_json histogram_json(const Histogram& histogram, bool long_rows);
nlohmann::ordered_json view_json(const Workunit& workunit);

// The way back, to the bit, except that what was infinite becomes NaN. They throw what the JSON
// library does for a missing member.
Score score_of(const nlohmann::ordered_json& result);
Histogram model_of(const nlohmann::ordered_json& columns);

// The comment lines above a model histogram. `provenance` are further lines, without their `#`.
std::string histogram_header(const Workunit& workunit, const Run& run,
                             std::span<const std::string> provenance);

}  // namespace starwake::nbody
