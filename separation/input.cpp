#include "separation/input.hpp"

#include "common/io/table.hpp"

namespace starwake::separation {

ParameterFile read_parameter_file(const Path& path, std::span<const std::string> fit_values,
                                  Host& host) {
  const std::string text = read_text(path, 16 << 20);
  // No Lua chunk can start as a legacy file does.
  const std::string_view start =
      std::string_view(text).substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const bool is_legacy = start.starts_with("parameters_version:") ||
                         start.starts_with("number_parameters:") ||
                         text.find("\nnumber_parameters:") != std::string::npos;
  ParameterFile file = is_legacy ? parse_legacy_parameters(path, text, host)
                                 : run_lua_parameters(path, text, fit_values, host);
  try {
    validate(file.model);
  } catch (const Error& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
  return file;
}

Stars read_stars(const Path& path, Host& host) {
  return parse_stars(path, read_text(path, size_t{4} << 30), host);
}

Stars parse_stars(const std::string& name, std::string_view text, Host& host) {
  TableReader table(name, text);
  size_t field = 0;
  // Values may be spread over lines in any way, but a longer row would be columns misread.
  std::optional<size_t> first_row_width;
  const auto has_value = [&] {
    while (field == table.fields().size()) {
      field = 0;
      if (!table.next_line()) return false;
      if (!first_row_width && table.is_heading()) field = table.fields().size();
    }
    return true;
  };
  if (!has_value())
    throw Error("{}: the file is empty; it should start with the number of stars", name);
  // A list of plain rows, as a spreadsheet saves it, has no count.
  const bool has_count = table.fields().size() % 3 == 1;
  const size_t count =
      has_count ? table.integer(field++, "the number of stars", 0, kMostStars) : size_t{kMostStars};

  Stars stars;
  const std::pair<std::vector<double>*, std::string_view> columns[] = {
      {&stars.l, "l"}, {&stars.b, "b"}, {&stars.r, "r"}};
  for (const auto& [column, what] : columns) column->reserve(std::min(count, text.size() / 6));
  while (stars.size() < count && has_value()) {
    const size_t width = table.fields().size() - field;
    if (!first_row_width) first_row_width = width;
    if (field == 0 && (width > 3 || first_row_width == 3) && width % 3 != 0) {
      throw table.error("a star needs three numbers, l, b and r, but this line has {}", width);
    }
    for (const auto& [column, what] : columns) {
      if (!has_value()) throw table.error("the file ends before the last star's {}", what);
      column->push_back(table.number(field++, what));
    }
  }
  if (has_count && stars.size() < count) {
    throw table.error("the file announces {} stars but ends after {}", count, stars.size());
  }
  first_row_width = 0;
  if (has_value()) {
    if (!has_count) throw table.error("there are more than {} stars", kMostStars);
    host.note(table.error("the file announces {} stars; the rows from here on are not used", count)
                  .what());
  }
  return stars;
}

std::vector<Parameters> read_candidates(const Path& path, size_t streams) {
  const std::string text = read_text(path, 1 << 30);
  TableReader table(path, text);
  std::vector<double> values(Parameters::count_for(streams));
  std::vector<Parameters> units;
  while (table.next_line()) {
    if (units.empty() && table.is_heading()) continue;
    if (table.fields().size() != values.size()) {
      throw table.error("{} streams need {} values, not {}", streams, values.size(),
                        table.fields().size());
    }
    for (size_t i = 0; i < values.size(); ++i) values[i] = table.number(i, "a parameter");
    units.push_back(Parameters::from_values(values));
  }
  if (units.empty()) throw Error("{}: there are no candidates", path.string());
  return units;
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
