// What the parts of the script interface share. Versions are told apart in this folder alone.
#pragma once

#include "nbody/script/record.hpp"
#include "nbody/script/script.hpp"

namespace starwake::nbody {

enum class Dialect { k193, k196 };

// What one interpreter has learnt from its script so far.
class Reading {
 public:
  explicit Reading(const Script& read) : script(read) {}
  static Reading& of(lua_State* state) {
    return *static_cast<Reading*>(lua::Interpreter::of(state).owner);
  }

  // Records that the script used something of one version; throws Error if it has used the other.
  void settle(lua_State* state, Dialect dialect, const std::string& evidence);
  // Looks at nbodyMinVersion, and throws Error for a version that is not read.
  void check_declared_version(lua_State* state);
  bool is_known_196(lua_State* state);

  const Script& script;
  std::optional<double> reverse_time;  // of the last reverse orbit
  struct CloudOrbit {
    CloudModel model;
    Phase start;
  };
  std::optional<CloudOrbit> cloud_orbit;
  std::optional<std::pair<Galaxy::Components, Galaxy>> last_galaxy;  // its tables take a while
  size_t bodies_made = 0;

 private:
  void record(lua_State* state, Dialect dialect, const std::string& evidence);

  std::optional<Dialect> dialect_;
  std::string evidence_;
};

// Throws Error if the context table at `index` has keys of a later version.
void refuse_later_versions(lua_State* state, int index);

// context.cpp
void open_context(lua_State* state);
void open_helpers(lua_State* state);
void apply_context(const Record& context, lua_State* state, Workunit& workunit);
Grid grid_of(const Record& histogram);

// potential.cpp
struct Potential {
  std::vector<Record> parts;  // bulge, disk, second disk, halo
};
void open_potentials(lua_State* state);
Component component_of(const Record& record);
const Galaxy& galaxy_of(lua_State* state, const Potential& potential);
std::string description_of(const Potential& potential);

// orbits.cpp
void open_orbits(lua_State* state);
CloudModel cloud_of(lua_State* state, double function, double mass, double scale, double cutoff,
                    bool has_friction, double coulomb);

// dwarfs.cpp
void open_dwarfs(lua_State* state);

// bodies.cpp
void open_bodies(lua_State* state);
// Checks the limits on the bodies that a script makes, before they are made.
void reserve_bodies(lua_State* state, size_t count);
int push_bodies(lua_State* state, const Bodies& bodies);
void append_bodies(lua_State* state, int index, Bodies& bodies);

}  // namespace starwake::nbody
