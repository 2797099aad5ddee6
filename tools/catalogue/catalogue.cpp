#include "tools/catalogue/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/io/input_file.hpp"
#include "common/io/table.hpp"
#include "common/math.hpp"
#include "nbody/formulas.hpp"

namespace starwake::catalogue {
namespace {

namespace formula = nbody::formula;

// In kpc/Gyr: the seconds of a Gyr over the kilometres of a kpc.
constexpr double kKilometresPerSecond = 3.15576e16 / 3.0856775814913673e16;

// Pairs of coordinates come first, in the order of preference.
enum Quantity {
  kL,
  kB,
  kRa,
  kDec,
  kLambda,
  kBeta,
  kGsrVelocity,
  kSunVelocity,
  kVelocityError,
  kDistance,
  kPmRa,
  kPmDec,
  kQuantities
};

// The limits catch other units, and numbers such as -9999 that stand for "not measured".
struct Definition {
  std::vector<std::string_view> names;
  const char* unit;
  double least, most;
};

const std::array<Definition, kQuantities>& definitions() {
  static const std::array<Definition, kQuantities> all = {{
      {{"l", "glon"}, "deg", -360, 720},
      {{"b", "glat"}, "deg", -90, 90},
      {{"ra", "ra_icrs", "raj2000"}, "deg", -360, 720},
      {{"dec", "de_icrs", "dej2000", "decj2000"}, "deg", -90, 90},
      {{"lambda"}, "deg", -720, 720},
      {{"beta"}, "deg", -90, 90},
      {{"v_gsr"}, "km/s", -990, 990},
      {{"v_helio", "radial_velocity", "rv", "hrv"}, "km/s", -990, 990},
      {{"v_error", "v_gsr_error", "v_helio_error", "radial_velocity_error", "e_rv"},
       "km/s",
       0,
       990},
      {{"distance", "dist"}, "kpc", 0, 990},
      {{"pmra", "pm_ra_cosdec"}, "mas/yr", -990, 990},
      {{"pmdec", "pmde"}, "mas/yr", -990, 990},
  }};
  return all;
}

bool means_unmeasured(std::string_view cell) {
  constexpr std::array<std::string_view, 12> kSpellings = {
      "", "nan", "NaN", "NAN", "null", "NULL", "None", "NA", "N/A", "#N/A", "-", "--"};
  return std::ranges::find(kSpellings, cell) != kSpellings.end();
}

class CatalogueReader {
 public:
  CatalogueReader(InputFile& file, const Viewpoint& view, const ColumnNames& names)
      : table_(file), view_(view), names_(names) {
    view_.sun_distance = 0;  // places are directions from the Sun
  }

  std::vector<Star> read(Host& host) {
    find_heading();
    std::vector<std::string> used;
    for (int q = 0; q < kQuantities; ++q) {
      const std::optional<size_t> column = columns_[q];
      if (!column) continue;
      used.push_back(fmt::format("{} ({}) from {}", definitions()[q].names[0],
                                 definitions()[q].unit, starwake::quoted(table_.names()[*column])));
    }
    std::vector<Star> stars;
    for (table_.split_by_names(); !table_.fields().empty(); table_.next_line()) {
      if (stars.size() == kMostStars)
        throw table_.error("there are more than {} stars", kMostStars);
      if (stars.size() % 65536 == 0) host.yield();
      stars.push_back(star());
    }
    host.note(
        fmt::format("{}: {} stars, with {}", table_.name(), stars.size(), fmt::join(used, ", ")));
    return stars;
  }

 private:
  bool is_renamed(int quantity) const { return names_.contains(definitions()[quantity].names[0]); }

  // Titles may stand above the names.
  void find_heading() {
    while (table_.next_line()) {
      table_.read_names();
      if (find_columns()) return;
      if (!table_.is_heading() && table_.fields().size() > 1 && table_.starts_with_number()) break;
    }
    throw Error(
        "{}: no heading names the stars' places: l and b, ra and dec, or lambda and "
        "beta; --column gives other names",
        table_.name());
  }

  bool find_columns() {
    std::optional<int> longitude;
    const auto find = [&](int q) {
      const auto& [names, unit, least, most] = definitions()[q];
      return is_renamed(q) ? table_.column({names_.find(names[0])->second})
                           : table_.column(names, unit);
    };
    for (const int q : {kLambda, kRa, kL}) {
      const bool is_named = is_renamed(q) || is_renamed(q + 1);
      if (!find(q) || !find(q + 1)) continue;
      longitude = q;
      if (is_named) break;
    }
    if (!longitude) return false;
    longitude_ = *longitude;
    for (int q = 0; q < kQuantities; ++q) {
      if (q >= kGsrVelocity || q / 2 == longitude_ / 2) columns_[q] = find(q);
      if (is_renamed(q) && !find(q)) {
        throw table_.error("there is no column {}",
                           starwake::quoted(names_.find(definitions()[q].names[0])->second));
      }
    }
    if (columns_[kGsrVelocity] && columns_[kSunVelocity])
      columns_[is_renamed(kSunVelocity) ? kGsrVelocity : kSunVelocity].reset();
    return true;
  }

  double value(int quantity) const {
    const std::optional<size_t> column = columns_[quantity];
    if (!column || (quantity >= kGsrVelocity && means_unmeasured(table_.fields()[*column])))
      return NAN;
    const auto& [names, unit, least, most] = definitions()[quantity];
    const double value = table_.number(*column, names[0]);
    if (value >= least && value <= most) return value;
    throw table_.error("{} must be from {} to {} {}, not {}{}", names[0], least, most, unit, value,
                       quantity >= kGsrVelocity ? "; leave the cell empty if it is not known" : "");
  }

  Star star() const {
    const double longitude = value(longitude_);
    const double latitude = value(longitude_ + 1);
    const Vector toward = longitude_ == kL ? direction(longitude, latitude)
                          : longitude_ == kRa
                              ? transposed(view_.equatorial_frame) * direction(longitude, latitude)
                              : transposed(view_.stream_frame) * direction(longitude, -latitude);
    // What moves with the Sun has no heliocentric velocity, so this gives the correction.
    const formula::Observation seen = formula::observation_of(
        view_, formula::broadcast(toward), formula::broadcast(view_.sun_velocity));
    const bool is_in_frame = longitude_ == kLambda;
    return {formula::wrapped_lambda(view_, is_in_frame ? longitude : seen.lambda),
            is_in_frame ? latitude : seen.beta,
            columns_[kGsrVelocity]
                ? kKilometresPerSecond * value(kGsrVelocity)
                : kKilometresPerSecond * value(kSunVelocity) + seen.radial_velocity,
            kKilometresPerSecond * value(kVelocityError),
            value(kDistance),
            value(kPmRa),
            value(kPmDec)};
  }

  TableReader table_;
  Viewpoint view_;
  const ColumnNames& names_;
  std::array<std::optional<size_t>, kQuantities> columns_;
  int longitude_ = kL;
};

}  // namespace

std::vector<Star> read_catalogue(const Path& path, const Viewpoint& view, const ColumnNames& names,
                                 Host& host) {
  std::vector<std::string_view> known;
  for (const Definition& definition : definitions()) known.push_back(definition.names[0]);
  for (const auto& entry : names) {
    if (std::ranges::find(known, entry.first) != known.end()) continue;
    throw Error("{} is not a quantity; choose from {}", starwake::quoted(entry.first),
                fmt::join(known, ", "));
  }
  InputFile file(path, size_t{64} << 30);
  return CatalogueReader(file, view, names).read(host);
}

}  // namespace starwake::catalogue
