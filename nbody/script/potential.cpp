// The Galaxy's components, and Potential.
#include <cstring>

#include <algorithm>
#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

using Potentials = lua::Type<Potential>;

const Key kMassKey = {"mass", Key::kRequired};
const Key kLength = {"scaleLength", Key::kRequired};
const Key kHeight = {"scaleHeight", Key::kRequired};
const Key kSpeed = {"vhalo", Key::kRequired};

Key positive(const char* name) { return {name, Key::kRequired | Key::kPositive}; }

void check_flattening(Record& halo, lua_State* /*state*/) {
  if (halo.number("flattenZ") < std::numbers::sqrt2 / 2) {
    throw Error(
        "Halo.logarithmic: flattenZ must be at least 1/sqrt(2), or the density is negative");
  }
}

void mark_196(Record& /*halo*/, lua_State* state) {
  Reading::of(state).settle(state, Dialect::k196, "Halo.sphericalnfwerkal");
}

const std::vector<Schema> kBulges = {
    {"Spherical", "hernquist", "hernquist", {positive("mass"), positive("scale")}},
    {"Spherical", "plummer", "plummer", {positive("mass"), positive("scale")}},
    {"Spherical", "none", "none", {kMassKey}}};

const std::vector<Schema> kDisks = {
    {"Disk", "miyamotoNagai", "miyamoto-nagai", {kMassKey, kLength, kHeight}},
    {"Disk", "doubleExponential", "double-exponential", {kMassKey, kLength, kHeight}},
    {"Disk", "sech2Exponential", "sech2-exponential", {kMassKey, kLength, kHeight}},
    {"Disk", "freeman", "freeman", {kMassKey, kLength}},
    {"Disk",
     "orbitingBar",
     "orbiting-bar",
     {kMassKey, kLength, {"patternSpeed", Key::kRequired}, {"startAngle", Key::kRequired}}},
    {"Disk", "none", "none", {kMassKey}}};

const std::vector<Schema> kHalos = {
    {"Halo",
     "logarithmic",
     "logarithmic",
     {kSpeed, kLength, positive("flattenZ")},
     check_flattening},
    {"Halo",
     "triaxial",
     "triaxial",
     {kSpeed,
      kLength,
      positive("flattenX"),
      positive("flattenY"),
      positive("flattenZ"),
      {"triaxAngle", Key::kRequired}}},
    {"Halo", "nfw", "nfw", {kSpeed, positive("scaleLength")}},
    {"Halo", "caustic", "caustic", {kSpeed, kLength}},
    {"Halo", "nfwmass", "nfwmass", {kMassKey, positive("scaleLength")}},
    {"Halo",
     "sphericalnfwerkal",
     "sphericalnfwerkal",
     {kMassKey, positive("scaleLength")},
     mark_196},
    {"Halo", "plummer", "plummer", {kMassKey, kLength}},
    {"Halo", "hernquist", "hernquist", {kMassKey, kLength}},
    {"Halo", "wilkinsonEvans", "wilkinsonEvans", {kMassKey, kLength}},
    {"Halo",
     "allenSantillan",
     "allenSantillan",
     {kMassKey, positive("scaleLength"), {"gamma", Key::kRequired}, positive("lambda")}},
    {"Halo",
     "ninkovic",
     "ninkovic",
     {{"rho0", Key::kRequired}, positive("scaleLength"), positive("lambda")}},
    {"Halo", "none", "none", {kMassKey}}};

struct Slot {
  const char* key;
  const char* family;
  const char* title;
  Galaxy::Slot index;
};
// In the order of Potential.create's arguments.
constexpr Slot kSlots[] = {{"spherical", "Spherical", "Spherical", Galaxy::kBulge},
                           {"disk", "Disk", "Primary Disk", Galaxy::kDisk},
                           {"disk2", "Disk", "Secondary Disk", Galaxy::kSecondDisk},
                           {"halo", "Halo", "Halo", Galaxy::kHalo}};

// A second disk may have no mass, or a negative one, and then its lengths need not make sense.
const Record& checked_part(lua_State* state, int index, const Slot& slot) {
  const Record& part = record_at(state, index, slot.family, slot.key);
  const bool is_primary = slot.index == Galaxy::kDisk;
  if (is_primary && part.is("orbitingBar"))
    Reading::of(state).settle(state, Dialect::k196, "a bar as the first disk");
  if (!is_primary && (slot.index != Galaxy::kSecondDisk || part.number("mass") == 0)) return part;
  for (const char* key : {"mass", "scaleLength", "scaleHeight"}) {
    if (!part.has_key(key) || (!is_primary && std::string_view(key) == "mass") ||
        part.number(key) > 0)
      continue;
    throw Error("{}: {} must be positive, not {}", slot.key, key, part.number(key));
  }
  return part;
}

const Slot* slot_named(std::string_view key) {
  const auto* found = std::ranges::find(kSlots, key, &Slot::key);
  return found != std::end(kSlots) ? found : nullptr;
}

