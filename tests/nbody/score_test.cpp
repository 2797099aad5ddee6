#include <lemon/network_simplex.h>
#include <lemon/smart_graph.h>

#include <algorithm>

#include "common/random.hpp"
#include "nbody/score/histogram_file.hpp"
#include "nbody/score/likelihood.hpp"
#include "nbody/score/transport.hpp"
#include "tests/support/files.hpp"

namespace starwake::nbody {
namespace {

// With equal grains, the optimum is the best of all pairings. The side with more has some left
// over.
TEST(Transport, EqualsTheBestPairingOfGrains) {
  Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const bool on_a_line = trial % 2 == 0;
    std::vector<Pile> piles;
    piles.reserve(9);
    for (int i = 0; i < 9; ++i)
      piles.push_back(
          {on_a_line ? i + random.open() : i % 3 * 2.0, on_a_line ? 0 : std::floor(i / 3.0), 0, 0});
    std::vector<size_t> from(trial % 3 == 1 ? 4 : 6);
    std::vector<size_t> to(trial % 3 == 2 ? 4 : 6);
    for (size_t& pile : from)
      piles[pile = static_cast<size_t>(random.between(0, 9))].from += 1.0 / 6;
    for (size_t& pile : to) piles[pile = static_cast<size_t>(random.between(0, 9))].to += 1.0 / 6;
    if (from.size() > to.size()) std::swap(from, to);
    std::ranges::sort(to);
    double best = INFINITY;
    do {
      double cost = 0;
      for (size_t i = 0; i < from.size(); ++i) {
        cost += std::hypot(piles[from[i]].lambda - piles[to[i]].lambda,
                           piles[from[i]].beta - piles[to[i]].beta) /
                6;
      }
      best = std::min(best, cost);
    } while (std::ranges::next_permutation(to).found);
    ASSERT_NEAR(transport_distance(piles), best, 1e-10) << trial;
    ASSERT_LE(least_transport_distance(piles), best) << trial;
  }
}

// With an arc from every pile to every other. Weights are whole, and `to` has at least as much.
double cost_over_all_pairs(const std::vector<Pile>& piles) {
  using Graph = lemon::SmartDigraph;
  constexpr double kUnit = 0x1p-40;
  const int count = static_cast<int>(piles.size());
  Graph graph;
  Graph::NodeMap<long> supplies(graph);
  Graph::ArcMap<long> costs(graph);
  for (const Pile& pile : piles) supplies.set(graph.addNode(), std::lround(pile.from));
  for (const Pile& pile : piles) supplies.set(graph.addNode(), -std::lround(pile.to));
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < count; ++j) {
      const double length =
          std::hypot(piles[i].lambda - piles[j].lambda, piles[i].beta - piles[j].beta);
      costs.set(graph.addArc(Graph::nodeFromId(i), Graph::nodeFromId(count + j)),
                std::lround(length / kUnit));
    }
  }
  lemon::NetworkSimplex<Graph, long> simplex(graph);
  simplex.supplyMap(supplies).costMap(costs).run();
  return simplex.totalCost<double>() * kUnit;
}

TEST(Transport, NeedsNoMoreArcsOnAGridWithGaps) {
  Random random(2);
  for (int trial = 0; trial < 12; ++trial) {
    std::vector<Pile> piles;
    double from = 0;
    double to = 0;
    for (int column = 0; column < 16; ++column) {
      for (int row = 0; row < 9; ++row) {
        if (random.open() < 0.05 * trial || (trial % 3 == 1 && column / 3 == 2)) continue;
        // Every other trial has a slope, which makes the moves long.
        const auto draw = [&](int rise) { return 1.0 * random.below(9 + trial % 2 * rise); };
        piles.push_back({column * 0.7, row * 1.9, draw(column), draw(2 * row)});
        from += piles.back().from;
        to += piles.back().to;
      }
    }
    piles.back().to += std::max(0.0, from - to);
    EXPECT_NEAR(transport_distance(piles), cost_over_all_pairs(piles) / std::max(from, to), 1e-11)
        << trial;
  }
}

TEST(Transport, TheQuickBoundIsTightForAShift) {
  EXPECT_NEAR(least_transport_distance(std::vector<Pile>{{0, 0, 1, 0}, {3, 4, 0, 1}}), 5, 1e-7);
}

TEST(Transport, TakesAnyTotal) {
  EXPECT_NEAR(transport_distance(std::vector<Pile>{{0, 0, 1e5, 0}, {3, 4, 0, 1e5}}), 5, 1e-12);
}

const std::string kKeys = "n = 100\nmassPerParticle = 0.5\ntotalSimulated = 200\n";

Histogram parsed(const std::string& text) {
  Host host;
  return read_histogram(Scratch().write("h", text), host);
}

