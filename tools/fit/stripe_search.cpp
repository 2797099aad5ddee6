// The global search: climbs of the binned likelihood, each from an earlier maximum in which a
// stream was sought anew over the whole stripe.
#include <algorithm>

#include "common/random.hpp"
#include "tools/fit/minimise.hpp"
#include "tools/fit/stripe.hpp"

namespace starwake::fit {
namespace {

constexpr size_t kClimbsPerRound = 16;
constexpr size_t kParents = 4;
// With 100 calls, the search reaches the best maximum no sooner.
constexpr Effort kEffortPerStream = {8, 24};
// In the natural logarithm of the likelihood.
constexpr double kSameMaximum = 0.3;
constexpr double kBinningError = 3;
constexpr size_t kMostPolished = 3;

// Coordinates in which the likelihood of one star has a curvature of about 1 along each axis.
class Scales {
 public:
  explicit Scales(const Space& space) : scales_(space.size()) {
    // The disc is far denser than the halo, so what counts is the logarithm of its share.
    scales_[kHaloWeight] = {0.1, 1 + 1e-4, -1};
    scales_[kFlattening] = {1};
    for (size_t j = 0; j < stream_count(space); ++j) {
      scales_[index_of(j, kEpsilon)] = {0.1};
      scales_[index_of(j, kMu)] = {0.015};
      scales_[index_of(j, kRadius)] = {0.6, 0, space[index_of(j, kRadius)].lower > 0 ? 1.0 : 0.0};
      scales_[index_of(j, kTheta)] = scales_[index_of(j, kPhi)] = {0.15};
      scales_[index_of(j, kSigma)] = {0.2, 0, space[index_of(j, kSigma)].lower > 0 ? 1.0 : 0.0};
    }
  }

  double scaled(size_t i, double x) const {
    const auto [factor, origin, side] = scales_[i];
    return factor * (side == 0 ? x : side * portable::log(side * (x - origin)));
  }
  double value(size_t i, double u) const {
    const auto [factor, origin, side] = scales_[i];
    return side == 0 ? u / factor : origin + side * portable::exp(side * u / factor);
  }
  double slope(size_t i, double x) const {
    const auto [factor, origin, side] = scales_[i];
    return (side == 0 ? 1 : side * (x - origin)) / factor;
  }

 private:
  struct Scale {
    double factor = 1;
    double origin = 0;
    double side = 0;  // of the origin, on which the scale is logarithmic; 0 if it is linear
  };
  std::vector<Scale> scales_;
};

// The part of a range that lies within another, if there is one.
Parameter narrowed(Parameter range, double lower, double upper) {
  if (range.upper <= lower || range.lower >= upper) return range;
  return {range.name, std::max(range.lower, lower), std::min(range.upper, upper)};
}

// A stream without stars has no gradient, and the cells do not resolve the narrowest.
Space resolved_part(Space space) {
  for (size_t j = 0; j < stream_count(space); ++j) {
    space[index_of(j, kEpsilon)] = narrowed(space[index_of(j, kEpsilon)], -8, 8);
    space[index_of(j, kSigma)] = narrowed(space[index_of(j, kSigma)], 0.2, INFINITY);
  }
  return space;
}

// The value is the negated log-likelihood.
Minimum climb(Point values, const StripeCells& cells, const Space& bounds, BinnedStripe& binned) {
  const Seams seams(bounds);
  const Space space = resolved_part(seams.open_space());
  const std::vector<size_t> free = free_indices(space);
  const Scales scales(space);
  values = clamped(space, values);
  Space box;
  Point start;
  for (const size_t i : free) {
    box.push_back({"", scales.scaled(i, space[i].lower), scales.scaled(i, space[i].upper)});
    start.push_back(scales.scaled(i, values[i]));
  }
  const auto move_to = [&](const Point& at) {
    for (size_t k = 0; k < free.size(); ++k) {
      const Parameter& range = space[free[k]];
      values[free[k]] = at[k] == box[k].lower   ? range.lower
                        : at[k] == box[k].upper ? range.upper
                                                : scales.value(free[k], at[k]);
    }
  };
  Point slopes;
  const double unit = cells.star_count;
  const Function cost = [&](const Point& at, Point* gradient) {
    move_to(at);
    const double value = binned.log_likelihood(values, gradient != nullptr ? &slopes : nullptr);
    for (size_t k = 0; gradient != nullptr && k < free.size(); ++k)
      (*gradient)[k] = -slopes[free[k]] * scales.slope(free[k], values[free[k]]) / unit;
    return -value / unit;
  };
  const Minimum found = minimise(cost, box, start, {2e-4 / unit, 400});
  move_to(found.at);
  return {clamped(bounds, seams.folded(values)), found.value * unit};
}

class Breeder {
 public:
  Breeder(const StripeCells& cells, const Space& space, BinnedStripe& binned, Random& random)
      : cells_(cells), space_(space), binned_(binned), random_(random) {}

