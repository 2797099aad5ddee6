#include "separation/input.hpp"

#include "common/io/table.hpp"

namespace starwake::separation {
namespace {

// No line of Lua starts as these do.
bool is_legacy(std::string_view text) {
  for (const std::string_view key : {"parameters_version:", "number_parameters:"}) {
    const size_t at = text.find(key);
    if (at == std::string_view::npos) continue;
    const std::string_view before = text.substr(0, at);
    const size_t last = before.find_last_not_of(" \t\"");
    if (last == std::string_view::npos || before[last] == '\n' || before[last] == '\r') return true;
  }
  return false;
}

}  // namespace

ParameterFile read_parameter_file(const Path& path, std::span<const std::string> fit_values,
                                  Host& host) {
  const std::string text = read_text(path, 16 << 20);
  if (text.empty()) throw Error("{}: the file is empty", path.string());
  ParameterFile file = is_legacy(text) ? parse_legacy_parameters(path, text, host)
                                       : run_lua_parameters(path, text, fit_values, host);
  try {
    validate(file.model);
  } catch (const Error& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
  return file;
}

std::vector<Parameters> work_units(const ParameterFile& file,
                                   std::span<const std::string> fit_values) {
  if (fit_values.empty()) return {file.parameters};
  const size_t streams = file.parameters.streams.size();
  const size_t size = Parameters::count_for(streams);
  if (file.flag_count && *file.flag_count != static_cast<int>(size)) {
    throw Error("the parameter file marks {} values for fitting, but its {} streams need {}",
                *file.flag_count, streams, size);
  }
  if (fit_values.size() % size != 0) {
    throw Error("{} fit parameters were given, but a work unit of {} streams has {}",
                fit_values.size(), streams, size);
  }
  std::vector<double> values;
  for (const std::string& word : fit_values) {
    const std::optional<double> value = parse_number(word);
    if (!value) {
      throw Error("fit parameter {} must be a finite number, not {}", values.size() + 1,
                  starwake::quoted(word));
    }
    values.push_back(*value);
  }
  std::vector<Parameters> units;
  for (size_t first = 0; first < values.size(); first += size) {
    units.push_back(Parameters::from_values(std::span(values).subspan(first, size)));
  }
  return units;
}

}  // namespace starwake::separation
