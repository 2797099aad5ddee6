#include "common/app/result_file.hpp"

#include "common/app/session.hpp"

namespace starwake {

void write_result_file(const Path& path, const RunRecord& run, const Json& results) {
  Json file = {{"format_version", 1},
               {"app", run.app},
               {"version", version()},
               {"inputs_digest", run.inputs_digest},
               {"arguments", run.arguments},
               {"seed", run.seed},
               {"device", {{"backend", name_of(run.device.backend)}, {"name", run.device.name}}},
               {"timings", {{"setup", run.setup_seconds}, {"compute", run.compute_seconds}}}};
  file.update(results);
  write_file(path, file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace starwake
