// N-body as a problem to fit. docs/fit-method.md explains the search.
#pragma once

#include "nbody/coarse.hpp"
#include "tools/fit/problem.hpp"
#include "tools/fit/region.hpp"

namespace starwake::fit {

// What a simulation reports, and its form as an answer. One that failed has only the likelihood.
struct Simulated {
  nbody::Score score;
  nbody::Histogram model;

  Answer answer() const;
  static std::optional<Simulated> from(const Answer& answer, const nbody::Grid& grid);
};

class Stream : public Problem {
 public:
  Stream(const Options& options, Host& host);

  void evaluate(std::span<const Trial> trials, const Deliver& deliver) override;
  std::string failure(const Evaluation& evaluation) override;
  Findings fit(Ledger& ledger) override;

  // Of the middle of the bounds.
  const nbody::Workunit& workunit() const { return workunit_; }
  const nbody::Scorer& scorer() const { return *scorer_; }
  nbody::Grid grid() const { return workunit_.grid.value_or(nbody::Grid()); }
  bool has_many_bodies() const { return has_many_bodies_; }

 private:
  nbody::ScriptResult prepare(const Trial& trial, Host& host) const;
  // Gives the dwarf's measurements in place of the result if they are wanted; see measure_dwarf.
  Answer simulate(const Trial& trial, Device& device, bool measures_dwarf);
  std::vector<Derived> describe(const std::vector<Trial>& trials, Journal& journal);

  const Options& options_;
  Host& host_;
  QuietHost quiet_;  // thousands of runs would repeat the script's notes
  std::string source_;
  nbody::Histogram data_;
  nbody::Workunit workunit_;
  std::unique_ptr<nbody::Scorer> scorer_;
  bool has_many_bodies_ = false;
  std::once_flag refusal_noted_;
};

Words arguments_of(const Point& values);

// Where the parameters lie, from runs that each have other random numbers.
struct Location {
  Point place;
  Rows covariance;  // of the place
  Rows cloud;       // places that the data allow, if a likelihood was learnt
  Rows errors;      // of the refits: the place found less the true one
  bool finished = true;
};
Location locate(const Stream& stream, const Options& options, Ledger& ledger, Random& random,
                Host& host);

// Climbs the script's own likelihood from there.
void polish_stream(const Cube& cube, const Location& start, Ledger& ledger, Random& random);

}  // namespace starwake::fit
