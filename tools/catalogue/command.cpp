#include "tools/catalogue/command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/io/table.hpp"
#include "nbody/score/histogram_file.hpp"
#include "nbody/script/script.hpp"
#include "tools/catalogue/binning.hpp"

namespace starwake::catalogue {
namespace {

struct Options {
  std::string catalogue_file;
  std::string script_file;
  Words script_arguments;
  std::string output_file = "/dev/stdout";
  ColumnNames columns;
  double star_mass = 0;
  std::vector<Mask> masks;
  std::string background_file;
  std::optional<double> background_scale;
  std::vector<Interval> background_bands;
};

std::pair<std::string, std::string> split(const std::string& text, char mark, const char* form) {
  const size_t at = text.find(mark);
  if (at == std::string::npos)
    throw Error("{} is not of the form {}", starwake::quoted(text), form);
  return {text.substr(0, at), text.substr(at + 1)};
}

Interval interval_value(const std::string& text, double limit) {
  const auto [from, to] = split(text, ':', "FROM:TO");
  const Interval interval{number_value(from, -limit, limit), number_value(to, -limit, limit)};
  if (interval.from >= interval.to) throw Error("{} does not ascend", starwake::quoted(text));
  return interval;
}

Mask mask_value(const std::string& text) {
  const size_t comma = text.find(',');
  return {interval_value(text.substr(0, comma), 720),
          comma == std::string::npos ? Interval() : interval_value(text.substr(comma + 1), 90)};
}

std::optional<Options> parse_options(const Words& words) {
  using Text = const std::string&;
  Options options;
  CommandLine line("starwake histogram", "[OPTION...] [SCRIPT ARGUMENT...]",
                   "starwake histogram -c stars.csv -f stream.lua --star-mass 1300 -z data.hist");
  line.group("Stars and grid:");
  line.value("c,catalogue", "FILE", "a table with named columns", options.catalogue_file);
  line.value("column", "QUANTITY=NAME", "read a quantity from this column; may be repeated",
             [&](Text text) { options.columns.insert(split(text, '=', "QUANTITY=NAME")); });
  line.value("star-mass", "M", "solar masses of the stream that one star stands for",
             [&](Text text) { options.star_mass = number_value(text, 1e-3, 1e12); });
  line.value("f,input-file", "FILE", "the n-body script that has the grid", options.script_file);
  line.value("mask", "FROM:TO",
             "mask the bins that touch this Lambda; add ,FROM:TO for beta; may be repeated",
             [&](Text text) { options.masks.push_back(mask_value(text)); });
  line.value("z,histoout-file", "FILE", "write here; default the standard output",
             options.output_file);
  line.group("Background to subtract:");
  line.value("background-beta", "FROM:TO",
             "the stars in this band beside the grid; may be repeated",
             [&](Text text) { options.background_bands.push_back(interval_value(text, 90)); });
  line.value("background", "FILE", "or the stars of this catalogue", options.background_file);
  line.value("background-scale", "X", "with it, the area of the grid over that of its field",
             [&](Text text) { options.background_scale = number_value(text, 1e-9, 1e9); });
  std::optional<Words> rest = line.parse(words);
  if (!rest) return std::nullopt;
  options.script_arguments = std::move(*rest);
  for (const std::string& word : options.script_arguments) {
    if (word.starts_with('-') && !parse_number(word))
      throw Error("{} follows {}; put the script's arguments last", starwake::quoted(word),
                  starwake::quoted(options.script_arguments[0]));
  }
  if (options.catalogue_file.empty()) throw Error("a catalogue is needed; give it with -c");
  if (options.script_file.empty()) throw Error("the grid comes from a script; give it with -f");
  if (options.star_mass == 0)
    throw Error(
        "--star-mass is needed: the solar masses of the stream for each star in the catalogue");
  if (options.background_file.empty() == options.background_scale.has_value())
    throw Error("--background and --background-scale go together");
  if (options.background_scale && !options.background_bands.empty())
    throw Error("give either --background or --background-beta, not both");
  return options;
}

std::string header_of(const Words& words, const nbody::Grid& grid) {
  return comment_line(fmt::format("Program = starwake {}", version())) +
         comment_line(fmt::format("Command = starwake histogram {}", fmt::join(words, " "))) +
         comment_line(
             fmt::format("(phi, theta, psi) = ({}, {}, {})", grid.phi, grid.theta, grid.psi)) +
         nbody::column_names(true);
}

}  // namespace

int run_command(const Words& words, Session& session) {
  const std::optional<Options> parsed = parse_options(words);
  if (!parsed) return 0;
  const Options& options = *parsed;
  check_writable(options.output_file,
                 {options.catalogue_file, options.script_file, options.background_file});
  const nbody::Script script{options.script_file,
                             read_text(options.script_file, nbody::kScriptSizeLimit),
                             options.script_arguments,
                             {lua::Trust::kFiles},
                             {}};
  const nbody::Workunit workunit =
      evaluate_script(script, nbody::Need::kYes, nbody::Need::kNo, session).workunit;
  Binning binning{workunit.grid.value_or(nbody::Grid()),
                  workunit.observing,
                  options.star_mass,
                  options.masks,
                  {}};
  const auto read = [&](const std::string& file) {
    return read_catalogue(file, viewpoint_of(binning.observing, binning.grid), options.columns,
                          session);
  };
  const std::vector<Star> stars = read(options.catalogue_file);
  if (options.background_scale)
    binning.background = {read(options.background_file), *options.background_scale};
  if (!options.background_bands.empty())
    binning.background = background_in(stars, options.background_bands, binning.grid);
  const nbody::Histogram histogram = histogram_of(stars, binning, session);
  write_file(options.output_file, header_of(words, binning.grid) + histogram_text(histogram, true));
  session.note(fmt::format("{:.0f} stars in the unmasked bins, {:.4g} solar masses",
                           histogram.count, histogram.count * options.star_mass));
  return 0;
}

}  // namespace starwake::catalogue
