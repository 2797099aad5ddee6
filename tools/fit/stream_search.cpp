// The global search: rounds of simulations, each drawn from where the estimator that was learnt
// from the earlier ones places the data.
#include <fmt/format.h>

#include <algorithm>

#include "tools/fit/estimator.hpp"
#include "tools/fit/stream.hpp"
#include "tools/fit/summaries.hpp"

namespace starwake::fit {
namespace {

using nbody::Coarseness;

constexpr size_t kMostSamples = 640;
constexpr size_t kDefaultRefits = 32;
// The spread of the draws, in errors of the estimate. The estimate leans towards the middle of the
// search's draws; the refits lie farther out, so that their errors do not profit from that.
constexpr double kWidening = 1.6;
constexpr double kRefitWidening = 2.4;

struct Samples {
  Rows summaries, places;
};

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
    within_share(0.7, [&] { narrow(Coarseness::kLongSteps); });
    within_share(0.85, [&] {
      refit();
      if (!refits_are_biased()) return;
      host_.note("longer steps change this model, so the search goes on with the script's own");
      location_.errors.clear();
      narrow(Coarseness::kCountsOnly);
      refit();
    });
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

  // As many as the limit allows, and at least one.
  void simulate(const char* stage, size_t count, Coarseness coarseness, Samples& samples) {
    std::vector<Trial> trials(std::clamp<size_t>(ledger_.room(), 1, count));
    if (trials.size() < count) location_.finished = false;
    for (Trial& trial : trials) {
      trial.parameters = cube_.values_at(region_.draw(random_));
      trial.coarseness = static_cast<u32>(coarseness);
      trial.reseed = static_cast<u32>(random_.between(1e3, 1e9));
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
    for (size_t i = all.places.size(); i-- > 0 && near.places.size() < kMostSamples;) {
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
    Samples all;
    for (size_t round = 0; round < batches * 8 / 5; ++round) {
      simulate("search", batch_, coarseness, all);
      const Samples near = latest_in_region(all);
      if (near.places.size() < 2 * cube_.size() + 4) continue;
      estimator_ = std::make_unique<Estimator>(near.summaries, near.places, summaries_.of_data(),
                                               thread_count(options_.app.compute));
      location_.place = estimator_->place_of(summaries_.of_data());
      location_.covariance = estimator_->covariance();
      // The errors of few samples are themselves uncertain.
      const double doubt = 1 + 3.0 * cube_.size() / static_cast<double>(near.places.size());
      region_ = {location_.place, location_.covariance, kWidening * doubt};
      show_estimate(near.places.size());
      if (near.places.size() >= enough) return;
    }
  }

  void show_estimate(size_t samples) const {
    Words words;
    const Point values = cube_.values_at(location_.place);
    const std::vector<size_t> free = free_indices(ledger_.space());
    for (size_t k = 0; k < free.size(); ++k) {
      Point beside = location_.place;
      beside[k] += std::sqrt(location_.covariance[k][k]);
      words.push_back(fmt::format("{:.4g} +- {:.2g}", values[free[k]],
                                  cube_.unbounded_values_at(beside)[free[k]] - values[free[k]]));
    }
    host_.note(fmt::format("search: {} of {} runs give {}", samples, ledger_.evaluations().size(),
                           fmt::join(words, ", ")));
  }

  // Mock data with the script's own timestep, other random numbers and known parameters.
  void refit() {
    const size_t count = options_.refits.value_or(kDefaultRefits);
    if (!estimator_ || count == 0) return;
    region_ = {location_.place, location_.covariance, kRefitWidening};
    Samples mocks;
    simulate("refit", count, Coarseness::kCountsOnly, mocks);
    if (mocks.places.size() < 2) return;
    for (size_t i = 0; i < mocks.places.size(); ++i) {
      location_.errors.push_back(
          difference(estimator_->place_of(mocks.summaries[i]), mocks.places[i]));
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
  size_t batch_;
  Region region_;
  std::unique_ptr<Estimator> estimator_;
  Location location_;
};

}  // namespace

Location locate(const Stream& stream, const Options& options, Ledger& ledger, Random& random,
                Host& host) {
  return Locator(stream, options, ledger, random, host).run();
}

}  // namespace starwake::fit
