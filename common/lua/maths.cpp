// The global maths functions and constants of work-unit scripts.
#include "common/lua/binding.hpp"
#include "common/math.hpp"

extern "C" double __wrap_pow(double x, double y);  // NOLINT: defined beside the interpreter

namespace starwake::lua {
namespace {

using Unary = std::pair<const char*, double (*)(double)>;
using Binary = std::pair<const char*, double (*)(double, double)>;

const Unary kUnary[] = {
    {"sin", portable::sin},
    {"cos", portable::cos},
    {"tan", portable::tan},
    {"asin", portable::asin},
    {"acos", portable::acos},
    {"atan", portable::atan},
    {"sinh", portable::sinh},
    {"cosh", portable::cosh},
    {"tanh", portable::tanh},
    {"exp", portable::exp},
    {"exp2", portable::exp2},
    {"exp10", portable::exp10},
    {"log", portable::log},
    {"log10", portable::log10},
    {"sinpi", portable::sinpi},
    {"cospi", portable::cospi},
    {"sqr", square},
    {"cube", cube},
    {"d2r", radians},
    {"r2d", degrees},
    {"tanpi", [](double x) { return portable::sinpi(x) / portable::cospi(x); }},
    {"sqrt", [](double x) { return std::sqrt(x); }},
    {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
    {"fabs", [](double x) { return std::fabs(x); }},
    {"floor", [](double x) { return std::floor(x); }},
    {"ceil", [](double x) { return std::ceil(x); }},
};

const Binary kBinary[] = {
    {"pow", __wrap_pow},
    {"atan2", portable::atan2},
    {"hypot", portable::hypot},
    {"fmod", [](double x, double y) { return std::fmod(x, y); }},
    {"ldexp",
     [](double x, double n) {
       return std::ldexp(x, static_cast<int>(std::min(1e4, std::max(-1e4, n))));
     }},
};

constexpr std::pair<const char*, double> kConstants[] = {
    {"pi", pi},
    {"pi2", 2 * pi},
    {"pi_2", pi / 2},
    {"pi_4", pi / 4},
    {"pi_4_3", 4.188790204786390984616857844},
    {"pi_2_3", 2.094395102393195492308428922},
    {"pi_3_2", 4.712388980384689857693965075},
    {"sqrt_2pi", 2.506628274631000502415765285},
    {"sqrt2", std::numbers::sqrt2},
    {"ee", std::numbers::e},
    {"ln2", std::numbers::ln2},
    {"ln10", std::numbers::ln10},
    {"log2e", std::numbers::log2e},
    {"log10e", std::numbers::log10e},
};

// Lua's own `math` would bring in the C library's functions. Its `random` is left out.
constexpr std::string_view kMathTable = R"(
math = { abs = fabs, deg = r2d, rad = d2r, huge = 1 / 0 }
for _, name in ipairs{ "acos", "asin", "atan", "atan2", "ceil", "cos", "cosh", "exp", "floor", "fmod",
                       "ldexp", "log", "log10", "pi", "pow", "sin", "sinh", "sqrt", "tan", "tanh" } do
  math[name] = _G[name]
end
function math.min(...) return foldl(function(a, b) return b < a and b or a end, ..., { ... }) end
function math.max(...) return foldl(function(a, b) return b > a and b or a end, ..., { ... }) end
function math.modf(x) local part = fmod(x, 1) return x - part, part end
)";

int call_unary(lua_State* state) {
  lua_pushnumber(state, bound<Unary>(state).second(luaL_checknumber(state, 1)));
  return 1;
}

int call_binary(lua_State* state) {
  lua_pushnumber(
      state, bound<Binary>(state).second(luaL_checknumber(state, 1), luaL_checknumber(state, 2)));
  return 1;
}

}  // namespace

void open_maths(lua_State* state) {
  for (const Unary& function : kUnary) {
    push_bound<call_unary>(state, function);
    lua_setglobal(state, function.first);
  }
  for (const Binary& function : kBinary) {
    push_bound<call_binary>(state, function);
    lua_setglobal(state, function.first);
  }
  for (const auto& [name, value] : kConstants) {
    lua_pushnumber(state, value);
    lua_setglobal(state, name);
  }
  if (Interpreter::of(state).environment().trust == Trust::kAll) {
    load_text(state, "=(built in)", kMathTable);
    lua_call(state, 0, 0);
  }
}

}  // namespace starwake::lua
