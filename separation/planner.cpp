// The densities' geometry bounds their size on the ellipses around a panel, so no tube can slip
// between nodes. All logarithms here are to base 2, and need not be accurate.
#include "separation/planner.hpp"

#include <algorithm>
#include <limits>

#include "separation/ellipses.hpp"

namespace starwake::separation {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Each cell's error bound, relative to a lower bound of the whole sum.
constexpr double kLogTolerance = -45;
constexpr double kLogUnderflow = -1040;
// A panel of at most this many nodes is not split: its own nodes cost less.
constexpr std::array<u32, kAxes> kMostOwnNodes = {kMaxLanes, 20, 48};
// Wider angles, in radians from the middle, are too curved for the bounds.
constexpr double kWidestAngle = 0.3;

// A cell on the sky and in depth: it lies within `curve` of centre +- the half-axes.
struct Frame {
  Vector centre;  // from the Sun
  std::array<Vector, kAxes> half_axes;
  std::array<double, kAxes> lengths;  // of the half-axes
  std::array<double, kAxes> angles;   // half-widths; 0 for the distance
  double curve;
};

// The range of the distance |shape x + sun| over a cell, and how far each axis can move it.
struct Reach {
  double nearest, farthest;
  std::array<double, kAxes> spans;
  std::array<double, kAxes> bends;  // the further span for each half-width beyond the panel

  Reach(const Frame& frame, const Matrix& shape, Vector sun, double stretch) {
    const Vector middle = shape * frame.centre + sun;
    const double distance = length(middle);
    double outward = 0;
    double sideways = 0;
    for (int axis = 0; axis < kAxes; ++axis) {
      const Vector half = shape * frame.half_axes[axis];
      const double size = length(half);
      outward += distance > 0 ? std::fabs(dot(half, middle)) / distance : size;
      sideways += size;
      // The axis turns across the cell.
      const double longest = stretch * frame.lengths[axis];
      spans[axis] = std::min(longest, size + longest * (frame.angles[kMu] + frame.angles[kNu]));
      bends[axis] = longest * frame.angles[axis] / 2;
    }
    const double slack = stretch * frame.curve + 1e-11 * distance;
    nearest = std::max(0.0, distance - outward - slack);
    farthest =
        std::min(distance + sideways, std::sqrt(square(distance + outward) + square(sideways))) +
        slack;
  }

  // A lower bound of the real part of the squared distance on the ellipse.
  double least_square(int axis, const Ellipse& ellipse) const {
    const double span = spans[axis] + bends[axis] * ellipse.along;
    return square(std::max(0.0, nearest - (ellipse.along - 1) * span)) -
           square(ellipse.across * span);
  }
};

struct Cell {
  std::array<Panel, kAxes> panels;
  Frame frame;
  Reach reach;
  double height;  // the least of vertical_rate |z|; negative if the cell may cross the plane
  double log_mass;
  double log_most, log_least;  // of the density
};

class Planner {
 public:
  Planner(const Region& region, const Matrix& frame, const Density& density)
      : axes_(region.axes),
        frame_(frame),
        density_(density),
        stretch_(
            std::max({length(density.shape.x), length(density.shape.y), length(density.shape.z)})) {
  }

  std::vector<PlannedCell> plan() {
    refine(examine({axes_[kMu].whole(), axes_[kNu].whole(), axes_[kDistance].whole()}));
    return std::move(cells_);
  }

 private:
  double half_width(int axis, Panel panel) const {
    return (axes_[axis].node(panel.last()).at - axes_[axis].node(panel.first).at) / 2;
  }

  Vector middle_unit(int axis, Panel panel) const {
    const Vector chord = axes_[axis].unit(panel.first) + axes_[axis].unit(panel.last());
    return half_width(axis, panel) < 1 ? chord / length(chord) : axes_[axis].unit(panel.middle());
  }

