#include "boinc/session.hpp"
#include "nbody/command.hpp"

int main(int argc, char** argv) {
  using namespace starwake;
  const auto session = open_session(nbody::kProgram);
  return run_session(*session, [&] {
    return nbody::run_command({argv + 1, argv + argc}, *session);
  });
}
