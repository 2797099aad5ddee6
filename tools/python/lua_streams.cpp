// Lets the module hold its own copy of Lua, whose `^` can then be kept from the C library's pow.
//
// Debian compiles Lua's archive for position-independent executables. Such code differs from a
// shared object's only in taking every variable to be in its own image. --exclude-libs makes that
// true of Lua's, and --wrap turns the three that it takes from the C library into these. The link
// fails if there is ever another.
#include <cstdio>

extern "C" {
extern std::FILE *__real_stdin, *__real_stdout, *__real_stderr;
std::FILE* __wrap_stdin = __real_stdin;
std::FILE* __wrap_stdout = __real_stdout;
std::FILE* __wrap_stderr = __real_stderr;
}
