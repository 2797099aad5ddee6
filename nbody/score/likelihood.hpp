// Scores a model histogram against data. Every term is at least 0, and 0 is best.
#pragma once

#include <bitset>
#include <span>

#include "nbody/score/histogram.hpp"
#include "nbody/score/transport.hpp"

namespace starwake::nbody {

constexpr double kWorstScore = 9999999.9;

// The first terms are the Statistics.
enum Term { kMomentumTerm = kStatistics, kShapeTerm, kMassTerm, kTerms };
using Terms = std::bitset<kTerms>;

// The tags' suffixes, in the order that they are printed.
constexpr std::pair<int, const char*> kTermNames[] = {
    {kShapeTerm, "EMD"},          {kMassTerm, "Mass"},    {kBetaDispersion, "Beta"},
    {kVelocityDispersion, "Vel"}, {kMeanBeta, "BetaAvg"}, {kMeanVelocity, "VelAvg"},
    {kMeanDistance, "Dist"},      {kMeanPmDec, "PM_dec"}, {kMeanPmRa, "PM_ra"},
    {kMomentumTerm, "Momentum"}};

// The context's keys that ask for the optional terms.
struct TermSwitch {
  const char* what;
  const char* key;
};
constexpr TermSwitch kTermSwitches[kMomentumTerm + 1] = {
    {"beta dispersion", "useBetaDisp"}, {"velocity dispersion", "useVelDisp"},
    {"mean velocity", "useVlos"},       {"mean beta", "useBetaComp"},
    {"mean distance", "useDist"},       {"proper motion", "usePropMot"},
    {"proper motion", "usePropMot"},    {"angular momentum", "useMomentum"}};

enum class ShapeMethod {
  kEmd,
  kOriginal,
  kAltOriginal,
  kChisqAlt,
  kPoisson,
  kKolmogorov,
  kKullbackLeibler,
  kSaha
};
constexpr const char* kShapeMethodNames[] = {"EMD",     "Original",   "AltOriginal",     "ChisqAlt",
                                             "Poisson", "Kolmogorov", "KullbackLeibler", "Saha"};

struct Score {
  double total = kWorstScore;
  std::array<double, kTerms> terms{};

  // What a run reports: at most kWorstScore, which NaN counts as, and never 0.
  double clamped() const;
};

class Scorer {
 public:
  // Checks all that can be checked without a result. `model` gives the grid and the columns.
  // Shape and mass are always scored.
  Scorer(Histogram data, const Histogram& model, Terms terms, ShapeMethod method);

  Score score(const Histogram& model) const;

  // The same, but a model that has lost nearly all of its `bodies` gets the worst score.
  Score score_run(const Histogram& model, size_t bodies) const;

  // At most the total of either, and far quicker where they are slow; 0 where they are not.
  double least_total(const Histogram& model) const;

  const Histogram& data() const { return data_; }
  const Terms& terms() const { return terms_; }

 private:
  using Distance = double (*)(std::span<const Pile>);

  Score score_with(const Histogram& model, Distance distance_of) const;
  void check_grid(const Histogram& model) const;
  void check_columns(const Histogram& histogram) const;
  void find_range_rows();
  double transport_term(const Histogram& model, Distance distance_of) const;
  double row_by_row_term(const Histogram& model) const;
  double unmasked_count(const Histogram& model) const;
  double mass_term(const Histogram& model) const;
  double statistic_term(const Histogram& model, Statistic statistic) const;
  double momentum_term(const Histogram& model) const;

  Histogram data_;
  Terms terms_;
  ShapeMethod method_;
  std::vector<std::vector<size_t>> range_rows_;  // the unmasked ones
};

}  // namespace starwake::nbody
