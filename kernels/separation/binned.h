// The kernels of fit::BinnedStripe. A lane is a line of sight. A field is one component's
// density at each distance node of each line: `nodes` + 1 planes, of which the last says how much
// of the background's quadratic term goes with it.
#include "kernels/math.h"
#include "kernels/separation/density.h"

// Along a line, a tube's density is 2^(height - (slope d + offset)^2).
typedef struct {
  vd slope, offset, height;
} Hump;

// A hump that could slip between the nodes, which lie `spacing` times their distance apart, is
// widened and keeps its area.
FUNCTION Hump hump_of(GLOBAL const Density* tube, Triple sight, double spacing) {
  const Ray ray = ray_along(tube, sight);
  const vd sharpness = ray.offset * ray.offset * (0.5 * spacing * spacing);
  const vd growth = sqrt(1.0 + sharpness * sharpness);
  const vd flattening = 1.0 / sqrt(growth);
  Hump hump;
  hump.slope = ray.slope * flattening;
  hump.offset = ray.offset * flattening;
  hump.height = normal_log(growth, 0.0) * (-0.5 * LOG2_E) - ray.miss;
  return hump;
}

// The jump at the break is spread over one node, so that the score is continuous in q.
FUNCTION vd blended_power_law(Density law, Ray ray, double d, double spacing) {
  const vd beyond = (sqrt(ray_distance_squared(ray, d)) / max_d(law.radius, 1e-9) - 1.0) / spacing;
  const vd share = min_d(1.0, max_d(0.0, beyond + 0.5));
  law.radius = 0;
  const vd outside = add_power_law(0.0, ray, d, 0.0, law);
  law.outer = law.inner;
  return share * outside + (1.0 - share) * add_power_law(0.0, ray, d, 0.0, law);
}

#define NODE_DISTANCE(k) distances[k]
#define UNIT_WEIGHT(k) 1.0
#define LOG2_UNIT_WEIGHT(k) 0.0

// An item is a density and a line. `exposure` turns a field into stars within the volume.
KERNEL fill_fields(ITEMS, BinnedLayout layout, GLOBAL const Density* densities,
                   GLOBAL const double* sights, GLOBAL const double* distances,
                   GLOBAL const double* exposure, GLOBAL double* fields, GLOBAL double* integrals) {
  FOR_LANES(i) {
    const u32 stride = layout.stride;
    const u32 line = i % stride;
    GLOBAL const Density* density = densities + i / stride;
    GLOBAL double* field = fields + i / stride * (layout.nodes + 1) * stride + line;
    const Triple sight = load_triple(sights + line, stride);
    const Ray ray = ray_along(density, sight);
    const Hump hump = hump_of(density, sight, layout.spacing);
    vd integral = 0.0;
    for (int node = 0; node <= (int)layout.nodes; ++node) {
      vd value = 0.0;
      if (node == (int)layout.nodes) {
        if (density->kind != kTube && density->kind != kDisc) value = 1.0;
      } else if (density->kind == kTube) {
        const vd along = fma(hump.slope, distances[node], hump.offset);
        value = add_exp2(0.0, max_d(-200.0, fma_negated(along, along, hump.height)));
      } else if (density->kind == kBrokenPowerLaw) {
        value = blended_power_law(*density, ray, distances[node], layout.spacing);
      } else {
        ADD_DENSITY(value, density, ray, node, node + 1, NODE_DISTANCE, UNIT_WEIGHT,
                    LOG2_UNIT_WEIGHT, sqrt)
      }
      store_d(field + node * stride, value);
      integral = fma(value, load_d(exposure + node * stride + line), integral);
    }
    store_d(integrals + i, integral);
  }
}

// The sum over k in [first, end) of weights[k * step] times plane k.
FUNCTION vd weighted_sum(GLOBAL const double* weights, u32 step, GLOBAL const double* planes,
                         u32 stride, u32 first, u32 end) {
  vd sum = 0.0;
  for (u32 k = first; k < end; ++k) sum = fma(load_d(planes + k * stride), weights[k * step], sum);
  return sum;
}

