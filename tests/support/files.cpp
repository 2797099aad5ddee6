#include "tests/support/files.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "common/stopwatch.hpp"

namespace starwake {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "starwake-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("no scratch folder can be made");
  folder_ = Path(pattern) / "work";
  std::filesystem::create_directory(folder_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_.parent_path(), ignored);
}

Path Scratch::write(const std::string& name, std::string_view text) const {
  write_file(folder_ / name, text);
  return folder_ / name;
}

std::string Scratch::read(const std::string& name) const {
  return read_file(folder_ / name, 1 << 30);
}

std::vector<std::string> Scratch::names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

Finished Scratch::run(const std::string& command, std::optional<Signal> signal) const {
  const std::string line = fmt::format("cd '{}' && PATH='{}':$PATH exec env {} >../out 2>../err",
                                       folder_.string(), STARWAKE_BIN_DIR, command);
  const std::array<const char*, 4> words = {"sh", "-c", line.c_str(), nullptr};
  const Stopwatch watch;
  pid_t child = 0;
  if (posix_spawnp(&child, "sh", nullptr, nullptr, const_cast<char**>(words.data()), environ) !=
      0) {
    throw Error("no shell can be started");
  }
  if (signal) {
    std::this_thread::sleep_for(std::chrono::duration<double>(signal->after_seconds));
    kill(child, signal->number);
  }
  int status = 0;
  waitpid(child, &status, 0);
  const auto text = [&](const char* name) {
    return std::filesystem::exists(folder_ / name) ? read(name) : "";
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), text("../out"),
          text("../err"), watch.seconds()};
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string tags_of(const Finished& finished) {
  std::istringstream lines(finished.err);
  std::string tags;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('<')) tags += line + "\n";
  }
  return tags;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  if (text.find(from) == std::string::npos)
    throw std::logic_error(fmt::format("no {} to replace", from));
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace starwake
