#include "common/app/result_file.hpp"

#include "common/app/session.hpp"

namespace starwake {

void write_result_file(const Path& path, const RunRecord& run, Json results) {
  Json file = {{"format_version", 1},
               {"app", run.app},
               {"version", version()},
               {"inputs_digest", run.inputs_digest},
               {"arguments", run.arguments},
               {"seed", run.seed},
               {"device", {{"backend", name_of(run.device.backend)}, {"name", run.device.name}}},
               {"timings", {{"setup", run.setup_seconds}, {"compute", run.compute_seconds}}}};
  // Relative, so that a folder can be moved.
  for (const auto& [role, other] : run.files) {
    if (other.empty()) continue;
    std::error_code failure;
    const Path relative = std::filesystem::proximate(
        std::filesystem::absolute(other), std::filesystem::absolute(path).parent_path(), failure);
    file["files"][role] = failure ? other : relative.string();
  }
  for (const auto& member : results.items()) file[member.key()] = std::move(member.value());
  write_file(path, file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace starwake
