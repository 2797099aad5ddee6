// The pull of a point and of a quadrupole, in single precision and without divisions or roots,
// which GPUs do not round exactly.

typedef struct {
  vf x, y, z;
} FloatTriple;

typedef struct {
  FloatTriple place;  // from the group's origin
  vf with_visible, with_dark;  // squared softenings
} Target;

// How much of the general case a job needs. It is a constant wherever the loops are inlined.
enum Refinement { kOneSoftening, kThreeSoftenings, kFullPrecision };

// For any positive x, x * seed^2 lies in [0.75, 0.84375]; polynomials on that range correct it.
FUNCTION vf reciprocal_root_seed(vf x) { return from_bits_f(0x5F200000u - (bits_f(x) >> 1)); }

// x^(-1/2), to 1.7e-5 or to rounding.
FUNCTION vf reciprocal_root(vf x, int refinement) {
  const vf seed = reciprocal_root_seed(x);
  const vf h = x * seed * seed;
  const vf y = seed * fma(fma(h, 0.662733996f, -1.76026032f), h, 2.10208902f);
  if (refinement != kFullPrecision) return y;
  return fma(y * 0.5f, fma_negated(x * y, y, 1.0f), y);
}

// mass * x^(-3/2), to 1.2e-4 or to rounding.
FUNCTION vf over_root_cubed(float mass, vf x, int refinement) {
  if (refinement == kFullPrecision) {
    const vf y = reciprocal_root(x, refinement);
    return (y * mass) * (y * y);
  }
  const vf seed = reciprocal_root_seed(x);
  const vf squared = seed * seed;
  const vf h = x * squared;
  return (seed * mass) * squared * fma(fma(h, 4.15712535f, -9.28160947f), h, 6.16224736f);
}

FUNCTION FloatTriple offset_to(Target target, float x, float y, float z) {
  FloatTriple d;
  d.x = x - target.place.x;
  d.y = y - target.place.y;
  d.z = z - target.place.z;
  return d;
}

FUNCTION vf softened_square(FloatTriple d, Target target, float dark_share, int refinement) {
  vf softening = target.with_visible;
  if (refinement != kOneSoftening) {
    softening = fma(target.with_dark, dark_share, softening * (1 - dark_share));
  }
  return fma(d.z, d.z, fma(d.y, d.y, fma(d.x, d.x, softening)));
}

FUNCTION FloatTriple add_scaled(FloatTriple sum, FloatTriple d, vf scale) {
  sum.x = fma(d.x, scale, sum.x);
  sum.y = fma(d.y, scale, sum.y);
  sum.z = fma(d.z, scale, sum.z);
  return sum;
}

// The expansion of the softened kernel, which is not harmonic, so the trace stays in.
FUNCTION FloatTriple add_quadrupole(FloatTriple sum, FloatTriple d, vf depth, Moments m, int refinement) {
  const vf y = reciprocal_root(depth, refinement);
  const vf y2 = y * y;
  FloatTriple md;
  md.x = fma(d.z, m.xz, fma(d.y, m.xy, d.x * m.xx));
  md.y = fma(d.z, m.yz, fma(d.y, m.yy, d.x * m.xy));
  md.z = fma(d.z, m.zz, fma(d.y, m.yz, d.x * m.xz));
  const vf dmd = fma(md.z, d.z, fma(md.y, d.y, md.x * d.x));
  const vf point = (y * m.mass) * y2;
  const vf bend = y2 * -3.0f;
  const vf radial = fma(fma(dmd * y2, -2.5f, 0.5f * (m.xx + m.yy + m.zz)), bend, 1.0f);
  return add_scaled(add_scaled(sum, md, point * bend), d, point * radial);
}
