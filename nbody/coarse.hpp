// Cheaper runs of a work unit, for the early part of a search.
#pragma once

#include "nbody/script/script.hpp"

namespace starwake::nbody {

// Each includes those before it.
enum class Coarseness {
  kNone,
  // Only the counts are scored, so they choose the step of the window. The other terms would choose
  // it by the chance position of the remnant, whose many stars give it tiny errors.
  kCountsOnly,
  kLongSteps,  // up to 2 Myr
  kFewBodies,  // about 2,000 visible ones
};

// Call each in place of, or before, the step that it names.
void coarsen_before_evaluating(Script& script, Coarseness coarseness);
void coarsen_before_running(Bodies& bodies, Coarseness coarseness);
Scorer scorer_for(const Workunit& workunit, Histogram data, Coarseness coarseness);

}  // namespace starwake::nbody
