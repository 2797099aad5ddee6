// Sums densities over a stripe's volume, less its cuts.
#pragma once

#include "common/runtime/device.hpp"
#include "separation/measure.hpp"

namespace starwake::separation_kernels {
extern const Program program;
}

namespace starwake::separation {

enum class Method { kFast, kDirect };

class Integrator {
 public:
  // Gets the share of one call that is done.
  using Progress = std::function<void(double)>;

  Integrator(Device& device, const Model& model, Method method);

  std::vector<double> integrate(std::span<const Density> densities, const Progress& progress);

  double quadratic_integral() const { return volume_.quadratic_integral; }

 private:
  void add_fast(std::span<const Density> densities);
  void add_direct(std::span<const Density> densities, const Progress& progress);
  // The panels are rows of the node table.
  void add_cell(u32 density, double sign, Panel mu, Panel nu, Panel distance);
  void flush();

  Device& device_;
  Method method_;
  Matrix frame_;
  Volume volume_;
  NodeTable table_;
  size_t uploaded_rows_ = 0;

  // The cells that wait for the next launch.
  std::vector<VolumeCell> cells_;
  std::vector<double> signs_;
  u32 items_ = 0;
  double points_ = 0;
  std::vector<CompensatedSum> sums_;

  Kernel sum_lines_, sum_cells_;
  Array<VolumeCell> device_cells_;
  Array<Density> device_densities_;
  Array<NodePair> pairs_;
  Array<double> weights_, line_sums_, cell_sums_;
};

}  // namespace starwake::separation
