#include <map>

#include "nbody/bodies_file.hpp"
#include "nbody/formulas.hpp"
#include "nbody/run.hpp"
#include "nbody/score/histogram_file.hpp"
#include "nbody/script/script.hpp"
#include "tools/python/module.hpp"

namespace starwake::python {
namespace {

using namespace nbody;
using Triple = std::array<double, 3>;

// `auto` chooses a device for a series of runs.
constexpr double kExpectedRuns = 10;

// A body is a row of position, velocity, mass, id and 1 if it is dark.
constexpr size_t kBodyColumns = 9;

Values<> array_of(const Bodies& bodies) {
  Values<> array({bodies.size(), kBodyColumns});
  double* to = array.mutable_data();
  for (const auto& [x, v, mass, id, dark] : bodies) {
    for (const double value : {x.x, x.y, x.z, v.x, v.y, v.z, mass, 1.0 * id, dark ? 1.0 : 0.0})
      *to++ = value;
  }
  return array;
}

Bodies bodies_in(const Values<>& array) {
  if (array.shape(1) != kBodyColumns)
    throw Error("a position and a velocity need three numbers each");
  if (array.shape(0) > kMostBodies) throw Error("there are more than {} bodies", kMostBodies);
  Bodies bodies;
  for (py::ssize_t i = 0; i < array.shape(0); ++i) {
    const double* v = array.data(i);
    Body body{{v[0], v[1], v[2]}, {v[3], v[4], v[5]}, v[6]};
    if (!is_finite(body.position) || !is_finite(body.velocity) || !(v[6] >= 0 && v[6] < INFINITY) ||
        !(v[7] >= 0 && v[7] <= UINT32_MAX)) {
      throw Error("body {} is not finite, or its mass or id is out of range", i);
    }
    body.id = static_cast<u32>(v[7]);
    body.dark = v[8] != 0;
    bodies.push_back(body);
  }
  return bodies;
}

// The rows have the columns of a file.
py::dict fields_of(const Histogram& histogram) {
  Values<> rows({histogram.rows.size(), size_t{5 + 2 * kStatistics}});
  double* to = rows.mutable_data();
  for (size_t k = 0; k < histogram.rows.size(); ++k) {
    const auto& [lambda, beta, fraction, statistics] = histogram.rows[k];
    for (const double value :
         {histogram.is_masked(k) ? 0.0 : 1.0, lambda, beta, fraction.value, fraction.error})
      *to++ = value;
    for (const auto& [value, error] : statistics) {
      *to++ = value;
      *to++ = error;
    }
  }
  return py::dict("n"_a = histogram.count, "mass_per_particle"_a = histogram.body_mass,
                  "shape"_a = py::make_tuple(histogram.lambda_bins, histogram.beta_bins),
                  "rows"_a = rows);
}

Histogram histogram_in(const Path& path) {
  PythonHost host;
  return without_gil([&] { return read_histogram(path, host); });
}

// Of a starwake.View.
Viewpoint viewpoint_in(const py::object& view) {
  ObservingSettings settings;
  settings.sun_distance = view.attr("sun_distance").cast<double>();
  const auto [x, y, z] = view.attr("sun_velocity").cast<Triple>();
  settings.sun_velocity = {x, y, z};
  Grid grid;
  const auto angles = view.attr("frame").cast<Triple>();
  std::tie(grid.phi, grid.theta, grid.psi) = std::tuple(angles[0], angles[1], angles[2]);
  grid.lambda.start = view.attr("lambda_start").cast<double>();
  return viewpoint_of(settings, grid);
}

py::dict fields_of(const ObservingSettings& settings, const Grid& grid) {
  const Vector v = settings.sun_velocity;
  return py::dict("sun_distance"_a = settings.sun_distance,
                  "sun_velocity"_a = py::make_tuple(v.x, v.y, v.z),
                  "frame"_a = py::make_tuple(grid.phi, grid.theta, grid.psi),
                  "lambda_start"_a = grid.lambda.start);
}

Values<> observe(const Values<>& rows, const py::object& given_view) {
  const Bodies bodies = bodies_in(rows);
  const Viewpoint view = viewpoint_in(given_view);
  Values<> array({bodies.size(), size_t{8}});
  double* to = array.mutable_data();
  const py::gil_scoped_release released;
  for (const Body& body : bodies) {
    const formula::Triple x = formula::broadcast(body.position);
    const auto [l, b] = formula::galactic_place(formula::from_sun(view, x));
    const formula::Observation seen =
        formula::observation_of(view, x, formula::broadcast(body.velocity));
    for (const double value : {l, b, formula::wrapped_lambda(view, seen.lambda), seen.beta,
                               seen.distance, seen.radial_velocity, seen.pm_ra, seen.pm_dec})
      *to++ = value;
  }
  return array;
}

void write_body_rows(const Path& path, const Values<>& rows, int layout, const py::object& view,
                     bool has_galaxy) {
  const Bodies bodies = bodies_in(rows);
  const BodiesFormat format{static_cast<BodiesLayout>(layout), viewpoint_in(view), true, has_galaxy,
                            false};
  without_gil([&] { write_bodies(path, bodies, format); });
}

class Dwarf {
 public:
  Dwarf(const Path& script, const std::optional<Path>& data, bool wants_histogram,
        const ComputeOptions& options)
      : script_{script, read_text(script, kScriptSizeLimit), {}, {}, {}},
        grid_need_(data              ? Need::kYes
                   : wants_histogram ? Need::kIfDefined
                                     : Need::kNo),
        worker_(options) {
    if (data) data_ = histogram_in(*data);
  }

