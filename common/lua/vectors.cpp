// The Vector and DSFMT types of work-unit scripts.
#include "common/lua/binding.hpp"
#include "common/math.hpp"
#include "common/random.hpp"

namespace starwake::lua {
namespace {

using Vectors = Type<Vector>;

Vector& vector_at(lua_State* state, int index) { return Vectors::check(state, index); }
Random& generator(lua_State* state) { return Type<Random>::check(state, 1); }

double* component(lua_State* state) {
  Vector& vector = vector_at(state, 1);
  const std::string_view name = luaL_checkstring(state, 2);
  return name == "x" ? &vector.x : name == "y" ? &vector.y : name == "z" ? &vector.z : nullptr;
}

int create_vector(lua_State* state) {
  if (lua_gettop(state) == 0) return Vectors::push(state, {});
  if (lua_gettop(state) != 3) throw Error("Vector.create takes three numbers, or none");
  return Vectors::push(
      state, {luaL_checknumber(state, 1), luaL_checknumber(state, 2), luaL_checknumber(state, 3)});
}

int get_component(lua_State* state) {
  const double* value = component(state);
  return value != nullptr ? push_number(state, *value) : push_method(state);
}

int set_component(lua_State* state) {
  double* value = component(state);
  if (value == nullptr) throw Error("only x, y and z of a Vector can be set");
  *value = luaL_checknumber(state, 3);
  return 0;
}

int add(lua_State* state) {
  return Vectors::push(state, vector_at(state, 1) + vector_at(state, 2));
}
int subtract(lua_State* state) {
  return Vectors::push(state, vector_at(state, 1) - vector_at(state, 2));
}
int negate(lua_State* state) { return Vectors::push(state, -vector_at(state, 1)); }

int multiply(lua_State* state) {
  for (const int scalar : {1, 2}) {
    if (lua_isnumber(state, scalar) == 0) continue;
    return Vectors::push(state, lua_tonumber(state, scalar) * vector_at(state, 3 - scalar));
  }
  return push_number(state, dot(vector_at(state, 1), vector_at(state, 2)));
}

int divide(lua_State* state) {
  const Vector a = vector_at(state, 1);
  if (lua_isnumber(state, 2) != 0) return Vectors::push(state, a / lua_tonumber(state, 2));
  const Vector b = vector_at(state, 2);
  return Vectors::push(state, {a.x / b.x, a.y / b.y, a.z / b.z});
}

int are_equal(lua_State* state) {
  lua_pushboolean(state, static_cast<int>(vector_at(state, 1) == vector_at(state, 2)));
  return 1;
}

int magnitude(lua_State* state) { return push_number(state, length(vector_at(state, 1))); }
int distance(lua_State* state) {
  return push_number(state, length(vector_at(state, 1) - vector_at(state, 2)));
}
int cross_product(lua_State* state) {
  return Vectors::push(state, cross(vector_at(state, 1), vector_at(state, 2)));
}

int vector_text(lua_State* state) {
  const auto [x, y, z] = vector_at(state, 1);
  lua_pushstring(state, fmt::format("{{ {:f}, {:f}, {:f} }}", x, y, z).c_str());
  return 1;
}

int create_generator(lua_State* state) {
  const Environment& environment = Interpreter::of(state).environment();
  u32 seed = environment.seed;
  if (!lua_isnoneornil(state, 1)) {
    const double given = finite_number(state, 1, "the seed of DSFMT.create");
    seed = static_cast<u32>(static_cast<long long>(std::fmod(given, 0x1p32)));
  }
  return Type<Random>::push(state, Random(seed + environment.reseed));
}

int one_to_two(lua_State* state) { return push_number(state, generator(state).from_one_to_two()); }
int close_open(lua_State* state) { return push_number(state, generator(state).half_open()); }
int open_close(lua_State* state) {
  return push_number(state, 2 - generator(state).from_one_to_two());
}

int uniform(lua_State* state) {
  if (lua_gettop(state) == 1) return push_number(state, generator(state).open());
  return push_number(
      state, generator(state).between(luaL_checknumber(state, 2), luaL_checknumber(state, 3)));
}

int coin(lua_State* state) {
  lua_pushboolean(state, static_cast<int>(generator(state).open() > 0.5));
  return 1;
}

int list_item(lua_State* state) {
  luaL_checktype(state, 2, LUA_TTABLE);
  const auto count = static_cast<double>(lua_objlen(state, 2));
  lua_rawgeti(state, 2, static_cast<int>(generator(state).between(1, count + 1)));
  return 1;
}

int unit_point(lua_State* state) { return Vectors::push(state, generator(state).point_in_cube()); }

int random_vector(lua_State* state) {
  return Vectors::push(state, generator(state).point_on_sphere(luaL_optnumber(state, 2, 1)));
}

}  // namespace

void open_vectors_and_generators(lua_State* state) {
  Vectors::create(state, "Vector");
  define<get_component>(state, "__index", -1);
  define<set_component>(state, "__newindex", -1);
  define<add>(state, "__add", -1);
  define<subtract>(state, "__sub", -1);
  define<negate>(state, "__unm", -1);
  define<multiply>(state, "__mul", -1);
  define<divide>(state, "__div", -1);
  define<are_equal>(state, "__eq", -1);
  define<vector_text>(state, "__tostring", -1);
  define<magnitude>(state, "abs", -1);
  define<magnitude>(state, "length", -1);
  define<distance>(state, "dist", -1);
  define<cross_product>(state, "cross", -1);
  define_constructor<create_vector>(state, "Vector");

  Type<Random>::create(state, "DSFMT");
  define<push_method>(state, "__index", -1);
  define<one_to_two>(state, "genrandClose1Open2", -1);
  define<close_open>(state, "genrandCloseOpen", -1);
  define<open_close>(state, "genrandOpenClose", -1);
  define<uniform>(state, "genrandOpenOpen", -1);
  define<uniform>(state, "random", -1);
  define<coin>(state, "randomBool", -1);
  define<list_item>(state, "randomListItem", -1);
  define<unit_point>(state, "randomUnitPoint", -1);
  define<random_vector>(state, "randomUnitVector", -1);
  define<random_vector>(state, "randomVector", -1);
  define_constructor<create_generator>(state, "DSFMT");
  lua_pop(state, 2);
}

}  // namespace starwake::lua
