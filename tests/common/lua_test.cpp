#include "common/lua/interpreter.hpp"
#include "tests/support/files.hpp"

namespace starwake {
namespace {

std::string outcome_of(const std::string& source, lua::Environment environment = {}) {
  NoteTaker host;
  const std::string error =
      error_of([&] { lua::Interpreter(environment, host).run("s.lua", source, {}); });
  return error == "no error" ? host.notes : error;
}

TEST(Lua, HasThePortableFunctions) {
  EXPECT_EQ(
      outcome_of("print(2^6, 10^-2, log10(1000), sinpi(1) == 0, ldexp(3, 2), r2d(pi), 27^(1/3))"),
      "64\t0.01\t3\ttrue\t12\t180\t3\n");
  EXPECT_EQ(outcome_of("print(foldl(function(a, b) return a + b end, 0, zipWith(pow, map(sqr, {1, "
                       "2}), {1, 2})))"),
            "17\n");
  EXPECT_EQ(outcome_of("local v = Vector.create(1, 2, 2) print(v:abs(), v * v, (2 * v - v / 2).x, "
                       "v:cross(v).y)"),
            "3\t9\t1.5\t0\n");
}

TEST(Lua, ReseedOffsetsEverySeed) {
  const std::string shifted = outcome_of("print(DSFMT.create(5):random(), DSFMT.create():random())",
                                         {lua::Trust::kNone, 1, 2});
  EXPECT_EQ(shifted, outcome_of("print(DSFMT.create(7):random(), DSFMT.create(3):random())"));
}

TEST(Lua, AnUntrustedScriptGetsNoFilesBytecodeOrClock) {
  EXPECT_EQ(outcome_of("print(io, os, debug, package, require, string.dump, newproxy, getTime())"),
            "nil\tnil\tnil\tnil\tnil\tnil\tnil\t0\n");
  const Scratch scratch;
  const std::string path = scratch.write("other.lua", "print('ran')");
  EXPECT_THAT(outcome_of("dofile('" + path + "')"), HasSubstr("is not allowed"));
  EXPECT_EQ(outcome_of("dofile('" + path + "')", {lua::Trust::kFiles}), "ran\n");
  EXPECT_THAT(outcome_of("mkdir('" + path + ".d')"), HasSubstr("is not allowed"));
  EXPECT_THAT(outcome_of("\033Lua"), HasSubstr("bytecode is not accepted"));
  EXPECT_THAT(outcome_of("assert(loadstring('\\27Lua'))"), HasSubstr("bytecode is not accepted"));
  EXPECT_EQ(outcome_of("print(getmetatable(Vector.create()), loadstring('return 1')())"),
            "Vector\t1\n");
}

TEST(Lua, AnEndlessScriptIsStoppedWhateverItCatches) {
  EXPECT_THAT(
      outcome_of("local function spin() while true do end end\n"
                 "while true do pcall(coroutine.wrap(function() xpcall(spin, spin) end)) end"),
      HasSubstr("s.lua:1: the script was stopped"));
  EXPECT_THAT(outcome_of("string.find(('a'):rep(500), ('.-'):rep(20) .. 'b')"),
              HasSubstr("too long to match"));
}

TEST(Lua, AHungryScriptIsStopped) {
  EXPECT_THAT(outcome_of("local s = 'x' while true do s = s .. s end"), HasSubstr("MiB of memory"));
  EXPECT_THAT(outcome_of("local function f() return 1 + f() end f()"), HasSubstr("stack overflow"));
}

}  // namespace
}  // namespace starwake
