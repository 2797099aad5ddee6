// The functions that help a script to work out its settings.
#include "nbody/physics/profile.hpp"
#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

int calculate_timestep(lua_State* state) {
  const lua::Arguments arguments(state, "calculateTimestep", {"mass", "radius"});
  return lua::push_number(state, 0.1 * 0.1 *
                                     std::sqrt(4 * pi / 3 * cube(arguments.positive("radius")) /
                                               arguments.positive("mass")));
}

int correct_timestep(lua_State* state) {
  const lua::Arguments arguments(state, "correctTimestep", {"time", "timestep"});
  const double time = arguments.positive("time");
  return lua::push_number(
      state, time / static_cast<double>(step_count(time, arguments.positive("timestep"))));
}

// 1.93 has a last argument that chooses the rule. 1.96 has one rule, and three results.
int calculate_eps2(lua_State* state) {
  const int given = lua_gettop(state);
  const bool is_193 = given == 3 || given == 6;
  if (!is_193 && given != 2 && given != 5)
    throw Error("calculateEps2 takes 3 or 6 numbers (2 or 5 in N-body 1.96)");
  Reading::of(state).settle(state, is_193 ? Dialect::k193 : Dialect::k196,
                            fmt::format("calculateEps2 with {} arguments", given));
  std::array<double, 5> v = {0, 0, 1, 1, 0};
  for (int i = 0; i < (is_193 ? given - 1 : given); ++i)
    v[i] = lua::finite_number(state, i + 1, "each argument of calculateEps2");
  const bool uses_virial =
      is_193 && lua::finite_number(state, given, "the last argument of calculateEps2") == 0;
  const double softening = (uses_virial ? virial_softening : mean_scale_softening)(
      std::trunc(v[0]), v[1], v[2], v[3], v[4]);
  const int results = is_193 ? 1 : 3;
  for (int i = 0; i < results; ++i) lua_pushnumber(state, softening);
  return results;
}

int plummer_timestep_integral(lua_State* state) {
  const lua::Arguments arguments(state, "plummerTimestepIntegral",
                                 {"smalla", "biga", "Md", "step"});
  const double step = arguments.has("step") ? arguments.positive("step") : 1e-5;
  const double end = arguments.number("smalla");
  const double scale2 = square(arguments.number("biga"));
  step_count(end, step);
  double sum = 0;
  double s = 0;
  while (s <= end) {
    sum += step * s * s / (square(s * s + scale2) * std::sqrt(s * s + scale2));
    s += step;
  }
  return lua::push_number(state, 3 * arguments.number("Md") * scale2 * sum);
}

int lbr_to_cartesian(lua_State* state) {
  const double sun =
      record_at(state, 1, "NBodyCtx", "the first argument of lbrToCartesian").number("sunGCDist");
  const Vector v = lua::Type<Vector>::check(state, 2);
  if (lua_toboolean(state, 3) != 0) return lua::Type<Vector>::push(state, v);
  const Vector u =
      lua_toboolean(state, 4) != 0 ? direction(degrees(v.x), degrees(v.y)) : direction(v.x, v.y);
  return lua::Type<Vector>::push(state, v.z * u - Vector{sun, 0, 0});
}

struct Conversion {
  const char* name;
  double times, over;
};
constexpr Conversion kConversions[] = {{"solarMassToMassUnit", 1, kSolarMassesPerUnit},
                                       {"massUnitToSolarMass", kSolarMassesPerUnit, 1},
                                       {"lightyearToKiloparsec", 0.000306599, 1},
                                       {"kiloparsecToLightyear", 3261.56, 1}};

int convert(lua_State* state) {
  const auto& conversion = lua::bound<Conversion>(state);
  return lua::push_number(state, luaL_checknumber(state, 1) * conversion.times / conversion.over);
}

}  // namespace

void open_helpers(lua_State* state) {
  lua::define<calculate_timestep>(state, "calculateTimestep");
  lua::define<correct_timestep>(state, "correctTimestep");
  lua::define<calculate_eps2>(state, "calculateEps2");
  lua::define<plummer_timestep_integral>(state, "plummerTimestepIntegral");
  lua::define<lbr_to_cartesian>(state, "lbrToCartesian");
  for (const Conversion& conversion : kConversions) {
    lua::push_bound<convert>(state, conversion);
    lua_setglobal(state, conversion.name);
  }
}

}  // namespace starwake::nbody
