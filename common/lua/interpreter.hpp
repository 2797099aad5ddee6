// A Lua 5.1 interpreter for scripts that may come from a stranger's server.
#pragma once

#include <exception>
#include <functional>
#include <lua.hpp>
#include <span>
#include <string>

#include "common/host.hpp"
#include "kernels/types.h"

namespace starwake::lua {

enum class Trust {
  kNone,   // no files and no clock
  kFiles,  // dofile, loadfile, mkdir and getTime
  kAll,    // also io, os, debug and math
};

struct Environment {
  Trust trust = Trust::kNone;
  u32 seed = 0;    // of a generator that is given none
  u32 reseed = 0;  // added to the seed of every generator
};

// Has the base, coroutine, string and table libraries, the portable maths functions, Vector and
// DSFMT. Bytecode is refused, and time and memory are limited. `print` makes a note.
class Interpreter {
 public:
  Interpreter(Environment environment, Host& host);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  static Interpreter& of(lua_State* state);
  const Environment& environment() const { return environment_; }
  Host& host() const { return host_; }

  // All use of the state goes through this. A Lua error, or a limit, is thrown as Error.
  void protect(const std::function<void(lua_State*)>& action);

  // Runs a script's top level, with the arguments as its `...`.
  void run(const std::string& name, std::string_view source,
           std::span<const std::string> arguments);

  // Raises the memory limit, for the objects of a job whose size has been checked.
  void allow_memory(size_t bytes) { memory_limit_ += bytes; }

  // For long native functions: enforces the time limit and lets the host pause or stop.
  void check_limits(lua_State* state);

  // Adapts a function that may throw to Lua's errors. The message gets the script's line.
  template <int (*kFunction)(lua_State*)>
  static int guarded(lua_State* state) {
    try {
      return kFunction(state);
    } catch (const std::exception& error) {
      return of(state).raise(state, error);
    }
  }

  // Whatever the app that owns the interpreter wants its functions to find.
  void* owner = nullptr;

 private:
  static void* allocate(void* self, void* block, size_t old_size, size_t new_size);
  static int count_instructions(lua_State* state);
  static void hook(lua_State* state, lua_Debug* where);
  int raise(lua_State* state, const std::exception& error);

  Environment environment_;
  Host& host_;
  size_t memory_used_ = 0;
  size_t memory_limit_;
  u64 instructions_ = 0;     // in this call of protect
  double started_ = 0;       // the thread's processor time at this call's first check, or 0
  std::exception_ptr stop_;  // an error that the script may not catch
  lua_State* state_;
};

// Pushes the compiled text; throws a Lua error for bad syntax or bytecode.
void load_text(lua_State* state, const std::string& name, std::string_view source);

void open_base_libraries(lua_State* state);
void open_maths(lua_State* state);
void open_vectors_and_generators(lua_State* state);

}  // namespace starwake::lua
