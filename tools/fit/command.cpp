#include "tools/fit/command.hpp"

namespace starwake::fit {

int run_fit(const Words& /*words*/, Session& /*session*/) {
  throw Error("this command is not built yet");
}
int run_sweep(const Words& /*words*/, Session& /*session*/) {
  throw Error("this command is not built yet");
}

}  // namespace starwake::fit
