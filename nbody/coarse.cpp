#include "nbody/coarse.hpp"

#include <algorithm>

namespace starwake::nbody {

static void coarsen_before_evaluating(Script& script, Coarseness coarseness) {
  if (coarseness < Coarseness::kLongSteps) return;
  // A longer step would stride over the Galaxy's disk.
  constexpr double kLongestStep = 2e-3;
  constexpr double kFewestSteps = 500;
  // Scripts take about a hundredth of the dwarf's dynamical time.
  const double most_growth = coarseness == Coarseness::kLongSteps ? 8 : 24;
  script.choose_timestep = [most_growth](double time, double timestep) {
    return std::max(timestep,
                    std::min({kLongestStep, time / kFewestSteps, most_growth * timestep}));
  };
}

void coarsen_before_running(Bodies& bodies, Coarseness coarseness) {
  constexpr size_t kFewestVisible = 2000;
  const size_t stride = std::ranges::count(bodies, false, &Body::dark) / kFewestVisible;
  if (coarseness < Coarseness::kFewBodies || stride < 2) return;
  Bodies kept;
  for (const bool dark : {false, true}) {
    Bodies all;
    std::ranges::copy_if(bodies, std::back_inserter(all),
                         [dark](const Body& body) { return body.dark == dark; });
    Bodies some;
    double all_mass = 0;
    double some_mass = 0;
    for (size_t i = 0; i < all.size(); ++i) {
      all_mass += all[i].mass;
      if (i % stride == 0) some_mass += some.emplace_back(all[i]).mass;
    }
    // The sample keeps the mass and the orbit of the whole.
    const Vector drift = centre_of_mass(all).velocity - centre_of_mass(some).velocity;
    for (Body& body : some) {
      if (some_mass > 0) body.mass *= all_mass / some_mass;
      body.velocity += drift;
      kept.push_back(body);
    }
  }
  bodies = std::move(kept);
}

ScriptResult evaluate_script(Script script, Coarseness coarseness, Need grid, Need bodies,
                             Host& host, const EarlyCheck& check) {
  coarsen_before_evaluating(script, coarseness);
  ScriptResult result = evaluate_script(script, grid, bodies, host, check);
  coarsen_before_running(result.bodies, coarseness);
  return result;
}

Scorer scorer_for(const Workunit& workunit, Histogram data, Coarseness coarseness) {
  if (coarseness == Coarseness::kNone) return scorer_for(workunit, std::move(data));
  Workunit counting = workunit;
  counting.terms.reset();
  return scorer_for(counting, std::move(data));
}

}  // namespace starwake::nbody
