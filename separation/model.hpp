// What a separation job is about: a stripe, a family of densities, and fit parameters.
// Distances are in kpc; mu, nu, l and b in degrees; theta and phi in radians.
#pragma once

#include <span>
#include <vector>

#include "kernels/separation/types.h"

namespace starwake::separation {

constexpr int kMostStreams = 1000;
constexpr int kMostCuts = 1000;
constexpr int kMostSteps = 20'000;  // along each axis of a box
constexpr int kMostStars = 50'000'000;

struct Axis {
  double min = 0;
  double max = 0;
  int steps = 0;
};

struct Box {
  Axis magnitude, mu, nu;
};

// All that a fit leaves fixed.
struct Model {
  int stripe = 0;
  int convolution_nodes = 120;
  bool modfit = false;
  bool power_law = false;
  double sun_distance = 8.5;
  double halo_radius = 12;
  double inner_power = 1;
  double outer_power = 1;
  double a = 0, b = 0, c = 0;  // the background's quadratic in magnitude
  std::vector<Box> boxes;      // the volume, then the cuts
};

struct Stream {
  double epsilon, mu, distance, theta, phi, sigma;
};

// One work unit.
struct Parameters {
  double halo_weight = 1;
  double flattening = 1;
  std::vector<Stream> streams;

  // In the order of the command line.
  static Parameters from_values(std::span<const double> values);
  std::vector<double> values() const;
  static size_t count_for(size_t streams) { return 2 + 6 * streams; }
};

struct Stars {
  std::vector<double> l, b, r;
  size_t size() const { return r.size(); }
};

// Both lists have the background first, then the streams.
struct Result {
  std::vector<double> integrals;
  std::vector<double> likelihoods;
  double total = 0;  // kFailedLikelihood if any other number is not finite
};

constexpr double kFailedLikelihood = -999;

// Throw Error for a value outside the limits.
void validate(const Model& model);
void validate(const Parameters& parameters);

// Of a star of absolute magnitude 4.2, in kpc.
double distance_at(double magnitude);
double magnitude_at(double distance);

// Takes (cos mu' cos nu, sin mu' cos nu, sin nu), with mu' = mu - kNodeLongitude, to Galactic
// coordinates. It is orthogonal to 12 digits only.
Matrix stripe_frame(int stripe);
constexpr double kNodeLongitude = 95;

Vector stripe_direction(const Matrix& frame, double mu, double nu);

// The halo, the disc, then the streams.
std::vector<Density> densities_of(const Model& model, const Parameters& parameters);

// The shares of the halo, the disc and the quadratic term in the background.
struct BackgroundShares {
  double halo, disc, quadratic;
};
BackgroundShares background_shares(const Model& model, const Parameters& parameters);

Convolution convolution_of(const Model& model);
std::vector<ConvolutionNode> convolution_nodes(const Model& model);

}  // namespace starwake::separation
