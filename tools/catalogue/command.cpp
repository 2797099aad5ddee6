#include "tools/catalogue/command.hpp"

namespace starwake::catalogue {

int run_command(const Words& /*words*/, Session& /*session*/) {
  throw Error("this command is not built yet");
}

}  // namespace starwake::catalogue
