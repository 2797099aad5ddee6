// Chooses the nodes that sum a density over a region. docs/separation-method.md explains how.
#pragma once

#include <array>

#include "separation/measure.hpp"

namespace starwake::separation {

// A product of three panels, each to be summed by its Gauss rule of the given order.
struct PlannedCell {
  std::array<Panel, kAxes> panels;
  std::array<u32, kAxes> orders;
};

// Cells whose sum equals the full one to rounding. Those that add nothing are left out.
std::vector<PlannedCell> plan_cells(const Region& region, const Matrix& frame,
                                    const Density& density);

}  // namespace starwake::separation
