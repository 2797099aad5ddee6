#include "tools/boinc/command.hpp"
#include "tools/catalogue/command.hpp"
#include "tools/fit/command.hpp"
#include "tools/starwake/devices.hpp"

namespace starwake {
namespace {

constexpr Subcommand kSubcommands[] = {
    {"fit", "find the parameters that fit a stripe or a stream best", fit::run_fit},
    {"sweep", "scan the likelihood over one or two parameters", fit::run_sweep},
    {"histogram", "make a data histogram from a star catalogue", catalogue::run_command},
    {"boinc", "set up and serve a BOINC project", boinc::run_server_command},
    {"devices", "list the processors and GPUs, and what `auto` takes", list_devices}};

int dispatch(const Words& words, Session& session) {
  if (words != Words{"--version"}) return run_subcommand("starwake", kSubcommands, words, session);
  fmt::print("starwake {}\n", version());
  return 0;
}

}  // namespace
}  // namespace starwake

int main(int argc, char** argv) {
  const auto session = starwake::terminal_session("starwake");
  return starwake::run_session(*session, [&] {
    return starwake::dispatch({argv + 1, argv + argc}, *session);
  });
}
