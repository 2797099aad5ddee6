// Bins observed stars as a run bins its bodies. docs/catalogues.md has the formulas.
#pragma once

#include <span>

#include "nbody/score/observer.hpp"
#include "tools/catalogue/catalogue.hpp"

namespace starwake::catalogue {

struct Interval {
  double from = -INFINITY, to = INFINITY;

  bool holds(double x) const { return x >= from && x < to; }
  bool overlaps(Interval other) const { return from < other.to && other.from < to; }
};

struct Mask {
  Interval lambda, beta;
};

// Stars of a field off the stream. Only their Lambda counts.
struct Background {
  std::vector<Star> stars;
  double scale = 1;  // the grid's area over the field's, at one Lambda
};

// The stars in bands of beta, which may overlap neither each other nor the grid.
Background background_in(std::span<const Star> stars, std::span<const Interval> bands,
                         const nbody::Grid& grid);

struct Binning {
  nbody::Grid grid;
  nbody::ObservingSettings observing;
  double star_mass = 0;  // in solar masses
  std::vector<Mask> masks;
  std::optional<Background> background;
};

nbody::Histogram histogram_of(std::span<const Star> stars, const Binning& binning, Host& host);

}  // namespace starwake::catalogue
