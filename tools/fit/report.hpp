// A fit's or a sweep's results, as text and as JSON. docs/fit-files.md has the format.
#pragma once

#include "tools/fit/problem.hpp"

namespace starwake::fit {

struct SweepAxis {
  size_t index;  // of the parameter
  std::vector<double> values;
};

std::string fit_table(const Ledger& ledger, const Findings& findings);
std::string sweep_table(const Ledger& ledger, const std::vector<SweepAxis>& axes);

struct Report {
  const Options& options;
  const Words& words;
  const Problem& problem;
  const Ledger& ledger;
  Findings findings;
  std::vector<SweepAxis> axes;
  double setup_seconds, compute_seconds;
};
void write_report(const Report& report);

Point best_parameters_in(const Path& result_file);

}  // namespace starwake::fit
