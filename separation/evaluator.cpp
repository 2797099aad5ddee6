#include "separation/evaluator.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "common/error.hpp"

namespace starwake::separation {
namespace {

constexpr double kFlopsPerNode = 30;

std::vector<Density> densities_of_all(const Model& model, std::span<const Parameters> units) {
  std::vector<Density> all;
  for (const Parameters& unit : units) {
    for (const Density& density : densities_of(model, unit)) all.push_back(density);
  }
  return all;
}

// Roughly: a stable counting sort into steps of 0.25 kpc.
std::vector<u32> order_by_distance(const Stars& stars) {
  constexpr int kSteps = 512;
  const auto step_of = [](double r) {
    return static_cast<int>(std::clamp(4 * r, 0.0, kSteps - 1.0));
  };
  std::vector<u32> starts(kSteps + 1);
  for (const double r : stars.r) ++starts[step_of(r) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<u32> order(stars.size());
  for (u32 i = 0; i < order.size(); ++i) order[starts[step_of(stars.r[i])]++] = i;
  return order;
}

// In the order that star_term expects.
std::vector<double> factors_of(const Model& model, const Parameters& unit, const Result& result) {
  const BackgroundShares shares = background_shares(model, unit);
  const std::vector<double> weights = component_weights(unit);
  const std::vector<double>& integrals = result.integrals;
  std::vector<double> factors = {shares.halo / integrals[0], shares.disc / integrals[0]};
  for (size_t j = 1; j < weights.size(); ++j) factors.push_back(weights[j] / integrals[j]);
  factors.push_back(shares.quadratic / integrals[0]);
  factors.push_back(1 / std::accumulate(weights.begin(), weights.end(), 0.0));
  return factors;
}

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Backends differ in the sign that they give a NaN.
double canonical(double value) { return std::isnan(value) ? NAN : value; }

}  // namespace

Digest digest_of(const Model& model, const Stars& stars, Method method) {
  const Model& m = model;
  std::vector<double> settings = {1.0 * m.stripe,
                                  1.0 * m.convolution_nodes,
                                  m.modfit ? 1.0 : 0.0,
                                  m.power_law ? 1.0 : 0.0,
                                  method == Method::kFast ? 1.0 : 0.0,
                                  m.sun_distance,
                                  m.halo_radius,
                                  m.inner_power,
                                  m.outer_power,
                                  m.a,
                                  m.b,
                                  m.c};
  for (const Box& box : m.boxes) {
    for (const Axis& axis : {box.magnitude, box.mu, box.nu}) {
      settings.insert(settings.end(), {axis.min, axis.max, 1.0 * axis.steps});
    }
  }
  Digest digest;
  const auto add = [&](const std::vector<double>& values) {
    digest.add_values(values.data(), values.size());
  };
  add(settings);
  add(stars.l);
  add(stars.b);
  add(stars.r);
  return digest;
}

std::vector<double> component_weights(const Parameters& unit) {
  std::vector<double> weights = {1};
  for (const Stream& stream : unit.streams) weights.push_back(portable::exp(stream.epsilon));
  return weights;
}

Evaluator::Evaluator(Device& device, Model model, const Stars& stars, Method method)
    : device_(device),
      model_(std::move(model)),
      method_(method),
      integrator_(device, model_, method),
      star_rules_(model_, stars),
      order_(order_by_distance(stars)),
      star_count_(stars.size()),
      stride_(plane_stride(stars.size())),
      convolve_(device.kernel(separation_kernels::program, "convolve_at_stars")),
      sum_likelihoods_(device.kernel(separation_kernels::program, "sum_log_likelihoods")),
      stars_(device.allocate<double>(size_t{kStarPlanes} * stride_)) {
  device.assign(nodes_, star_rules_.nodes());
  upload_stars(stars);
  Kernel prepare = device.kernel(separation_kernels::program, "prepare_stars");
  device.run(prepare, {stride_, 400}, stars_, stride_, convolution_of(model_), nodes_);
}

void Evaluator::upload_stars(const Stars& stars) {
  std::vector<double> plane(star_count_, 1.0);
  device_.write(stars_, plane, size_t{kStarIsReal} * stride_);
  size_t offset = 0;
  for (const std::vector<double>* column : {&stars.l, &stars.b, &stars.r}) {
    for (size_t i = 0; i < star_count_; ++i) plane[i] = (*column)[order_[i]];
    device_.write(stars_, plane, std::exchange(offset, offset + stride_));
  }
  std::vector<double> farthest(stride_ / kMaxLanes);
  for (size_t i = 0; i < star_count_; ++i)
    farthest[i / kMaxLanes] = std::max(farthest[i / kMaxLanes], plane[i]);
  device_.assign(farthest_, farthest);
}

double Evaluator::estimated_flops(const Model& model, size_t stars, size_t streams, Method method) {
  double points = 0;
  for (const Box& box : model.boxes) {
    points += 1.0 * box.magnitude.steps * box.mu.steps * box.nu.steps * model.convolution_nodes;
  }
  if (method == Method::kFast) points = std::min(points, model.power_law ? points / 200 : 1e6);
  return kFlopsPerNode * static_cast<double>(streams + 2) *
         (points + static_cast<double>(stars) * model.convolution_nodes);
}

size_t Evaluator::batch_size(size_t streams) const {
  if (method_ == Method::kDirect || model_.power_law) return 1;
  const size_t values =
      device_.is_cpu() ? size_t{1} << 19 : std::min<size_t>(1 << 26, device_.info().memory / 256);
  return std::clamp<size_t>(values / ((streams + 2) * stride_), 1, 256);
}

std::vector<Result> Evaluator::evaluate(std::span<const Parameters> units,
                                        const Integrator::Progress& progress) {
  std::vector<Result> results(units.size());
  for (size_t first = 0; first < units.size();) {
    const size_t count = std::min(batch_size(units[0].streams.size()), units.size() - first);
    evaluate_batch(units.subspan(first, count), std::span(results).subspan(first, count),
                   [&](double share) {
                     if (!progress) return;
                     progress((static_cast<double>(first) + share * static_cast<double>(count)) /
                              static_cast<double>(units.size()));
                   });
    first += count;
    device_.yield();
  }
  return results;
}

void Evaluator::integrate(std::span<const Parameters> units, std::span<const Density> densities,
                          std::span<Result> results, const Integrator::Progress& progress) {
  constexpr size_t kMostKnown = 4096;
  if (!reuses_components || known_integrals_.size() > kMostKnown) known_integrals_.clear();
  // Each density that counts: its integral, times the share, is added to the target.
  std::vector<std::tuple<double*, double, std::string>> uses;
  std::vector<Density> wanted;
  std::unordered_set<std::string> asked;
  const Density* density = densities.data();
  const auto use_next = [&](double& target, double share) {
    if (share != 0) {
      const std::string key = bytes_of(*density);
      if (!known_integrals_.contains(key) && asked.insert(key).second) wanted.push_back(*density);
      uses.emplace_back(&target, share, key);
    }
    ++density;
  };
  for (size_t i = 0; i < units.size(); ++i) {
    const BackgroundShares shares = background_shares(model_, units[i]);
    std::vector<double>& integrals = results[i].integrals;
    integrals.assign(units[i].streams.size() + 1, 0);
    integrals[0] += shares.quadratic * integrator_.quadratic_integral();
    use_next(integrals[0], shares.halo);
    use_next(integrals[0], shares.disc);
    for (size_t j = 0; j < units[i].streams.size(); ++j) {
      use_next(integrals[j + 1], std::fabs(units[i].streams[j].sigma) > kLeastSigma ? 1 : 0);
    }
  }
  const std::vector<double> sums = integrator_.integrate(wanted, progress);
  for (size_t i = 0; i < sums.size(); ++i) known_integrals_[bytes_of(wanted[i])] = sums[i];
  for (const auto& [target, share, key] : uses)
    *target = canonical(*target + share * known_integrals_.at(key));
}

void Evaluator::convolve(std::span<const Parameters> units, std::span<const Result> results,
                         std::span<const Density> densities, bool needs_every_term) {
  const size_t items = densities.size() * stride_;
  if (items > INT32_MAX) throw Error("stars times components must be below {}", INT32_MAX);
  // Nothing is known of the planes while they are being written, or if their array must grow.
  std::vector<std::string> before = std::exchange(convolved_from_, {});
  if (!reuses_components || items > convolved_.size()) before.clear();
  before.resize(densities.size());
  std::vector<std::string> after;
  std::vector<double> all_factors;
  std::vector<Density> changed;
  std::vector<StarPlan> plans;
  std::vector<u32> planes;
  for (size_t i = 0; i < units.size(); ++i) {
    const std::vector<double> factors = factors_of(model_, units[i], results[i]);
    all_factors.insert(all_factors.end(), factors.begin(), factors.end());
    // Without a halo to outweigh them, even a stream's faintest terms count in the total.
    const bool counts_faint_terms =
        needs_every_term || background_shares(model_, units[i]).halo < 1e-3;
    for (size_t j = 0; j < units[i].streams.size() + 2; ++j) {
      const auto plane = static_cast<u32>(after.size());
      const Density& density = densities[plane];
      const StarPlan plan =
          method_ == Method::kDirect
              ? star_rules_.full_plan()
              : star_rules_.plan_for(density, counts_faint_terms ? INFINITY : factors[j]);
      if (after.emplace_back(bytes_of(density) + bytes_of(plan)) == before[plane]) continue;
      changed.push_back(density);
      plans.push_back(plan);
      planes.push_back(plane);
    }
  }
  device_.assign(factors_, all_factors);
  device_.assign(plans_, plans);
  device_.assign(densities_, changed);
  device_.assign(planes_, planes);
  device_.reserve(convolved_, items);
  device_.run(convolve_, {changed.size() * stride_, kFlopsPerNode * model_.convolution_nodes},
              stars_, stride_, convolution_of(model_), nodes_, densities_, plans_, farthest_,
              planes_, convolved_);
  convolved_from_ = std::move(after);
}

void Evaluator::evaluate_batch(std::span<const Parameters> units, std::span<Result> results,
                               const Integrator::Progress& progress) {
  const auto streams = static_cast<u32>(units[0].streams.size());
  const std::vector<Density> densities = densities_of_all(model_, units);
  integrate(units, densities, results, progress);
  convolve(units, results, densities, false);

  const u32 columns = plane_stride((stride_ + kStarsPerSum - 1) / kStarsPerSum);
  const size_t items = units.size() * (streams + 2) * columns;
  device_.reserve(sums_, items);
  device_.run(sum_likelihoods_, {items, 60.0 * stride_ / columns}, stars_, stride_, columns,
              streams, factors_, convolved_, sums_);
  const std::vector<double> sums = device_.read(sums_, items);

  const double* next = sums.data();
  const auto next_mean = [&] {
    CompensatedSum sum;
    for (u32 column = 0; column < columns; ++column) sum += *next++;
    return canonical(sum.value() / static_cast<double>(star_count_));
  };
  for (Result& result : results) {
    for (u32 j = 0; j <= streams; ++j) result.likelihoods.push_back(next_mean());
    result.total = next_mean();
    if (!std::isfinite(result.total) || !all_finite(result.integrals) ||
        !all_finite(result.likelihoods)) {
      result.total = kFailedLikelihood;
    }
  }
}

Memberships Evaluator::memberships(const Parameters& unit, const Result& result) {
  const auto streams = static_cast<u32>(unit.streams.size());
  convolve({&unit, 1}, {&result, 1}, densities_of(model_, unit), true);
  const Array<double> terms = device_.allocate<double>(size_t{streams + 1} * stride_);
  Kernel kernel = device_.kernel(separation_kernels::program, "star_terms");
  device_.run(kernel, {terms.size(), 10}, stars_, stride_, streams, factors_, convolved_, terms);

  Memberships shares{star_count_, std::vector<double>((streams + 1) * star_count_)};
  const std::vector<double> values = device_.read(terms, terms.size());
  for (size_t i = 0; i < star_count_; ++i) {
    double total = 0;
    for (size_t j = 0; j <= streams; ++j) total += values[j * stride_ + i];
    for (size_t j = 0; j <= streams; ++j) {
      shares.values[j * star_count_ + order_[i]] = canonical(values[j * stride_ + i] / total);
    }
  }
  return shares;
}

}  // namespace starwake::separation
