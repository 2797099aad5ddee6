// Where an n-body search looks.
#pragma once

#include "common/random.hpp"
#include "tools/fit/algebra.hpp"

namespace starwake::fit {

// The free parameters as coordinates from 0 to 1. A positive range that spans a factor of four or
// more is logarithmic.
class Cube {
 public:
  explicit Cube(Space space) : space_(std::move(space)), free_(free_indices(space_)) {}

  size_t size() const { return free_.size(); }
  Space bounds() const { return Space(size(), {"", 0, 1}); }
  Point place_of(const Point& values) const;
  // Rounded to about a millionth of the range, which keeps command lines short.
  Point unbounded_values_at(const Point& place) const;
  Point values_at(const Point& place) const { return clamped(space_, unbounded_values_at(place)); }

 private:
  Space space_;
  std::vector<size_t> free_;
};

bool is_in_cube(const Point& place);

double normal_draw(Random& random);

// A Gaussian, cut off at the walls of the cube.
class Region {
 public:
  // Its covariance is `scale` squared times the one given.
  Region(Point centre, Rows covariance, double scale);
  static Region round(Point centre, double width);

  const Point& centre() const { return centre_; }
  const Cholesky& shape() const { return shape_; }
  // The offset from the centre, in standard deviations.
  Point whitened(const Point& place) const { return shape_.forward(difference(place, centre_)); }
  // By how much its squared offset exceeds that of nearly all draws.
  double excess(const Point& place) const;
  bool covers(const Point& place) const { return excess(place) <= 0; }
  Point draw(Random& random) const;

 private:
  Point centre_;
  Cholesky shape_;
};

}  // namespace starwake::fit
