// What work will cost, from a short trial on one core of this machine. A formula would miss: the
// cost of a likelihood depends on the stripe and the streams, and that of a step on the bodies.
#pragma once

#include "tools/boinc/project.hpp"

namespace starwake::boinc {

struct Cost {
  double seconds = 0;  // of one core
  double bytes = 0;    // of memory, beyond the program's own
};

struct SeparationCost {
  Cost setup;
  double seconds_each = 0;
};

// Throws Error if the inputs cannot be read, or a candidate does not fit them.
SeparationCost estimate(const separation::InputOptions& inputs,
                        std::span<const separation::Parameters> candidates, Host& host);

struct NbodyCost {
  Cost cost;
  Words files;          // that the script reads, from its own folder
  std::string refusal;  // why the script cannot run this candidate; empty if it can
};

// Evaluates the script for every candidate, as a volunteer will.
std::vector<NbodyCost> estimate(const NbodyInputs& inputs,
                                std::span<const NbodyCandidate> candidates, Host& host);

}  // namespace starwake::boinc
