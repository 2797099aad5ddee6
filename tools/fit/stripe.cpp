#include "tools/fit/stripe.hpp"

#include <algorithm>

#include "separation/report.hpp"

namespace starwake::fit {
namespace {

using separation::Parameters;

constexpr double kEvaluationsOfAFit = 1500;

// A Lua file has no bounds, and gets those that the project's own files have.
Space space_of(const separation::ParameterFile& file) {
  const separation::Axis& mu = file.model.boxes.front().mu;
  Space space = {{"halo_weight", 0.8, 1}, {"q", 0.25, 1.75}};
  const Space tube = {{"epsilon", -20, 20}, {"mu", mu.min, mu.max}, {"r", 2, 100},
                      {"theta", 0, pi},     {"phi", 0, pi},         {"sigma", 0.1, 25}};
  for (size_t j = 1; j <= file.parameters.streams.size(); ++j) {
    for (const Parameter& p : tube) space.push_back({p.name + std::to_string(j), p.lower, p.upper});
  }
  for (size_t i = 0; i < file.bounds.size(); ++i) {
    space[i].lower = file.bounds[i].min;
    space[i].upper = file.bounds[i].max;
  }
  return space;
}

void check_bounds(const Space& space, const std::string& source) {
  for (size_t i = 0; i < space.size(); ++i) {
    const Parameter& p = space[i];
    const bool is_width =
        i == kFlattening || (i > kFlattening && (i - 2) % kTubeParameters == kSigma);
    const char* fault = p.lower > p.upper                                  ? "must ascend"
                        : std::max(-p.lower, p.upper) > 1e30               ? "must be within 1e30"
                        : i == kHaloWeight && (p.lower < 0 || p.upper > 1) ? "must lie from 0 to 1"
                        : is_width && (p.is_free() ? p.lower : std::fabs(p.lower)) < 1e-9
                            ? "must be above 0"
                            : nullptr;
    if (fault != nullptr)
      throw Error("{}: the bounds of {}, {} and {}, {}", source, p.name, p.lower, p.upper, fault);
  }
}

}  // namespace

Seams::Seams(const Space& space) : open_(space) {
  for (size_t j = 0; j < stream_count(space); ++j) {
    Parameter& theta = open_[index_of(j, kTheta)];
    Parameter& phi = open_[index_of(j, kPhi)];
    if (std::max(theta.lower, phi.lower) > 0 || std::min(theta.upper, phi.upper) < 3.14) continue;
    streams_.push_back(j);
    theta.lower = phi.lower = -100;
    theta.upper = phi.upper = 100;
  }
}

Point Seams::folded(Point values) const {
  for (const size_t j : streams_) {
    double& theta = values[index_of(j, kTheta)];
    double& phi = values[index_of(j, kPhi)];
    const double half_turns = std::floor(phi / pi);
    phi -= half_turns * pi;
    if (std::fmod(half_turns, 2) != 0) theta = -theta;
    theta -= std::floor(theta / pi) * pi;
  }
  return values;
}

Stripe::Stripe(const Options& options, Host& host) : options_(options), host_(host) {
  const separation::InputOptions& input = options.stripe;
  const separation::ParameterFile file =
      separation::read_parameter_file(input.parameter_file, {}, host);
  model_ = input.completed(file.model);
  space_ = space_of(file);
  values_ = options.start.value_or(file.parameters.values());
  if (values_.size() != space_.size())
    throw Error("--start has {} values, but {} are needed", values_.size(), space_.size());
  for (size_t i = 0; i < space_.size(); ++i) {
    const bool is_held = options.task == Task::kSweep || (i == kHaloWeight && model_.power_law) ||
                         (i < file.is_free.size() && !file.is_free[i]);
    if (is_held) space_[i].lower = space_[i].upper = values_[i];
  }
  apply_bounds(options.bounds, space_);
  check_bounds(space_, input.parameter_file + (options.bounds.empty() ? "" : " with --bounds"));
  for (size_t j = 0; j < stream_count(space_); ++j) {
    const Parameter& range = space_[index_of(j, kMu)];
    double& mu = values_[index_of(j, kMu)];
    if (mu < range.lower || mu > range.upper)
      mu -= 360 * std::round((mu - (range.lower + range.upper) / 2) / 360);
  }
  values_ = clamped(space_, Seams(space_).folded(values_));

  stars_ = separation::read_stars(input.star_file, host);
  if (stars_.size() == 0) throw Error("{}: there are no stars", input.star_file);
  digest_ = digest_of(model_, stars_, input.method).hex();
  const double flops = separation::Evaluator::estimated_flops(model_, stars_.size(),
                                                              stream_count(space_), input.method);
  workers_ = std::make_unique<Workers>(options.app.compute, kEvaluationsOfAFit * flops,
                                       Workers::Sharing{1, false}, host);
}

void Stripe::evaluate(std::span<const Trial> trials, const Deliver& deliver) {
  // An interruption loses the pieces that are under way.
  const size_t piece = std::min<size_t>(device().is_gpu ? 256 : 4,
                                        (trials.size() - 1) / workers_->device_count() + 1);
  workers_->run((trials.size() - 1) / piece + 1, [&](size_t job, Worker& worker) {
    if (!worker.prepared) {
      worker.prepared = std::make_shared<separation::Evaluator>(worker.device, model_, stars_,
                                                                options_.stripe.method);
    }
    auto& evaluator = *static_cast<separation::Evaluator*>(worker.prepared.get());
    evaluator.reuses_components = true;
    std::vector<Parameters> units;
    for (size_t i = job * piece; i < std::min(trials.size(), (job + 1) * piece); ++i)
      units.push_back(Parameters::from_values(trials[i].parameters));
    size_t index = job * piece;
    for (const separation::Result& result : evaluator.evaluate(units))
      deliver(index++, {result.total});
  });
}

std::string Stripe::failure(const Evaluation& evaluation) {
  if (evaluation.likelihood() != separation::kFailedLikelihood) return "";
  const Parameters unit = Parameters::from_values(evaluation.trial.parameters);
  Device cpu(cpu_candidate(options_.app.compute), options_.app.compute, host_);
  separation::Evaluator evaluator(cpu, model_, stars_, separation::Method::kFast);
  return failure_cause(model_, stars_, unit, evaluator.evaluate({&unit, 1}).front());
}

Findings Stripe::fit(Ledger& ledger) {
  const StripeCells cells(model_, stars_);
  if (cells.stars_outside > 0.05 * cells.star_count) {
    host_.note(fmt::format("warning: {:.0f}% of the stars lie outside the volume of stripe {}",
                           100 * cells.stars_outside / cells.star_count, model_.stripe));
  }
  BinnedStripe binned(cells, options_.app.compute, host_);
  const bool is_local = options_.polishes || options_.start;
  Findings findings;
  try {
    if (is_local) ledger.likelihoods("polish", {values_});
    const std::vector<Point> starts = is_local ? Rows{climb_from(values_, cells, space_, binned)}
                                               : search_stripe(cells, options_, ledger, host_);
    const std::vector<double> unpolished = ledger.likelihoods("search", starts);
    polish_stripe(starts.front(), cells, binned, ledger);
    // Another start may come out ahead if the polish gains it more than it gained the first.
    const double gain = ledger.best()->likelihood() - unpolished.front();
    for (size_t i = 1; i < starts.size(); ++i) {
      if (unpolished[i] + 1.5 * gain > ledger.best()->likelihood())
        polish_stripe(starts[i], cells, binned, ledger);
    }
    // The cells may hide what the given values know.
    if (is_local && ledger.best()->trial.parameters == values_)
      polish_stripe(values_, cells, binned, ledger);
    if (!failure(*ledger.best()).empty()) return findings;
    findings.covariance = stripe_covariance(cells, binned, ledger);
    findings.finished = true;
  } catch (const LimitReached&) {
    findings.finished = false;
  }
  const Point& best = ledger.best()->trial.parameters;
  const Seams seams(space_);
  for (const size_t i : free_indices(space_)) {
    const Parameter& open = seams.open_space()[i];
    if (best[i] == open.lower || best[i] == open.upper) findings.at_bound.push_back(i);
  }
  return findings;
}

}  // namespace starwake::fit