TEST(HistogramFile, EveryLayoutReads) {
  const std::pair<const char*, int> layouts[] = {
      {"1 5 0.25 0.1", 4},
      {"1 5 0 0.25 0.1", 5},
      {"1 5 0 0.25 0.1 3 4", 7},
      {"1 5 0 0.25 0.1 1 2 3 4 surplus", 9},
      {"!\r\n \r\n1,5,0,0.25,0.1,1,2,3,4,5,6,7,8,9,10", 15},
      {"<histogram>\nhasPM = 1\n!\n1 5 0 0.25 0.1 1 2 3 4 5 6 7 8 9 10 11 12 13 14\n</histogram>",
       19}};
  for (const auto& [rows, columns] : layouts) {
    const Histogram h = parsed(kKeys + "EMDRange = { {1, 2.1}, {4, 6} }\nother = 1\n" + rows);
    EXPECT_EQ(h.columns, columns);
    EXPECT_EQ(h.rows.at(0).fraction.value, 0.25);
    EXPECT_EQ(h.rows[0].statistics[kVelocityDispersion].error, columns >= 7 ? 4 : -1);
    EXPECT_EQ(h.ranges.at(0).to, 2.1F);
    EXPECT_EQ(h.ranges.at(1).from, 4);
    const std::string text = histogram_text(h, true);
    EXPECT_EQ(histogram_text(parsed(text), true), text);
  }
}

TEST(HistogramFile, FaultsAreNamed) {
  const auto fault = [](const std::string& text) { return error_of([&] { parsed(text); }); };
  EXPECT_THAT(fault("# only a comment"), testing::EndsWith("/h: there are no rows"));
  EXPECT_THAT(fault("1 5 0.25 0.1"), HasSubstr("h: the key n is missing"));
  EXPECT_THAT(fault(kKeys + "lambdaBins = 2\nbetaBins = 1\n1 5 1 1"),
              HasSubstr("h:6: there are 1 rows"));
  EXPECT_THAT(fault(kKeys + "1 5 0 1 1\n1 6 1 1"), HasSubstr("h:5: this row has 4 columns"));
  EXPECT_THAT(fault(kKeys + "n = 3"), HasSubstr("h:4: \"n\" is given twice"));
}

const std::string kData =
    kKeys + "1 0 0 0.5 0.05 2 0.3 1 -1\n1 10 0 0.25 0.04 2 0.3 1 -1\n1 20 0 0.25 0.04 2 -1 1 -1\n";
const std::string kModel = replaced(kKeys, "100", "80") +
                           "1 0 0 0.25 0 3 0.4 0 0\n1 10 0 0.25 0 0 0 0 0\n1 20 0 0.5 0 0 0 0 0\n";

Score score_of(const std::string& data, const std::string& model,
               ShapeMethod method = ShapeMethod::kEmd) {
  return Scorer(parsed(data), parsed(model), Terms().set(kBetaDispersion), method)
      .score(parsed(model));
}

TEST(Likelihood, HasTheTermsOfTheDefinition) {
  const Score score = score_of(kData, kModel);
  EXPECT_NEAR(score.terms[kShapeTerm], -300 * std::log(1 - 5.0 / 50), 1e-9);
  EXPECT_NEAR(score.terms[kMassTerm], 400 / (2 * (57 + 80 * 0.4 * 0.6)), 1e-12);
  EXPECT_NEAR(score.terms[kBetaDispersion], (4 + 25) / 2.0, 1e-12);
  EXPECT_EQ(score.total,
            score.terms[kShapeTerm] + score.terms[kMassTerm] + score.terms[kBetaDispersion]);
  // Ranges are weighted by their stars, even where they overlap.
  EXPECT_NEAR(score_of("EMDRange = {{0,10},{0,20}}\n" + kData, kModel).terms[kShapeTerm],
              -300 * (75 * std::log(1 - 1.666666667 / 50) + 100 * std::log(0.9)) / 175, 1e-9);
  EXPECT_EQ(
      score_of("EMDRange = {{0,0}}\n" + kData, replaced(kModel, "1 0 0 0.25", "1 0 0 0")).total,
      kWorstScore);
  for (const ShapeMethod method :
       {ShapeMethod::kEmd, ShapeMethod::kOriginal, ShapeMethod::kAltOriginal,
        ShapeMethod::kChisqAlt, ShapeMethod::kPoisson, ShapeMethod::kKolmogorov,
        ShapeMethod::kKullbackLeibler}) {
    EXPECT_EQ(score_of(kData, kData, method).total, 0);
    EXPECT_GT(score_of(kData, kModel, method).terms[kShapeTerm], 0);
  }
}

TEST(Likelihood, DataThatCannotBeScoredAreRefused) {
  const auto refusal = [](const std::string& data) {
    return error_of([&] { score_of(data, kModel); });
  };
  EXPECT_THAT(refusal(replaced(kData, "1 10 0 0.25", "1 10 0 -0.25")),
              HasSubstr("h:5: the count at Lambda = 10 is negative; mask"));
  EXPECT_EQ(refusal(replaced(kData, "1 10 0 0.25", "0 10 0 -0.25")), "no error");
  EXPECT_THAT(refusal(replaced(kData, "1 20 0", "1 30 0")),
              HasSubstr("h:6: this bin is centred on (30, 0)"));
  EXPECT_THAT(refusal(kData + "1 30 0 0 0 0 0 0 0"), HasSubstr("has 4 x 1 bins"));
  EXPECT_THAT(refusal("EMDRange = {{1,9}}\n" + kData), HasSubstr("in the EMDRange from 1 to 9"));
  EXPECT_THAT(refusal(replaced(kData, " 1 -1\n", "\n")),
              HasSubstr("its 7 columns have no beta dispersion"));
}

}  // namespace
}  // namespace starwake::nbody
