// The reverse orbits.
#include "common/io/number_text.hpp"
#include "nbody/formulas.hpp"
#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

using Visit = std::function<void(const OrbitState&)>;

OrbitState follow(lua_State* state, const lua::Arguments& arguments, const CloudModel& cloud,
                  Phase cloud_today, const char* length_key, int sense, const Visit& visit = {}) {
  const Galaxy& galaxy = galaxy_of(state, arguments.object<Potential>("potential"));
  const Phase particle = {arguments.object<Vector>("position"),
                          arguments.object<Vector>("velocity")};
  const double length = arguments.number(length_key);
  if (length < 0) throw Error("{} must not be negative", length_key);
  if (sense < 0) Reading::of(state).reverse_time = length;
  u64 steps = 0;
  const OrbitState end = follow_orbit(galaxy, cloud, {particle, cloud_today}, length,
                                      arguments.positive("dt"), sense, [&](const OrbitState& now) {
                                        if (steps++ % 1024 == 0)
                                          lua::Interpreter::of(state).check_limits(state);
                                        if (visit) visit(now);
                                      });
  if (!is_finite(end.particle.position) || !is_finite(end.particle.velocity))
    throw Error("the orbit is not finite");
  return end;
}

int push_phase(lua_State* state, const Phase& phase) {
  return lua::Type<Vector>::push(state, phase.position) +
         lua::Type<Vector>::push(state, phase.velocity);
}

int reverse_orbit(lua_State* state) {
  const lua::Arguments arguments(state, "reverseOrbit",
                                 {"potential", "position", "velocity", "tstop", "dt"});
  return push_phase(state, follow(state, arguments, {}, {}, "tstop", -1).particle);
}

int print_reverse_orbit(lua_State* state) {
  const lua::Arguments arguments(state, "PrintReverseOrbit",
                                 {"potential", "position", "velocity", "tstop", "tstopf", "dt"});
  const auto print_leg = [&](const char* length_key, int sense, const char* path) {
    if (lua::Interpreter::of(state).environment().trust == lua::Trust::kNone) {
      return follow(state, arguments, {}, {}, length_key, sense);
    }
    OutputFile file(path);
    const OrbitState end =
        follow(state, arguments, {}, {}, length_key, sense, [&](const OrbitState& now) {
          const auto [x, v] = now.particle;
          const Vector seen = x + Vector{ObservingSettings().sun_distance, 0, 0};
          const auto [l, b] = formula::galactic_place(formula::broadcast(seen));
          std::string line;
          for (const double value : {x.x, x.y, x.z, l, b, length(seen), v.x, v.y, v.z}) {
            append_fixed(line, value, 15);
            line += '\t';
          }
          line.back() = '\n';
          file.write(line);
        });
    file.commit();
    return end;
  };
  const OrbitState start = print_leg("tstop", -1, "reverse_orbit.out");
  print_leg("tstopf", 1, "forward_orbit.out");
  return push_phase(state, start.particle);
}

int reverse_orbit_with_cloud(lua_State* state) {
  Reading& reading = Reading::of(state);
  const bool is_196 = reading.is_known_196(state);
  std::vector<const char*> names = {"potential",   "position",    "velocity",    "LMCposition",
                                    "LMCvelocity", "LMCfunction", "LMCmass",     "LMCscale",
                                    "LMCscale2",   "coulomb_log", "LMCDynaFric", "tstop",
                                    "ftime",       "dt"};
  if (!is_196 && lua_gettop(state) == 12) {
    names.erase(names.begin() + 8);
    names.erase(names.begin() + 5);
  }
  const bool may_have_profile = names.size() == 14;
  const lua::Arguments arguments(state, "reverseOrbit_LMC", names);
  const bool has_profile =
      is_196 || (may_have_profile && (arguments.has("LMCfunction") || arguments.has("LMCscale2")));
  reading.settle(state, has_profile ? Dialect::k196 : Dialect::k193,
                 fmt::format("reverseOrbit_LMC {} LMCfunction", has_profile ? "with" : "without"));
  arguments.number("ftime");
  arguments.index("LMCDynaFric");
  const CloudModel cloud = cloud_of(
      state, has_profile ? arguments.number("LMCfunction") : 1, arguments.number("LMCmass"),
      arguments.number("LMCscale"), has_profile ? arguments.number("LMCscale2") : 0,
      arguments.flag("LMCDynaFric", false), arguments.number("coulomb_log"));
  const Phase today = {arguments.object<Vector>("LMCposition"),
                       arguments.object<Vector>("LMCvelocity")};
  const OrbitState start = follow(state, arguments, cloud, today, "tstop", -1);
  reading.cloud_orbit = {cloud, start.cloud};
  return push_phase(state, start.particle) + push_phase(state, start.cloud);
}

}  // namespace

CloudModel cloud_of(lua_State* state, double function, double mass, double scale, double cutoff,
                    bool has_friction, double coulomb) {
  const auto profile = static_cast<u32>(
      lua::whole_number(std::round(function), "LMCfunction", kPlummerCloud, kTruncatedCloud));
  const CloudModel cloud{{profile, 0, mass, scale, cutoff},
                         has_friction,
                         coulomb,
                         Reading::of(state).is_known_196(state)};
  validate(cloud);
  return cloud;
}

void open_orbits(lua_State* state) {
  lua::define<reverse_orbit>(state, "reverseOrbit");
  lua::define<print_reverse_orbit>(state, "PrintReverseOrbit");
  lua::define<reverse_orbit_with_cloud>(state, "reverseOrbit_LMC");
}

}  // namespace starwake::nbody
