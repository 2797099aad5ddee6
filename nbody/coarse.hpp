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

void coarsen_before_running(Bodies& bodies, Coarseness coarseness);

// Call these in place of their namesakes. The first gives bodies that are already coarsened.
ScriptResult evaluate_script(Script script, Coarseness coarseness, Need grid, Need bodies,
                             Host& host, const EarlyCheck& check = {});
Scorer scorer_for(const Workunit& workunit, Histogram data, Coarseness coarseness);

}  // namespace starwake::nbody
