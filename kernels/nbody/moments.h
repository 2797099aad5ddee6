// Gives each cell its mass, centre, second moments and reaches, one level a launch from the bottom.

#define TRACE_WEIGHT 0.2f

// x^(numerator / denominator) to a few per cent, from the bits.
FUNCTION float rough_power(float x, u32 numerator, u32 denominator) {
  return from_bits_f(bits_f(x) / denominator * numerator +
                     0x3F7A0000u / denominator * (denominator - numerator));
}

typedef struct {
  double mass, dark_mass;
  double x, y, z;  // from the first part's high position
  double xx, yy, zz, xy, xz, yz;
  double radius;
} CellSums;

FUNCTION double part_offset(GLOBAL const float* part, u32 row, u32 axis, float origin) {
  return ((double)part[(kHigh + axis) * row] - origin) + part[(kLow + axis) * row];
}

// The parts are bodies, or with `moments` a block's children; their rows are `row` floats apart.
FUNCTION CellSums sum_parts(GLOBAL const float* parts, u32 row, u32 count,
                            GLOBAL const Moments* moments, bool has_moments, const float* origin) {
  CellSums sums = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  for (u32 k = 0; k < count; ++k) {
    const double mass = parts[kSourceMass * row + k];
    sums.mass += mass;
    sums.dark_mass += mass * parts[kDarkShare * row + k];
    sums.x += mass * part_offset(parts + k, row, 0, origin[0]);
    sums.y += mass * part_offset(parts + k, row, 1, origin[1]);
    sums.z += mass * part_offset(parts + k, row, 2, origin[2]);
  }
  const double per_mass = sums.mass > 0 ? 1 / sums.mass : 0;
  sums.x *= per_mass;
  sums.y *= per_mass;
  sums.z *= per_mass;
  for (u32 k = 0; k < count; ++k) {
    const double share = parts[kSourceMass * row + k] * per_mass;
    const double x = part_offset(parts + k, row, 0, origin[0]) - sums.x;
    const double y = part_offset(parts + k, row, 1, origin[1]) - sums.y;
    const double z = part_offset(parts + k, row, 2, origin[2]) - sums.z;
    Moments own = {0, 0, 0, 0, 0, 0, 0, 0};
    if (has_moments) own = moments[k];
    sums.xx += share * (x * x + own.xx);
    sums.yy += share * (y * y + own.yy);
    sums.zz += share * (z * z + own.zz);
    sums.xy += share * (x * y + own.xy);
    sums.xz += share * (x * z + own.xz);
    sums.yz += share * (y * z + own.yz);
    const double squared = x * x + y * y + z * z;
    const double extent = has_moments ? sqrt(squared) + own.radius : squared;
    if (share > 0 && extent > sums.radius) sums.radius = extent;
  }
  if (!has_moments) sums.radius = sqrt(sums.radius);
  return sums;
}

FUNCTION void store_child(GLOBAL float* block, u32 k, CellSums sums, const float* origin,
                          TreeSettings settings) {
  const double centre[3] = {origin[0] + sums.x, origin[1] + sums.y, origin[2] + sums.z};
  UNROLL for (u32 axis = 0; axis < 3; ++axis) {
    const float high = (float)centre[axis];
    block[(kHigh + axis) * 8 + k] = high;
    block[(kLow + axis) * 8 + k] = (float)(centre[axis] - high);
  }
  const Moments m = {(float)sums.xx, (float)sums.yy, (float)sums.zz,   (float)sums.xy,
                     (float)sums.xz, (float)sums.yz, (float)sums.mass, (float)sums.radius};
  ((GLOBAL Moments*)(block + kMoments * 8))[k] = m;
  const float dark = sums.mass > 0 ? (float)(sums.dark_mass / sums.mass) : 0.0f;
  block[kSourceMass * 8 + k] = m.mass;
  block[kDarkShare * 8 + k] = dark;
  block[kSize * 8 + k] = settings.size_factor * m.radius * m.radius;

  // At squared distance D a point errs by about mass * second / D^2, and a quadrupole by about
  // mass * third / D^(5/2). A cell of both kinds acts with their mean softening, which errs too.
  const float trace = m.xx + m.yy + m.zz;
  const float uneven = (m.xx - m.yy) * (m.xx - m.yy) + (m.yy - m.zz) * (m.yy - m.zz) +
                       (m.zz - m.xx) * (m.zz - m.xx) + 6 * (m.xy * m.xy + m.xz * m.xz + m.yz * m.yz);
  const float second = rough_power(uneven, 1, 2) + TRACE_WEIGHT * trace;
  const Softening s = settings.softening;
  const float contrast = (float)(fabs(s.visible - s.mixed) + fabs(s.dark - s.mixed));
  const float third = trace * rough_power(trace, 1, 2) +
                      4 * dark * (1 - dark) * contrast * (m.radius + rough_power(contrast, 1, 2));
  block[kPointReach * 8 + k] = rough_power(m.mass * second, 1, 2);
  block[kQuadrupoleReach * 8 + k] = rough_power(m.mass * third, 2, 5);
}

KERNEL sum_cells(ITEMS, GLOBAL const float* sources, u32 stride, u32 count, u32 level, u32 workers,
                 u32 capacity, TreeSettings settings, GLOBAL float* blocks,
                 GLOBAL const u32* counters) {
  FOR_ITEMS(worker) {
    if (counters[kBodiesDone] != count) return;
    const Share share = share_of_level(counters, level, capacity, 8, worker, workers);
    for (u32 child = share.first; child < share.end; ++child) {
      GLOBAL float* block = blocks + child / 8 * kBlockFloats;
      const u32 link = bits_f(block[kLink * 8 + child % 8]);
      float origin[3] = {0, 0, 0};
      CellSums sums = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
      if (link & LEAF_LINK) {
        GLOBAL const float* bodies = sources + ((link & ~LEAF_LINK) >> 3);
        UNROLL for (u32 axis = 0; axis < 3; ++axis) origin[axis] = bodies[axis * stride];
        sums = sum_parts(bodies, stride, (link & 7) + 1, 0, false, origin);
      } else if (link != 0) {
        GLOBAL const float* cells = blocks + link;
        sums = sum_parts(cells, 8, 8, (GLOBAL const Moments*)(cells + kMoments * 8), true, origin);
      }
      store_child(block, child % 8, sums, origin, settings);
    }
  }
}
