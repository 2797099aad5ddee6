// The parameters of a fit, and their bounds.
#pragma once

#include <string>
#include <vector>

namespace starwake::fit {

using Point = std::vector<double>;

struct Parameter {
  std::string name;
  double lower, upper;

  bool is_free() const { return lower < upper; }
};

// In the order of the app's command line.
using Space = std::vector<Parameter>;

std::vector<size_t> free_indices(const Space& space);
bool contains(const Space& space, const Point& point);
Point clamped(const Space& space, Point point);

// The parts of a text between commas, without blanks around them.
std::vector<std::string> comma_separated(const std::string& text);

// A list such as `3:5,1,q=0.5:0.7`. An entry without a name has an empty one.
Space parse_bounds(const std::string& text);

// Puts the given bounds in place, by name, or by position if none has a name.
void apply_bounds(const Space& given, Space& space);

}  // namespace starwake::fit