  // Bodies that are given are scored as they are.
  py::dict run(const Texts& arguments, u32 seed, u32 reseed, u64 snapshot_period,
               const std::optional<Values<>>& given) {
    Script script = script_;
    script.arguments = arguments;
    script.environment = {lua::Trust::kFiles, seed, reseed};
    Job job;
    if (given) job.bodies = bodies_in(*given);
    if (given && job.bodies.empty()) throw Error("there are no bodies");
    worker_.run([&] { finish(job, script, snapshot_period); });
    return fields_of_job(job);
  }

 private:
  struct Job {
    Bodies bodies;
    Workunit workunit;
    std::optional<Scorer> scorer;
    std::unique_ptr<Run> run;
    std::map<u64, Bodies> snapshots;
    std::string device;
  };

  bool has_histogram(const Job& job) const { return grid_need_ != Need::kNo && job.workunit.grid; }

  void finish(Job& job, const Script& script, u64 snapshot_period) {
    const bool only_scores = !job.bodies.empty();
    ScriptResult result = evaluate_script(script, grid_need_, only_scores ? Need::kNo : Need::kYes,
                                          worker_.host(), [&](const Workunit& workunit) {
                                            if (data_) job.scorer = scorer_for(workunit, *data_);
                                          });
    Workunit& workunit = job.workunit = std::move(result.workunit);
    workunit.snapshot_period = snapshot_period;
    workunit.writes_initial_state = false;
    if (only_scores) workunit.steps = workunit.calibration_runs = 0;
    Request request;
    request.scorer = job.scorer ? &*job.scorer : nullptr;
    request.wants_histogram = has_histogram(job);
    request.wants_bodies = true;
    request.snapshot = [&job](std::optional<u64> step, const Bodies& bodies) {
      job.snapshots[step.value_or(0)] = bodies;
    };
    job.run = std::make_unique<Run>(workunit, std::move(only_scores ? job.bodies : result.bodies),
                                    request, worker_.host());
    Device& device = worker_.device(kExpectedRuns * job.run->remaining_flops());
    job.device = device.info().description();
    job.run->finish(device);
  }

  py::dict fields_of_job(const Job& job) const {
    const Workunit& workunit = job.workunit;
    const Outcome& outcome = job.run->outcome();
    py::dict terms;
    for (const auto& [term, name] : kTermNames) {
      if (job.scorer && job.scorer->terms()[term]) terms[name] = -outcome.score.terms[term];
    }
    py::dict snapshots;
    for (const auto& [step, bodies] : job.snapshots) snapshots[py::int_(step)] = array_of(bodies);
    return py::dict(
        "likelihood"_a = job.scorer ? std::optional(-outcome.score.clamped()) : std::nullopt,
        "terms"_a = terms,
        "histogram"_a = has_histogram(job) ? py::object(fields_of(outcome.histogram)) : py::none(),
        "bodies"_a = array_of(outcome.bodies), "snapshots"_a = snapshots, "step"_a = outcome.step,
        "steps"_a = workunit.steps, "timestep"_a = workunit.physics.dt,
        "view"_a = fields_of(workunit.observing, workunit.grid.value_or(Grid())),
        "has_galaxy"_a = workunit.has_galaxy, "device"_a = job.device);
  }

  Script script_;
  Need grid_need_;
  std::optional<Histogram> data_;
  Worker worker_;
};

}  // namespace

void define_nbody(py::module_& module) {
  module.attr("solar_masses_per_unit") = kSolarMassesPerUnit;
  module.attr("default_view") = fields_of(ObservingSettings(), Grid());
  module
      .def(
          "read_histogram", [](const Path& path) { return fields_of(histogram_in(path)); },
          kSameBits)
      .def(
          "read_bodies",
          [](const Path& path) { return array_of(without_gil([&] { return read_bodies(path); })); },
          kSameBits)
      .def("write_bodies", write_body_rows, kSameBits)
      .def("observe", observe, kSameBits);
  py::class_<Dwarf>(module, "Dwarf")
      .def(py::init<const Path&, const std::optional<Path>&, bool, const ComputeOptions&>(),
           kSameBits)
      .def("run", &Dwarf::run, kSameBits);
}

}  // namespace starwake::python