  Point fresh() {
    Point values(space_.size());
    set(values, kHaloWeight, 0.99, 1, random_.open());
    set(values, kFlattening, 0.5, 1, random_.open());
    for (size_t j = 0; j < stream_count(space_); ++j) {
      Point shares(kTubeParameters);
      for (double& share : shares) share = random_.open();
      place_stream(values, j, shares);
    }
    for (size_t j = 0; j < stream_count(space_); ++j) replace_stream(values, j);
    return values;
  }

  Point child_of(const std::vector<Minimum>& ranked) {
    Point values = ranked[random_.below(std::min(kParents, ranked.size()))].at;
    const size_t streams = stream_count(space_);
    replace_stream(values, random_.below(streams));
    if (random_.open() < 0.3) replace_stream(values, random_.below(streams));
    return values;
  }

 private:
  // To `share` of the way through a likely range, as far as the bounds admit that.
  void set(Point& values, size_t i, double lower, double upper, double share) const {
    const Parameter range = narrowed(space_[i], lower, upper);
    values[i] = range.lower + (range.upper - range.lower) * share;
  }

  void set_logarithm(Point& values, size_t i, double lower, double upper, double share) const {
    const Parameter range = narrowed(space_[i], lower, upper);
    if (!range.is_free() || range.lower <= 0) return set(values, i, lower, upper, share);
    values[i] = range.lower * portable::pow(range.upper / range.lower, share);
  }

  void place_stream(Point& values, size_t j, const Point& shares) const {
    const separation::Axis& mu = cells_.model.boxes.front().mu;
    set(values, index_of(j, kEpsilon), -4, -2, shares[kEpsilon]);
    set(values, index_of(j, kMu), mu.min, mu.max, shares[kMu]);
    set_logarithm(values, index_of(j, kRadius), 5, cells_.distances.back() / 2, shares[kRadius]);
    set(values, index_of(j, kTheta), 0, pi, shares[kTheta]);
    set(values, index_of(j, kPhi), 0, pi, shares[kPhi]);
    set_logarithm(values, index_of(j, kSigma), 0.5, 10, shares[kSigma]);
  }

  // A thin tube that runs along the stripe has a basin that random directions seldom hit.
  void lay_in_plane(Point& values, size_t j, const Point& shares) const {
    const Vector axis = separation::stripe_direction(separation::stripe_frame(cells_.model.stripe),
                                                     360 * shares[kPhi], 0);
    const Vector upper = axis.y < 0 ? -axis : axis;
    values[index_of(j, kTheta)] = portable::acos(upper.z);
    values[index_of(j, kPhi)] = portable::atan2(upper.y, upper.x);
    set_logarithm(values, index_of(j, kSigma), 0.2, 2, shares[kSigma]);
    values = clamped(space_, values);
  }

