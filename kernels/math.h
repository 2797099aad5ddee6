// Elementary functions from exactly specified operations, so that they give the same bits on every
// backend. The polynomials are Chebyshev fits; tests hold each function to MPFR.

#define PI 3.141592653589793
#define LOG2_E 1.4426950408889634
#define LN_2 0.6931471805599453
#define DEGREES_PER_RADIAN 57.29577951308232
#define RADIANS_PER_DEGREE 0.017453292519943295
#define INFINITE from_bits_d((u64)0x7FF << 52)
#define NOT_A_NUMBER from_bits_d((u64)0xFFF << 51)

// Adding this rounds to an integer n and leaves the exponent field of 2^n in the low bits.
#define EXPONENT_ROUNDER (0x1.8p52 + 1023.0)

FUNCTION vd rounded_power_of_two(vd rounded) { return from_bits_d(bits_d(rounded) << 52); }

FUNCTION vd portable_exp(vd x) {
  const vd bounded = min_d(710.0, max_d(-746.0, x));
  const vd n = fma(bounded, LOG2_E, EXPONENT_ROUNDER) - EXPONENT_ROUNDER;
  const vd r = fma(bounded, 2.0355273740931033e-17, fma(bounded, LOG2_E, -n));
  vd p = fma(r, 4.4549605981865186e-10, 7.072585949269223e-09);
  p = fma(p, r, 1.0178062445845774e-07);
  p = fma(p, r, 1.321544258792169e-06);
  p = fma(p, r, 1.525273382983612e-05);
  p = fma(p, r, 0.0001540353044173605);
  p = fma(p, r, 0.0013333558146416936);
  p = fma(p, r, 0.009618129107606888);
  p = fma(p, r, 0.0555041086648216);
  p = fma(p, r, 0.24022650695910097);
  p = fma(p, r, LN_2);
  // Two factors, so that overflow and gradual underflow round once.
  const vd first = fma(n, 0.5, EXPONENT_ROUNDER);
  const vd second = (n - (first - EXPONENT_ROUNDER)) + EXPONENT_ROUNDER;
  return fma(p, r, 1.0) * rounded_power_of_two(first) * rounded_power_of_two(second);
}

// sum + 2^x, for the inner loops of long sums. The term is good to 1.5e-14, with errors of either
// sign. It is 0 for x < -1022.5, and x must be below 1023.
FUNCTION vd add_exp2(vd sum, vd x) {
  // Raises x to about -1023 on the integer units, which have time to spare.
  const vd bounded = from_bits_d(min_high_half(bits_d(x), 0xC08FF800u));
  const vd rounded = bounded + EXPONENT_ROUNDER;
  const vd r = bounded - (rounded - EXPONENT_ROUNDER);
  vd p = fma(r, 1.0205905413765595e-07, 1.325964524488711e-06);
  p = fma(p, r, 1.5252672924850737e-05);
  p = fma(p, r, 0.0001540343375125101);
  p = fma(p, r, 0.0013333558200794592);
  p = fma(p, r, 0.009618129193934313);
  p = fma(p, r, 0.05550410866465167);
  p = fma(p, r, 0.2402265069564034);
  p = fma(p, r, 0.6931471805599462);
  p = fma(p, r, 1.0000000000000135);
  return fma(p, rounded_power_of_two(rounded), sum);
}

// For any positive x, x * seed^2 lies in [0.75, 0.84375]; polynomials on that range correct it.
FUNCTION vf reciprocal_root_seed(vf x) { return from_bits_f(0x5F200000u - (bits_f(x) >> 1)); }

// x^(-1/2) to 1.7e-5. GPUs do not round their own single-precision roots and quotients exactly.
FUNCTION vf quick_reciprocal_root(vf x) {
  const vf seed = reciprocal_root_seed(x);
  const vf h = x * seed * seed;
  return seed * fma(fma(h, 0.662733996f, -1.76026032f), h, 2.10208902f);
}

// The same to rounding.
FUNCTION vf precise_reciprocal_root(vf x) {
  const vf y = quick_reciprocal_root(x);
  return fma(y * 0.5f, fma_negated(x * y, y, 1.0f), y);
}

// The root of 0, or of a number within a float's range, to 3e-14 at worst and 2e-15 on average.
// On a GPU it has half the double-precision operations of sqrt, and no branch.
FUNCTION vd quick_sqrt(vd x) {
  const vd y = to_double(precise_reciprocal_root(to_float(x)));
  const vd root = x * y;
  return fma(fma_negated(root, root, x), y * 0.5, root);
}

// The logarithm of a positive, normal, finite x, plus `twos` times ln 2.
FUNCTION vd normal_log(vd x, vd twos) {
  // x = 2^e m, with m in [1/sqrt 2, sqrt 2).
  const u64 root_half = bits_d(0.7071067811865476);
  const vu64 shifted = bits_d(x) + (bits_d(1.0) - root_half);
  const vd e = from_bits_d((shifted >> 52) | bits_d(0x1p52)) - (0x1p52 + 1023.0) + twos;
  const vd f = from_bits_d((shifted & (((u64)1 << 52) - 1)) + root_half) - 1.0;
  const vd s = f / (f + 2.0);
  const vd z = s * s;
  vd p = fma(z, 0.14616576421644387, 0.15331711346672997);
  p = fma(p, z, 0.18182889433757515);
  p = fma(p, z, 0.22222211130560726);
  p = fma(p, z, 0.28571428626001427);
  p = fma(p, z, 0.3999999999989945);
  p = fma(p, z, 0.666666666666667);
  return fma(e, LN_2, f + fma(s, fma(p, z, -f), e * 2.3190468138462996e-17));
}

