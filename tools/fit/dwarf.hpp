// A dwarf in an astronomer's terms.
#pragma once

#include "nbody/workunit.hpp"
#include "tools/fit/problem.hpp"

namespace starwake::fit {

constexpr size_t kDwarfQuantities = 6;

// The numbers of dwarf_quantities, from the bodies at the start and at the reported step.
Answer measure_dwarf(const nbody::Workunit& workunit, const nbody::Bodies& first,
                     const nbody::Bodies& last);

// The values are the first measurement's. The errors are the scatter of the others.
std::vector<Derived> dwarf_quantities(const Rows& measurements);

}  // namespace starwake::fit
