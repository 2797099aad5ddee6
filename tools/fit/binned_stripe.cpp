#include "tools/fit/binned_stripe.hpp"

#include <algorithm>
#include <numeric>

#include "separation/evaluator.hpp"
#include "separation/formulas.hpp"

namespace starwake::binned_kernels {
extern const Program program;
}

namespace starwake::fit {
namespace {

using separation::Axis;
using separation::Box;
using separation::distance_at;
using separation::Model;
using separation::Parameters;
namespace formula = separation::formula;

constexpr double kBinMagnitudes = 0.25;
constexpr double kNodeMagnitudes = 0.2;
constexpr double kConvolutionReach = 1.8;  // magnitudes
constexpr double kNudge = 1e-7;

// An axis cut into equal cells.
struct Cells : Axis {
  Cells(const Axis& axis, double size, double most)
      : Axis{axis.min, axis.max,
             static_cast<int>(std::clamp(std::ceil((axis.max - axis.min) / size), 1.0, most))} {}

  double at(double cell) const { return min + (max - min) * cell / steps; }
  bool holds(double value) const { return value >= min && value <= max; }
  // A value beyond an end counts in the cell there.
  int cell_of(double value) const {
    const double cell = (value - min) / (max - min) * steps;
    return cell > 0 ? static_cast<int>(std::min(cell, steps - 1.0)) : 0;
  }
  double share_within(int cell, const Axis& cut) const {
    const double overlap = std::min(at(cell + 1), cut.max) - std::max(at(cell), cut.min);
    return overlap > 0 ? overlap / (at(cell + 1) - at(cell)) : 0;
  }
};

std::vector<double> response_of(const Model& model, const Cells& bins, u32 nodes) {
  constexpr int kSlices = 8;
  const std::vector<ConvolutionNode> convolution = separation::convolution_nodes(model);
  const double far_rate = formula::gaussian_rate(model.modfit ? MODFIT_FAR_SIGMA : PLAIN_SIGMA);
  std::vector<double> response(size_t{nodes + 1} * bins.steps);
  for (int slice = 0; slice < kSlices * bins.steps; ++slice) {
    const double near = distance_at(bins.at(1.0 * slice / kSlices));
    const double far = distance_at(bins.at((slice + 1.0) / kSlices));
    const double volume = (cube(far) - cube(near)) / 3;
    const formula::Selection seen = formula::selection_at((near + far) / 2, model.modfit ? 1 : 0);
    if (!(seen.scale > 0)) continue;
    double* row = &response[size_t{nodes + 1} * (slice / kSlices)];
    for (u32 k = 0; k < nodes; ++k) {
      const double offset = seen.magnitude - (bins.min - kConvolutionReach + k * kNodeMagnitudes);
      if (std::fabs(offset) > kConvolutionReach) continue;
      row[k] += volume * seen.scale * (kNodeMagnitudes / kConvolutionReach) *
                portable::exp10(-0.6 * offset) *
                portable::exp2(-(offset > 0 ? seen.near_rate : far_rate) * square(offset));
    }
    row[nodes] += volume * formula::convolved_quadratic(separation::convolution_of(model),
                                                        convolution.data(), seen);
  }
  return response;
}

}  // namespace

StripeCells::StripeCells(const Model& stripe, const separation::Stars& stars)
    : model(stripe), star_count(static_cast<double>(stars.size())) {
  const Box& volume = model.boxes.front();
  const Cells bins(volume.magnitude, kBinMagnitudes, 64);
  const Cells mu(volume.mu, 1, 180);
  const Cells nu(volume.nu, 1, 16);
  const u32 stride = plane_stride(size_t{1} * mu.steps * nu.steps);
  const auto nodes =
      static_cast<u32>(std::ceil((bins.max - bins.min + 2 * kConvolutionReach) / kNodeMagnitudes));
  layout = {kNodeMagnitudes / 5 * std::numbers::ln10, stride, nodes, static_cast<u32>(bins.steps),
            0};
  for (u32 k = 0; k < nodes; ++k)
    distances.push_back(distance_at(bins.min - kConvolutionReach + k * kNodeMagnitudes));
  response = response_of(model, bins, nodes);

  const Matrix frame = separation::stripe_frame(model.stripe);
  sights.assign(size_t{3} * stride, 1);
  exposure.resize(size_t{nodes + 1} * stride);
  for (int line = 0; line < mu.steps * nu.steps; ++line) {
    const int along = line / nu.steps;
    const int across = line % nu.steps;
    const Vector sight =
        separation::stripe_direction(frame, mu.at(along + 0.5), nu.at(across + 0.5));
    sights[line] = sight.x;
    sights[line + stride] = sight.y;
    sights[line + 2 * stride] = sight.z;
    for (int bin = 0; bin < bins.steps; ++bin) {
      double share = 1;
      for (const Box& cut : std::span(model.boxes).subspan(1)) {
        share -= bins.share_within(bin, cut.magnitude) * mu.share_within(along, cut.mu) *
                 nu.share_within(across, cut.nu);
      }
      share = std::max(share, 0.0) * portable::cos(radians(nu.at(across + 0.5)));
      for (u32 k = 0; k <= nodes; ++k)
        exposure[k * stride + line] += share * response[bin * (nodes + 1) + k];
    }
  }

  counts.resize(size_t{stride} * bins.steps);
  const double least_mu = (mu.min + mu.max) / 2 - 180;
  for (size_t i = 0; i < stars.size(); ++i) {
    const Vector u = transposed(frame) * direction(stars.l[i], stars.b[i]);
    double along = degrees(portable::atan2(u.y, u.x)) + separation::kNodeLongitude;
    along -= 360 * std::floor((along - least_mu) / 360);
    const double across = degrees(portable::asin(std::clamp(u.z, -1.0, 1.0)));
    const double magnitude = separation::magnitude_at(stars.r[i]);
    ++counts[bins.cell_of(magnitude) * stride + mu.cell_of(along) * nu.steps + nu.cell_of(across)];
    if (!(bins.holds(magnitude) && mu.holds(along) && nu.holds(across))) ++stars_outside;
  }
}

BinnedStripe::BinnedStripe(const StripeCells& cells, ComputeOptions options, Host& host)
    : cells_(cells),
      device_(Device::one_thread(std::move(options), host)),
      fill_fields_(device_.kernel(binned_kernels::program, "fill_fields")),
      score_lines_(device_.kernel(binned_kernels::program, "score_lines")),
      nudge_tubes_(device_.kernel(binned_kernels::program, "nudge_tubes")),
      ratios_(device_.allocate<double>(cells.counts.size())),
      gains_(device_.allocate<double>(cells.exposure.size())) {
  device_.assign(sights_, cells.sights);
  device_.assign(distances_, cells.distances);
  device_.assign(response_, cells.response);
  device_.assign(exposure_, cells.exposure);
  device_.assign(counts_, cells.counts);
}

std::vector<double> BinnedStripe::plane_sums(const Array<double>& planes, size_t count) const {
  const size_t stride = cells_.layout.stride;
  std::vector<double> sums(count);
  for (size_t line = 0; line < stride; ++line) {
    for (size_t i = 0; i < count; ++i) sums[i] += planes.host_data()[i * stride + line];
  }
  return sums;
}

double BinnedStripe::log_likelihood(const Point& values, Point* gradient) {
  const Model& model = cells_.model;
  const BinnedLayout& layout = cells_.layout;
  const Parameters unit = Parameters::from_values(values);
  const size_t streams = unit.streams.size();
  // The halo, the disc and the tubes, then the halo with a nudged flattening.
  std::vector<Density> densities = densities_of(model, unit);
  densities.push_back(densities_of(model, {1, unit.flattening + kNudge, {}}).front());
  const size_t count = densities.size();
  device_.assign(densities_, densities);
  device_.reserve(fields_, count * cells_.exposure.size());
  device_.reserve(sums_, kTubeShapeParameters * count * layout.stride);
  device_.run(fill_fields_, {count * layout.stride, 30.0 * layout.nodes}, layout, densities_,
              sights_, distances_, exposure_, fields_, sums_);
  const std::vector<double> integrals = plane_sums(sums_, count);

  std::vector<double> shares = component_weights(unit);
  const double all_weights = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= all_weights;
  const separation::BackgroundShares mix = background_shares(model, unit);
  const double background = mix.halo * integrals[0] + mix.disc * integrals[1];
  std::vector<double> factors = {shares[0] * mix.halo / background,
                                 shares[0] * mix.disc / background};
  for (size_t j = 0; j < streams; ++j) factors.push_back(shares[j + 1] / integrals[j + 2]);
  factors.push_back(0);
  device_.assign(factors_, factors);
  device_.run(score_lines_, {layout.stride, 4.0 * layout.nodes * layout.bins}, layout,
              static_cast<u32>(count), factors_, fields_, response_, counts_, ratios_, gains_,
              sums_);
  const std::vector<double> gains = plane_sums(sums_, count + 1);
  if (gradient == nullptr) return gains.back();

  // A change of a component's field counts by its gain, less that of the stars that it displaces.
  const double background_gain = (mix.halo * gains[0] + mix.disc * gains[1]) / background;
  const auto net_gain = [&](size_t field) {
    return shares[0] / background * (gains[field] - background_gain * integrals[field]);
  };
  *gradient = {model.power_law ? 0 : net_gain(0) - net_gain(1),
               mix.halo * (net_gain(count - 1) - net_gain(0)) / kNudge};
  std::vector<double> mean_gains(streams);
  for (size_t j = 0; j < streams; ++j) mean_gains[j] = gains[j + 2] / integrals[j + 2];
  const std::vector<double> slopes = tube_slopes(values, mean_gains);
  for (size_t j = 0; j < streams; ++j) {
    gradient->push_back(shares[j + 1] * (mean_gains[j] - cells_.star_count));
    for (size_t p = 0; p < kTubeShapeParameters; ++p)
      gradient->push_back(factors[j + 2] * slopes[j * kTubeShapeParameters + p] / kNudge);
  }
  return gains.back();
}

std::vector<double> BinnedStripe::tube_slopes(const Point& values,
                                              const std::vector<double>& mean_gains) {
  const size_t streams = mean_gains.size();
  if (streams == 0) return {};
  std::vector<Density> moved(streams * kTubeShapeParameters);
  for (size_t p = 0; p < kTubeShapeParameters; ++p) {
    Point nudged = values;
    for (size_t j = 0; j < streams; ++j) nudged[Parameters::count_for(j) + 1 + p] += kNudge;
    const std::vector<Density> all = densities_of(cells_.model, Parameters::from_values(nudged));
    for (size_t j = 0; j < streams; ++j) moved[j * kTubeShapeParameters + p] = all[j + 2];
  }
  device_.assign(moved_, moved);
  device_.assign(factors_, mean_gains);
  const BinnedLayout& layout = cells_.layout;
  device_.run(nudge_tubes_, {streams * layout.stride, 20.0 * layout.nodes}, layout, densities_,
              moved_, sights_, distances_, exposure_, fields_, gains_, factors_, sums_);
  return plane_sums(sums_, moved.size());
}

}  // namespace starwake::fit
