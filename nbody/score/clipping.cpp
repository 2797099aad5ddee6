#include "nbody/score/clipping.hpp"

#include "common/math.hpp"

namespace starwake::nbody {
namespace {

constexpr double kFewestMeasured = 11;

struct Sums {
  double count = 0, first = 0, second = 0;

  bool operator==(const Sums&) const = default;
  double mean() const { return first / count; }
  double variance() const { return std::max(0.0, (second - first * mean()) / (count - 1)); }
};

// Of the values within `reach` of `centre`. Four running sums in the compiler's own vectors keep
// the loop free of branches, and the order of the additions fixed.
Sums sums_within(std::span<const double> values, double centre, double reach) {
  using Pair = double __attribute__((vector_size(16)));
  Pair count[2] = {};
  Pair first[2] = {};
  Pair second[2] = {};
  const auto add = [&](int half, Pair x) {
    const auto kept = x - centre < reach && centre - x < reach;
    x = kept ? x : Pair{};
    count[half] += kept ? Pair{1, 1} : Pair{};
    first[half] += x;
    second[half] += x * x;
  };
  size_t i = 0;
  for (; i + 4 <= values.size(); i += 4) {
    add(0, Pair{values[i], values[i + 1]});
    add(1, Pair{values[i + 2], values[i + 3]});
  }
  for (; i < values.size(); ++i) add(0, Pair{values[i], NAN});
  const auto total = [](const Pair* sums) {
    return (sums[0][0] + sums[0][1]) + (sums[1][0] + sums[1][1]);
  };
  return {total(count), total(first), total(second)};
}

}  // namespace

std::pair<Measurement, Measurement> clipped_statistics(std::span<double> values, const Clip& clip) {
  if (static_cast<double>(values.size()) < kFewestMeasured) return {{0, -1}, {0, 0}};
  // Measured from one of them, the squares keep their digits.
  const double origin = values[0];
  for (double& value : values) value -= origin;

  Sums kept = sums_within(values, 0, INFINITY);
  Measurement dispersion{0, 0};
  const auto measure = [&](double correction) {
    if (kept.count < kFewestMeasured) return;
    dispersion.value = std::sqrt(correction * kept.variance());
    dispersion.error =
        dispersion.value * std::sqrt((kept.count + 1) / (kept.count * (kept.count - 1)));
  };
  measure(1);
  for (int round = 0; round < clip.rounds && kept.count > 0; ++round) {
    const Sums next = sums_within(values, kept.mean(), clip.sigmas * dispersion.value);
    if (round > 0 && next == kept) break;
    kept = next;
    measure(clip.correction);
  }
  if (kept.count < kFewestMeasured) return {{0, -1}, dispersion};
  return {{origin + kept.mean(), dispersion.value / std::sqrt(kept.count)}, dispersion};
}

std::optional<AngularMomentum> clipped_momentum(std::vector<Vector> momenta, const Clip& clip) {
  AngularMomentum found;
  const auto measure = [&] {
    const auto count = static_cast<double>(momenta.size());
    Vector sum{};
    for (const Vector& l : momenta) sum += l;
    found.mean = sum / count;
    Vector squares{};
    for (const Vector& l : momenta) {
      const Vector off = l - found.mean;
      squares += {square(off.x), square(off.y), square(off.z)};
    }
    const Vector variance = squares / (count - 1);
    found.error = {std::sqrt(variance.x), std::sqrt(variance.y), std::sqrt(variance.z)};
  };
  measure();
  for (int round = 0; round < clip.rounds; ++round) {
    const Vector reach = clip.sigmas * found.error;
    const size_t dropped = std::erase_if(momenta, [&](const Vector& l) {
      const Vector off = l - found.mean;
      return !(std::fabs(off.x) < reach.x && std::fabs(off.y) < reach.y &&
               std::fabs(off.z) < reach.z);
    });
    if (dropped == 0 && round > 0) break;
    measure();
    found.error = clip.correction * found.error;
  }
  if (momenta.size() < 2) return std::nullopt;
  return found;
}

}  // namespace starwake::nbody