// An item is a line. `response` has a row for each magnitude bin, which turns a field into that
// bin's stars. Leaves in `gains` the score's derivative by the mixed field. The planes of `sums`
// are each field's product with that, then the score.
KERNEL score_lines(ITEMS, BinnedLayout layout, u32 field_count, GLOBAL const double* factors,
                   GLOBAL const double* fields, GLOBAL const double* response,
                   GLOBAL const double* counts, GLOBAL double* ratios, GLOBAL double* gains,
                   GLOBAL double* sums) {
  FOR_LANES(i) {
    const u32 stride = layout.stride;
    const u32 planes = layout.nodes + 1;
    for (u32 k = 0; k < planes; ++k) {
      store_d(gains + k * stride + i,
              weighted_sum(factors, 1, fields + k * stride + i, planes * stride, 0, field_count));
    }
    vd score = 0.0;
    for (u32 bin = 0; bin < layout.bins; ++bin) {
      const vd expected =
          max_d(1e-100, weighted_sum(response + bin * planes, 1, gains + i, stride, 0, planes));
      const vd count = load_d(counts + bin * stride + i);
      score = fma(count, normal_log(expected, 0.0), score);
      store_d(ratios + bin * stride + i, count / expected);
    }
    store_d(sums + field_count * stride + i, score);
    for (u32 k = 0; k < planes; ++k) {
      store_d(gains + k * stride + i,
              weighted_sum(response + k, planes, ratios + i, stride, 0, layout.bins));
    }
    for (u32 j = 0; j < field_count; ++j) {
      vd sum = 0.0;
      for (u32 k = 0; k < planes; ++k) {
        sum = fma(load_d(fields + (j * planes + k) * stride + i), load_d(gains + k * stride + i),
                  sum);
      }
      store_d(sums + j * stride + i, sum);
    }
  }
}

// An item is a tube and a line; the tubes are the fields from the third on. `moved` has, for each
// tube, kTubeShapeParameters copies with one parameter nudged. For each copy, `changes` gets a
// plane: the first-order change of the field's product with gains - mean_gain * exposure.
KERNEL nudge_tubes(ITEMS, BinnedLayout layout, GLOBAL const Density* densities,
                   GLOBAL const Density* moved, GLOBAL const double* sights,
                   GLOBAL const double* distances, GLOBAL const double* exposure,
                   GLOBAL const double* fields, GLOBAL const double* gains,
                   GLOBAL const double* mean_gains, GLOBAL double* changes) {
  FOR_LANES(i) {
    const u32 stride = layout.stride;
    const u32 line = i % stride;
    const u32 tube = i / stride;
    const Triple sight = load_triple(sights + line, stride);
    const Hump hump = hump_of(densities + tube + 2, sight, layout.spacing);
    GLOBAL const double* field = fields + (tube + 2) * (layout.nodes + 1) * stride + line;
    vd by_height = 0.0;
    vd by_offset = 0.0;
    vd by_slope = 0.0;
    for (u32 k = 0; k < layout.nodes; ++k) {
      const vd term = load_d(field + k * stride) * fma_negated(load_d(exposure + k * stride + line),
                                                               mean_gains[tube],
                                                               load_d(gains + k * stride + line));
      const vd moment = term * fma(hump.slope, distances[k], hump.offset);
      by_height += term;
      by_offset += moment;
      by_slope = fma(moment, distances[k], by_slope);
    }
    for (u32 p = tube * kTubeShapeParameters; p < (tube + 1) * kTubeShapeParameters; ++p) {
      const Hump other = hump_of(moved + p, sight, layout.spacing);
      const vd sideways =
          by_offset * (other.offset - hump.offset) + by_slope * (other.slope - hump.slope);
      store_d(changes + p * stride + line,
              LN_2 * (by_height * (other.height - hump.height) - 2.0 * sideways));
    }
  }
}

#define KERNELS(X) X(fill_fields) X(score_lines) X(nudge_tubes)
