// Lua's own libraries, less whatever reaches outside the interpreter or escapes its limits.
#include <algorithm>
#include <chrono>

#include "common/io/file.hpp"
#include "common/lua/binding.hpp"

namespace starwake::lua {
namespace {

constexpr size_t kScriptLimit = 64 << 20;

// Lua would run an xpcall handler with the instruction count off, so it runs after unwinding.
constexpr std::string_view kPrelude = R"lua(
local compile, compile_file, pcall, concat = compile, compile_file, pcall, table.concat
_G.compile, _G.compile_file = nil, nil
local function or_nil(ok, result) if ok then return result end return nil, result end
function loadstring(text, name) return or_nil(pcall(compile, text, name or text)) end
function load(reader, name)
  local pieces = {}
  for piece in reader do
    if piece == "" then break end
    pieces[#pieces + 1] = piece
  end
  return or_nil(pcall(compile, concat(pieces), name or "=(load)"))
end
function loadfile(path) return or_nil(pcall(compile_file, path)) end
function dofile(path) return compile_file(path)() end
local function handled(handler, ok, ...) if ok then return true, ... end return false, (handler(...)) end
function xpcall(f, handler) return handled(handler, pcall(f)) end

function map(f, t)
  local result = {}
  for i = 1, #t do result[i] = f(t[i]) end
  return result
end
function foldl(f, value, t)
  for i = 1, #t do value = f(value, t[i]) end
  return value
end
function zipWith(f, t, u)
  local result = {}
  for i = 1, #t < #u and #t or #u do result[i] = f(t[i], u[i]) end
  return result
end
newproxy, string.dump, string.gfind = nil, nil, string.gmatch
)lua";

int compile(lua_State* state) {
  size_t size = 0;
  const char* text = luaL_checklstring(state, 1, &size);
  load_text(state, luaL_checkstring(state, 2), {text, size});
  return 1;
}

int compile_file(lua_State* state) {
  require_files(state, "reading a file");
  const std::string path = luaL_checkstring(state, 1);
  load_text(state, "@" + path, read_text(path, kScriptLimit));
  return 1;
}

int make_folder(lua_State* state) {
  require_files(state, "mkdir");
  const char* path = luaL_checkstring(state, 1);
  std::error_code error;
  std::filesystem::create_directory(path, error);
  if (error) throw Error("{}: cannot be made: {}", path, error.message());
  return 0;
}

// An untrusted script's clock stands still, so that two volunteers get the same result.
int get_time(lua_State* state) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  lua_pushnumber(state,
                 Interpreter::of(state).environment().trust == Trust::kNone ? 0 : now.count());
  return 1;
}

int print(lua_State* state) {
  std::string line;
  for (int i = 1, count = lua_gettop(state); i <= count; ++i) {
    lua_getglobal(state, "tostring");
    lua_pushvalue(state, i);
    lua_call(state, 1, 1);
    line += std::string(i > 1 ? "\t" : "") + luaL_checkstring(state, -1);
    lua_pop(state, 1);
  }
  Interpreter::of(state).host().note(line);
  return 0;
}

// A match cannot be interrupted, so one that could backtrack without end is refused: q repeats
// can share n characters in (n + q choose q) ways.
int bounded_match(lua_State* state) {
  size_t length = 0;
  luaL_checklstring(state, 1, &length);
  size_t pattern_length = 0;
  const std::string_view pattern(luaL_checklstring(state, 2, &pattern_length));
  double ways = static_cast<double>(length) + 1;
  int repeats = 1;
  for (size_t i = 0; i < pattern.size(); i += pattern[i] == '%' ? 2 : 1) {
    if (std::string_view("*+-?").find(pattern[i]) == std::string_view::npos) continue;
    ++repeats;
    ways *= static_cast<double>(length + repeats) / repeats;
  }
  if (ways > 1e11 || pattern_length > 1000)
    throw Error("this pattern could take too long to match");
  if (ways > 1e6) Interpreter::of(state).check_limits(state);
  lua_pushvalue(state, lua_upvalueindex(1));
  lua_insert(state, 1);
  lua_call(state, lua_gettop(state) - 1, LUA_MULTRET);
  return lua_gettop(state);
}

void open(lua_State* state, const char* name, lua_CFunction library) {
  lua_pushcfunction(state, library);
  lua_pushstring(state, name);
  lua_call(state, 1, 0);
}

}  // namespace

void require_files(lua_State* state, const char* action) {
  if (Interpreter::of(state).environment().trust == Trust::kNone) {
    throw Error("{} is not allowed in this script", action);
  }
}

void open_base_libraries(lua_State* state) {
  open(state, "", luaopen_base);
  open(state, LUA_TABLIBNAME, luaopen_table);
  open(state, LUA_STRLIBNAME, luaopen_string);
  if (Interpreter::of(state).environment().trust == Trust::kAll) {
    open(state, LUA_IOLIBNAME, luaopen_io);
    open(state, LUA_OSLIBNAME, luaopen_os);
    open(state, LUA_DBLIBNAME, luaopen_debug);
  }
  lua_getglobal(state, LUA_STRLIBNAME);
  for (const char* name : {"find", "match", "gmatch", "gsub"}) {
    lua_getfield(state, -1, name);
    lua_pushcclosure(state, Interpreter::guarded<bounded_match>, 1);
    lua_setfield(state, -2, name);
  }
  lua_pop(state, 1);
  define<compile>(state, "compile");
  define<compile_file>(state, "compile_file");
  define<make_folder>(state, "mkdir");
  define<get_time>(state, "getTime");
  define<print>(state, "print");
  load_text(state, "=(built in)", kPrelude);
  lua_call(state, 0, 0);
}

}  // namespace starwake::lua
