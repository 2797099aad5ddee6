#include "nbody/bodies_file.hpp"

#include <fmt/compile.h>

#include <array>

#include "common/io/input_file.hpp"
#include "common/io/number_text.hpp"
#include "common/io/table.hpp"
#include "nbody/formulas.hpp"

namespace starwake::nbody {
namespace {

bool has_sky_columns(BodiesLayout layout) {
  return layout == BodiesLayout::kFull || layout == BodiesLayout::kOldLbrCartesian;
}

// Calls column(name, value) for each column after the id.
template <class Column>
void for_each_column(const Body& body, const BodiesFormat& format, const Column& column) {
  const auto& [x, v, mass, id, dark] = body;
  const bool has_sky = has_sky_columns(format.layout);
  formula::Observation seen{};
  column("x", x.x);
  column("y", x.y);
  column("z", x.z);
  if (has_sky) {
    seen = formula::observation_of(format.view, formula::broadcast(x), formula::broadcast(v));
    const auto [l, b] =
        formula::galactic_place(formula::from_sun(format.view, formula::broadcast(x)));
    column("l", l);
    column("b", b);
    column("r", seen.distance);
  }
  column("v_x", v.x);
  column("v_y", v.y);
  column("v_z", v.z);
  column("mass", mass);
  if (has_sky) column("v_los", seen.radial_velocity);
  if (format.layout != BodiesLayout::kFull) return;
  column("pmra", seen.pm_ra);
  column("pmdec", seen.pm_dec);
  if (!format.has_stream_frame) return;
  column("Lambda", seen.lambda);
  column("Beta", seen.beta);
}

std::string header_of(const Bodies& bodies, const BodiesFormat& format) {
  const int has_sky = has_sky_columns(format.layout) ? 1 : 0;
  const bool is_old = format.layout == BodiesLayout::kOldCartesian ||
                      format.layout == BodiesLayout::kOldLbrCartesian;
  const auto [x, v] = centre_of_mass(bodies);
  std::string text = format.is_tagged ? "<bodies>\n" : "";
  text += is_old ? fmt::format("cartesian    = {}\nlbr & xyz    = {}\n", 1 - has_sky, has_sky)
                 : fmt::format("simple_output = {}\n", 1 - has_sky);
  text += fmt::format(
      "hasMilkyway  = {:d}\ncenterOfMass = {:f}, {:f}, {:f},   centerOfMomentum = {:f}, {:f}, "
      "{:f},\n# ignore \t id",
      format.has_galaxy, x.x, x.y, x.z, v.x, v.y, v.z);
  for_each_column({}, format,
                  [&](const char* name, double) { text += fmt::format(" {:>22}", name); });
  return text + "\n";
}

// Where each of kFieldNames is in a row.
using Columns = std::array<size_t, 9>;
constexpr std::array kFieldNames = {"type", "id", "x", "y", "z", "vx", "vy", "vz", "mass"};

class BodiesReader {
 public:
  explicit BodiesReader(TableReader& table) : table_(table) {}

  Bodies read() {
    while (table_.next_line()) {
      if (table_.line().find('=') != std::string_view::npos) {
        read_key();
      } else if (!table_.is_heading() || read_heading()) {
        break;
      }
    }
    if (has_header_ && !has_xyz_)
      throw table_.error("this layout has no x, y and z; write it again with -x or -b");
    Bodies bodies;
    for (; !table_.fields().empty(); table_.next_line()) {
      if (table_.fields()[0] == "</bodies>") continue;
      if (bodies.size() == kMostBodies)
        throw table_.error("there are more than {} bodies", kMostBodies);
      bodies.push_back(body());
    }
    if (bodies.empty()) throw Error("{}: there are no bodies", table_.name());
    return bodies;
  }

 private:
  void read_key() {
    const std::string_view key = table_.fields()[0];
    const bool is_set = table_.fields().back() == "1";
    const bool is_layout = key == "simple_output" || key == "cartesian" || key == "lbr";
    has_header_ |= is_layout || key == "hasMilkyway" || key == "centerOfMass";
    has_xyz_ |= key == "simple_output" || (is_layout && is_set);
    if ((key == "simple_output" && !is_set) || (key == "lbr" && is_set))
      columns_ = {0, 1, 2, 3, 4, 8, 9, 10, 11};
  }

  // True if it names every column. Any other heading leaves them in their usual order.
  bool read_heading() {
    table_.read_names();
    Columns named{};
    for (size_t i = 0; i < named.size(); ++i) {
      const std::optional<size_t> column =
          table_.column({kFieldNames[i], i == 0   ? "ignore"
                                         : i == 8 ? "m"
                                                  : kFieldNames[i]});
      if (!column || has_header_) return false;
      named[i] = *column;
    }
    columns_ = named;
    is_named_ = true;
    table_.split_by_names();
    return true;
  }

  Body body() const {
    if (!has_header_ && !is_named_ && table_.fields().size() != columns_.size()) {
      throw table_.error("a body needs nine numbers (type id x y z vx vy vz mass), not {}",
                         table_.fields().size());
    }
    const auto type = table_.integer(columns_[0], "the type", has_header_ ? 0 : -1, 1);
    if (!has_header_ && type == 0) {
      throw table_.error(
          "the type must be 1 (visible) or -1 (dark), not 0; if this came from a bodies file, "
          "where 0 is visible, keep its header lines");
    }
    const auto value = [&](size_t i) { return table_.number(columns_[i], kFieldNames[i]); };
    const Body body{{value(2), value(3), value(4)},
                    {value(5), value(6), value(7)},
                    value(8),
                    static_cast<u32>(table_.integer(columns_[1], "the id", 0, UINT32_MAX)),
                    type == (has_header_ ? 1 : -1)};
    if (body.mass < 0) throw table_.error("the mass must not be negative");
    return body;
  }

  TableReader& table_;
  Columns columns_ = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  bool has_header_ = false;  // as write_bodies makes it
  bool has_xyz_ = false;
  bool is_named_ = false;
};

}  // namespace

void write_bodies(const Path& path, const Bodies& bodies, const BodiesFormat& format) {
  const auto append = [&](size_t row, std::string& text) {
    const Body& body = bodies[row];
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:8d}, {:8d}"), body.dark ? 1 : 0,
                   body.id);
    for_each_column(body, format, [&](const char* /*name*/, double value) {
      text += ", ";
      append_fixed(text, value, 15, 22);
    });
  };
  write_rows(path, header_of(bodies, format), bodies.size(), append,
             format.is_tagged ? "</bodies>\n" : "");
}

Bodies read_bodies(const Path& path) {
  InputFile file(path, size_t{8} << 30);
  TableReader table(file);
  return BodiesReader(table).read();
}

}  // namespace starwake::nbody
