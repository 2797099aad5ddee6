// What the host and the kernels of the scattering example share.
#ifndef STARWAKE_EXAMPLES_SCATTERING_TYPES_H
#define STARWAKE_EXAMPLES_SCATTERING_TYPES_H
#include "kernels/types.h"

BEGIN_SHARED_TYPES

// The weight includes this radius's factor of the squared volume.
typedef struct ALIGNED(8) {
  float squared, weight;
} Radius;

// The ellipsoid's axis, as far as it lies in the detector's plane.
typedef struct {
  double x, y, weight;
} Orientation;

END_SHARED_TYPES

#endif
