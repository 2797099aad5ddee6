// Sends candidates to a BOINC project as work units, and takes their scores back. It runs on the
// project's server, after `starwake boinc install`.
#pragma once

#include <span>

#include "nbody/coarse.hpp"
#include "separation/options.hpp"

namespace starwake::boinc {

struct Policy {
  // Separation is bundled to take `seconds` on a host that is `speed` times one core of this one.
  double seconds = 600;
  double speed = 1;
  int quorum = 2;  // results that must agree
  double deadline_days = 7;
};
void add_policy_options(CommandLine& line, Policy& policy);

struct NbodyInputs {
  Path script;  // any bodies files that it names are sent too, from its folder
  Path data;
  u32 seed = 0;
};

struct NbodyCandidate {
  Words arguments;
  u32 reseed = 0;
  nbody::Coarseness coarseness = nbody::Coarseness::kNone;
};

// A work unit that has ended. It had the candidates from `first` to `first + count - 1`.
struct Returned {
  size_t first = 0;
  size_t count = 0;
  std::vector<double> likelihoods;  // as in the tags, so higher is better; empty if it failed
  std::string failure;
  // Only n-body has these, of the reported step. The score's total is clamped.
  nbody::Score score;
  std::optional<nbody::Histogram> model;
};

// A batch's name has up to 100 letters, digits, `-` and `_`, and is used once in a project.
// Submitting the same batch again only sends what is missing, so a caller that was killed can
// repeat the call. Other work under a used name is an Error.
class Project {
 public:
  Project(const Path& folder, Policy policy, Host& host);

  // Each returns the number of work units. A candidate that is not valid is an Error.
  size_t submit(const std::string& batch, const separation::InputOptions& inputs,
                std::span<const separation::Parameters> candidates);
  // One work unit for each. One that its script refuses is not sent, and is returned as failed;
  // but if it refuses all, that is an Error.
  size_t submit(const std::string& batch, const NbodyInputs& inputs,
                std::span<const NbodyCandidate> candidates);

  // The work units that have not ended. This reads no results, so it is cheap to poll.
  size_t unfinished(const std::string& batch) const;

  // Those that have ended so far, in order. They stay on disk.
  std::vector<Returned> collect(const std::string& batch) const;

 private:
  Path folder_;
  Policy policy_;
  Host& host_;
};

}  // namespace starwake::boinc
