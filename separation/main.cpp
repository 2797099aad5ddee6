#include "boinc/session.hpp"
#include "separation/command.hpp"

int main(int argc, char** argv) {
  using namespace starwake;
  const auto session = open_session(separation::kProgram);
  return run_session(*session, [&] {
    return separation::run_command({argv + 1, argv + argc}, *session);
  });
}
