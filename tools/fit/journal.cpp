#include "tools/fit/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>

#include "common/error.hpp"

namespace starwake::fit {
namespace {

constexpr std::string_view kFormat = "starwake-fit-state ";
constexpr int kFormatVersion = 1;
constexpr int kLongestHead = 256;
constexpr size_t kCheckDigits = 8;

std::string check_of(std::string_view text) {
  return Digest().add(text).hex().substr(0, kCheckDigits);
}

// Reads up to the first word that is no number.
std::vector<double> take_numbers(std::string_view& text) {
  std::vector<double> numbers;
  for (double value = 0; text.starts_with(' '); numbers.push_back(value)) {
    const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), value);
    if (error != std::errc()) break;
    text.remove_prefix(end - text.data());
  }
  return numbers;
}

}  // namespace

Journal::Journal(Path path, const std::string& inputs_digest, bool starts_afresh)
    : path_(std::move(path)) {
  const std::string version = fmt::format("{}{} ", kFormat, kFormatVersion);
  std::ifstream old(path_, std::ios::binary);
  std::string line(kLongestHead, '\0');
  const bool has_lines = std::filesystem::is_regular_file(path_) && old.peek() != EOF;
  if (has_lines) {
    old.getline(line.data(), kLongestHead);
    line.resize(line.find('\0'));
    const char* fault = !line.starts_with(kFormat)   ? "is not the state of a fit"
                        : !line.starts_with(version) ? "is of a later Starwake"
                        : line != version + inputs_digest && !starts_afresh
                            ? "is the state of a fit to other inputs"
                            : nullptr;
    if (fault != nullptr)
      throw Error("{}: this file {}; name another with --checkpoint", path_.string(), fault);
  }
  const bool resumes = has_lines && !starts_afresh;
  while (resumes && std::getline(old, line)) restore(line);
  restored_ = answers_.size();
  if (!resumes) write_file(path_, version + inputs_digest + "\n");
  file_.open(path_, std::ios::binary | std::ios::app);
  // The line end parts the next answer from one that a crash cut short.
  append(resumes ? "\n" : "");
}

// A damaged line is passed over, so that its answer is computed again.
void Journal::restore(std::string_view line) {
  if (line.size() <= kCheckDigits) return;
  std::string_view rest = line.substr(0, line.size() - kCheckDigits - 1);
  if (!line.ends_with(check_of(rest))) return;
  const std::string kind(rest.substr(0, rest.find(' ')));
  rest.remove_prefix(kind.size());
  const Point question = take_numbers(rest);
  if (!rest.starts_with(" =")) return;
  rest.remove_prefix(2);
  // NaN has no place in the order of the questions.
  if (std::ranges::any_of(question, [](double value) { return std::isnan(value); })) return;
  answers_[{kind, question}] = take_numbers(rest);
}

std::optional<Answer> Journal::find(const std::string& kind, const Point& question) const {
  const std::scoped_lock lock(mutex_);
  const auto found = answers_.find({kind, question});
  return found == answers_.end() ? std::nullopt : std::optional(found->second);
}

void Journal::add(const std::string& kind, const Point& question, const Answer& answer) {
  const std::string text =
      fmt::format("{} {} = {}", kind, fmt::join(question, " "), fmt::join(answer, " "));
  const std::scoped_lock lock(mutex_);
  answers_[{kind, question}] = answer;
  append(text + " " + check_of(text) + "\n");
}

Answer Journal::recall(const std::string& kind, const Point& question, size_t size,
                       const std::function<Answer()>& compute) {
  Answer answer = find(kind, question).value_or(Answer());
  if (answer.size() == size) return answer;
  answer = compute();
  if (answer.size() == size) add(kind, question, answer);
  return answer;
}

void Journal::append(const std::string& text) {
  if (!(file_ << text << std::flush))
    throw Error("{}: it cannot be written: {}", path_.string(), std::strerror(errno));
}

}  // namespace starwake::fit
