// Gauss rules of discrete measures.
#pragma once

#include <span>

#include "common/math.hpp"

namespace starwake::separation {

// At most `order` nodes that give the same sum as `nodes` for every polynomial of degree below
// 2 order. The nodes must ascend and have positive weights; so will the result.
std::vector<QuadratureNode> gauss_rule(std::span<const QuadratureNode> nodes, size_t order);

}  // namespace starwake::separation
