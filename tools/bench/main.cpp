// starwake-bench: times the libraries from inside. run.py times whole processes, and the peers.
#include "tools/bench/benchmarks.hpp"

int main(int argc, char** argv) {
  using namespace starwake;
  const Subcommand benchmarks[] = {
      {"step", "an n-body step, and the error of its forces", time_steps},
      {"separation", "the prepared evaluator", time_separation}};
  const auto session = terminal_session("starwake-bench");
  return run_session(*session, [&] {
    return run_subcommand("starwake-bench", benchmarks, {argv + 1, argv + argc}, *session);
  });
}
