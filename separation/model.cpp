#include "separation/model.hpp"

#include "common/error.hpp"
#include "common/math.hpp"
#include "separation/formulas.hpp"

namespace starwake::separation {
namespace {

using std::numbers::log2e;

void validate(const Axis& axis, size_t box, const char* name, double limit) {
  const std::string where = box == 0 ? "the volume" : fmt::format("cut {}", box);
  if (axis.steps < 1 || axis.steps > kMostSteps) {
    throw Error("{}: {} needs from 1 to {} steps, not {}", where, name, kMostSteps, axis.steps);
  }
  if (!(axis.min <= axis.max && axis.min >= -limit && axis.max <= limit)) {
    throw Error("{}: {} must ascend and lie within +-{}, but runs from {} to {}", where, name,
                limit, axis.min, axis.max);
  }
}

Density centred(const Model& model, DensityKind kind, const Matrix& shape, Vector centre = {}) {
  Density density{};
  density.kind = kind;
  density.shape = shape;
  density.sun = shape * (Vector{-model.sun_distance, 0, 0} - centre);
  return density;
}

Density halo_of(const Model& model, double flattening) {
  const bool plain = model.inner_power == 1 && model.outer_power == 1;
  const DensityKind kind = model.power_law ? kBrokenPowerLaw
                           : plain         ? kHernquist
                                           : kGeneralHernquist;
  Density halo = centred(model, kind, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1 / flattening}});
  halo.radius = model.halo_radius;
  halo.inner = model.inner_power;
  halo.outer = model.power_law ? model.outer_power : 3 - model.inner_power + model.outer_power;
  halo.sun_distance = model.sun_distance;
  return halo;
}

Density disc_of(const Model& model) {
  constexpr double kRadialRate = 0.285714286 * log2e;
  Density disc = centred(model, kDisc, {{kRadialRate, 0, 0}, {0, kRadialRate, 0}, {}});
  disc.vertical_rate = 1.428571429 * log2e;
  return disc;
}

Density tube_of(const Model& model, const Matrix& frame, const Stream& stream) {
  const double cos_theta = portable::cos(stream.theta);
  const double cos_phi = portable::cos(stream.phi);
  const double sin_phi = portable::sin(stream.phi);
  const double scale = std::sqrt(formula::gaussian_rate(stream.sigma));
  // The two unit vectors across the tube.
  const Matrix shape = {
      scale * Vector{cos_theta * cos_phi, cos_theta * sin_phi, -portable::sin(stream.theta)},
      scale * Vector{-sin_phi, cos_phi, 0},
      {}};
  const Vector centre =
      stream.distance * stripe_direction(frame, stream.mu, 0) - Vector{model.sun_distance, 0, 0};
  return centred(model, kTube, shape, centre);
}

}  // namespace

Parameters Parameters::from_values(std::span<const double> values) {
  Parameters parameters{values[0], values[1], {}};
  for (auto v = values.subspan(2); v.size() >= 6; v = v.subspan(6)) {
    parameters.streams.push_back({v[0], v[1], v[2], v[3], v[4], v[5]});
  }
  return parameters;
}

std::vector<double> Parameters::values() const {
  std::vector<double> all = {halo_weight, flattening};
  for (const Stream& s : streams) {
    for (const double value : {s.epsilon, s.mu, s.distance, s.theta, s.phi, s.sigma}) {
      all.push_back(value);
    }
  }
  return all;
}

void validate(const Model& model) {
  const int nodes = model.convolution_nodes;
  if (nodes < 2 || nodes > 256 || nodes % 2 != 0) {
    throw Error("convolve must be even and from 2 to 256, not {}", nodes);
  }
  if (model.boxes.empty()) throw Error("there is no volume to integrate over");
  if (!(model.halo_radius >= 0)) throw Error("r0 must not be negative");
  if (!(model.sun_distance > 0)) throw Error("sun_r0 must be positive");
  for (size_t i = 0; i < model.boxes.size(); ++i) {
    validate(model.boxes[i].magnitude, i, "the magnitude", 50);
    validate(model.boxes[i].mu, i, "mu", 1080);
    validate(model.boxes[i].nu, i, "nu", 90);
  }
}

void validate(const Parameters& parameters) {
  for (const double value : parameters.values()) {
    if (!(std::fabs(value) <= 1e30)) throw Error("a parameter of {} is out of range", value);
  }
  if (parameters.halo_weight < 0 || parameters.halo_weight > 1) {
    throw Error("the background weight must be from 0 to 1, not {}", parameters.halo_weight);
  }
  if (std::fabs(parameters.flattening) < 1e-9)
    throw Error("the flattening q must not be 0, nor within 1e-9 of it");
  for (size_t j = 0; j < parameters.streams.size(); ++j) {
    if (parameters.streams[j].sigma == 0) throw Error("sigma of stream {} must not be 0", j + 1);
  }
}

double distance_at(double magnitude) { return portable::exp10((magnitude - 14.2) / 5); }
double magnitude_at(double distance) { return 5 * portable::log10(distance) + 14.2; }

Matrix stripe_frame(int stripe) {
  constexpr Matrix kEquatorialToGalactic = {{-0.054875539726, -0.873437108010, -0.483834985808},
                                            {0.494109453312, -0.444829589425, 0.746982251810},
                                            {-0.867666135858, -0.198076386122, 0.455983795705}};
  const double inclination = 2.5 * stripe - 25 - (stripe > 46 ? 180 : 0);
  return kEquatorialToGalactic * rotation_about_z(kNodeLongitude) * rotation_about_x(inclination);
}

Vector stripe_direction(const Matrix& frame, double mu, double nu) {
  const Vector u = frame * direction(mu - kNodeLongitude, nu);
  return u / length(u);
}

std::vector<Density> densities_of(const Model& model, const Parameters& parameters) {
  const Matrix frame = stripe_frame(model.stripe);
  std::vector<Density> densities = {halo_of(model, parameters.flattening), disc_of(model)};
  for (const Stream& stream : parameters.streams)
    densities.push_back(tube_of(model, frame, stream));
  return densities;
}

BackgroundShares background_shares(const Model& model, const Parameters& parameters) {
  if (model.power_law) return {1, 0, 0};
  return {parameters.halo_weight, 1 - parameters.halo_weight, parameters.halo_weight};
}

Convolution convolution_of(const Model& model) {
  return {static_cast<u32>(model.convolution_nodes), model.modfit ? 1U : 0U, model.a, model.b,
          model.c};
}

std::vector<ConvolutionNode> convolution_nodes(const Model& model) {
  // The results are defined by weights of this accuracy, not by exact ones.
  constexpr double kNewtonTolerance = 3e-11;
  const double rate = formula::gaussian_rate(model.modfit ? MODFIT_FAR_SIGMA : PLAIN_SIGMA);
  std::vector<ConvolutionNode> nodes;
  for (const auto [at, weight] : gauss_legendre(model.convolution_nodes, kNewtonTolerance)) {
    ConvolutionNode node{};
    node.offset = 1.8 * at;
    node.ratio = portable::exp10(-node.offset / 5);
    node.log2_factor = portable::log2(weight * cube(node.ratio));
    node.log2_weight = formula::node_log2_weight(node, rate);
    node.weight = portable::exp2(node.log2_weight);
    nodes.push_back(node);
  }
  return nodes;
}

}  // namespace starwake::separation
