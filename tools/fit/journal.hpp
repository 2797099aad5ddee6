// A fit's state: every answer that took work, in a text file that only grows. A search depends on
// its seed and on those answers alone, so it resumes by running again and looking them up.
#pragma once

#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "common/io/file.hpp"
#include "tools/fit/space.hpp"

namespace starwake::fit {

using Answer = std::vector<double>;

// Any thread may use it.
class Journal {
 public:
  // Throws Error, and leaves the file alone, if it is not a journal of these inputs.
  Journal(Path path, const std::string& inputs_digest, bool starts_afresh);

  // `kind` is one word, which says what was asked.
  std::optional<Answer> find(const std::string& kind, const Point& question) const;
  void add(const std::string& kind, const Point& question, const Answer& answer);

  // The stored answer, or else that of `compute`. Only one of `size` numbers is stored or trusted.
  Answer recall(const std::string& kind, const Point& question, size_t size,
                const std::function<Answer()>& compute);

  const Path& path() const { return path_; }
  size_t restored() const { return restored_; }

 private:
  void restore(std::string_view line);
  void append(const std::string& text);

  Path path_;
  std::ofstream file_;
  std::map<std::pair<std::string, Point>, Answer> answers_;
  size_t restored_ = 0;
  mutable std::mutex mutex_;
};

}  // namespace starwake::fit
