// Everything that a script says, in terms that do not depend on the script's version.
#pragma once

#include "common/io/file.hpp"
#include "nbody/score/likelihood.hpp"
#include "nbody/score/observer.hpp"

namespace starwake::nbody {

struct Workunit {
  Physics physics;
  u64 steps = 0;
  double backward_time = 0;  // for the record only
  bool has_galaxy = false;
  std::string galaxy_description;  // comment lines for a histogram's header

  // With a bar, the run is repeated with today moved to the last run's best time.
  int calibration_runs = 0;
  // The share of the run from which every step is scored; nothing: only the last step.
  std::optional<double> window_start;

  ObservingSettings observing;
  std::optional<Grid> grid;
  Terms terms;
  ShapeMethod shape_method = ShapeMethod::kEmd;

  bool simple_output = true;
  bool writes_initial_state = false;
  u64 snapshot_period = 0;  // 0: none

  // Whether a histogram has the columns of the means.
  bool has_long_rows() const {
    return terms[kMeanVelocity] || terms[kMeanBeta] || terms[kMeanDistance] || terms[kMeanPmDec];
  }
};

// The work unit must have a grid, whose ranges and angular momentum replace the data's.
Scorer scorer_for(const Workunit& workunit, Histogram data);

// Adds what a script's text and arguments leave open: the seed, the clock or a file may set these.
void add_to_digest(Digest& digest, const Workunit& workunit, const Bodies& bodies);

}  // namespace starwake::nbody
