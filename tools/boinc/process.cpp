#include "tools/boinc/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/error.hpp"

namespace starwake::boinc {

std::string output_of(const Words& words, const Path& folder) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = const_cast<char*>(words[i].c_str());
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) throw Error("no pipe: {}", std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDERR_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(pipe[1]);
  std::string output;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(pipe[0], piece.data(), piece.size())) > 0;)
    output.append(piece.data(), size);
  close(pipe[0]);
  output.erase(output.find_last_not_of('\n') + 1);
  if (failure != 0)
    throw Error("{} cannot be run in {}: {}", words[0], folder.string(), std::strerror(failure));
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0)
    throw Error("{} failed: {}", words[0], output);
  return output;
}

}  // namespace starwake::boinc
