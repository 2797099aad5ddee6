// Dwarf, and the generators of bodies.
#include "nbody/bodies_file.hpp"
#include "nbody/physics/dwarf.hpp"
#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

const Key kMassKey = {"mass", Key::kRequired | Key::kNotNegative};
const Key kScaleKey = {"scaleLength", Key::kRequired | Key::kPositive};
const Key kCutoffKey = {"rcut", Key::kNotNegative | Key::kSince196};

void check_cutoff(Record& dwarf, lua_State* /*state*/) {
  if (dwarf.number("rcut") > 0 && dwarf.number("rcut") < dwarf.number("r1")) {
    throw Error("Dwarf.cored: rcut must be 0 or at least r1");
  }
}

const std::vector<Schema> kDwarfs = {
    {"Dwarf", "plummer", "plummer", {kMassKey, kScaleKey}},
    {"Dwarf", "general_hernquist", "general_hernquist", {kMassKey, kScaleKey}},
    {"Dwarf", "nfw", "nfw", {kMassKey, kScaleKey, kCutoffKey}},
    {"Dwarf",
     "cored",
     "cored",
     {kMassKey,
      kScaleKey,
      {"r1", Key::kRequired | Key::kPositive},
      {"rc", Key::kRequired | Key::kPositive},
      kCutoffKey},
     check_cutoff},
    {"Dwarf",
     "king",
     "king",
     {kMassKey, kScaleKey, {"W0", Key::kRequired | Key::kPositive | Key::kSince196}}},
    {"Dwarf", "einasto", "einasto", {kMassKey, kScaleKey, {"n", Key::kRequired | Key::kPositive}}}};

// A Dwarf may be made before the script's version shows, so it is interpreted only here.
Profile profile_of(lua_State* state, const lua::Arguments& arguments, const char* key) {
  const Record& dwarf = record_at(state, arguments.index(key), "Dwarf", key);
  const double mass = dwarf.number("mass");
  const double scale = dwarf.number("scaleLength");
  if (dwarf.is("plummer")) return plummer_profile(mass, scale);
  if (dwarf.is("general_hernquist")) return hernquist_profile(mass, scale);
  if (dwarf.is("nfw"))
    return halo_profile(mass, {scale, 0, 0, dwarf.number("rcut")}, HaloMass::kWithoutCore);
  if (dwarf.is("einasto"))
    throw Error("Dwarf.einasto works only in N-body 1.97, whose scripts are not read");
  if (dwarf.is("king")) return king_profile(mass, scale, dwarf.number("W0"));
  const bool is_196 = Reading::of(state).is_known_196(state);
  if (!is_196)
    Reading::of(state).settle(state, Dialect::k193,
                              "a cored dwarf before nbodyMinVersion = \"1.96\"");
  return halo_profile(mass, {scale, dwarf.number("r1"), dwarf.number("rc"), dwarf.number("rcut")},
                      is_196 ? HaloMass::kWithoutCore : HaloMass::kWithCore);
}

// The arguments that all generators take, and their own.
class Generator : public lua::Arguments {
 public:
  Generator(lua_State* state, const char* name, std::initializer_list<const char*> own)
      : Arguments(state, fmt::format("predefinedModels.{}", name), all_names(own)),
        count(integer("nbody", 0, kMostBodies)),
        dark(flag("ignore", false)),
        centre{object<Vector>("position"), object<Vector>("velocity")},
        random(object<Random>("prng")),
        state_(state) {
    lua::Interpreter::of(state).check_limits(state);
    reserve_bodies(state, count);
  }

  int push_dwarf(std::initializer_list<DwarfComponent> components) const {
    if (count == 0) return push_bodies(state_, {});
    return push_bodies(state_,
                       draw_dwarf(components, centre, random, lua::Interpreter::of(state_).host()));
  }

  int push_mixture(const Profile& visible, const Profile& invisible) const {
    const size_t stars = has("nbody_baryon")
                             ? std::min<size_t>(integer("nbody_baryon", 0, INT64_MAX / 2), count)
                             : count / 2;
    return push_dwarf({{visible, stars, false}, {invisible, count - stars, true}});
  }

  const size_t count;
  const bool dark;
  const Phase centre;
  Random& random;

