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

// The factor that ADD_DENSITY leaves out, because it is the same all along the ray.
FUNCTION vd ray_factor(GLOBAL const Density* density, Ray ray) {
  if (density->kind == kTube) return add_exp2(0.0, -ray.miss);
  return 1.0;
}

// Each of these adds the weighted density at distance d to the sum. `s` is D there.

FUNCTION vd add_tube(vd sum, Ray ray, double d, vd log2_weight) {
  const vd along = fma(ray.slope, d, ray.offset);
  return add_exp2(sum, fma_negated(along, along, log2_weight));
}

FUNCTION vd add_disc(vd sum, Ray ray, double d, vd s, vd log2_weight) {
  return add_exp2(sum, fma_negated(ray.rise, d, log2_weight) - s);
}

FUNCTION vd hernquist_denominator(vd s, double radius) {
  const vd shifted = s + radius;
  return (s * shifted) * (shifted * shifted);
}

// Two nodes share one division, which costs more than all their other operations.
FUNCTION vd add_quotients(vd sum, vd weight0, vd denominator0, vd weight1, vd denominator1) {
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
    log_density =
        -density.inner * normal_log(s, 0.0) - density.outer * normal_log(s + density.radius, 0.0);
  }
  return add_exp2(sum, min_d(1023.0, fma(log_density, LOG2_E, log2_weight)));
}

// The loop over nodes for each kind. DISTANCE, WEIGHT and LOG2_WEIGHT are macros of the node's
// index. ROOT is sqrt, which suits a CPU's divider, or quick_sqrt, which suits a GPU.
#define ADD_DENSITY(sum, density, ray, first, end, DISTANCE, WEIGHT, LOG2_WEIGHT, ROOT)         \
  if ((density)->kind == kTube) {                                                               \
    GPU_UNROLL(8) for (int k = first; k < (int)(end); ++k) {                                    \
      (sum) = add_tube(sum, ray, DISTANCE(k), LOG2_WEIGHT(k));                                  \
    }                                                                                           \
  } else if ((density)->kind == kDisc) {                                                        \
    GPU_UNROLL(8) for (int k = first; k < (int)(end); ++k) {                                    \
      (sum) = add_disc(sum, ray, DISTANCE(k), ROOT(ray_distance_squared(ray, DISTANCE(k))),     \
                       LOG2_WEIGHT(k));                                                         \
    }                                                                                           \
  } else if ((density)->kind == kHernquist) {                                                   \
    const double radius = (density)->radius;                                                    \
    int k = first;                                                                              \
    GPU_UNROLL(4) for (; k + 1 < (int)(end); k += 2) {                                          \
      (sum) = add_quotients(sum, WEIGHT(k), DENOMINATOR(ray, DISTANCE(k), ROOT), WEIGHT(k + 1), \
                            DENOMINATOR(ray, DISTANCE(k + 1), ROOT));                           \
    }                                                                                           \
    if (k < (int)(end)) (sum) += WEIGHT(k) / DENOMINATOR(ray, DISTANCE(k), ROOT);               \
  } else {                                                                                      \
    const Density copy = *(density);                                                            \
    for (int k = first; k < (int)(end); ++k) {                                                  \
      (sum) = add_power_law(sum, ray, DISTANCE(k), LOG2_WEIGHT(k), copy);                       \
    }                                                                                           \
  }
#define DENOMINATOR(ray, d, ROOT) hernquist_denominator(ROOT(ray_distance_squared(ray, d)), radius)
