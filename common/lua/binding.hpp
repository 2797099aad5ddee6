// C++ values and functions in Lua.
#pragma once

#include <initializer_list>
#include <memory>
#include <new>

#include "common/error.hpp"
#include "common/lua/interpreter.hpp"

namespace starwake::lua {

// Sets a global, or a field of the table at `table`, to a function that may throw.
template <int (*kFunction)(lua_State*)>
void define(lua_State* state, const char* name, int table = LUA_GLOBALSINDEX) {
  if (table < 0 && table > LUA_REGISTRYINDEX) table += lua_gettop(state) + 1;
  lua_pushcfunction(state, Interpreter::guarded<kFunction>);
  lua_setfield(state, table, name);
}

// Makes the global table `type`, with the function as its `create`.
template <int (*kCreate)(lua_State*)>
void define_constructor(lua_State* state, const char* type) {
  lua_newtable(state);
  define<kCreate>(state, "create", -1);
  lua_setglobal(state, type);
}

// Pushes a function that gets `constant`, which must outlive the interpreter, from bound().
template <int (*kFunction)(lua_State*), class T>
void push_bound(lua_State* state, const T& constant) {
  lua_pushlightuserdata(state, const_cast<T*>(&constant));
  lua_pushcclosure(state, Interpreter::guarded<kFunction>, 1);
}

template <class T>
const T& bound(lua_State* state) {
  return *static_cast<const T*>(lua_touserdata(state, lua_upvalueindex(1)));
}

// Throws unless the script may use files.
void require_files(lua_State* state, const char* action);

// A C++ type as userdata, held by value.
template <class T>
class Type {
 public:
  // Makes the metatable and leaves it on the stack, for its functions to be defined.
  static void create(lua_State* state, const char* name) {
    lua_newtable(state);
    // Scripts must not reach __gc.
    lua_pushstring(state, name);
    lua_setfield(state, -2, "__metatable");
    if constexpr (!std::is_trivially_destructible_v<T>) define<destroy>(state, "__gc", -1);
    lua_pushlightuserdata(state, &key);
    lua_pushvalue(state, -2);
    lua_rawset(state, LUA_REGISTRYINDEX);
  }

  static int push(lua_State* state, T value) {
    new (aligned(lua_newuserdata(state, sizeof(T) + kSlack))) T(std::move(value));
    push_metatable(state);
    lua_setmetatable(state, -2);
    return 1;
  }

  // Null if the value is of another type.
  static T* test(lua_State* state, int index) {
    void* block = lua_touserdata(state, index);
    if (block == nullptr || lua_getmetatable(state, index) == 0) return nullptr;
    push_metatable(state);
    const bool same = lua_rawequal(state, -1, -2) != 0;
    lua_pop(state, 2);
    return same ? aligned(block) : nullptr;
  }

  static T& check(lua_State* state, int index) {
    if (T* value = test(state, index)) return *value;
    const char* found = luaL_typename(state, index);
    push_metatable(state);
    lua_getfield(state, -1, "__metatable");
    throw Error("expected a {}, not {}", lua_tostring(state, -1), found);
  }

 private:
  // Lua aligns userdata for a double only.
  static constexpr size_t kSlack = alignof(T) > alignof(double) ? alignof(T) : 0;

  static T* aligned(void* block) {
    size_t space = sizeof(T) + kSlack;
    return static_cast<T*>(std::align(alignof(T), sizeof(T), block, space));
  }
  static void push_metatable(lua_State* state) {
    lua_pushlightuserdata(state, &key);
    lua_rawget(state, LUA_REGISTRYINDEX);
  }
  static int destroy(lua_State* state) {
    check(state, 1).~T();
    return 0;
  }

  static inline char key = 0;
};

// For an __index function: pushes the method that is named by argument 2, which is a field of the
// metatable of argument 1. Throws if there is none.
int push_method(lua_State* state);

// A function's arguments, given either in one table by name or by position in the order of `names`.
// Any other key is an error.
class Arguments {
 public:
  Arguments(lua_State* state, std::string function, std::span<const char* const> names);
  Arguments(lua_State* state, std::string function, std::initializer_list<const char*> names)
      : Arguments(state, std::move(function), std::span(names.begin(), names.end())) {}

  // Reads the table at `index` instead, and leaves the stack's other values alone.
  Arguments(lua_State* state, int index, std::string what, std::span<const char* const> names);

  bool has(std::string_view name) const { return !lua_isnil(state_, find(name)); }
  // The value's place on the stack; throws if it is missing.
  int index(std::string_view name) const;

  double number(std::string_view name) const;  // finite
  double number(std::string_view name, double absent) const {
    return has(name) ? number(name) : absent;
  }
  double positive(std::string_view name) const;
  // Truncated toward zero.
  long long integer(std::string_view name, long long least, long long most) const;
  bool flag(std::string_view name, bool absent) const;
  std::string text(std::string_view name) const;

  template <class T>
  T& object(std::string_view name) const {
    const int at = index(name);
    try {
      return Type<T>::check(state_, at);
    } catch (const Error& error) {
      throw Error("{}: {}: {}", function_, name, error.what());
    }
  }

 private:
  void spread_table(int table);
  int find(std::string_view name) const;

  lua_State* state_;
  std::string function_;
  std::vector<std::string_view> names_;
  int first_ = 1;  // the values lie on the stack from here, in the order of the names
};

inline int push_number(lua_State* state, double value) {
  lua_pushnumber(state, value);
  return 1;
}

// Truncated toward zero. Throws, naming `what`, outside the limits.
long long whole_number(double value, std::string_view what, long long least, long long most);

// The value as a finite number; a numeric string counts. Throws, naming `what`, otherwise.
double finite_number(lua_State* state, int index, std::string_view what);

}  // namespace starwake::lua
