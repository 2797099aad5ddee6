#include "boinc/server/command.hpp"
#include "tools/catalogue/command.hpp"
#include "tools/fit/command.hpp"
#include "tools/starwake/commands.hpp"

namespace starwake {
namespace {

struct Subcommand {
  std::string_view name;
  const char* summary;
  int (*run)(const Words&, Session&);
};

constexpr Subcommand kSubcommands[] = {
    {"fit", "find the parameters that fit a stripe or a stream best", fit::run_fit},
    {"sweep", "scan the likelihood over one or two parameters", fit::run_sweep},
    {"histogram", "make a data histogram from a star catalogue", catalogue::run_command},
    {"boinc", "set up and serve a BOINC project", boinc::run_server_command},
    {"devices", "list the processors and GPUs, and what `auto` takes", list_devices}};

int dispatch(const Words& words, Session& session) {
  const std::string first = words.empty() ? "" : words[0];
  for (const Subcommand& command : kSubcommands) {
    if (command.name == first) return command.run({words.begin() + 1, words.end()}, session);
  }
  if (first == "--version") {
    fmt::print("starwake {}\n", version());
    return 0;
  }
  const bool asked = first == "--help" || first == "-?";
  std::FILE* out = asked ? stdout : stderr;
  fmt::print(out, "Usage: starwake COMMAND [--help] ...\n\n");
  for (const Subcommand& command : kSubcommands)
    fmt::print(out, "  {:12}{}\n", command.name, command.summary);
  return asked ? 0 : 1;
}

}  // namespace
}  // namespace starwake

int main(int argc, char** argv) {
  const auto session = starwake::terminal_session("starwake");
  return starwake::run_session(*session, [&] {
    return starwake::dispatch({argv + 1, argv + argc}, *session);
  });
}
