#include "common/lua/binding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/io/table.hpp"

namespace starwake::lua {

int push_method(lua_State* state) {
  const std::string_view name = luaL_checkstring(state, 2);
  lua_getmetatable(state, 1);
  lua_getfield(state, -1, lua_tostring(state, 2));
  if (lua_isfunction(state, -1) && !name.starts_with("__")) return 1;
  lua_getfield(state, -2, "__metatable");
  throw Error("a {} has no field {}", lua_tostring(state, -1), quoted(name));
}

long long whole_number(double value, std::string_view what, long long least, long long most) {
  value = std::trunc(value);
  if (value < static_cast<double>(least) || value > static_cast<double>(most)) {
    throw Error("{} must be from {} to {}, not {}", what, least, most, value);
  }
  return static_cast<long long>(value);
}

double finite_number(lua_State* state, int index, std::string_view what) {
  if (lua_isnumber(state, index) == 0) {
    throw Error("{} must be a number, not {}", what, luaL_typename(state, index));
  }
  const double value = lua_tonumber(state, index);
  if (!std::isfinite(value)) throw Error("{} must be finite, not {}", what, value);
  return value;
}

Arguments::Arguments(lua_State* state, std::string function, std::span<const char* const> names)
    : state_(state), function_(std::move(function)), names_(names.begin(), names.end()) {
  const int count = static_cast<int>(names.size());
  if (lua_gettop(state) == 1 && lua_istable(state, 1)) {
    spread_table(1);
  } else if (lua_gettop(state) > count) {
    throw Error("{} takes at most {} arguments", function_, count);
  } else {
    luaL_checkstack(state, count + LUA_MINSTACK, "too many arguments");
    lua_settop(state, count);
  }
}

Arguments::Arguments(lua_State* state, int index, std::string what,
                     std::span<const char* const> names)
    : state_(state), function_(std::move(what)), names_(names.begin(), names.end()) {
  if (!lua_istable(state, index)) {
    throw Error("{} must be a table, not {}", function_, luaL_typename(state, index));
  }
  spread_table(index > 0 ? index : lua_gettop(state) + 1 + index);
}

void Arguments::spread_table(int table) {
  luaL_checkstack(state_, static_cast<int>(names_.size()) + LUA_MINSTACK, "too many arguments");
  for (lua_pushnil(state_); lua_next(state_, table) != 0; lua_pop(state_, 1)) {
    if (lua_type(state_, -2) != LUA_TSTRING) throw Error("{}: every value needs a name", function_);
    const std::string_view key = lua_tostring(state_, -2);
    if (std::ranges::count(names_, key) == 0) {
      throw Error("{}: unknown key {}; the keys are {}", function_, quoted(key),
                  fmt::join(names_, ", "));
    }
  }
  first_ = lua_gettop(state_) + 1;
  for (const std::string_view name : names_) lua_getfield(state_, table, std::string(name).c_str());
}

int Arguments::find(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) throw std::logic_error(fmt::format("{} is not declared", name));
  return first_ + static_cast<int>(found - names_.begin());
}

int Arguments::index(std::string_view name) const {
  if (!has(name)) throw Error("{}: {} is missing", function_, name);
  return find(name);
}

double Arguments::number(std::string_view name) const {
  const int at = index(name);
  const double value = lua_tonumber(state_, at);
  if (lua_type(state_, at) == LUA_TNUMBER && std::isfinite(value)) return value;
  return finite_number(state_, at, fmt::format("{}: {}", function_, name));
}

double Arguments::positive(std::string_view name) const {
  const double value = number(name);
  if (value <= 0) throw Error("{}: {} must be positive, not {}", function_, name, value);
  return value;
}

long long Arguments::integer(std::string_view name, long long least, long long most) const {
  return whole_number(number(name), fmt::format("{}: {}", function_, name), least, most);
}

bool Arguments::flag(std::string_view name, bool absent) const {
  if (!has(name)) return absent;
  const int at = index(name);
  // A list by position has numbers for its switches.
  if (first_ == 1 && lua_isnumber(state_, at) != 0) return lua_tonumber(state_, at) != 0;
  if (!lua_isboolean(state_, at)) {
    throw Error("{}: {} must be true or false, not {}", function_, name, luaL_typename(state_, at));
  }
  return lua_toboolean(state_, at) != 0;
}

std::string Arguments::text(std::string_view name) const {
  const int at = index(name);
  if (lua_isstring(state_, at) == 0) {
    throw Error("{}: {} must be a string, not {}", function_, name, luaL_typename(state_, at));
  }
  return lua_tostring(state_, at);
}

}  // namespace starwake::lua