  Frame frame_of(const std::array<Panel, kAxes>& panels) const {
    const Vector mu = middle_unit(kMu, panels[kMu]);
    const Vector nu = middle_unit(kNu, panels[kNu]);
    const double far = axes_[kDistance].node(panels[kDistance].last()).at;
    const double depth = half_width(kDistance, panels[kDistance]);
    const Vector sight = frame_ * Vector{mu.x * nu.x, mu.y * nu.x, nu.y};
    Frame frame;
    frame.angles = {half_width(kMu, panels[kMu]), half_width(kNu, panels[kNu]), 0};
    frame.lengths = {far * frame.angles[kMu], far * frame.angles[kNu], depth};
    frame.centre = (far - depth) * sight;
    frame.half_axes = {frame.lengths[kMu] * (frame_ * Vector{-mu.y, mu.x, 0}),
                       frame.lengths[kNu] * (frame_ * Vector{-mu.x * nu.y, -mu.y * nu.y, nu.x}),
                       depth * sight};
    frame.curve = far * square(frame.angles[kMu] + frame.angles[kNu]) / 2;
    return frame;
  }

  double log_density(double distance, double height) const {
    switch (density_.kind) {
      case kTube:
        return -square(distance);
      case kDisc:
        return -distance - height;
      case kBrokenPowerLaw:
        return -(distance < density_.radius ? density_.inner : density_.outer) *
               rough_log2(distance / density_.sun_distance);
      default:
        return -density_.inner * rough_log2(distance) -
               density_.outer * rough_log2(distance + density_.radius);
    }
  }

  bool has_jump(const Reach& reach) const {
    return density_.kind == kBrokenPowerLaw && reach.nearest <= density_.radius &&
           reach.farthest >= density_.radius;
  }

  Cell examine(const std::array<Panel, kAxes>& panels) {
    const Frame frame = frame_of(panels);
    const Reach reach(frame, density_.shape, density_.sun, stretch_);
    double thickness = frame.curve;
    double mass = 1;
    for (int axis = 0; axis < kAxes; ++axis) {
      thickness += std::fabs(frame.half_axes[axis].z);
      mass *= axes_[axis].mass(panels[axis]);
    }
    const double height = density_.vertical_rate * (std::fabs(frame.centre.z) - thickness);
    const double near = log_density(reach.nearest, std::max(0.0, height));
    const double far = log_density(reach.farthest, height + 2 * density_.vertical_rate * thickness);
    Cell cell{
        panels, frame, reach, height, rough_log2(mass), std::max(near, far), std::min(near, far)};
    if (has_jump(reach)) {
      const double inside = log_density(0.999 * density_.radius, 0);
      const double outside = log_density(density_.radius, 0);
      cell.log_most = std::max({cell.log_most, inside, outside});
      cell.log_least = std::min({cell.log_least, inside, outside});
    }
    log_sum_ = std::max(log_sum_, cell.log_mass + cell.log_least);
    return cell;
  }

  // The greatest size of the density on the ellipse; infinite if it is not analytic there.
  double log_bound(const Cell& cell, int axis, const Ellipse& ellipse) const {
    const double least_square = cell.reach.least_square(axis, ellipse);
    if (density_.kind == kTube) return -least_square;
    if (least_square <= 0 || has_jump(cell.reach)) return kInfinity;
    if (density_.kind != kDisc) {
      const double steepness = density_.kind == kBrokenPowerLaw
                                   ? std::max(std::fabs(density_.inner), std::fabs(density_.outer))
                                   : std::fabs(density_.inner) + std::fabs(density_.outer);
      return cell.log_most + steepness / 2 * rough_log2(square(cell.reach.nearest) / least_square);
    }
    // The Sun is in the plane, so |z| has no kink along a line of sight.
    if (axis != kDistance && crosses_plane(cell)) return kInfinity;
    const double rise = density_.vertical_rate * cell.frame.lengths[axis] * (ellipse.along - 1);
    return -std::sqrt(least_square) - std::max(0.0, cell.height) + rise;
  }