  void replace_stream(Point& values, size_t j) {
    const bool in_plane = random_.open() < 0.25;
    const auto move_to = [&](const Point& shares) {
      place_stream(values, j, shares);
      if (in_plane) lay_in_plane(values, j, shares);
    };
    const auto cost = [&](const Point& shares) {
      move_to(shares);
      return -binned_.log_likelihood(values);
    };
    move_to(explore(cost, Space(kTubeParameters, {"", 0, 1}), kEffortPerStream, random_).at);
  }

  const StripeCells& cells_;
  const Space& space_;
  BinnedStripe& binned_;
  Random& random_;
};

// Best first, and of those that score alike only the best.
void rank(std::vector<Minimum>& maxima) {
  std::ranges::stable_sort(maxima, {}, &Minimum::value);
  const auto is_same = [](const Minimum& a, const Minimum& b) {
    return !(b.value - a.value >= kSameMaximum);
  };
  maxima.erase(std::unique(maxima.begin(), maxima.end(), is_same), maxima.end());
}

// Streams with the same bounds can swap places. The heavier goes first, so that seeds agree.
void order_streams(Point& values, const Space& space) {
  const auto same_range = [](const Parameter& a, const Parameter& b) {
    return a.lower == b.lower && a.upper == b.upper;
  };
  for (size_t j = 0; j < stream_count(space); ++j) {
    for (size_t k = j + 1; k < stream_count(space); ++k) {
      const size_t a = index_of(j, kEpsilon);
      const size_t b = index_of(k, kEpsilon);
      if (values[b] > values[a] &&
          std::equal(&space[a], &space[a] + kTubeParameters, &space[b], same_range)) {
        std::swap_ranges(&values[a], &values[a] + kTubeParameters, &values[b]);
      }
    }
  }
}

// The journal knows a climb by its start and its bounds.
Minimum remembered_climb(const Point& start, const StripeCells& cells, Ledger& ledger,
                         BinnedStripe& binned) {
  Point question = start;
  for (const Parameter& range : ledger.space())
    question.insert(question.end(), {range.lower, range.upper});
  const Answer answer = ledger.journal().recall("climb", question, start.size() + 1, [&] {
    Minimum found = climb(start, cells, ledger.space(), binned);
    order_streams(found.at, ledger.space());
    found.at.push_back(found.value);
    return found.at;
  });
  return {{answer.begin(), answer.end() - 1}, answer.back()};
}

}  // namespace

Point climb_from(const Point& start, const StripeCells& cells, const Space& space,
                 BinnedStripe& binned) {
  return climb(start, cells, space, binned).at;
}

std::vector<Point> search_stripe(const StripeCells& cells, const Options& options, Ledger& ledger,
                                 Host& host) {
  const Space& space = ledger.space();
  const size_t streams = stream_count(space);
  const size_t patience = 2 * streams;  // rounds without a better maximum
  Random seeds(options.seed);
  std::vector<Minimum> ranked;
  for (size_t round = 0, last_gain = 0; round <= last_gain + patience; ++round) {
    const auto breed_and_climb = [&](size_t i, Random& random) {
      host.yield();
      BinnedStripe binned(cells, options.app.compute, host);
      Breeder breeder(cells, space, binned, random);
      const bool is_fresh = round == 0 || i % 4 == 0;
      return remembered_climb(is_fresh ? breeder.fresh() : breeder.child_of(ranked), cells, ledger,
                              binned);
    };
    const std::vector<Minimum> found = seeded_in_parallel(
        kClimbsPerRound, thread_count(options.app.compute), seeds, breed_and_climb);
    const double before = round == 0 ? INFINITY : ranked.front().value;
    ranked.insert(ranked.end(), found.begin(), found.end());
    rank(ranked);
    if (ranked.front().value < before - kSameMaximum) last_gain = round;
    ledger.likelihoods("search", {ranked.front().at});
  }
  std::vector<Point> starts = {ranked.front().at};
  for (size_t i = 1; i < std::min(kMostPolished, ranked.size()); ++i) {
    if (ranked[i].value < ranked.front().value + kBinningError) starts.push_back(ranked[i].at);
  }
  return starts;
}

}  // namespace starwake::fit
