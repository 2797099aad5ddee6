#include "nbody/score/transport.hpp"

#include <lemon/network_simplex.h>
#include <lemon/static_graph.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "common/math.hpp"

namespace starwake::nbody {
namespace {

double separation(const Pile& a, const Pile& b) {
  return std::sqrt(square(a.lambda - b.lambda) + square(a.beta - b.beta));
}

// Whatever is ahead of or behind must cross each gap.
double running_sum_cost(std::span<const Pile> piles) {
  double carried = 0;
  double cost = 0;
  for (size_t i = 0; i + 1 < piles.size(); ++i) {
    carried += piles[i].from - piles[i].to;
    cost += std::fabs(carried) * separation(piles[i], piles[i + 1]);
  }
  return cost;
}

// The network simplex method, which is exact in integers. What both sides have in one pile need not
// move. The last node takes the excess, and must give nothing, or all would go through it for free.
double network_cost(std::span<const Pile> piles, bool on_a_line, double total) {
  // A total is about 1, unless most bins hold a fraction of a star.
  double weight_unit = 0x1p-52;
  while (total > weight_unit * 0x1p60) weight_unit *= 2;
  constexpr double kLengthUnit = 0x1p-38;
  using Graph = lemon::StaticDigraph;
  const int spare = static_cast<int>(piles.size());
  std::vector<long> surplus;
  for (const Pile& pile : piles)
    surplus.push_back(std::lround((pile.from - pile.to) / weight_unit));
  // The side that is larger after rounding is the supply.
  const long excess = std::accumulate(surplus.begin(), surplus.end(), 0L);
  if (excess < 0) std::ranges::transform(surplus, surplus.begin(), std::negate());
  surplus.push_back(-std::abs(excess));

  std::vector<std::pair<int, int>> arcs;
  for (int i = 0; i < spare; ++i) {
    if (on_a_line && i > 0) arcs.emplace_back(i, i - 1);
    if (on_a_line && i + 1 < spare) arcs.emplace_back(i, i + 1);
    if (surplus[i] <= 0) continue;
    for (int j = 0; j < spare && !on_a_line; ++j) {
      if (surplus[j] < 0) arcs.emplace_back(i, j);
    }
    arcs.emplace_back(i, spare);
  }
  const auto length_of = [&](size_t arc) {
    const auto [i, j] = arcs[arc];
    return j == spare ? 0 : separation(piles[i], piles[j]);
  };

  Graph graph;
  graph.build(spare + 1, arcs.begin(), arcs.end());
  Graph::NodeMap<long> supplies(graph);
  Graph::ArcMap<long> costs(graph);
  for (int i = 0; i <= spare; ++i) supplies[Graph::node(i)] = surplus[i];
  for (size_t k = 0; k < arcs.size(); ++k) {
    costs[Graph::arc(static_cast<int>(k))] = std::lround(length_of(k) / kLengthUnit);
  }
  lemon::NetworkSimplex<Graph, long> simplex(graph);
  if (simplex.supplyMap(supplies).costMap(costs).run() != decltype(simplex)::OPTIMAL) return NAN;
  CompensatedSum cost;
  for (size_t k = 0; k < arcs.size(); ++k) {
    cost += static_cast<double>(simplex.flow(Graph::arc(static_cast<int>(k)))) * weight_unit *
            length_of(k);
  }
  return cost.value();
}

std::pair<double, double> totals_of(std::span<const Pile> piles) {
  double from = 0;
  double to = 0;
  for (const Pile& pile : piles) {
    from += pile.from;
    to += pile.to;
  }
  return {from, to};
}

// At most the cost of the moves' parts along one axis. An excess may stay anywhere.
double least_cost_along(std::span<const Pile> piles, double Pile::*axis, double excess) {
  std::map<double, double> surplus_at;
  for (const Pile& pile : piles) surplus_at[pile.*axis] += pile.from - pile.to;
  std::vector<Pile> line;
  line.reserve(surplus_at.size());
  for (const auto& [place, surplus] : surplus_at) line.push_back({place, 0, surplus, 0});
  return std::max(0.0, running_sum_cost(line) - excess * separation(line.front(), line.back()));
}

}  // namespace

double least_transport_distance(std::span<const Pile> piles) {
  constexpr double kRounding = 1e-8;
  const auto [from, to] = totals_of(piles);
  const double excess = std::fabs(from - to);
  const double cost = portable::hypot(least_cost_along(piles, &Pile::lambda, excess),
                                      least_cost_along(piles, &Pile::beta, excess));
  return cost / std::max(from, to) - kRounding;
}

double transport_distance(std::span<const Pile> piles) {
  const auto [from, to] = totals_of(piles);
  const bool on_a_line =
      std::ranges::is_sorted(piles, {}, &Pile::lambda) &&
      std::ranges::all_of(piles, [&](const Pile& pile) { return pile.beta == piles[0].beta; });
  const double cost = on_a_line && std::fabs(from - to) < 1e-13
                          ? running_sum_cost(piles)
                          : network_cost(piles, on_a_line, std::max(from, to));
  return cost / std::max(from, to);
}

}  // namespace starwake::nbody
