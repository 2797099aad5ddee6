// The global search: rounds of simulations, each drawn from where the earlier ones place the data.
// An Estimator narrows the bounds down, and an Emulator then finds the best place within them.
#include <fmt/format.h>

#include <algorithm>

#include "tools/fit/emulator.hpp"
#include "tools/fit/estimator.hpp"
#include "tools/fit/stream.hpp"
#include "tools/fit/summaries.hpp"

namespace starwake::fit {
namespace {

using nbody::Coarseness;

constexpr size_t kMostSamples = 640;
constexpr size_t kDefaultRefits = 32;
// The spread of the draws, in errors of the estimate. The estimator leans towards the middle of the
// search's draws; its refits lie farther out, so that their errors do not profit from that.
constexpr double kWidening = 1.6;
constexpr double kRefitWidening = 2.4;
// With fewer, what the emulator has not learnt adds noticeably to the errors.
constexpr size_t kSamplesPerFeature = 30;

class Locator {
 public:
  Locator(const Stream& stream, const Options& options, Ledger& ledger, Random& random, Host& host)
      : stream_(stream),
        options_(options),
        ledger_(ledger),
        random_(random),
        host_(host),
        cube_(ledger.space()),
        summaries_(stream.scorer()),
        batch_(std::min(16 * ((4 * cube_.size() + 4) / 5),
                        std::max<size_t>(8, options.max_evaluations / 12))),
        region_(Region::round(cube_.place_of(stream.values()), options.start ? 0.05 : 10)) {
    location_.place = region_.centre();
    location_.covariance = zeros(cube_.size(), cube_.size());
    for (size_t k = 0; k < cube_.size(); ++k) location_.covariance[k][k] = square(0.05);
  }

  Location run() {
    if (stream_.has_many_bodies()) {
      within_share(0.3, [&] { narrow(Coarseness::kFewBodies); });
      // Few bodies heat each other, and may have misled it.
      if (estimator_) region_ = {location_.place, location_.covariance, 1.3 * kWidening};
    }
    search(Coarseness::kLongSteps, 0.7);
    within_share(0.85, [&] { refit(); });
    if (refits_are_biased()) {
      host_.note("longer steps change this model, so the search goes on with the script's own");
      location_.errors.clear();
      search(Coarseness::kCountsOnly, 0.8);
      within_share(0.85, [&] { refit(); });
    }
    return location_;
  }

 private:
  // Under a limit on the evaluations, each stage leaves some to the later ones.
  void within_share(double share, const std::function<void()>& stage) {
    ledger_.reserve =
        static_cast<size_t>(std::ceil((1 - share) * static_cast<double>(options_.max_evaluations)));
    try {
      stage();
    } catch (const LimitReached&) {
      location_.finished = false;
    }
  }

  void search(Coarseness coarseness, double share) {
    near_ = {};
    within_share(share, [&] { narrow(coarseness); });
    if (near_.size() > 0 && estimator_->feature_count() <= Emulator::kMostFeatures)
      within_share(share, [&] { sharpen(coarseness); });
    if (emulator_) emulate(Emulator::Detail::kFine);
  }

  // As many as the limit allows, and at least one.
  void simulate(const char* stage, size_t count, Coarseness coarseness, Samples& samples) {
    std::vector<Trial> trials(std::clamp<size_t>(ledger_.room(), 1, count));
    if (trials.size() < count) location_.finished = false;
    const Rows drawn =
        emulator_ ? emulator_->draw(observed_, trials.size(), kWidening, random_) : Rows();
    for (size_t i = 0; i < trials.size(); ++i) {
      trials[i].parameters = cube_.values_at(emulator_ ? drawn[i] : region_.draw(random_));
      trials[i].coarseness = static_cast<u32>(coarseness);
      trials[i].reseed = static_cast<u32>(random_.between(1e3, 1e9));
    }
    for (const Evaluation* evaluation : ledger_.evaluate(stage, trials)) {
      const auto run = Simulated::from(evaluation->answer, stream_.grid());
      if (!run) continue;
      samples.summaries.push_back(summaries_.of_model(run->model, random_));
      samples.places.push_back(cube_.place_of(evaluation->trial.parameters));
    }
  }

  Samples latest_in_region(const Samples& all) const {
    Samples near;
    for (size_t i = all.size(); i-- > 0 && near.size() < kMostSamples;) {
      if (!region_.covers(all.places[i])) continue;
      near.summaries.push_back(all.summaries[i]);
      near.places.push_back(all.places[i]);
    }
    return near;
  }

