// Small-angle scattering by oriented ellipsoids.
#include "kernels/math.h"

// The square of a sphere's amplitude 3 (sin x - x cos x) / x^3, from x^2.
FUNCTION vf squared_amplitude(vf x2) {
  const vf per_x = precise_reciprocal_root(x2);
  const vf x = x2 * per_x;
  // Half a turn changes only the amplitude's sign.
  const vf half_turns = fma(x, 0.318309886f, 0x1.8p23f) - 0x1.8p23f;
  const vf r = fma(half_turns, 8.74227766e-8f, fma(half_turns, -3.14159274f, x));
  const vf z = r * r;
  const vf sine = fma(
      fma(fma(fma(z, 2.59897353e-06f, -0.000198060641f), z, 0.00833300841f), z, -0.166666567f) * z,
      r, r);
  const vf cosine = fma(
      fma(fma(fma(fma(z, -2.61830112e-07f, 2.47687252e-05f), z, -0.00138885592f), z, 0.0416666552f),
          z, -0.5f),
      z, 1.0f);
  const vf far = fma(sine, per_x, -cosine) * (per_x * per_x) * 3.0f;
  // The difference cancels for small x, where the series serves.
  const vf near = fma(fma(fma(x2, -1.0f / 15120, 1.0f / 280), x2, -0.1f), x2, 1.0f);
  const vf amplitude = choose_f(x2 < 0.5f, near, far);
  return amplitude * amplitude;
}

// An item is one pixel in one orientation, so it is short. It adds its sum over both radii to a
// partial sum of its own; the launches walk through the orientations from `offset` on.
KERNEL add_orientations(ITEMS, GLOBAL const double* qx, GLOBAL const double* qy, u32 pixels,
                        GLOBAL const Orientation* orientations, u32 offset,
                        GLOBAL const Radius* equatorial, GLOBAL const Radius* polar, u32 radii,
                        GLOBAL double* partial_sums) {
  FOR_LANES(i) {
    const Orientation axis = orientations[offset + i / pixels];
    const vd x = load_d(qx + i % pixels);
    const vd y = load_d(qy + i % pixels);
    const vd along = x * axis.x + y * axis.y;
    const vf along2 = to_float(along * along);
    const vf across2 = to_float(max_d(x * x + y * y - along * along, 0.0));
    vf sum = 0.0f;
    for (u32 e = 0; e < radii; ++e) {
      const vf across = across2 * equatorial[e].squared;
      vf row = 0.0f;
      GPU_UNROLL(8) for (u32 p = 0; p < radii; ++p) {
        const Radius radius = polar[p];
        row = fma(squared_amplitude(fma(along2, radius.squared, across)), radius.weight, row);
      }
      sum = fma(row, equatorial[e].weight, sum);
    }
    store_d(partial_sums + i, load_d(partial_sums + i) + to_double(sum) * axis.weight);
  }
}

// The order of this sum is fixed, so every device gives the same bits.
KERNEL finish_pixels(ITEMS, GLOBAL const double* partial_sums, u32 pixels, u32 parts, double scale,
                     GLOBAL double* intensity) {
  FOR_LANES(i) {
    vd sum = 0.0;
    for (u32 part = 0; part < parts; ++part) sum += load_d(partial_sums + part * pixels + i);
    store_d(intensity + i, sum * scale);
  }
}

#define KERNELS(X) X(add_orientations) X(finish_pixels)
