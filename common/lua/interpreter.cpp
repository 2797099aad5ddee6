#include "common/lua/interpreter.hpp"

#include <cstdlib>

#include "common/error.hpp"
#include "common/math.hpp"
#include "common/stopwatch.hpp"

// Lua's `^` calls pow. The linker's --wrap sends it here, so that it gives the same bits
// everywhere. NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" double __wrap_pow(double x, double y) {
  if (y == 2) return x * x;
  if (y == 0.5 && x > 0) return std::sqrt(x);
  return starwake::portable::pow(x, y);
}

namespace starwake::lua {
namespace {

constexpr size_t kMemoryLimit = size_t{512} << 20;
constexpr u64 kInstructionLimit = 1'000'000'000;
constexpr int kInstructionsPerCheck = 10'000;
// Catches loops whose time goes into native functions.
constexpr double kSecondsLimit = 60;

using Action = std::function<void(lua_State*)>;

int run_action(lua_State* state) {
  const Action& action = *static_cast<const Action*>(lua_touserdata(state, 1));
  lua_pop(state, 1);
  action(state);
  return 0;
}

}  // namespace

Interpreter::Interpreter(Environment environment, Host& host)
    : environment_(environment),
      host_(host),
      memory_limit_(kMemoryLimit),
      state_(lua_newstate(allocate, this)) {
  if (state_ == nullptr) throw std::bad_alloc();
  lua_sethook(state_, hook, LUA_MASKCOUNT, kInstructionsPerCheck);
  protect([](lua_State* state) {
    open_base_libraries(state);
    open_maths(state);
    open_vectors_and_generators(state);
  });
}

Interpreter::~Interpreter() { lua_close(state_); }

Interpreter& Interpreter::of(lua_State* state) {
  void* self = nullptr;
  lua_getallocf(state, &self);
  return *static_cast<Interpreter*>(self);
}

void* Interpreter::allocate(void* self, void* block, size_t old_size, size_t new_size) {
  auto& interpreter = *static_cast<Interpreter*>(self);
  const size_t used = interpreter.memory_used_ - old_size + new_size;
  if (new_size > old_size && used > interpreter.memory_limit_) return nullptr;
  void* moved = nullptr;
  if (new_size == 0) {
    std::free(block);
  } else {
    moved = std::realloc(block, new_size);
    if (moved == nullptr) return nullptr;
  }
  interpreter.memory_used_ = used;
  return moved;
}

void Interpreter::check_limits(lua_State* state) {
  try {
    if (stop_) std::rethrow_exception(stop_);
    if (started_ == 0) started_ = thread_seconds();
    if (instructions_ > kInstructionLimit || thread_seconds() - started_ > kSecondsLimit) {
      lua_Debug where{};
      lua_getstack(state, 0, &where);
      lua_getinfo(state, "Sl", &where);
      throw Error("{}:{}: the script was stopped: it may run for {} instructions and {} s",
                  where.short_src, where.currentline, kInstructionLimit, kSecondsLimit);
    }
    host_.yield();
  } catch (const std::exception&) {
    // From now on every instruction fails, which unwinds through any pcall.
    stop_ = std::current_exception();
    lua_sethook(state, hook, LUA_MASKCOUNT, 1);
    throw;
  }
}

int Interpreter::count_instructions(lua_State* state) {
  of(state).instructions_ += kInstructionsPerCheck;
  of(state).check_limits(state);
  return 0;
}

void Interpreter::hook(lua_State* state, lua_Debug* /*where*/) {
  guarded<count_instructions>(state);
}

int Interpreter::raise(lua_State* state, const std::exception& error) {
  if (!stop_ && dynamic_cast<const Error*>(&error) == nullptr) stop_ = std::current_exception();
  return luaL_error(state, "%s", error.what());
}

void Interpreter::protect(const Action& action) {
  instructions_ = 0;
  started_ = 0;
  const int status = lua_cpcall(state_, guarded<run_action>, const_cast<Action*>(&action));
  if (stop_) std::rethrow_exception(stop_);
  if (status == 0) return;
  const char* text = lua_type(state_, -1) == LUA_TSTRING ? lua_tostring(state_, -1) : nullptr;
  const std::string message =
      text != nullptr ? text : "the script raised an error without a message";
  lua_pop(state_, 1);
  if (status == LUA_ERRMEM) {
    throw Error("the script was stopped: it may use {} MiB of memory", memory_limit_ >> 20);
  }
  throw Error("{}", message);
}

void Interpreter::run(const std::string& name, std::string_view source,
                      std::span<const std::string> arguments) {
  protect([&](lua_State* state) {
    load_text(state, "@" + name, source);
    luaL_checkstack(state, static_cast<int>(arguments.size()), "too many script arguments");
    for (const std::string& argument : arguments) lua_pushstring(state, argument.c_str());
    lua_call(state, static_cast<int>(arguments.size()), 0);
  });
}

void load_text(lua_State* state, const std::string& name, std::string_view source) {
  if (source.starts_with(LUA_SIGNATURE[0])) {
    throw Error("{}: Lua bytecode is not accepted", name.substr(name.starts_with('@') ? 1 : 0));
  }
  if (source.starts_with("#!")) source.remove_prefix(std::min(source.find('\n'), source.size()));
  if (luaL_loadbuffer(state, source.data(), source.size(), name.c_str()) != 0) lua_error(state);
}

}  // namespace starwake::lua
