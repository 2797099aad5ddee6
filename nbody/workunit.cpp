#include "nbody/workunit.hpp"

namespace starwake::nbody {

Scorer scorer_for(const Workunit& workunit, Histogram data) {
  const Grid& grid = workunit.grid.value();
  if (!grid.ranges.empty()) data.ranges = grid.ranges;
  if (grid.momentum) data.momentum = grid.momentum;
  Histogram model = empty_histogram(grid);
  model.name = "the script's makeHistogram";
  return {std::move(data), model, workunit.terms, workunit.shape_method};
}

void add_to_digest(Digest& digest, const Workunit& workunit, const Bodies& bodies) {
  const Physics& p = workunit.physics;
  const std::array settings = {p.dt, static_cast<double>(workunit.steps), p.gravity.theta,
                               p.clock_origin, p.cloud.coulomb};
  digest.add_values(settings.data(), settings.size()).add_values(&p.gravity.softening, 1);
  digest.add_values(&p.galaxy.components(), 1)
      .add_values(&p.cloud.body, 1)
      .add_values(&p.cloud_start, 1);
  // In pieces, and without the padding of a Body.
  std::vector<double> values;
  for (const auto& [x, v, mass, id, dark] : bodies) {
    values.insert(values.end(), {x.x, x.y, x.z, v.x, v.y, v.z, mass, dark ? -1.0 - id : id});
    if (values.size() < 1 << 16) continue;
    digest.add_values(values.data(), values.size());
    values.clear();
  }
  digest.add_values(values.data(), values.size());
}

}  // namespace starwake::nbody
