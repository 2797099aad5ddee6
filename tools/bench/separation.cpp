// The prepared evaluator's speed, and the fast method's error, on seeded random parameters.
#include <numeric>

#include "common/app/result_file.hpp"
#include "common/runtime/choice.hpp"
#include "separation/evaluator.hpp"
#include "separation/input.hpp"
#include "separation/options.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/random_parameters.hpp"

namespace starwake {
namespace {

using namespace separation;

Json spread_in_ms(const std::vector<double>& seconds) {
  if (seconds.empty()) return {{"count", 0}};
  return {{"count", seconds.size()},
          {"median", 1e3 * quantile(seconds, 0.5)},
          {"p99", 1e3 * quantile(seconds, 0.99)},
          {"worst", 1e3 * quantile(seconds, 1)}};
}

Json time_batch(Device& device, Evaluator& evaluator, std::span<const Parameters> units) {
  evaluator.evaluate(
      units.first(std::min<size_t>(units.size(), evaluator.batch_size(units[0].streams.size()))));
  std::vector<double> chunks;
  device.on_chunk = [&](double seconds) { chunks.push_back(seconds); };
  const Stopwatch watch;
  const double busy = processor_seconds();
  evaluator.evaluate(units);
  const double seconds = watch.seconds();
  device.on_chunk = nullptr;
  const auto count = static_cast<double>(units.size());
  return {{"per_second", count / seconds},
          {"seconds_each", seconds / count},
          {"launch_seconds_each", std::accumulate(chunks.begin(), chunks.end(), 0.0) / count},
          {"cores_used", (processor_seconds() - busy) / seconds},
          {"launch_ms", spread_in_ms(chunks)}};
}

Json check_against_direct(Evaluator& fast, Evaluator& direct, std::span<const Parameters> units,
                          Host& host) {
  std::vector<double> times;
  std::vector<double> errors;
  for (const Parameters& unit : units) {
    const Stopwatch watch;
    const Result result = fast.evaluate({&unit, 1})[0];
    times.push_back(watch.seconds());
    const Result exact = direct.evaluate({&unit, 1})[0];
    errors.push_back(difference(result, exact));
    if (errors.back() <= 1e-12) continue;
    host.note(Json({{"error", errors.back()},
                    {"parameters", unit.values()},
                    {"fast", {result.integrals, result.likelihoods}},
                    {"direct", {exact.integrals, exact.likelihoods}}})
                  .dump());
  }
  return {{"median_error", quantile(errors, 0.5)},
          {"worst_error", quantile(errors, 1)},
          {"fast_ms", spread_in_ms(times)}};
}

}  // namespace

int time_separation(const Words& words, Session& session) {
  InputOptions input;
  ComputeOptions compute = options_from_environment();
  size_t draws = 100;
  u32 seed = 1;
  bool is_near = false;
  bool checks = false;
  bool only_prints = false;
  CommandLine line("starwake-bench separation", "[OPTION...]",
                   "starwake-bench separation -a params.txt -s stars.txt -f --check");
  add_input_options(line, input);
  line.group("Parameters:");
  line.value("draws", "N", "default 100",
             [&](const std::string& text) { draws = integer_value(text, 1, 1'000'000); });
  line.value("seed", "N", "default 1", [&](const std::string& text) { seed = seed_value(text); });
  line.flag("near", "within 0.1% of the file's values, not over the whole search range", is_near);
  line.flag("check", "compare the fast method with the direct one", checks);
  line.flag("print", "only print them", only_prints);
  add_compute_options(line, compute);
  if (!line.parse_only_options(words)) return 0;

  ParameterFile file = read_parameter_file(input.parameter_file, {}, session);
  file.model = input.completed(file.model);
  Random random(seed);
  std::vector<Parameters> units;
  while (units.size() < draws) {
    std::vector<double> values = file.parameters.values();
    for (double& value : values) value *= random.between(0.999, 1);
    units.push_back(is_near
                        ? Parameters::from_values(values)
                        : random_parameters(random, file.model, file.parameters.streams.size()));
    if (only_prints) fmt::print("{}\n", Json(units.back().values()).dump());
  }
  if (only_prints) return 0;

  const Stars stars = read_stars(input.star_file, session);
  run_on_device(compute, INFINITY, session, [&](Device& device) {
    Evaluator evaluator(device, file.model, stars, input.method);
    Json result;
    if (checks) {
      Evaluator direct(device, file.model, stars, Method::kDirect);
      result = check_against_direct(evaluator, direct, units, session);
    } else {
      result = time_batch(device, evaluator, units);
    }
    result["device"] = device.info().description();
    fmt::print("{}\n", result.dump());
  });
  return 0;
}

}  // namespace starwake
