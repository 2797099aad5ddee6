#include "nbody/script/record.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "common/io/table.hpp"
#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

using Records = lua::Type<Record>;

std::vector<double> list_at(lua_State* state, int index, const std::string& what) {
  if (!lua_istable(state, index))
    throw Error("{} must be a list, not {}", what, luaL_typename(state, index));
  std::vector<double> list(lua_objlen(state, index));
  for (size_t i = 0; i < list.size(); ++i) {
    lua_rawgeti(state, index, static_cast<int>(i) + 1);
    list[i] = lua::finite_number(state, -1, what);
    lua_pop(state, 1);
  }
  return list;
}

int push_value(lua_State* state, const Value& value) {
  if (const auto* number = std::get_if<double>(&value)) {
    lua_pushnumber(state, *number);
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    lua_pushboolean(state, *flag ? 1 : 0);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    lua_pushstring(state, text->c_str());
  } else {
    lua_newtable(state);
    int count = 0;
    for (const double element : std::get<std::vector<double>>(value)) {
      lua_pushnumber(state, element);
      lua_rawseti(state, -2, ++count);
    }
  }
  return 1;
}

int do_nothing(lua_State* /*state*/) { return 0; }

int get_field(lua_State* state) {
  const Record& record = Records::check(state, 1);
  const std::string_view key = luaL_checkstring(state, 2);
  if (key == "type" && record.schema().type != nullptr)
    return push_value(state, std::string(record.schema().type));
  if (record.is("triaxial") && (key == "c1" || key == "c2" || key == "c3")) {
    return push_value(state, component_of(record).shape[key[1] - '1']);
  }
  if (key == "addPotential" && record.has_key("timeEvolve")) {
    lua_pushcfunction(state, do_nothing);
    return 1;
  }
  return push_value(state, record[key]);
}

int set_field(lua_State* state) {
  Records::check(state, 1).set(luaL_checkstring(state, 2), state, 3);
  return 0;
}

int describe(lua_State* state) {
  const Schema& schema = Records::check(state, 1).schema();
  return push_value(state, fmt::format("{}.{}", schema.family, schema.constructor));
}

int construct(lua_State* state) {
  return Records::push(state, Record(lua::bound<Schema>(state), state));
}

void add_to_global_table(lua_State* state, const char* table, const Schema& schema) {
  luaL_findtable(state, LUA_GLOBALSINDEX, table, 0);
  lua::push_bound<construct>(state, schema);
  lua_setfield(state, -2, schema.constructor);
  lua_pop(state, 1);
}

}  // namespace

Record::Record(const Schema& schema, lua_State* state)
    : schema_(&schema), given_(schema.keys.size()) {
  std::vector<const char*> names;
  for (const Key& key : schema.keys) {
    names.push_back(key.name);
    values_.push_back(key.fallback);
  }
  if (lua_gettop(state) == 0 && has_key("lambdaBins")) return;  // the default grid
  if (lua_gettop(state) != 1 || !lua_istable(state, 1))
    throw Error("{} takes one table of named values", title());
  if (has_key("eps2")) refuse_later_versions(state, 1);
  const lua::Arguments arguments(state, title(), names);
  for (const Key& key : schema.keys) {
    if (arguments.has(key.name)) set(key.name, state, arguments.index(key.name));
  }
  for (const Key& key : schema.keys) {
    const bool applies =
        (key.flags & Key::kSince196) == 0 || Reading::of(state).is_known_196(state);
    if ((key.flags & Key::kRequired) != 0 && applies) arguments.index(key.name);
  }
  if (schema.finish != nullptr) schema.finish(*this, state);
}

std::string Record::title() const {
  return fmt::format("{}.{}", schema_->family, schema_->constructor);
}

bool Record::has_key(std::string_view key) const {
  return std::ranges::count(schema_->keys, key, &Key::name) > 0;
}

size_t Record::index_of(std::string_view key) const {
  const auto found = std::ranges::find(schema_->keys, key, &Key::name);
  if (found == schema_->keys.end())
    throw Error("what {} makes has no field {}", title(), quoted(key));
  return found - schema_->keys.begin();
}

void Record::set(std::string_view key, lua_State* state, int index) {
  const size_t at = index_of(key);
  const unsigned flags = schema_->keys[at].flags;
  const Value& fallback = schema_->keys[at].fallback;
  const std::string what = fmt::format("{}: {}", title(), key);
  const bool is_list = (flags & Key::kNumberOrList) != 0
                           ? lua_istable(state, index)
                           : std::holds_alternative<std::vector<double>>(fallback);
  if ((flags & Key::kNumberOrList) != 0) {
    Reading::of(state).settle(state, is_list ? Dialect::k196 : Dialect::k193,
                              fmt::format("{} as {}", key, is_list ? "a list" : "one number"));
  }
  if ((flags & Key::kSince196) != 0)
    Reading::of(state).settle(state, Dialect::k196, fmt::format("the key {}", key));

  if (is_list) {
    values_[at] = list_at(state, index, what);
  } else if (std::holds_alternative<bool>(fallback)) {
    if (!lua_isboolean(state, index))
      throw Error("{} must be true or false, not {}", what, luaL_typename(state, index));
    values_[at] = lua_toboolean(state, index) != 0;
  } else if (std::holds_alternative<std::string>(fallback)) {
    if (lua_isstring(state, index) == 0)
      throw Error("{} must be a string, not {}", what, luaL_typename(state, index));
    values_[at] = std::string(lua_tostring(state, index));
  } else {
    const double value = lua::finite_number(state, index, what);
    if ((flags & Key::kPositive) != 0 && value <= 0)
      throw Error("{} must be positive, not {}", what, value);
    if ((flags & Key::kNotNegative) != 0 && value < 0) throw Error("{} must not be negative", what);
    values_[at] = value;
  }
  given_[at] = true;
}

long long Record::integer(std::string_view key, long long least, long long most) const {
  return lua::whole_number(number(key), fmt::format("{}: {}", title(), key), least, most);
}

void open_records(lua_State* state) {
  Records::create(state, "settings object");
  lua::define<get_field>(state, "__index", -1);
  lua::define<set_field>(state, "__newindex", -1);
  lua::define<describe>(state, "__tostring", -1);
  lua_pop(state, 1);
}

void define_constructors(lua_State* state, std::span<const Schema> schemas, const char* alias) {
  for (const Schema& schema : schemas) {
    add_to_global_table(state, schema.family, schema);
    if (alias != nullptr) add_to_global_table(state, alias, schema);
  }
}

const Record& record_at(lua_State* state, int index, std::string_view family,
                        std::string_view what) {
  const Record* record = Records::test(state, index);
  if (record != nullptr && record->schema().family == family) return *record;
  throw Error("{} must be a {}, not {}", what, family,
              record != nullptr ? record->schema().family : luaL_typename(state, index));
}

size_t choice_of(std::string_view name, std::span<const char* const> names, std::string_view what) {
  const std::string wanted(name);
  const auto found = std::ranges::find_if(
      names, [&](const char* n) { return strcasecmp(n, wanted.c_str()) == 0; });
  if (found == names.end())
    throw Error("{} must be one of {}, not {}", what, fmt::join(names, ", "), quoted(name));
  return found - names.begin();
}

}  // namespace starwake::nbody
