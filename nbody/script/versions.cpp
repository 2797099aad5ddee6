// Which version of N-body a script was written for. nbodyMinVersion says so if it is 1.96; it is
// only a minimum, so otherwise the script's calls decide.
#include <cstdio>

#include "common/io/table.hpp"
#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

constexpr const char* kVersionsRead = "Starwake reads scripts for N-body 1.93 and 1.96";

// As major * 1000 + minor; 0 if there is none.
int declared_version(lua_State* state) {
  lua_pushliteral(state, "nbodyMinVersion");
  lua_rawget(state, LUA_GLOBALSINDEX);
  const bool is_absent = lua_isnil(state, -1);
  const std::string text = lua_isstring(state, -1) != 0 ? lua_tostring(state, -1) : "";
  lua_pop(state, 1);
  int major = 0;
  int minor = 0;
  // NOLINTNEXTLINE(*-unchecked-string-to-number-conversion): three digits cannot overflow
  if (!is_absent && std::sscanf(text.c_str(), "%3d.%3d", &major, &minor) != 2) {
    throw Error("nbodyMinVersion must be like \"1.93\", not {}", starwake::quoted(text));
  }
  return major * 1000 + minor;
}

std::string name_of(int version) { return fmt::format("{}.{:02}", version / 1000, version % 1000); }
std::string name_of(Dialect dialect) { return dialect == Dialect::k193 ? "1.93" : "1.96"; }

}  // namespace

void Reading::check_declared_version(lua_State* state) {
  const int declared = declared_version(state);
  if (declared <= 1093) return;
  if (declared != 1096)
    throw Error("this script is for N-body {}; {}", name_of(declared), kVersionsRead);
  record(state, Dialect::k196, "nbodyMinVersion");
}

void Reading::settle(lua_State* state, Dialect dialect, const std::string& evidence) {
  check_declared_version(state);
  record(state, dialect, evidence);
}

void Reading::record(lua_State* state, Dialect dialect, const std::string& evidence) {
  if (!dialect_) {
    dialect_ = dialect;
    evidence_ = evidence;
  }
  if (dialect_ == dialect) return;
  const int declared = declared_version(state);
  throw Error("this script is for {}: {} is of {}, but {} is of {}; {}",
              declared > 0 && declared < 1093 ? "N-body " + name_of(declared)
                                              : "an older or a mixed version",
              evidence, name_of(dialect), evidence_, name_of(*dialect_), kVersionsRead);
}

bool Reading::is_known_196(lua_State* state) {
  check_declared_version(state);
  return dialect_ == Dialect::k196;
}

void refuse_later_versions(lua_State* state, int index) {
  for (const char* key : {"eps2_size", "eps2_index", "samplingBounds"}) {
    lua_getfield(state, index, key);
    if (!lua_isnil(state, -1))
      throw Error("this script is for N-body 1.97, which has {}; {}", key, kVersionsRead);
    lua_pop(state, 1);
  }
}

}  // namespace starwake::nbody
