// Separation's results as text.
#pragma once

#include <string>

#include "common/random.hpp"
#include "separation/evaluator.hpp"

namespace starwake::separation {

// The five lines that the project's server parses, or the last alone for a result that has only
// its total. `unit` counts from 0.
std::string result_tags(const Result& result, size_t unit);

// One line that says why a result is kFailedLikelihood.
std::string failure_cause(const Model& model, const Stars& stars, const Parameters& unit,
                          const Result& result);

// Each star given to one component at random.
struct Assignment {
  std::vector<int> labels;  // 0 for the background
  std::string summary;
};
Assignment assign_stars(const Model& model, const Parameters& unit, const Result& result,
                        const Memberships& memberships, Random& random);

// One line for each star: its label, and its place in the plane of the stripe.
void write_assignment(const Path& path, const Model& model, const Stars& stars,
                      const Assignment& assignment);

// CSV: l, b, r and each component's probability.
void write_memberships(const Path& path, const Stars& stars, const Memberships& memberships,
                       size_t streams);

}  // namespace starwake::separation
