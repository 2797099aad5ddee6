// Separation's kernels: the sums over the volume and over the stars.
#include "kernels/math.h"
#include "kernels/separation/density.h"
#include "kernels/separation/selection.h"

#define TABLE_DISTANCE(k) distances[k].distance
#define TABLE_LOG2_WEIGHT(k) distances[k].log2_weight
#define TABLE_WEIGHT(k) distance_weights[k]

// An item is one mu node of one cell. `frame` turns stripe coordinates into Galactic ones.
KERNEL sum_lines_of_sight(ITEMS, GLOBAL const VolumeCell* cells, u32 cell_count,
                          GLOBAL const Density* densities, Matrix frame,
                          GLOBAL const NodePair* pairs, GLOBAL const double* weights,
                          GLOBAL double* sums) {
  FOR_LANES(i) {
    u32 found = 0;
    for (u32 left = cell_count; left > 1; left -= left / 2) {
      if (cells[found + left / 2].first_item <= i) found += left / 2;
    }
    const VolumeCell cell = cells[found];
    GLOBAL const Density* density = densities + cell.density;
    const u32 mu = cell.mu_first + (i - cell.first_item);
    const vd cos_mu = gather_d((GLOBAL const double*)pairs, lane_indices(mu) << 1);
    const vd sin_mu = gather_d((GLOBAL const double*)pairs + 1, lane_indices(mu) << 1);
    GLOBAL const NodePair* distances = pairs + cell.distance_first;
    GLOBAL const double* distance_weights = weights + cell.distance_first;
    vd total = 0.0;
    for (u32 nu = cell.nu_first; nu < cell.nu_first + cell.nu_count; ++nu) {
      GLOBAL const double* cos_sin = (GLOBAL const double*)(pairs + nu);
      const Triple u =
          transformed(frame, triple(cos_mu * cos_sin[0], sin_mu * cos_sin[0], cos_sin[1]));
      // The frame is orthogonal to 12 digits, so one Newton step gives unit length.
      const Ray ray = ray_along(density, times(u, 1.5 - 0.5 * inner(u, u)));
      vd sum = 0.0;
      ADD_DENSITY(sum, density, ray, 0, cell.distance_count, TABLE_DISTANCE, TABLE_WEIGHT,
                  TABLE_LOG2_WEIGHT, quick_sqrt)
      total = fma(sum * ray_factor(density, ray), weights[nu], total);
    }
    store_d(sums + i, total * load_d(weights + mu));
  }
}

KERNEL sum_cells(ITEMS, GLOBAL const VolumeCell* cells, GLOBAL const double* line_sums,
                 GLOBAL double* cell_sums) {
  FOR_ITEMS(i) {
    double sum = 0;
    for (u32 k = 0; k < cells[i].mu_count; ++k) sum += line_sums[cells[i].first_item + k];
    cell_sums[i] = sum;
  }
}

// Hoists all that does not depend on the fit parameters.
KERNEL prepare_stars(ITEMS, GLOBAL double* stars, u32 stride, Convolution convolution,
                     GLOBAL const ConvolutionNode* nodes) {
  FOR_LANES(i) {
    GLOBAL double* star = stars + i;
    const Triple given = load_triple(star, stride);
    const SinCos l = sin_cos_degrees(given.x);
    const SinCos b = sin_cos_degrees(given.y);
    const Selection selection = selection_at(given.z, convolution.modfit);
    store_triple(star, stride, triple(l.cos * b.cos, l.sin * b.cos, b.sin));
    store_d(star + kStarDistance * (u64)stride, given.z);
    store_d(star + kStarScale * (u64)stride, selection.scale);
    store_d(star + kStarRate * (u64)stride, selection.near_rate);
    store_d(star + kStarQuadratic * (u64)stride,
            convolved_quadratic(convolution, nodes, selection));
  }
}

#define NODE_RATIO(k) nodes[k].ratio
#define FIXED_WEIGHT(k) nodes[k].weight
#define FIXED_LOG2_WEIGHT(k) nodes[k].log2_weight
#define VARYING_LOG2_WEIGHT(k) node_log2_weight(nodes[k], rate)
#define VARYING_WEIGHT(k) add_exp2(0.0, VARYING_LOG2_WEIGHT(k))

FUNCTION StarRule rule_for(GLOBAL const StarRule* rules, double farthest) {
  u32 level = 0;
  while (level + 1 < kStarRules && !(farthest <= rules[level].reach)) ++level;
  return rules[level];
}

