// Scores parameters against a stripe's stars. All that does not depend on them is prepared once.
#pragma once

#include "common/io/file.hpp"
#include "separation/integrator.hpp"
#include "separation/star_rules.hpp"

namespace starwake::separation {

// Each component's share of the density at each star.
struct Memberships {
  size_t stars = 0;
  std::vector<double> values;  // by component, the background first
  double at(size_t component, size_t star) const { return values[component * stars + star]; }
};

class Evaluator {
 public:
  // The model must be valid.
  Evaluator(Device& device, Model model, const Stars& stars, Method method);

  // The units must be valid and have the same number of streams. A result does not depend on
  // what else is in the call.
  std::vector<Result> evaluate(std::span<const Parameters> units,
                               const Integrator::Progress& progress = {});

  // Whether components that an earlier batch had are not computed again. That changes no result,
  // and suits differences, whose units differ in one or two components.
  bool reuses_components = false;

  Memberships memberships(const Parameters& unit, const Result& result);

  // The units that keep the device busy in one call, within a bounded amount of memory.
  size_t batch_size(size_t streams) const;

  // For choosing a device.
  static double estimated_flops(const Model& model, size_t stars, size_t streams, Method method);

 private:
  void evaluate_batch(std::span<const Parameters> units, std::span<Result> results,
                      const Integrator::Progress& progress);
  void integrate(std::span<const Parameters> units, std::span<const Density> densities,
                 std::span<Result> results, const Integrator::Progress& progress);
  void upload_stars(const Stars& stars);
  // Also leaves each unit's factors on the device.
  void convolve(std::span<const Parameters> units, std::span<const Result> results,
                std::span<const Density> densities, bool needs_every_term);

  Device& device_;
  Model model_;
  Method method_;
  Integrator integrator_;
  StarRules star_rules_;
  std::vector<u32> order_;  // the stars by distance, so that a pack of them can share a short rule
  size_t star_count_;
  u32 stride_;
  Kernel convolve_, sum_likelihoods_;
  Array<ConvolutionNode> nodes_;
  Array<Density> densities_;
  Array<StarPlan> plans_;
  Array<u32> planes_;
  Array<double> stars_, farthest_, convolved_, factors_, sums_;

  // By plane of convolved_, the bytes of its density and its plan.
  std::vector<std::string> convolved_from_;
  std::unordered_map<std::string, double> known_integrals_;  // by the density's bytes
};

// A narrower stream has an integral of 0.
constexpr double kLeastSigma = 1e-4;

// Of all that a result depends on, beside the parameters.
Digest digest_of(const Model& model, const Stars& stars, Method method);

// exp(epsilon) of each component, the background first.
std::vector<double> component_weights(const Parameters& unit);

}  // namespace starwake::separation
