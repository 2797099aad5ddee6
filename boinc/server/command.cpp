#include "boinc/server/command.hpp"

namespace starwake::boinc {

int run_server_command(const Words& /*words*/, Session& /*session*/) {
  throw Error("this command is not built yet");
}

}  // namespace starwake::boinc
