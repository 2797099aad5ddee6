// Separation's input files. docs/separation.md has the formats.
#pragma once

#include <optional>

#include "common/host.hpp"
#include "common/io/file.hpp"
#include "separation/model.hpp"

namespace starwake::separation {

struct Range {
  double min, max;
};

struct ParameterFile {
  Model model;  // valid; modfit and power_law are for the caller to set
  Parameters parameters;
  // Only the legacy format has these. The lists are in the order of Parameters::values.
  std::optional<int> flag_count;
  std::vector<Range> bounds;
  std::vector<bool> is_free;
};

// Either format. A Lua file gets the fit values as its `...`.
ParameterFile read_parameter_file(const Path& path, std::span<const std::string> fit_values,
                                  Host& host);

ParameterFile parse_legacy_parameters(const std::string& name, std::string_view text, Host& host);
ParameterFile run_lua_parameters(const std::string& name, std::string_view text,
                                 std::span<const std::string> fit_values, Host& host);

Stars read_stars(const Path& path, Host& host);

// Cuts the fit values of a command line into work units.
std::vector<Parameters> work_units(const ParameterFile& file,
                                   std::span<const std::string> fit_values);

}  // namespace starwake::separation
