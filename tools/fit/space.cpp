#include "tools/fit/space.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/app/command_line.hpp"
#include "common/io/table.hpp"

namespace starwake::fit {
namespace {

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

}  // namespace

std::vector<size_t> free_indices(const Space& space) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < space.size(); ++i) {
    if (space[i].is_free()) indices.push_back(i);
  }
  return indices;
}

bool contains(const Space& space, const Point& point) { return clamped(space, point) == point; }

Point clamped(const Space& space, Point point) {
  for (size_t i = 0; i < point.size(); ++i)
    point[i] = std::clamp(point[i], space[i].lower, space[i].upper);
  return point;
}

std::vector<std::string> comma_separated(const std::string& text) {
  std::vector<std::string> parts;
  for (size_t first = 0; first <= text.size();) {
    const size_t end = std::min(text.find(',', first), text.size());
    parts.push_back(trimmed(text.substr(first, end - first)));
    first = end + 1;
  }
  return parts;
}

Space parse_bounds(const std::string& text) {
  Space space;
  for (const std::string& entry : comma_separated(text)) {
    const size_t equals = entry.find('=');
    const std::string range = entry.substr(equals + 1);
    const size_t colon = range.find(':');
    const auto number = [&](const std::string& word) {
      const std::optional<double> value = parse_number(trimmed(word));
      if (value && std::fabs(*value) <= 1e30) return *value;
      throw Error("entry {}, {}, is not VALUE or LOW:HIGH", space.size() + 1,
                  starwake::quoted(entry));
    };
    const Parameter parameter{equals == std::string::npos ? "" : trimmed(entry.substr(0, equals)),
                              number(range.substr(0, colon)), number(range.substr(colon + 1))};
    if (parameter.lower > parameter.upper)
      throw Error("entry {}, {}, must ascend", space.size() + 1, starwake::quoted(entry));
    if (!parameter.name.empty() && std::ranges::count(space, parameter.name, &Parameter::name) > 0)
      throw Error("{} is given twice", starwake::quoted(parameter.name));
    space.push_back(parameter);
  }
  return space;
}

void apply_bounds(const Space& given, Space& space) {
  const bool by_position = std::ranges::count(given, "", &Parameter::name) == std::ssize(given);
  if (by_position && !given.empty() && given.size() != space.size()) {
    throw Error("--bounds has {} entries, but there are {} parameters; give all, or name some",
                given.size(), space.size());
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const auto place = by_position ? space.begin() + static_cast<long>(i)
                                   : std::ranges::find(space, given[i].name, &Parameter::name);
    if (place == space.end()) {
      Words names;
      for (const Parameter& parameter : space) names.push_back(parameter.name);
      throw Error("--bounds: entry {} needs one of the names {}", i + 1, fmt::join(names, ", "));
    }
    *place = {place->name, given[i].lower, given[i].upper};
  }
}

}  // namespace starwake::fit
