// Body, and arrays of them.
#include "common/io/table.hpp"
#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

using BodyType = lua::Type<Body>;
using Vectors = lua::Type<Vector>;

int create_body(lua_State* state) {
  const lua::Arguments arguments(state, "Body.create", {"mass", "position", "velocity", "ignore"});
  reserve_bodies(state, 1);
  return BodyType::push(state,
                        {arguments.object<Vector>("position"), arguments.object<Vector>("velocity"),
                         arguments.number("mass"), 0, arguments.flag("ignore", false)});
}

int get_field(lua_State* state) {
  const Body& body = BodyType::check(state, 1);
  const std::string_view key = luaL_checkstring(state, 2);
  if (key == "position") return Vectors::push(state, body.position);
  if (key == "velocity") return Vectors::push(state, body.velocity);
  if (key == "mass") return lua::push_number(state, body.mass);
  if (key == "id") return lua::push_number(state, body.id);
  if (key != "ignore") throw Error("a Body has no field {}", quoted(key));
  lua_pushboolean(state, body.dark ? 1 : 0);
  return 1;
}

int set_field(lua_State* state) {
  Body& body = BodyType::check(state, 1);
  const std::string_view key = luaL_checkstring(state, 2);
  if (key == "position" || key == "velocity") {
    (key == "position" ? body.position : body.velocity) = Vectors::check(state, 3);
  } else if (key == "mass") {
    body.mass = lua::finite_number(state, 3, "mass");
  } else if (key == "ignore") {
    luaL_checktype(state, 3, LUA_TBOOLEAN);
    body.dark = lua_toboolean(state, 3) != 0;
  } else {
    throw Error("a Body has no field {} to set", quoted(key));
  }
  return 0;
}

}  // namespace

void reserve_bodies(lua_State* state, size_t count) {
  constexpr size_t kBytesPerBody = 160;
  size_t& made = Reading::of(state).bodies_made;
  made += count;
  // Twice the limit, for scripts that copy what a generator made.
  if (count > kMostBodies || made > size_t{2} * kMostBodies) {
    throw Error("a run may have at most {} bodies", kMostBodies);
  }
  if (count > 1) lua::Interpreter::of(state).allow_memory(count * kBytesPerBody);
}

int push_bodies(lua_State* state, const Bodies& bodies) {
  // The collector would go through the growing array again and again, and find nothing.
  lua_gc(state, LUA_GCSTOP, 0);
  lua_createtable(state, static_cast<int>(bodies.size()), 0);
  int count = 0;
  for (const Body& body : bodies) {
    BodyType::push(state, body);
    lua_rawseti(state, -2, ++count);
  }
  lua_gc(state, LUA_GCRESTART, 0);
  return 1;
}

void append_bodies(lua_State* state, int index, Bodies& bodies) {
  if (!lua_istable(state, index))
    throw Error("makeBodies must return arrays of Body, not {}", luaL_typename(state, index));
  const size_t count = lua_objlen(state, index);
  if (bodies.size() + count > kMostBodies)
    throw Error("a run may have at most {} bodies", kMostBodies);
  bodies.reserve(bodies.size() + count);
  for (size_t i = 1; i <= count; ++i) {
    lua_rawgeti(state, index, static_cast<int>(i));
    const Body* body = BodyType::test(state, -1);
    if (body == nullptr)
      throw Error("makeBodies: element {} must be a Body, not {}", i, luaL_typename(state, -1));
    if (!is_finite(body->position) || !is_finite(body->velocity))
      throw Error("makeBodies: body {} is not finite", i);
    if (body->mass < 0) throw Error("makeBodies: body {} has a negative mass", i);
    bodies.push_back(*body);
    lua_pop(state, 1);
  }
}

void open_bodies(lua_State* state) {
  BodyType::create(state, "Body");
  lua::define<get_field>(state, "__index", -1);
  lua::define<set_field>(state, "__newindex", -1);
  lua_pop(state, 1);
  lua::define_constructor<create_body>(state, "Body");
}

}  // namespace starwake::nbody
