// The densities along a line of sight, for the volume and for the stars alike.

// At distance d, D^2 = (slope d + offset)^2 + miss, and vertical_rate |z| = rise d.
typedef struct {
  vd slope, offset, miss, rise;
} Ray;

// `step` is the line's direction times the unit of d.
FUNCTION Ray ray_along(GLOBAL const Density* density, Triple step) {
  const Triple p = transformed(density->shape, step);
  const Triple sun = broadcast(density->sun);
  const Triple normal = outer(p, sun);
  Ray ray;
  ray.slope = sqrt(inner(p, p));
  const vmask parallel = ray.slope < 1e-100;
  const vd inverse = choose_d(parallel, 0.0, 1.0 / ray.slope);
  ray.offset = inner(p, sun) * inverse;
  ray.miss = choose_d(parallel, inner(sun, sun), inner(normal, normal) * inverse * inverse);
  ray.rise = fabs(step.z) * density->vertical_rate;
  return ray;
}

FUNCTION vd ray_distance_squared(Ray ray, double d) {
  const vd along = fma(ray.slope, d, ray.offset);
  return fma(along, along, ray.miss);
}

// Each of these adds the weighted density at distance d to the sum.

FUNCTION vd add_tube(vd sum, Ray ray, double d, vd log2_weight) {
  return add_exp2(sum, log2_weight - ray_distance_squared(ray, d));
}

FUNCTION vd add_disc(vd sum, Ray ray, double d, vd log2_weight) {
  return add_exp2(sum, fma_negated(ray.rise, d, log2_weight) - sqrt(ray_distance_squared(ray, d)));
}

FUNCTION vd hernquist_denominator(Ray ray, double d, double radius) {
  const vd s = sqrt(ray_distance_squared(ray, d));
  const vd shifted = s + radius;
  return (s * shifted) * (shifted * shifted);
}

// Two nodes share one division, which costs more than all their other operations.
FUNCTION vd add_hernquist_pair(vd sum, Ray ray, double radius, double d0, vd weight0, double d1,
                               vd weight1) {
  const vd denominator0 = hernquist_denominator(ray, d0, radius);
  const vd denominator1 = hernquist_denominator(ray, d1, radius);
  return sum + fma(weight0, denominator1, weight1 * denominator0) / (denominator0 * denominator1);
}

FUNCTION vd add_power_law(vd sum, Ray ray, double d, vd log2_weight, Density density) {
  const vd squared = ray_distance_squared(ray, d);
  vd log_density;
  if (density.kind == kBrokenPowerLaw) {
    const vd power = choose_d(squared < density.radius * density.radius, -0.5 * density.inner,
                              -0.5 * density.outer);
    const double scale = 1 / (density.sun_distance * density.sun_distance);
    log_density = power * normal_log(squared * scale, 0.0);
  } else {
    const vd s = sqrt(squared);
    log_density = -density.inner * normal_log(s, 0.0) -
                  density.outer * normal_log(s + density.radius, 0.0);
  }
  return add_exp2(sum, min_d(1023.0, fma(log_density, LOG2_E, log2_weight)));
}

// The loop over nodes for each kind. The last three arguments are macros of the node's index.
#define ADD_DENSITY(sum, density, ray, first, end, DISTANCE, WEIGHT, LOG2_WEIGHT)             \
  if ((density)->kind == kTube) {                                                             \
    GPU_UNROLL for (u32 k = first; k < (end); ++k) {                                          \
      (sum) = add_tube(sum, ray, DISTANCE(k), LOG2_WEIGHT(k));                                \
    }                                                                                         \
  } else if ((density)->kind == kDisc) {                                                      \
    GPU_UNROLL for (u32 k = first; k < (end); ++k) {                                          \
      (sum) = add_disc(sum, ray, DISTANCE(k), LOG2_WEIGHT(k));                                \
    }                                                                                         \
  } else if ((density)->kind == kHernquist) {                                                 \
    const double radius = (density)->radius;                                                  \
    u32 k = first;                                                                            \
    GPU_UNROLL for (; k + 1 < (end); k += 2) {                                                \
      (sum) = add_hernquist_pair(sum, ray, radius, DISTANCE(k), WEIGHT(k), DISTANCE(k + 1),   \
                                 WEIGHT(k + 1));                                              \
    }                                                                                         \
    if (k < (end)) (sum) += WEIGHT(k) / hernquist_denominator(ray, DISTANCE(k), radius);      \
  } else {                                                                                    \
    const Density copy = *(density);                                                          \
    for (u32 k = first; k < (end); ++k) {                                                     \
      (sum) = add_power_law(sum, ray, DISTANCE(k), LOG2_WEIGHT(k), copy);                     \
    }                                                                                         \
  }
