// Each prints one line of JSON.
#pragma once

#include <algorithm>

#include "common/app/session.hpp"

namespace starwake {

int time_steps(const Words& words, Session& session);
int time_separation(const Words& words, Session& session);

inline double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

}  // namespace starwake
