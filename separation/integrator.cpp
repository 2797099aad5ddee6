#include "separation/integrator.hpp"

#include "separation/planner.hpp"

namespace starwake::separation {
namespace {

constexpr double kFlopsPerPoint = 30;
// The cells of one launch; enough to fill any device many times.
constexpr u32 kMostItems = 1 << 22;
constexpr size_t kMostCells = 1 << 16;
// Keeps an item of the direct sum short. It fixes the order of summation, so it is no tuning knob.
constexpr u32 kDirectSegment = 2048;

}  // namespace

Integrator::Integrator(Device& device, const Model& model, Method method)
    : device_(device),
      method_(method),
      frame_(stripe_frame(model.stripe)),
      volume_(volume_of(model)),
      sum_lines_(device.kernel(separation_kernels::program, "sum_lines_of_sight")),
      sum_cells_(device.kernel(separation_kernels::program, "sum_cells")) {}

std::vector<double> Integrator::integrate(std::span<const Density> densities,
                                          const Progress& progress) {
  cells_.clear();
  flush();
  sums_.assign(densities.size(), {});
  device_.assign(device_densities_, densities);
  method_ == Method::kFast ? add_fast(densities) : add_direct(densities, progress);
  flush();
  std::vector<double> integrals;
  integrals.reserve(sums_.size());
  for (const CompensatedSum& sum : sums_) integrals.push_back(sum.value());
  return integrals;
}

void Integrator::add_fast(std::span<const Density> densities) {
  std::vector<std::vector<PlannedCell>> plans(densities.size());
  for (Region& region : volume_.regions) {
#pragma omp parallel for num_threads(device_.host_threads()) \
    schedule(dynamic) if (plans.size() > 16)
    for (size_t i = 0; i < plans.size(); ++i) plans[i] = plan_cells(region, frame_, densities[i]);
    for (u32 i = 0; i < plans.size(); ++i) {
      for (const PlannedCell& cell : plans[i]) {
        const auto rows = [&](int axis) {
          return region.axes[axis].rows(cell.panels[axis], cell.orders[axis], table_);
        };
        add_cell(i, region.sign, rows(kMu), rows(kNu), rows(kDistance));
      }
    }
  }
}

void Integrator::add_direct(std::span<const Density> densities, const Progress& progress) {
  const auto points_in = [](const Region& region) {
    double points = 1;
    for (const Measure& axis : region.axes) points *= axis.whole().count;
    return points;
  };
  double all_points = 0;
  for (const Region& region : volume_.regions) all_points += points_in(region);
  all_points *= static_cast<double>(densities.size());

  double done = 0;
  for (Region& region : volume_.regions) {
    const auto rows = [&](int axis) {
      return region.axes[axis].rows(region.axes[axis].whole(), kOwnNodes, table_);
    };
    const Panel mu = rows(kMu);
    const Panel nu = rows(kNu);
    const Panel distance = rows(kDistance);
    for (u32 i = 0; i < densities.size(); ++i) {
      for (u32 row = nu.first; row <= nu.last(); ++row) {
        for (u32 start = 0; start < distance.count; start += kDirectSegment) {
          add_cell(i, region.sign, mu, {row, 1},
                   {distance.first + start, std::min(kDirectSegment, distance.count - start)});
        }
        done += points_in(region) / nu.count;
        // The CPU is slow enough to report on often.
        if (device_.is_cpu() && points_ > 2e8 * device_.host_threads()) flush();
        if (progress) progress((done - points_) / all_points);
      }
      // The kinds differ in cost, which would upset the timing of a chunk that held two.
      flush();
    }
  }
}

void Integrator::add_cell(u32 density, double sign, Panel mu, Panel nu, Panel distance) {
  if (items_ >= kMostItems || cells_.size() == kMostCells) flush();
  cells_.push_back(
      {items_, density, mu.first, mu.count, nu.first, nu.count, distance.first, distance.count});
  signs_.push_back(sign);
  items_ += (mu.count + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
  points_ += static_cast<double>(mu.count) * nu.count * distance.count;
}

void Integrator::flush() {
  if (!cells_.empty()) {
    if (std::exchange(uploaded_rows_, table_.weights.size()) != table_.weights.size()) {
      device_.assign(pairs_, table_.pairs);
      device_.assign(weights_, table_.weights);
    }
    device_.assign(device_cells_, cells_);
    device_.reserve(line_sums_, items_);
    device_.reserve(cell_sums_, cells_.size());
    const auto count = static_cast<u32>(cells_.size());
    device_.run(sum_lines_, {items_, kFlopsPerPoint * points_ / items_}, device_cells_, count,
                device_densities_, frame_, pairs_, weights_, line_sums_);
    device_.run(sum_cells_, {count, 8.0 * items_ / count}, device_cells_, line_sums_, cell_sums_);
    const std::vector<double> sums = device_.read(cell_sums_, count);
    for (u32 i = 0; i < count; ++i) sums_[cells_[i].density] += signs_[i] * sums[i];
  }
  cells_.clear();
  signs_.clear();
  items_ = 0;
  points_ = 0;
}

}  // namespace starwake::separation
