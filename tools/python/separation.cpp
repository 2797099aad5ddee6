#include "common/error.hpp"
#include "separation/evaluator.hpp"
#include "separation/input.hpp"
#include "separation/options.hpp"
#include "tools/python/module.hpp"

namespace starwake::python {
namespace {

using namespace separation;

// `auto` chooses a device for a fit, not for one call.
constexpr double kExpectedEvaluations = 1000;

Values<> star_array(const Path& path) {
  PythonHost host;
  const Stars stars = without_gil([&] { return read_stars(path, host); });
  Values<> array({stars.size(), size_t{3}});
  double* to = array.mutable_data();
  for (size_t i = 0; i < stars.size(); ++i) {
    for (const double value : {stars.l[i], stars.b[i], stars.r[i]}) *to++ = value;
  }
  return array;
}

Stars stars_of(const Values<>& array) {
  if (array.ndim() != 2 || array.shape(1) != 3)
    throw Error("the stars need the shape (n, 3): l, b, r");
  if (array.shape(0) > kMostStars) throw Error("there are more than {} stars", kMostStars);
  Stars stars;
  const auto rows = array.unchecked<2>();
  for (py::ssize_t i = 0; i < rows.shape(0); ++i) {
    if (!std::isfinite(rows(i, 0) + rows(i, 1) + rows(i, 2)))
      throw Error("star {} is not finite", i);
    stars.l.push_back(rows(i, 0));
    stars.b.push_back(rows(i, 1));
    stars.r.push_back(rows(i, 2));
  }
  return stars;
}

ParameterFile parameter_file(const Path& path, const Texts& arguments) {
  PythonHost host;
  return without_gil([&] { return read_parameter_file(path, arguments, host); });
}

py::dict parameter_fields(const Path& path, const Texts& arguments) {
  const ParameterFile file = parameter_file(path, arguments);
  std::vector<double> bounds;
  for (const Range range : file.bounds) bounds.insert(bounds.end(), {range.min, range.max});
  const Matrix frame = stripe_frame(file.model.stripe) * rotation_about_z(-kNodeLongitude);
  const Axis& mu = file.model.boxes[0].mu;
  return py::dict("values"_a = file.parameters.values(), "bounds"_a = bounds,
                  "free"_a = file.is_free, "stripe"_a = file.model.stripe,
                  "mu_range"_a = py::make_tuple(mu.min, mu.max),
                  "frame"_a = Values<>({3, 3}, &frame.x.x));
}

class Stripe {
 public:
  Stripe(const Path& path, const Texts& arguments, const Values<>& star_rows, bool modfit,
         bool power_law, bool is_direct, const ComputeOptions& options)
      : worker_(options) {
    const ParameterFile file = parameter_file(path, arguments);
    const Model model =
        InputOptions{.modfit = modfit, .power_law = power_law}.completed(file.model);
    const Stars stars = stars_of(star_rows);
    const Method method = is_direct ? Method::kDirect : Method::kFast;
    worker_.run([&] {
      Device& device = worker_.device(
          kExpectedEvaluations *
          Evaluator::estimated_flops(model, stars.size(), file.parameters.streams.size(), method));
      device_name = device.info().description();
      evaluator_ = std::make_unique<Evaluator>(device, model, stars, method);
    });
  }

  // A row holds the integrals, the likelihoods and the total.
  Values<> evaluate(const Values<>& rows) {
    const std::vector<Parameters> units = units_of(rows);
    const std::vector<Result> results = worker_.run([&] { return evaluator_->evaluate(units); });
    Values<> array({rows.shape(0), 2 * (rows.shape(1) / 6 + 1) + 1});
    double* to = array.mutable_data();
    for (const Result& result : results) {
      to = std::copy(result.integrals.begin(), result.integrals.end(), to);
      to = std::copy(result.likelihoods.begin(), result.likelihoods.end(), to);
      *to++ = result.total;
    }
    return array;
  }

  // By component, then by star.
  Values<> memberships(const Values<>& row) {
    const std::vector<Parameters> units = units_of(row);
    const Memberships found = worker_.run(
        [&] { return evaluator_->memberships(units.at(0), evaluator_->evaluate(units)[0]); });
    return Values<>({units[0].streams.size() + 1, found.stars}, found.values.data());
  }

  std::string device_name;

 private:
  static std::vector<Parameters> units_of(const Values<>& rows) {
    const size_t width = rows.shape(1);
    if (width % 6 != 2 || width / 6 > kMostStreams) {
      throw Error("a model needs 2 values and 6 for each of up to {} streams, not {}", kMostStreams,
                  width);
    }
    std::vector<Parameters> units;
    for (py::ssize_t i = 0; i < rows.shape(0); ++i) {
      try {
        validate(units.emplace_back(Parameters::from_values({rows.data(i), width})));
      } catch (const Error& error) {
        if (rows.shape(0) == 1) throw;
        throw Error("row {}: {}", i, error.what());
      }
    }
    return units;
  }

  Worker worker_;
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace

void define_separation(py::module_& module) {
  module.def("read_stars", star_array, kSameBits)
      .def("read_parameters", parameter_fields, kSameBits);
  py::class_<Stripe>(module, "Stripe")
      .def(py::init<const Path&, const Texts&, const Values<>&, bool, bool, bool,
                    const ComputeOptions&>(),
           kSameBits)
      .def("evaluate", &Stripe::evaluate, kSameBits)
      .def("memberships", &Stripe::memberships, kSameBits)
      .def_readonly("device", &Stripe::device_name);
}

}  // namespace starwake::python
