// starwake-bench: times the libraries from inside. run.py times whole processes, and the peers.
#include <map>

#include "tools/bench/benchmarks.hpp"

int main(int argc, char** argv) {
  using namespace starwake;
  const std::map<std::string, int (*)(const Words&, Session&)> benchmarks = {
      {"step", time_steps}, {"separation", time_separation}};
  const auto session = terminal_session("starwake-bench");
  return run_session(*session, [&] {
    if (argc < 2 || !benchmarks.contains(argv[1]))
      throw Error("give step or separation, then --help");
    return benchmarks.at(argv[1])({argv + 2, argv + argc}, *session);
  });
}
