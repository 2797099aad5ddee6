#include "nbody/bodies_file.hpp"

#include <fmt/compile.h>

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
    const auto [l, b] = formula::sky_place(formula::from_sun(format.view, formula::broadcast(x)));
    column("l", l < 0 ? l + 360 : l);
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

// What a bodies file's header says about its rows.
struct Header {
  bool is_present = false;
  bool has_xyz = false;
  bool has_lbr = false;

  void read(const TableReader& table) {
    const std::string_view key = table.fields()[0];
    const bool is_set = table.fields().back() == "1";
    is_present = true;
    if (key == "simple_output") {
      has_xyz = true;
      has_lbr = !is_set;
    } else if (key == "cartesian" && is_set) {
      has_xyz = true;
    } else if (key == "lbr" && is_set) {
      has_xyz = has_lbr = true;
    }
  }
};

}  // namespace

void write_bodies(const Path& path, const Bodies& bodies, const BodiesFormat& format) {
  OutputFile file(path);
  std::string text = header_of(bodies, format);
  for (const Body& body : bodies) {
    text += fmt::format(FMT_COMPILE("{:8d}, {:8d}"), body.dark ? 1 : 0, body.id);
    for_each_column(body, format, [&](const char* /*name*/, double value) {
      text += ", ";
      append_fixed(text, value, 15, 22);
    });
    text += '\n';
    if (text.size() > 1 << 16) {
      file.write(text);
      text.clear();
    }
  }
  file.write(format.is_tagged ? text + "</bodies>\n" : text);
  file.commit();
}

Bodies parse_bodies(const std::string& name, std::string_view text) {
  TableReader table(name, text);
  Header header;
  Bodies bodies;
  while (table.next_line()) {
    if (bodies.empty() && table.line().find('=') != std::string_view::npos) {
      header.read(table);
      continue;
    }
    if (table.fields()[0] == "</bodies>" || (bodies.empty() && table.is_heading())) continue;
    if (header.is_present && !header.has_xyz)
      throw table.error("this layout has no x, y and z; write it again with -x or -b");
    if (!header.is_present && table.fields().size() != 9) {
      throw table.error("a body needs nine numbers (type id x y z vx vy vz mass), not {}",
                        table.fields().size());
    }
    if (bodies.size() == kMostBodies)
      throw table.error("there are more than {} bodies", kMostBodies);
    const auto type = table.integer(0, "the type", header.is_present ? 0 : -1, 1);
    if (!header.is_present && type == 0) {
      throw table.error(
          "the type must be 1 (visible) or -1 (dark), not 0; if this came from a bodies file, "
          "where 0 is visible, "
          "keep its header lines");
    }
    const size_t v = header.has_lbr ? 8 : 5;
    bodies.push_back({{table.number(2, "x"), table.number(3, "y"), table.number(4, "z")},
                      {table.number(v, "vx"), table.number(v + 1, "vy"), table.number(v + 2, "vz")},
                      table.number(v + 3, "the mass"),
                      static_cast<u32>(table.integer(1, "the id", 0, UINT32_MAX)),
                      type == (header.is_present ? 1 : -1)});
    if (bodies.back().mass < 0) throw table.error("the mass must not be negative");
  }
  if (bodies.empty()) throw Error("{}: there are no bodies", name);
  return bodies;
}

Bodies read_bodies(const Path& path) {
  return parse_bodies(path, read_text(path, size_t{8} << 30));
}

}  // namespace starwake::nbody
