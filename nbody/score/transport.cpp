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

double squared_separation(const Pile& a, const Pile& b) {
  return square(a.lambda - b.lambda) + square(a.beta - b.beta);
}

double separation(const Pile& a, const Pile& b) { return std::sqrt(squared_separation(a, b)); }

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

// Transport as a flow, by the network simplex method, which is exact in integers. What both sides
// have in one pile need not move. It starts with the arcs between neighbours, and gains those
// straight arcs that would make it cheaper, which are few.
class Network {
 public:
  Network(std::span<const Pile> piles, double total)
      : piles_(piles), spare_(static_cast<int>(piles.size())) {
    // A total is about 1, unless most bins hold a fraction of a star.
    while (total > weight_unit_ * 0x1p60) weight_unit_ *= 2;
    for (const Pile& pile : piles)
      surplus_.push_back(std::lround((pile.from - pile.to) / weight_unit_));
    // The side that is larger after rounding is the supply. The spare node takes the excess, and
    // must give nothing, or all would go through it for free.
    const long excess = std::accumulate(surplus_.begin(), surplus_.end(), 0L);
    if (excess < 0) std::ranges::transform(surplus_, surplus_.begin(), std::negate());
    surplus_.push_back(-std::abs(excess));
    for (int i = 0; i < spare_; ++i) {
      if (i > 0) arcs_.emplace_back(i, i - 1);
      if (i + 1 < spare_) arcs_.emplace_back(i, i + 1);
      if (surplus_[i] > 0) arcs_.emplace_back(i, spare_);
    }
  }

  // The piles' order alone links those of a line.
  double cost_on_a_line() { return solve(); }

  double cost_in_a_plane() {
    link_grid_neighbours();
    double cost = solve();
    while (!std::isnan(cost) && add_short_cuts()) cost = solve();
    return cost;
  }

 private:
  using Graph = lemon::StaticDigraph;
  static constexpr double kLengthUnit = 0x1p-38;

  double length_of(std::pair<int, int> arc) const {
    return arc.second == spare_ ? 0 : separation(piles_[arc.first], piles_[arc.second]);
  }

  // Each pile's place among the distinct values along the axis.
  std::vector<int> ranks_along(double Pile::*axis) const {
    std::map<double, int> rank_of;
    for (const Pile& pile : piles_) rank_of[pile.*axis];
    for (int next = 0; auto& entry : rank_of) entry.second = next++;
    std::vector<int> ranks;
    ranks.reserve(piles_.size());
    for (const Pile& pile : piles_) ranks.push_back(rank_of[pile.*axis]);
    return ranks;
  }

  void link_grid_neighbours() {
    const std::vector<int> columns = ranks_along(&Pile::lambda);
    const std::vector<int> rows = ranks_along(&Pile::beta);
    std::map<std::pair<int, int>, int> pile_at;
    for (int i = 0; i < spare_; ++i) pile_at[{columns[i], rows[i]}] = i;
    for (int i = 0; i < spare_; ++i) {
      for (int k = 0; k < 9; ++k) {
        const auto other = pile_at.find({columns[i] + k / 3 - 1, rows[i] + k % 3 - 1});
        if (other != pile_at.end() && std::abs(other->second - i) > 1)
          arcs_.emplace_back(i, other->second);
      }
    }
  }

  double solve() {
    std::ranges::sort(arcs_);
    Graph graph;
    graph.build(spare_ + 1, arcs_.begin(), arcs_.end());
    const auto arc = [](size_t k) { return Graph::arc(static_cast<int>(k)); };
    Graph::NodeMap<long> supplies(graph);
    Graph::ArcMap<long> costs(graph);
    for (int i = 0; i <= spare_; ++i) supplies[Graph::node(i)] = surplus_[i];
    for (size_t k = 0; k < arcs_.size(); ++k)
      costs[arc(k)] = std::lround(length_of(arcs_[k]) / kLengthUnit);
    lemon::NetworkSimplex<Graph, long> simplex(graph);
    if (simplex.supplyMap(supplies).costMap(costs).run() != decltype(simplex)::OPTIMAL) return NAN;
    potentials_.resize(spare_);
    for (int i = 0; i < spare_; ++i) potentials_[i] = simplex.potential(Graph::node(i));
    CompensatedSum cost;
    for (size_t k = 0; k < arcs_.size(); ++k)
      cost += static_cast<double>(simplex.flow(arc(k))) * weight_unit_ * length_of(arcs_[k]);
    return cost.value();
  }

  // Adds arcs that are shorter than the rise of the potential along them. Without any, the flow is
  // the cheapest of all. No arc that is there already is of that kind.
  bool add_short_cuts() {
    constexpr long kRounding = 16;  // of the lengths along a straight chain of arcs
    constexpr size_t kMostPerPile = 30;
    std::vector<int> takers;
    for (int j = 0; j < spare_; ++j) {
      if (surplus_[j] < 0) takers.push_back(j);
    }
    const size_t before = arcs_.size();
    std::vector<int> ends;
    for (int i = 0; i < spare_; ++i) {
      if (surplus_[i] <= 0) continue;
      ends.clear();
      for (const int j : takers) {
        const double rise =
            static_cast<double>(potentials_[j] - potentials_[i] - kRounding) * kLengthUnit;
        if (rise * std::fabs(rise) > squared_separation(piles_[i], piles_[j])) ends.push_back(j);
      }
      // An even sample serves better than the shortest cuts, which are all alike.
      const size_t count = std::min(kMostPerPile, ends.size());
      for (size_t k = 0; k < count; ++k)
        arcs_.emplace_back(i, ends[(k * ends.size() + i % ends.size()) / count]);
    }
    return arcs_.size() > before;
  }

  std::span<const Pile> piles_;
  int spare_;
  double weight_unit_ = 0x1p-52;
  std::vector<long> surplus_, potentials_;  // by node
  std::vector<std::pair<int, int>> arcs_;
};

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
  const double total = std::max(from, to);
  if (on_a_line && std::fabs(from - to) < 1e-13) return running_sum_cost(piles) / total;
  Network network(piles, total);
  return (on_a_line ? network.cost_on_a_line() : network.cost_in_a_plane()) / total;
}

}  // namespace starwake::nbody
