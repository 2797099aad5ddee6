// The parameter file as a Lua script that sets globals.
#include <array>
#include <cmath>

#include "common/lua/binding.hpp"
#include "separation/input.hpp"

namespace starwake::separation {
namespace {

// Note that q comes first here, unlike on the command line.
constexpr std::string_view kPrelude = R"lua(
function defaultArgMapping(list)
  assert(#list >= 2 and (#list - 2) % 6 == 0, "defaultArgMapping needs 2 + 6n values")
  background, streams = { q = list[1], epsilon = list[2] }, {}
  for i = 3, #list, 6 do
    streams[#streams + 1] = { epsilon = list[i], mu = list[i + 1], r = list[i + 2],
                              theta = list[i + 3], phi = list[i + 4], sigma = list[i + 5] }
  end
end
)lua";

double global_number(lua_State* state, const char* name, std::optional<double> absent) {
  lua_getglobal(state, name);
  return absent && lua_isnil(state, -1) ? *absent : lua::finite_number(state, -1, name);
}

int global_integer(lua_State* state, const char* name, std::optional<double> absent) {
  const double value = global_number(state, name, absent);
  if (std::fabs(value) > 1e6) throw Error("{} is out of range: {}", name, value);
  return static_cast<int>(value);
}

void for_each_table(lua_State* state, const char* list, size_t most,
                    std::span<const char* const> keys,
                    const std::function<void(const lua::Arguments&)>& read) {
  lua_getglobal(state, list);
  if (!lua_istable(state, -1))
    throw Error("{} must be a list, not {}", list, luaL_typename(state, -1));
  const int top = lua_gettop(state);
  const size_t count = lua_objlen(state, top);
  if (count > most) throw Error("{} may have at most {} entries", list, most);
  for (size_t i = 1; i <= count; ++i) {
    lua_rawgeti(state, top, static_cast<int>(i));
    read(lua::Arguments(state, -1, fmt::format("{}[{}]", list, i), keys));
    lua_settop(state, top);
  }
}

void read_background(lua_State* state, ParameterFile& file) {
  constexpr std::array kKeys = {"epsilon", "q", "innerPower", "outerPower", "a", "b", "c", "r0"};
  lua_getglobal(state, "background");
  const lua::Arguments table(state, -1, "background", kKeys);
  file.parameters.halo_weight = table.number("epsilon");
  file.parameters.flattening = table.number("q");
  Model& model = file.model;
  model.inner_power = table.number("innerPower", model.inner_power);
  model.outer_power = table.number("outerPower", model.outer_power);
  model.a = table.number("a", 0);
  model.b = table.number("b", 0);
  model.c = table.number("c", 0);
  model.halo_radius = table.number("r0", model.halo_radius);
}

void read_globals(lua_State* state, ParameterFile& file) {
  Model& model = file.model;
  model.stripe = global_integer(state, "wedge", std::nullopt);
  model.convolution_nodes = global_integer(state, "convolve", model.convolution_nodes);
  model.sun_distance = global_number(state, "sun_r0", model.sun_distance);
  read_background(state, file);

  constexpr std::array kStreamKeys = {"epsilon", "mu", "r", "theta", "phi", "sigma"};
  for_each_table(state, "streams", kMostStreams, kStreamKeys, [&](const lua::Arguments& table) {
    file.parameters.streams.push_back({table.number("epsilon"), table.number("mu"),
                                       table.number("r"), table.number("theta"),
                                       table.number("phi"), table.number("sigma")});
  });

  constexpr std::array kAreaKeys = {"r_min",    "r_max",  "r_steps", "mu_min",  "mu_max",
                                    "mu_steps", "nu_min", "nu_max",  "nu_steps"};
  for_each_table(state, "area", kMostCuts + 1, kAreaKeys, [&](const lua::Arguments& table) {
    const auto axis = [&](const std::string& name) {
      return Axis{table.number(name + "_min"), table.number(name + "_max"),
                  static_cast<int>(table.integer(name + "_steps", 1, kMostSteps))};
    };
    model.boxes.push_back({axis("r"), axis("mu"), axis("nu")});
  });
}

}  // namespace

ParameterFile run_lua_parameters(const std::string& name, std::string_view text,
                                 std::span<const std::string> fit_values, Host& host) {
  lua::Interpreter interpreter({}, host);
  interpreter.run("(built in)", kPrelude, {});
  interpreter.run(name, text, fit_values);
  ParameterFile file;
  try {
    interpreter.protect([&](lua_State* state) { read_globals(state, file); });
  } catch (const Error& error) {
    throw Error("{}: {}", name, error.what());
  }
  return file;
}

}  // namespace starwake::separation