// An item is a density and a star; `planes` gives each density's plane in `convolved`. The stars of
// a pack share a rule, which suits the farthest of them.
KERNEL convolve_at_stars(ITEMS, GLOBAL const double* stars, u32 stride, Convolution convolution,
                         GLOBAL const ConvolutionNode* nodes, GLOBAL const Density* densities,
                         GLOBAL const StarPlan* plans, GLOBAL const double* farthest,
                         GLOBAL const u32* planes, GLOBAL double* convolved) {
  FOR_LANES(i) {
    GLOBAL const Density* density = densities + i / stride;
    GLOBAL const double* star = stars + i % stride;
    const vd r = load_d(star + kStarDistance * (u64)stride);
    const vd rate = load_d(star + kStarRate * (u64)stride);
    const Ray ray = ray_along(density, times(load_triple(star, stride), r));
    vd sum = 0.0;
    for (u32 side = 0; side < 2; ++side) {
      const StarRule rule =
          rule_for(plans[i / stride].rules[side], farthest[i % stride / kMaxLanes]);
      if (side == 1 && convolution.modfit) {
        ADD_DENSITY(sum, density, ray, rule.first, rule.end, NODE_RATIO, VARYING_WEIGHT,
                    VARYING_LOG2_WEIGHT, sqrt)
      } else {
        ADD_DENSITY(sum, density, ray, rule.first, rule.end, NODE_RATIO, FIXED_WEIGHT,
                    FIXED_LOG2_WEIGHT, sqrt)
      }
    }
    sum = sum * ray_factor(density, ray);
    store_d(convolved + planes[i / stride] * stride + i % stride,
            sum * load_d(star + kStarScale * (u64)stride));
  }
}

// A work unit has streams + 2 densities: halo, disc, then the streams. Its streams + 4 `factors`
// are theirs, then that of the quadratic term, then 1 / Z. Component 0 is the background.
FUNCTION vd star_term(u32 component, u32 streams, GLOBAL const double* factors,
                      GLOBAL const double* convolved, GLOBAL const double* star, u32 stride) {
  if (component > 0) return factors[component + 1] * load_d(convolved + (component + 1) * stride);
  return factors[0] * load_d(convolved) + factors[1] * load_d(convolved + stride) +
         factors[streams + 2] * load_d(star + kStarQuadratic * (u64)stride);
}

// An item is a work unit, a component (or, after them, the total) and a column of stars.
KERNEL sum_log_likelihoods(ITEMS, GLOBAL const double* stars, u32 stride, u32 columns, u32 streams,
                           GLOBAL const double* all_factors, GLOBAL const double* all_convolved,
                           GLOBAL double* sums) {
  FOR_LANES(i) {
    const u32 unit = i / columns / (streams + 2);
    const u32 component = i / columns % (streams + 2);
    GLOBAL const double* factors = all_factors + unit * (streams + 4);
    vd sum = 0.0;
    for (u32 star = i % columns; star < stride; star += columns) {
      GLOBAL const double* convolved = all_convolved + unit * (streams + 2) * stride + star;
      const bool total = component > streams;
      vd term = 0.0;
      for (u32 j = total ? 0 : component; j <= (total ? streams : component); ++j) {
        term += star_term(j, streams, factors, convolved, stars + star, stride);
      }
      vd score = portable_log(term * factors[streams + 3]) * 0.4342944819032518;  // 1 / ln 10
      if (!total) score = choose_d(fabs(term) < 1e-15, -241.0, score);
      sum += choose_d(load_d(stars + star + kStarIsReal * (u64)stride) > 0.0, score, 0.0);
    }
    store_d(sums + i, sum);
  }
}

// An item is a component and a star, of one work unit.
KERNEL star_terms(ITEMS, GLOBAL const double* stars, u32 stride, u32 streams,
                  GLOBAL const double* factors, GLOBAL const double* convolved,
                  GLOBAL double* terms) {
  FOR_LANES(i) {
    const u32 star = i % stride;
    store_d(terms + i,
            star_term(i / stride, streams, factors, convolved + star, stars + star, stride));
  }
}

#define KERNELS(X)      \
  X(sum_lines_of_sight) \
  X(sum_cells) X(prepare_stars) X(convolve_at_stars) X(sum_log_likelihoods) X(star_terms)
