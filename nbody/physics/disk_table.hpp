#pragma once

#include <vector>

#include "kernels/nbody/types.h"

namespace starwake::nbody {

// The true field of an exponential disk of unit mass, as exponential_disk_field reads it.
std::vector<double> disk_table(const Component& disk);

}  // namespace starwake::nbody
