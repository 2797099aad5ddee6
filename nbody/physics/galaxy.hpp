// The Galaxy's field and density, on the host.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/nbody/types.h"

namespace starwake::nbody {

enum class DiskProfile { kRazorThin, kExponential, kSech2 };

Component sphere(ComponentKind kind, double mass, double scale);
Component allen_santillan_halo(double mass, double scale, double gamma, double cutoff);
Component ninkovic_halo(double central_density, double scale, double cutoff);
// The flattenings are along the halo's own axes, which are turned by `angle` degrees about z.
Component logarithmic_halo(double speed, double scale, Vector flattening, double angle);
Component miyamoto_nagai_disk(double mass, double scale, double height);
Component bar(double mass, double half_length, double pattern_speed, double start_angle);
Component exponential_disk(double mass, double scale, double height, DiskProfile profile);

class Galaxy {
 public:
  enum Slot { kDisk, kSecondDisk, kHalo, kBulge };
  using Components = std::array<Component, kGalaxyComponents>;

  Galaxy() = default;  // no field
  explicit Galaxy(const Components& components);

  // The bars' angles at a time, which is 0 today.
  Moment moment_at(double time) const;

  Vector acceleration(Vector x, const Moment& moment) const;

  struct Sample {
    Vector acceleration;
    double density;
  };
  // Many places take hardly longer than one.
  std::vector<Sample> sample(std::span<const Vector> places, const Moment& moment) const;

  // Dynamical friction ends here.
  double outer_radius() const;
  // Of the first bar; null if there is none.
  const Component* find_bar() const;

  const Components& components() const { return components_; }
  const std::vector<double>& tables() const { return tables_; }

 private:
  double density(Vector x, const Moment& moment, double caustic_source) const;

  Components components_{};
  std::vector<double> tables_;
};

}  // namespace starwake::nbody
