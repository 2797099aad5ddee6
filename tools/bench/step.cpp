// The time of an n-body step, and the error of its forces.
#include <barrier>
#include <fstream>
#include <numeric>
#include <thread>

#include "common/app/result_file.hpp"
#include "common/runtime/choice.hpp"
#include "nbody/bodies_file.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/forces.hpp"

namespace starwake {
namespace {

using namespace nbody;

struct StepOptions {
  ComputeOptions compute = options_from_environment();
  std::string system = "plummer";
  std::string bodies_file, export_file, peer_file;
  double count = 40000, theta = 1, eps2 = 1.6e-7, steps = 50, simulations = 1, samples = 2000;
};

// Notes the longest that a pause would have had to wait.
class PauseTimer : public Host {
 public:
  void yield() override { longest = std::max(longest, std::exchange(watch_, {}).seconds()); }
  double longest = 0;

 private:
  Stopwatch watch_;
};

// Milliseconds a step for each simulation, as the median of five rounds after one that warms up;
// the cores that they kept busy; and the longest wait for a pause.
Json time_rounds(const StepOptions& options, const Physics& physics, const Bodies& bodies) {
  const Candidate candidate = choose_device(options.compute, INFINITY);
  const auto simulations = static_cast<int>(options.simulations);
  std::vector<double> ends;
  std::vector<double> busy;
  const Stopwatch watch;
  std::barrier round_end(simulations, [&]() noexcept {
    ends.push_back(watch.seconds());
    busy.push_back(processor_seconds());
  });
  const auto simulate = [&] {
    PauseTimer host;
    Device device(candidate, options.compute, host);
    Simulation simulation(device, physics, initial_state(bodies, {}));
    for (u64 round = 1; round <= 6; ++round) {
      const u64 target = round * static_cast<u64>(options.steps);
      while (simulation.step() < target) simulation.advance_towards(target);
      if (round == 1) host.longest = 0;
      round_end.arrive_and_wait();
    }
    return host.longest;
  };
  Json result;
  {
    std::vector<std::jthread> others;
    for (int i = 1; i < simulations; ++i) others.emplace_back(simulate);
    result["pause_seconds"] = simulate();
  }
  result["cores"] = (busy.back() - busy.front()) / (ends.back() - ends.front());
  std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
  ends.erase(ends.begin());
  result["ms"] = 1e3 * quantile(ends, 0.5) / options.steps / simulations;
  return result;
}

}  // namespace

int time_steps(const Words& words, Session& session) {
  StepOptions options;
  CommandLine line("starwake-bench step", "[OPTION...]",
                   "starwake-bench step --system dwarf --count 110000");
  const auto number = [&](const char* name, const char* help, double& target) {
    line.value(name, "X", help,
               [&target](const std::string& text) { target = number_value(text, 0, 1e9); });
  };
  line.group("System:");
  line.value("system", "NAME", "plummer, dwarf, cusp, stream, clumps or cube", options.system);
  line.value("bodies", "FILE", "use these instead", options.bodies_file);
  number("count", "bodies; default 40000", options.count);
  number("theta", "of TreeCode with quadrupoles; default 1; 0: Exact", options.theta);
  number("eps2", "squared softening", options.eps2);
  number("steps", "in each timed round; default 50", options.steps);
  number("simulations", "that share the device; default 1", options.simulations);
  number("samples", "bodies at which the error is measured", options.samples);
  line.group("Peers:");
  line.value("export", "FILE", "only write the bodies: x, y, z and mass as doubles",
             options.export_file);
  line.value("errors-of", "FILE", "only measure these accelerations: three doubles a body",
             options.peer_file);
  add_compute_options(line, options.compute);
  if (!line.parse_only_options(words)) return 0;

  const Bodies bodies = options.bodies_file.empty()
                            ? sample_system(options.system, static_cast<size_t>(options.count), 1)
                            : read_bodies(options.bodies_file);
  if (!options.export_file.empty()) {
    std::vector<double> values;
    for (const Body& b : bodies)
      values.insert(values.end(), {b.position.x, b.position.y, b.position.z, b.mass});
    write_file(options.export_file,
               {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
    return 0;
  }
  Physics physics;
  physics.dt = 1e-5;  // enough to stir the order, too little to change the system
  physics.gravity = {
      {options.eps2, options.eps2, options.eps2}, Criterion::kTreeCode, options.theta, true};
  Json result = {{"bodies", bodies.size()}};
  std::vector<Vector> found(bodies.size());
  if (options.peer_file.empty()) {
    result.update(time_rounds(options, physics, bodies));
    result["device"] = run_on_device(options.compute, INFINITY, session, [&](Device& device) {
                         found = self_gravity(device, physics.gravity, bodies);
                       }).description();
    result["digest"] = Digest().add_values(found.data(), found.size()).hex().substr(0, 8);
  } else if (!std::ifstream(options.peer_file)
                  .read(reinterpret_cast<char*>(found.data()), std::ssize(found) * 24)) {
    throw Error("{}: there are too few accelerations", options.peer_file);
  }
  const ErrorSpread errors =
      ExactForces(bodies, physics.gravity.softening, static_cast<size_t>(options.samples))
          .errors([&](size_t i) { return found[i]; });
  result.update({{"median", errors.median}, {"p99", errors.p99}, {"worst", errors.worst}});
  fmt::print("{}\n", result.dump());
  return 0;
}

}  // namespace starwake
