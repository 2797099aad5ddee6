#include "nbody/script/script.hpp"

#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

// An interpreter that has run a script's top level.
class Evaluation {
 public:
  Evaluation(Script script, Host& host, bool is_repeat)
      : script_(std::move(script)),
        reading_(script_),
        host_(host),
        interpreter_(script_.environment, host_) {
    interpreter_.owner = &reading_;
    protect([&](lua_State* state) { open(state); });
    // The top level runs again in each fresh interpreter; what it prints should show only once.
    host_.passes_notes = !is_repeat;
    named([&] { interpreter_.run(script_.name, script_.source, script_.arguments); });
    host_.passes_notes = true;
    protect([&](lua_State* state) { reading_.check_declared_version(state); });
  }

  void protect(const std::function<void(lua_State*)>& action) {
    named([&] { interpreter_.protect(action); });
  }
  const Reading& reading() const { return reading_; }

 private:
  // Lua's own messages start with the script's name and line; the others get the name.
  void named(const std::function<void()>& action) const {
    try {
      action();
    } catch (const Error& error) {
      const std::string_view message = error.what();
      if (message.starts_with(script_.name + ":") || message.starts_with("...")) throw;
      throw Error("{}: {}", script_.name, message);
    }
  }

  void open(lua_State* state) const {
    open_records(state);
    open_context(state);
    open_helpers(state);
    open_potentials(state);
    open_orbits(state);
    open_bodies(state);
    open_dwarfs(state);
    const bool is_volunteer = script_.environment.trust == lua::Trust::kNone;
    lua::load_text(
        state, "=(built in)",
        fmt::format("argSeed, isBOINCApplication, isStandalone = {}, {}, {}\n"
                    "NBODY_VERSION, NBODY_VERSION_MAJOR, NBODY_VERSION_MINOR = '1.96', 1, 96",
                    script_.environment.seed, is_volunteer, !is_volunteer));
    lua_call(state, 0, 0);
  }

  Script script_;
  Reading reading_;
  QuietHost host_;
  lua::Interpreter interpreter_;
};

void push_function(lua_State* state, const char* name) {
  lua_getglobal(state, name);
  if (!lua_isfunction(state, -1)) throw Error("the function {} is missing", name);
}

void call(lua_State* state, const char* name) {
  push_function(state, name);
  lua_call(state, 0, 1);
}

std::function<Vector(Vector)> scripted_field(const Script& script, Host& host) {
  auto evaluation = std::make_shared<Evaluation>(script, host, true);
  int function = 0;
  evaluation->protect([&](lua_State* state) {
    call(state, "makePotential");
    function = luaL_ref(state, LUA_REGISTRYINDEX);
  });
  return [evaluation, function](Vector x) {
    const auto evaluate = [&](lua_State* state) {
      lua_rawgeti(state, LUA_REGISTRYINDEX, function);
      for (const double value : {x.x, x.y, x.z}) lua_pushnumber(state, value);
      lua_call(state, 3, 3);
      const char* what = "each of the potential's three results";
      x = {lua::finite_number(state, -3, what), lua::finite_number(state, -2, what),
           lua::finite_number(state, -1, what)};
    };
    try {
      evaluation->protect(std::cref(evaluate));
    } catch (const Error& error) {
      throw ScriptedFieldError("{}", error.what());
    }
    return x;
  };
}

void read_histogram_settings(const Script& script, Need need, Host& host, Workunit& workunit) {
  Evaluation fresh(script, host, true);
  try {
    fresh.protect([&](lua_State* state) {
      lua_getglobal(state, "makeHistogram");
      if (lua_isnil(state, -1) && need == Need::kIfDefined) return;
      call(state, "makeHistogram");
      workunit.grid =
          grid_of(record_at(state, -1, "HistogramParams", "the result of makeHistogram"));
      lua_getglobal(state, "nbodyLikelihoodMethod");
      if (lua_isnil(state, -1)) return;
      workunit.shape_method = static_cast<ShapeMethod>(
          choice_of(lua_isstring(state, -1) != 0 ? lua_tostring(state, -1) : "", kShapeMethodNames,
                    "nbodyLikelihoodMethod"));
    });
  } catch (const Error& error) {
    throw HistogramError("{}", error.what());
  }
}