  // Until the region holds enough samples, which it does not while it shrinks or moves.
  void narrow(Coarseness coarseness) {
    const size_t batches = coarseness == Coarseness::kFewBodies ? 3 : 10;
    const size_t enough = std::min(kMostSamples, batches * batch_);
    emulator_.reset();
    location_.cloud.clear();
    Samples all;
    for (size_t round = 0; round < batches * 8 / 5; ++round) {
      simulate("search", batch_, coarseness, all);
      Samples near = latest_in_region(all);
      if (near.size() < 2 * cube_.size() + 4) continue;
      near_ = std::move(near);
      estimator_ = std::make_unique<Estimator>(near_, observed_, threads_);
      location_.place = estimator_->place_of(observed_);
      location_.covariance = estimator_->covariance();
      // The errors of few samples are themselves uncertain.
      const double doubt = 1 + 3.0 * cube_.size() / static_cast<double>(near_.size());
      region_ = {location_.place, location_.covariance, kWidening * doubt};
      show_estimate();
      if (near_.size() >= enough) return;
    }
  }

  void sharpen(Coarseness coarseness) {
    constexpr size_t kFewestRounds = 2;
    constexpr size_t kMostRounds = 10;
    // It has too many coefficients for fewer.
    if (near_.size() < 40 * cube_.size()) return;
    for (size_t round = 0; round < kMostRounds; ++round) {
      const bool has_enough = near_.size() >= kSamplesPerFeature * Features(near_).size();
      if (has_enough && round >= kFewestRounds) return;
      emulate(Emulator::Detail::kRough);
      simulate("search", 4 * batch_, coarseness, near_);
    }
  }

  void emulate(Emulator::Detail detail) {
    const Emulator& emulator = emulator_.emplace(near_, detail, threads_);
    location_.place = emulator.place_of(observed_, random_);
    location_.cloud = emulator.draw(observed_, 2 * batch_, 1, random_);
    location_.covariance = covariance_of(location_.cloud);
    show_estimate();
  }

  void show_estimate() const {
    Words words;
    const Point values = cube_.values_at(location_.place);
    const std::vector<size_t> free = free_indices(ledger_.space());
    for (size_t k = 0; k < free.size(); ++k) {
      Point beside = location_.place;
      beside[k] += std::sqrt(location_.covariance[k][k]);
      words.push_back(fmt::format("{:.4g} +- {:.2g}", values[free[k]],
                                  cube_.unbounded_values_at(beside)[free[k]] - values[free[k]]));
    }
    host_.note(fmt::format("search: {} of {} runs give {}", near_.size(),
                           ledger_.evaluations().size(), fmt::join(words, ", ")));
  }

  // Mock data with the script's own timestep, other random numbers and known parameters.
  void refit() {
    const size_t count = options_.refits.value_or(kDefaultRefits);
    if (!estimator_ || count == 0) return;
    region_ = {location_.place, location_.covariance, kRefitWidening};
    Samples mocks;
    simulate("refit", count, Coarseness::kCountsOnly, mocks);
    if (mocks.size() < 2) return;
    for (size_t i = 0; i < mocks.size(); ++i) {
      const Point found = emulator_ ? emulator_->place_of(mocks.summaries[i], random_)
                                    : estimator_->place_of(mocks.summaries[i]);
      location_.errors.push_back(difference(found, mocks.places[i]));
    }
  }

  bool refits_are_biased() const {
    if (location_.errors.empty()) return false;
    const Point bias = mean_of(location_.errors);
    const Rows moments = second_moments(location_.errors);
    const double allowed = std::max(0.4, 12.0 / static_cast<double>(location_.errors.size()));
    for (size_t k = 0; k < bias.size(); ++k) {
      if (square(bias[k]) > allowed * moments[k][k]) return true;
    }
    return false;
  }

  const Stream& stream_;
  const Options& options_;
  Ledger& ledger_;
  Random& random_;
  Host& host_;
  Cube cube_;
  Summaries summaries_;
  Point observed_ = summaries_.of_data();
  size_t threads_ = thread_count(options_.app.compute);
  size_t batch_;
  Region region_;
  Samples near_;  // that the estimate rests on
  std::unique_ptr<Estimator> estimator_;
  std::optional<Emulator> emulator_;  // takes the place of the estimator and the region
  Location location_;
};

}  // namespace

Location locate(const Stream& stream, const Options& options, Ledger& ledger, Random& random,
                Host& host) {
  return Locator(stream, options, ledger, random, host).run();
}

}  // namespace starwake::fit