int create_potential(lua_State* state) {
  const lua::Arguments arguments(state, "Potential.create", {"spherical", "disk", "disk2", "halo"});
  Potential potential;
  for (const Slot& slot : kSlots)
    potential.parts.push_back(checked_part(state, arguments.index(slot.key), slot));
  return Potentials::push(state, std::move(potential));
}

int get_part(lua_State* state) {
  const Slot* slot = slot_named(luaL_checkstring(state, 2));
  if (slot == nullptr) return lua::push_method(state);
  return lua::Type<Record>::push(state, Potentials::check(state, 1).parts[slot - kSlots]);
}

int set_part(lua_State* state) {
  const Slot* slot = slot_named(luaL_checkstring(state, 2));
  if (slot == nullptr)
    throw Error("only spherical, disk, disk2 and halo of a Potential can be set");
  Potentials::check(state, 1).parts[slot - kSlots] = checked_part(state, 3, *slot);
  return 0;
}

int acceleration(lua_State* state) {
  const Galaxy& galaxy = galaxy_of(state, Potentials::check(state, 1));
  return lua::Type<Vector>::push(
      state, galaxy.acceleration(lua::Type<Vector>::check(state, 2), galaxy.moment_at(0)));
}

}  // namespace

Component component_of(const Record& r) {
  const auto n = [&](const char* key) { return r.has_key(key) ? r.number(key) : 0; };
  const double mass = n("mass");
  const double scale = n("scale") + n("scaleLength");
  const double height = n("scaleHeight");
  if (r.is("none") || (r.schema().family == std::string_view("Disk") && mass == 0)) return {};
  if (r.is("hernquist")) return sphere(kHernquistSphere, mass, scale);
  if (r.is("plummer")) return sphere(kPlummerSphere, mass, scale);
  if (r.is("wilkinsonEvans")) return sphere(kWilkinsonEvans, mass, scale);
  if (r.is("nfwmass")) return sphere(kNfwSphere, mass, scale);
  // Of the mass within 15.3 scale lengths, and of the greatest circular speed.
  if (r.is("sphericalnfwerkal"))
    return sphere(kNfwSphere, mass / (portable::log(16.3) - 15.3 / 16.3), scale);
  if (r.is("nfw")) return sphere(kNfwSphere, square(n("vhalo")) * scale / 0.2162165954, scale);
  if (r.is("caustic")) return sphere(kCaustic, 0, scale);
  if (r.is("allenSantillan")) return allen_santillan_halo(mass, scale, n("gamma"), n("lambda"));
  if (r.is("ninkovic")) return ninkovic_halo(n("rho0"), scale, n("lambda"));
  if (r.is("logarithmic")) return logarithmic_halo(n("vhalo"), scale, {1, 1, n("flattenZ")}, 0);
  if (r.is("triaxial")) {
    return logarithmic_halo(n("vhalo"), scale, {n("flattenX"), n("flattenY"), n("flattenZ")},
                            n("triaxAngle"));
  }
  if (r.is("miyamotoNagai")) return miyamoto_nagai_disk(mass, scale, height);
  if (r.is("orbitingBar")) return bar(mass, scale, n("patternSpeed"), n("startAngle"));
  return exponential_disk(mass, scale, height,
                          r.is("freeman")             ? DiskProfile::kRazorThin
                          : r.is("doubleExponential") ? DiskProfile::kExponential
                                                      : DiskProfile::kSech2);
}

const Galaxy& galaxy_of(lua_State* state, const Potential& potential) {
  Galaxy::Components components{};
  for (const Slot& slot : kSlots)
    components[slot.index] = component_of(potential.parts[&slot - kSlots]);
  auto& last = Reading::of(state).last_galaxy;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the same bits are what is wanted
  if (!last || std::memcmp(&last->first, &components, sizeof components) != 0) {
    lua::Interpreter::of(state).check_limits(state);
    last.emplace(components, components);
  }
  return last->second;
}

std::string description_of(const Potential& potential) {
  std::string text;
  for (const Slot& slot : kSlots) {
    const Record& part = potential.parts[&slot - kSlots];
    text += fmt::format("# {}: {}\n", slot.title, part.schema().constructor);
    for (const Key& key : part.schema().keys) {
      if (!part.is("none")) text += fmt::format("#   {} = {:f}\n", key.name, part.number(key.name));
    }
    text += "#\n";
  }
  return text;
}

void open_potentials(lua_State* state) {
  define_constructors(state, kBulges, "sphericalModels");
  define_constructors(state, kDisks, "diskModels");
  define_constructors(state, kHalos, "haloModels");
  Potentials::create(state, "Potential");
  lua::define<get_part>(state, "__index", -1);
  lua::define<set_part>(state, "__newindex", -1);
  lua::define<acceleration>(state, "acceleration", -1);
  lua_pop(state, 1);
  lua::define_constructor<create_potential>(state, "Potential");
}

}  // namespace starwake::nbody