 private:
  static std::vector<const char*> all_names(std::initializer_list<const char*> own) {
    std::vector<const char*> names = {"nbody", "prng", "position", "velocity", "ignore"};
    names.insert(names.end(), own);
    return names;
  }

  lua_State* state_;
};

int plummer(lua_State* state) {
  const Generator g(state, "plummer", {"mass", "scaleRadius"});
  if (g.number("mass") < 0) throw Error("predefinedModels.plummer: mass must not be negative");
  return push_bodies(
      state, draw_plummer_sphere(g.count, g.number("mass"), g.positive("scaleRadius"), g.dark,
                                 g.centre, g.random));
}

int nfw(lua_State* state) {
  const Generator g(state, "nfw", {"mass", "rho_0", "scaleRadius"});
  return g.push_dwarf(
      {{nfw_profile_of_density(g.positive("mass"), g.positive("rho_0"), g.positive("scaleRadius")),
        g.count, g.dark}});
}

int hernq(lua_State* state) {
  const Generator g(state, "hernq", {"mass", "radius", "a"});
  Profile profile = hernquist_profile(g.positive("mass"), g.positive("radius") * g.positive("a"));
  profile.bound = 100 * profile.scale;
  return g.push_dwarf({{profile, g.count, g.dark}});
}

int isotropic(lua_State* state) {
  const Generator g(state, "isotropic",
                    {"mass1", "mass2", "scaleRadius1", "scaleRadius2", "nbody_baryon"});
  return g.push_mixture(plummer_profile(g.number("mass1"), g.positive("scaleRadius1")),
                        plummer_profile(g.number("mass2"), g.positive("scaleRadius2")));
}

int mixeddwarf(lua_State* state) {
  const Generator g(state, "mixeddwarf", {"comp1", "comp2", "nbody_baryon"});
  return g.push_mixture(profile_of(state, g, "comp1"), profile_of(state, g, "comp2"));
}

int manual_bodies(lua_State* state) {
  const lua::Arguments arguments(state, "predefinedModels.manual_bodies", {"body_file"});
  const Script& script = Reading::of(state).script;
  const std::string name = arguments.text("body_file");
  const Bodies bodies = read_bodies(script.resolve ? script.resolve(name) : Path(name));
  reserve_bodies(state, bodies.size());
  return push_bodies(state, bodies);
}

int calculate_eps2_dwarf(lua_State* state) {
  if (lua_gettop(state) == 2)
    throw Error(
        "calculateEps2Dwarf(dwarf, n) is of N-body 1.94 and 1.95; Starwake reads 1.93 and 1.96");
  Reading::of(state).settle(state, Dialect::k196, "calculateEps2Dwarf");
  const lua::Arguments arguments(state, "calculateEps2Dwarf",
                                 {"comp1", "comp2", "nVisible", "nAll"});
  const auto all = arguments.integer("nAll", 1, kMostBodies);
  const auto visible = std::min(arguments.integer("nVisible", 0, kMostBodies), all);
  const Softening softening =
      three_softenings(profile_of(state, arguments, "comp1"), visible,
                       profile_of(state, arguments, "comp2"), all - visible);
  for (const double value : {softening.visible, softening.mixed, softening.dark})
    lua_pushnumber(state, value);
  return 3;
}

template <int (*kGenerator)(lua_State*)>
void define_generator(lua_State* state, const char* name, const char* global) {
  lua::define<kGenerator>(state, name, -1);
  lua::define<kGenerator>(state, global);
}

}  // namespace

void open_dwarfs(lua_State* state) {
  define_constructors(state, kDwarfs, "dwarfModels");
  lua::define<calculate_eps2_dwarf>(state, "calculateEps2Dwarf");
  lua_newtable(state);
  define_generator<plummer>(state, "plummer", "generatePlummer");
  define_generator<nfw>(state, "nfw", "generateNFW");
  define_generator<hernq>(state, "hernq", "generateHernq");
  define_generator<isotropic>(state, "isotropic", "generateIsotropic");
  define_generator<mixeddwarf>(state, "mixeddwarf", "generatemixeddwarf");
  define_generator<manual_bodies>(state, "manual_bodies", "generatemanualbodies");
  lua_setglobal(state, "predefinedModels");
}

}  // namespace starwake::nbody