FUNCTION vd portable_log(vd x) {
  const vmask tiny = x < 0x1p-1022;
  const vd value = normal_log(choose_d(tiny, x * 0x1p54, x), choose_d(tiny, -54.0, 0.0));
  const vd special = choose_d(x == 0.0, -INFINITE, choose_d(x > 0.0, INFINITE, NOT_A_NUMBER));
  return choose_d(x > 0.0 && x < INFINITE, value, special);
}

typedef struct {
  vd sin, cos;
} SinCos;

// In degrees the reduction to a quadrant is exact.
FUNCTION SinCos sin_cos_degrees(vd angle) {
  const vd quadrants = floor(fma(angle, 1.0 / 90.0, 0.5));
  const vd x = fma(quadrants, -90.0, angle) * RADIANS_PER_DEGREE;
  const vd z = x * x;
  vd s = fma(z, 1.5918117983848815e-10, -2.5051131688000297e-08);
  s = fma(s, z, 2.755731610179909e-06);
  s = fma(s, z, -0.0001984126983675712);
  s = fma(s, z, 0.008333333333330948);
  s = fma(s, z, -0.16666666666666666);
  s = fma(s * z, x, x);
  vd c = fma(z, -1.1382625349447592e-11, 2.0876146170183976e-09);
  c = fma(c, z, -2.7557317271258515e-07);
  c = fma(c, z, 2.4801587298764778e-05);
  c = fma(c, z, -0.0013888888888887398);
  c = fma(c, z, 0.041666666666666664);
  c = fma(fma(c, z, -0.5), z, 1.0);
  const vd quadrant = fma(floor(quadrants * 0.25), -4.0, quadrants);
  const vmask odd = quadrant == 1.0 || quadrant == 3.0;
  SinCos result;
  result.sin = choose_d(odd, c, s) * choose_d(quadrant > 1.5, -1.0, 1.0);
  result.cos = choose_d(odd, s, c) * choose_d(quadrant == 1.0 || quadrant == 2.0, -1.0, 1.0);
  return result;
}

// In (-180, 180]; 0 at the origin.
FUNCTION vd atan2_degrees(vd y, vd x) {
  const vd lesser = min_d(fabs(x), fabs(y));
  const vd greater = max_d(fabs(x), fabs(y));
  const vmask from_diagonal = lesser > greater * 0.41421356237309503;
  const vd t = choose_d(from_diagonal, lesser - greater, lesser) /
               choose_d(from_diagonal, lesser + greater, choose_d(greater == 0.0, 1.0, greater));
  const vd z = t * t;
  vd p = fma(z, -0.01917627151752634, 0.0392311556198723);
  p = fma(p, z, -0.050854323376990765);
  p = fma(p, z, 0.05858145587628202);
  p = fma(p, z, -0.06664511064599371);
  p = fma(p, z, 0.07692183163650894);
  p = fma(p, z, -0.09090904576954117);
  p = fma(p, z, 0.11111111015227572);
  p = fma(p, z, -0.14285714284666184);
  p = fma(p, z, 0.19999999999995519);
  p = fma(p, z, -0.3333333333333333);
  vd angle = fma(fma(p * z, t, t), DEGREES_PER_RADIAN, choose_d(from_diagonal, 45.0, 0.0));
  angle = choose_d(fabs(y) > fabs(x), 90.0 - angle, angle);
  angle = choose_d(x < 0.0, 180.0 - angle, angle);
  return choose_d(y < 0.0, -angle, angle);
}

typedef struct {
  vd x, y, z;
} Triple;

FUNCTION Triple triple(vd x, vd y, vd z) {
  Triple result;
  result.x = x;
  result.y = y;
  result.z = z;
  return result;
}

FUNCTION Triple broadcast(Vector v) { return triple(v.x, v.y, v.z); }
FUNCTION Triple plus(Triple a, Triple b) { return triple(a.x + b.x, a.y + b.y, a.z + b.z); }
FUNCTION Triple minus(Triple a, Triple b) { return triple(a.x - b.x, a.y - b.y, a.z - b.z); }
FUNCTION Triple times(Triple a, vd k) { return triple(a.x * k, a.y * k, a.z * k); }
FUNCTION vd inner(Triple a, Triple b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

FUNCTION Triple outer(Triple a, Triple b) {
  return triple(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

FUNCTION Triple transformed(Matrix m, Triple v) {
  return triple(inner(broadcast(m.x), v), inner(broadcast(m.y), v), inner(broadcast(m.z), v));
}

// Triples are stored as three planes, `stride` apart.
FUNCTION Triple load_triple(GLOBAL const double* planes, u32 stride) {
  return triple(load_d(planes), load_d(planes + stride), load_d(planes + 2 * (u64)stride));
}

FUNCTION void store_triple(GLOBAL double* planes, u32 stride, Triple v) {
  store_d(planes, v.x);
  store_d(planes + stride, v.y);
  store_d(planes + 2 * (u64)stride, v.z);
}
