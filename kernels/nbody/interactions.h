// The pull of a point and of a quadrupole, in single precision and without divisions or roots,
// which GPUs do not round exactly.

typedef struct {
  vf x, y, z;
} FloatTriple;

FUNCTION FloatTriple float_triple(vf x, vf y, vf z) {
  FloatTriple result;
  result.x = x;
  result.y = y;
  result.z = z;
  return result;
}

FUNCTION vf float_inner(FloatTriple a, FloatTriple b) {
  return fma(a.z, b.z, fma(a.y, b.y, a.x * b.x));
}

typedef struct {
  FloatTriple place;           // from the group's origin
  vf with_visible, with_dark;  // squared softenings
} Target;

// How much of the general case a job needs. It is a constant wherever the loops are inlined.
enum Refinement { kOneSoftening, kThreeSoftenings, kFullPrecision };

FUNCTION vf reciprocal_root(vf x, int refinement) {
  return refinement == kFullPrecision ? precise_reciprocal_root(x) : quick_reciprocal_root(x);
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
  return float_triple(x - target.place.x, y - target.place.y, z - target.place.z);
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

// A cell's mass, and its second moments for unit mass.
typedef struct {
  vf mass, xx, yy, zz, xy, xz, yz;
} Quadrupole;

// A quadrupole at offset d pulls with point * (radial * d + bend * moments_d). The softened kernel
// is not harmonic, so the trace stays in.
typedef struct {
  vf point, radial, bend;
  FloatTriple moments_d;
} QuadrupolePull;

FUNCTION QuadrupolePull quadrupole_pull(FloatTriple d, vf depth, Quadrupole q, int refinement) {
  const vf y = reciprocal_root(depth, refinement);
  const vf y2 = y * y;
  QuadrupolePull pull;
  pull.moments_d.x = fma(d.z, q.xz, fma(d.y, q.xy, d.x * q.xx));
  pull.moments_d.y = fma(d.z, q.yz, fma(d.y, q.yy, d.x * q.xy));
  pull.moments_d.z = fma(d.z, q.zz, fma(d.y, q.yz, d.x * q.xz));
  pull.point = (y * q.mass) * y2;
  pull.bend = y2 * -3.0f;
  pull.radial = fma(fma(float_inner(pull.moments_d, d) * y2, -2.5f, (q.xx + q.yy + q.zz) * 0.5f),
                    pull.bend, 1.0f);
  return pull;
}

FUNCTION FloatTriple add_pull(FloatTriple sum, FloatTriple d, QuadrupolePull pull) {
  return add_scaled(add_scaled(sum, pull.moments_d, pull.point * pull.bend), d,
                    pull.point * pull.radial);
}

// The field of far cells as a linear function of the place in the group: its value at the origin,
// then the gradient's xx, yy, zz, xy, xz and yz.
enum { kExpansionTerms = 9 };
typedef struct {
  vf term[kExpansionTerms];
} Expansion;

FUNCTION Expansion add_to_expansion(Expansion e, FloatTriple d, vf depth, Quadrupole q,
                                    int refinement) {
  const QuadrupolePull pull = quadrupole_pull(d, depth, q, refinement);
  const FloatTriple value = add_pull(float_triple(e.term[0], e.term[1], e.term[2]), d, pull);
  const vf stretch = pull.point * pull.bend;
  const FloatTriple s = float_triple(d.x * stretch, d.y * stretch, d.z * stretch);
  e.term[0] = value.x;
  e.term[1] = value.y;
  e.term[2] = value.z;
  e.term[3] -= fma(s.x, d.x, pull.point);
  e.term[4] -= fma(s.y, d.y, pull.point);
  e.term[5] -= fma(s.z, d.z, pull.point);
  e.term[6] = fma_negated(s.x, d.y, e.term[6]);
  e.term[7] = fma_negated(s.x, d.z, e.term[7]);
  e.term[8] = fma_negated(s.y, d.z, e.term[8]);
  return e;
}

FUNCTION FloatTriple expansion_at(LOCAL const float* term, FloatTriple x) {
  return float_triple(fma(x.z, term[7], fma(x.y, term[6], fma(x.x, term[3], term[0]))),
                      fma(x.z, term[8], fma(x.y, term[4], fma(x.x, term[6], term[1]))),
                      fma(x.z, term[5], fma(x.y, term[8], fma(x.x, term[7], term[2]))));
}
