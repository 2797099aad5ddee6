// A job's saved progress. docs/checkpoints.md has the format.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <vector>

#include "common/host.hpp"
#include "common/io/file.hpp"

namespace starwake {

// Never resumes, overwrites or removes a file that is damaged or belongs to other inputs: it says
// so, and uses a name beside that file instead.
class Checkpoint {
 public:
  Checkpoint(Path path, std::string app, std::string digest, Host& host);

  // Finds this job's file. If there is one, `restore` gets the saved state; it should throw if
  // the state makes no sense.
  void open(const std::function<void(const nlohmann::json& state)>& restore);

  // A failure is a note, not an error: the last good file stays, and the run can go on.
  void save(nlohmann::json state);

  // Removes this job's file, if there is one.
  void remove();

 private:
  // Why the file cannot be resumed; empty if it was.
  std::string try_restore(const Path& path,
                          const std::function<void(const nlohmann::json&)>& restore) const;

  Path path_;
  std::string app_;
  std::string digest_;
  Host& host_;
  bool is_ours_ = false;  // whether a file of this job is at path_
  bool failure_noted_ = false;
};

// Shows the state of each sound checkpoint at the path or beside it, whatever job it is of. `visit`
// may throw as `restore` may, which skips that file.
void for_each_checkpoint(const Path& path, const std::function<void(const nlohmann::json&)>& visit);

// Arrays are stored as their little-endian bytes.
nlohmann::json packed(std::span<const double> values);
std::vector<double> unpacked(const nlohmann::json& from);

}  // namespace starwake