  static bool crosses_plane(const Cell& cell) {
    const Frame& frame = cell.frame;
    const double at_far_end = std::fabs(frame.centre.z + frame.half_axes[kDistance].z);
    return at_far_end <=
           std::fabs(frame.half_axes[kMu].z) + std::fabs(frame.half_axes[kNu].z) + frame.curve;
  }

  double nodes_needed(const Cell& cell, int axis) const {
    const double angle = cell.frame.angles[axis];
    if (angle > kWidestAngle) return kInfinity;
    double needed = kInfinity;
    for (const Ellipse& ellipse : kEllipses) {
      if (ellipse.along * angle > 1) break;
      const double excess = cell.log_mass + log_bound(cell, axis, ellipse) - log_allowed();
      needed = std::min(needed, excess * ellipse.per_log);
    }
    return needed;
  }

  double log_allowed() const { return std::max(kLogUnderflow, log_sum_ + kLogTolerance); }

  // Raises the lower bound of the sum by the term at the cell's middle nodes. Along an axis that a
  // short rule resolves, that term stands for a good part of the panel.
  void sample(const Cell& cell, const std::array<u32, kAxes>& orders) {
    const Vector mu = axes_[kMu].unit(cell.panels[kMu].middle());
    const Vector nu = axes_[kNu].unit(cell.panels[kNu].middle());
    const Vector x = axes_[kDistance].node(cell.panels[kDistance].middle()).at *
                     (frame_ * Vector{mu.x * nu.x, mu.y * nu.x, nu.y});
    double weight = 1;
    for (int axis = 0; axis < kAxes; ++axis) {
      const Panel panel = cell.panels[axis];
      weight *= orders[axis] == kOwnNodes ? axes_[axis].node(panel.middle()).weight
                                          : axes_[axis].mass(panel) / 4;
    }
    const double value = log_density(length(density_.shape * x + density_.sun),
                                     density_.vertical_rate * std::fabs(x.z));
    log_sum_ = std::max(log_sum_, rough_log2(weight) + value);
  }

  void refine(const Cell& cell) {
    if (cell.log_mass + cell.log_most < log_allowed()) return;
    std::array<u32, kAxes> orders = {kOwnNodes, kOwnNodes, kOwnNodes};
    int split = -1;
    for (int axis = 0; axis < kAxes; ++axis) {
      const u32 count = cell.panels[axis].count;
      const double needed = nodes_needed(cell, axis);
      if (needed <= kHighestOrder) {
        // Mu is across the lanes, where a shorter rule saves nothing. Each rule takes time to make.
        const double step = axis == kMu ? kHighestOrder : axis == kNu ? 2 : 4;
        const auto order = static_cast<u32>(step * std::ceil(std::max(1.0, needed / step)));
        if (order < count) orders[axis] = order;
      } else if (count > kMostOwnNodes[axis] &&
                 (split < 0 || cell.reach.spans[axis] > cell.reach.spans[split])) {
        split = axis;
      }
    }
    if (split < 0) {
      sample(cell, orders);
      cells_.push_back({cell.panels, orders});
      return;
    }
    std::array<Panel, kAxes> panels = cell.panels;
    panels[split] = cell.panels[split].lower();
    const Cell lower = examine(panels);
    panels[split] = cell.panels[split].upper();
    const Cell upper = examine(panels);
    // The weightier half goes first, because it loosens the tolerance for the rest.
    const bool lower_first = lower.log_mass + lower.log_most > upper.log_mass + upper.log_most;
    refine(lower_first ? lower : upper);
    refine(lower_first ? upper : lower);
  }

  const std::vector<Measure>& axes_;
  const Matrix& frame_;
  const Density& density_;
  double stretch_;               // the most that the density's shape lengthens a vector
  double log_sum_ = -kInfinity;  // a lower bound so far
  std::vector<PlannedCell> cells_;
};

}  // namespace

std::vector<PlannedCell> plan_cells(const Region& region, const Matrix& frame,
                                    const Density& density) {
  return Planner(region, frame, density).plan();
}

}  // namespace starwake::separation
