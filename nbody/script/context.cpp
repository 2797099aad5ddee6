// The settings that a script returns: NBodyCtx and HistogramParams.
#include "nbody/score/histogram_file.hpp"
#include "nbody/script/bindings.hpp"

namespace starwake::nbody {
namespace {

constexpr unsigned kRequired = Key::kRequired;
constexpr unsigned k196 = Key::kSince196;

Softening softening_of(const Record& context) {
  const auto* one = std::get_if<double>(&context["eps2"]);
  const std::vector<double> three = one != nullptr ? std::vector(3, *one) : context.list("eps2");
  if (three.size() != 3)
    throw Error("eps2 must be a list of three numbers, not of {}", three.size());
  for (const double value : three) {
    if (value < 0x1p-52 || value > 1e12)
      throw Error("eps2 must be from 2^-52 to 1e12, not {}", value);
  }
  return {three[0], three[1], three[2]};
}

GravitySettings gravity_of(const Record& context) {
  const auto criterion = static_cast<Criterion>(
      choice_of(std::get<std::string>(context["criterion"]), kCriterionNames, "criterion"));
  if (criterion == Criterion::kExact) return {softening_of(context), criterion, 0, false};
  if (!context.was_given("theta")) throw Error("theta is required, unless the criterion is Exact");
  const double theta = context.number("theta");
  if (theta < 0 || theta > 1) throw Error("theta must be from 0 to 1, not {}", theta);
  return {softening_of(context), criterion, theta, context.flag("useQuad")};
}

u64 steps_of(const Record& context) {
  for (const char* key : {"timeEvolve", "timestep"}) {
    if (context.number(key) <= 0x1p-52)
      throw Error("{} must be above 2^-52, not {}", key, context.number(key));
  }
  return step_count(context.number("timeEvolve"), context.number("timestep"));
}

void finish_context(Record& context, lua_State* /*state*/) {
  const GravitySettings gravity = gravity_of(context);
  context["criterion"] = name_of(gravity.criterion);
  context["theta"] = gravity.theta;
  context["useQuad"] = gravity.quadrupoles;
  context["timestep"] = context.number("timeEvolve") / static_cast<double>(steps_of(context));
}

void finish_histogram(Record& histogram, lua_State* /*state*/) { grid_of(histogram); }

std::span<const Schema> schemas() {
  const ObservingSettings sun;
  const Grid grid;
  static const std::array<Schema, 2> all = {
      Schema{"NBodyCtx",
             "create",
             nullptr,
             {{"timeEvolve", kRequired},
              {"timestep", kRequired},
              {"eps2", kRequired | Key::kNumberOrList},
              {"criterion", 0, "TreeCode"},
              {"theta"},
              {"useQuad", 0, true},
              {"treeRSize", 0, 4.0},
              {"allowIncest", 0, false},
              {"quietErrors", 0, false},
              {"sunGCDist", 0, sun.sun_distance},
              {"sunVelx", 0, sun.sun_velocity.x},
              {"sunVely", 0, sun.sun_velocity.y},
              {"sunVelz", 0, sun.sun_velocity.z},
              {"LMC", 0, false},
              {"LMCDynaFric", 0, false},
              {"LMCmass"},
              {"LMCscale"},
              {"coulomb_log"},
              {"LMCfunction", k196, 1.0},
              {"LMCscale2", k196},
              {"calibrationRuns"},
              {"Nstep_control", 0, false},
              {"Ntsteps"},
              {"useBestLike", 0, false},
              {"BestLikeStart", 0, 0.95},
              {"timeBack"},
              {"b", 0, 53.5},
              {"r", 0, 28.6},
              {"vx", 0, -156.0},
              {"vy", 0, 79.0},
              {"vz", 0, 107.0},
              {"BetaSigma", kRequired},
              {"VelSigma", kRequired},
              {"DistSigma", kRequired},
              {"PMSigma", kRequired},
              {"BetaCorrect", kRequired},
              {"VelCorrect", kRequired},
              {"DistCorrect", kRequired},
              {"PMCorrect", kRequired},
              {"MomentumSigma", kRequired | k196},
              {"MomentumCorrect", kRequired | k196},
              {"IterMax", 0, 6.0},
              {"useBetaDisp", 0, true},
              {"useVelDisp", 0, false},
              {"useBetaComp", 0, false},
              {"useVlos", 0, false},
              {"useDist", 0, false},
              {"usePropMot", 0, false},
              {"useMomentum", k196, false},
              {"SimpleOutput", 0, true},
              {"MultiOutput", 0, false},
              {"InitialOutput", 0, false},
              {"OutputFreq", 0, 1000.0}},
             finish_context},
      Schema{"HistogramParams",
             "create",
             nullptr,
             {{"phi", kRequired, grid.phi},
              {"theta", kRequired, grid.theta},
              {"psi", kRequired, grid.psi},
              {"lambdaStart", kRequired, grid.lambda.start},
              {"lambdaEnd", kRequired, grid.lambda.end},
              {"lambdaBins", kRequired, 1.0 * grid.lambda.bins},
              {"betaStart", kRequired, grid.beta.start},
              {"betaEnd", kRequired, grid.beta.end},
              {"betaBins", kRequired, 1.0 * grid.beta.bins},
              {"L", k196, std::vector(3, 0.0)},
              {"LErr", k196, std::vector(3, 0.0)},
              {"nRange", k196},
              {"EMDRange", k196, std::vector<double>()}},
             finish_histogram}};
  return all;
}

GridAxis axis_of(const Record& histogram, const std::string& name) {
  const GridAxis axis{histogram.number(name + "Start"), histogram.number(name + "End"),
                      static_cast<int>(histogram.integer(name + "Bins", 1, kMostBins))};
  if (axis.end <= axis.start)
    throw Error("HistogramParams.create: {0}End must be above {0}Start", name);
  if (axis.start < -kLargestAngle || axis.end > kLargestAngle)
    throw Error("HistogramParams.create: {} must stay within +-{} degrees", name, kLargestAngle);
  return axis;
}

Vector vector_of(const Record& histogram, const char* key) {
  const std::vector<double>& list = histogram.list(key);
  if (list.size() != 3)
    throw Error("HistogramParams.create: {} must be a list of three numbers", key);
  return {list[0], list[1], list[2]};
}

}  // namespace

void open_context(lua_State* state) { define_constructors(state, schemas()); }

void apply_context(const Record& context, lua_State* state, Workunit& workunit) {
  Physics& physics = workunit.physics;
  const double time = context.number("timeEvolve");
  workunit.steps = steps_of(context);
  physics.dt = time / static_cast<double>(workunit.steps);
  if (context.flag("Nstep_control")) workunit.steps = context.integer("Ntsteps", 0, kMostSteps);
  physics.gravity = gravity_of(context);
  if (context.flag("LMC")) {
    physics.cloud = cloud_of(state, context.number("LMCfunction"), context.number("LMCmass"),
                             context.number("LMCscale"), context.number("LMCscale2"),
                             context.flag("LMCDynaFric"), context.number("coulomb_log"));
  }
  if (context.flag("useBestLike")) workunit.window_start = context.number("BestLikeStart");
  physics.clock_origin = time * (1 + workunit.window_start.value_or(1)) / 2;
  workunit.calibration_runs = static_cast<int>(context.integer("calibrationRuns", 0, 1000));
  workunit.backward_time = context.number("timeBack");

  const auto clip = [&](const std::string& name) {
    return Clip{context.number(name + "Sigma"), context.number(name + "Correct"),
                static_cast<int>(context.integer("IterMax", 0, 1000))};
  };
  workunit.observing = {
      context.number("sunGCDist"),
      {context.number("sunVelx"), context.number("sunVely"), context.number("sunVelz")},
      clip("Beta"),
      clip("Vel"),
      clip("Dist"),
      clip("PM"),
      clip("Momentum")};
  for (size_t term = 0; term < std::size(kTermSwitches); ++term)
    workunit.terms[term] = context.flag(kTermSwitches[term].key);

  workunit.simple_output = context.flag("SimpleOutput");
  workunit.writes_initial_state = context.flag("InitialOutput");
  if (context.flag("MultiOutput"))
    workunit.snapshot_period = std::max(1LL, context.integer("OutputFreq", 0, UINT32_MAX));
}

Grid grid_of(const Record& histogram) {
  Grid grid{histogram.number("phi"),
            histogram.number("theta"),
            histogram.number("psi"),
            axis_of(histogram, "lambda"),
            axis_of(histogram, "beta"),
            {},
            {}};
  if (long{grid.lambda.bins} * grid.beta.bins > kMostBins)
    throw Error("a histogram may have {} bins in all", kMostBins);
  const std::vector<double>& bounds = histogram.list("EMDRange");
  const long long count = histogram.integer("nRange", 0, static_cast<long long>(bounds.size()) | 1);
  for (long long i = 0; i + 1 < count; i += 2) grid.ranges.push_back({bounds[i], bounds[i + 1]});
  const AngularMomentum momentum{vector_of(histogram, "L"), vector_of(histogram, "LErr")};
  if (std::max({std::fabs(momentum.mean.x), std::fabs(momentum.mean.y),
                std::fabs(momentum.mean.z)}) > 1e-5) {
    grid.momentum = momentum;
  }
  return grid;
}

}  // namespace starwake::nbody