// The reverse orbits hand the run its clock and the Cloud's starting state.
void apply_orbits(const Reading& reading, Host& host, Workunit& workunit) {
  Physics& physics = workunit.physics;
  physics.clock_origin = reading.reverse_time.value_or(physics.clock_origin);
  const bool has_cloud = physics.cloud.body.profile != kNoCloud;
  if (has_cloud && !workunit.has_galaxy)
    throw Error("{}: LMC = true needs a Potential from makePotential", reading.script.name);
  if (!reading.cloud_orbit) {
    if (has_cloud)
      throw Error("{}: LMC = true needs a call of reverseOrbit_LMC, which places the LMC",
                  reading.script.name);
    return;
  }
  physics.cloud_start = reading.cloud_orbit->start;
  if (!same_dynamics(physics.cloud, reading.cloud_orbit->model)) {
    host.note(
        "warning: the context's LMC settings differ from those of reverseOrbit_LMC, so the run "
        "will not retrace that orbit");
  }
}

}  // namespace

ScriptResult evaluate_script(const Script& script, Need grid, Need bodies, Host& host,
                             const EarlyCheck& check) {
  ScriptResult result;
  Workunit& workunit = result.workunit;
  Evaluation evaluation(script, host, false);
  std::optional<Record> context;
  std::optional<Potential> potential;
  bool is_scripted = false;
  evaluation.protect([&](lua_State* state) {
    call(state, "makeContext");
    context = record_at(state, -1, "NBodyCtx", "the result of makeContext");
    if (script.choose_timestep && !context->flag("Nstep_control")) {
      (*context)["timestep"] =
          script.choose_timestep(context->number("timeEvolve"), context->number("timestep"));
    }
    apply_context(*context, state, workunit);
    call(state, "makePotential");
    is_scripted = lua_isfunction(state, -1);
    if (is_scripted || lua_isnil(state, -1)) return;
    const Potential* returned = lua::Type<Potential>::test(state, -1);
    if (returned == nullptr) {
      throw Error("makePotential must return a Potential, a function or nil, not {}",
                  luaL_typename(state, -1));
    }
    potential = *returned;
    workunit.has_galaxy = true;
    workunit.physics.galaxy = galaxy_of(state, *returned);
    workunit.galaxy_description = description_of(*returned);
  });
  if (is_scripted) workunit.physics.scripted_field = scripted_field(script, host);
  if (workunit.physics.galaxy.find_bar() == nullptr) workunit.calibration_runs = 0;
  if (grid == Need::kNo && !workunit.simple_output) grid = Need::kIfDefined;
  if (grid != Need::kNo) read_histogram_settings(script, grid, host, workunit);
  if (check) check(workunit);
  if (bodies == Need::kNo) return result;

  evaluation.protect([&](lua_State* state) {
    push_function(state, "makeBodies");
    lua::Type<Record>::push(state, *context);
    potential ? void(lua::Type<Potential>::push(state, *potential)) : lua_pushnil(state);
    lua_call(state, 2, LUA_MULTRET);
    luaL_checkstack(state, LUA_MINSTACK, "too many arrays");
    for (int array = lua_gettop(state); array > 0; --array)
      append_bodies(state, array, result.bodies);
    if (result.bodies.empty()) throw Error("makeBodies returned no bodies");
  });
  apply_orbits(evaluation.reading(), host, workunit);
  if (is_scripted) workunit.physics.scripted_field(result.bodies.front().position);
  return result;
}

}  // namespace starwake::nbody
