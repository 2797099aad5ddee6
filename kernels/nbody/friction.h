// What dynamical friction needs of the Galaxy along a ray. Only the host runs this, on its vectors.
// clang-format off
#include "kernels/math.h"
#include "kernels/nbody/field.h"
// clang-format on

// Of a caustic halo, 4 pi times the density: minus the field's divergence, by fourth-order
// differences.
FUNCTION vd caustic_source(Triple x) {
  const vd R = max_d(sqrt(x.x * x.x + x.y * x.y), 1e-6);
  vd divergence[2];
  for (int k = 0; k < 2; ++k) {
    const double h = 1e-4 * (k + 1);
    divergence[k] =
        (caustic_field(R + h, x.z, R, x.z).radial - caustic_field(R - h, x.z, R, x.z).radial +
         caustic_field(R, x.z + h, R, x.z).vertical - caustic_field(R, x.z - h, R, x.z).vertical) /
        (2 * h);
  }
  return max_d(
      -(4.0 * divergence[0] - divergence[1]) / 3.0 - caustic_field(R, x.z, R, x.z).radial / R, 0.0);
}

// `samples` has three planes of positions, which become accelerations, and one for caustic_source.
KERNEL sample_galaxy(ITEMS, GLOBAL const Component* components, GLOBAL const double* tables,
                     Moment moment, u32 has_caustics, GLOBAL double* samples, u32 stride) {
  FOR_LANES(i) {
    const Triple x = load_triple(samples + i, stride);
    store_triple(samples + i, stride, galaxy_field(components, tables, moment, x));
    if (has_caustics != 0) store_d(samples + 3 * (u64)stride + i, caustic_source(x));
  }
}

#define KERNELS(X) X(sample_galaxy)
