// A script's criterion, opening angle and quadrupole switch name an accuracy: that of the
// body-by-body Barnes-Hut walk with those settings. This turns them into the tree's tolerances.
#pragma once

#include <optional>

#include "kernels/nbody/types.h"

namespace starwake::nbody {

enum class Criterion { kTreeCode, kSw93, kBh86, kExact };
constexpr const char* kCriterionNames[] = {"TreeCode", "SW93", "BH86", "Exact"};
inline const char* name_of(Criterion criterion) {
  return kCriterionNames[static_cast<int>(criterion)];
}

struct GravitySettings {
  Softening softening{};
  Criterion criterion = Criterion::kExact;
  double theta = 0;
  bool quadrupoles = false;
};

// The error allowed for one cell, relative to the self-gravity; nothing if only the direct sum
// will do, or is quicker.
std::optional<double> cell_tolerance(const GravitySettings& settings, size_t bodies);

TreeSettings tree_settings(const Softening& softening, double tolerance, double total_mass);

// Whether the quick reciprocal root would add an error that shows.
bool needs_full_precision(double tolerance);

}  // namespace starwake::nbody
