// Gives each cell its mass, centre, second moments and reaches, one level a launch from the bottom.
// A lane is one child of a block. Its parts are the bodies of a leaf, or the children of a cell.

// x^(1/2) and x^(2/5) to a few per cent, from the bits.
FUNCTION vf rough_root(vf x) { return from_bits_f((bits_f(x) >> 1) + 0x1FBD0000u); }
FUNCTION vf rough_two_fifths_power(vf x) {
  const vu32 bits = bits_f(x) >> 2;
  const vu32 three_eighths = bits + (bits >> 1);
  return from_bits_f(three_eighths + (three_eighths >> 4) + (three_eighths >> 8) + 0x26160000u);
}

// An upper bound of the root, which is 0 for 0.
FUNCTION vf root_above(vf x) { return x * quick_reciprocal_root(x + 1e-36f) * 1.0001f; }

typedef struct {
  FloatTriple origin, centre;  // the centre of mass is their sum
  vf mass, dark_share;
  vf xx, yy, zz, xy, xz, yz;  // for unit mass
  vf radius;
} Cell;

// `first` is each lane's first part, and `count` its number of parts, in rows `row` floats apart.
FUNCTION Cell sum_parts(GLOBAL const float* rows, u32 row, vu32 first, vu32 count, bool are_cells) {
  FloatTriple offset[8];
  vf mass[8];
  Cell cell;
  cell.centre.x = cell.centre.y = cell.centre.z = cell.mass = cell.dark_share = 0.0f;
  cell.origin = cell.centre;
  u32 parts = 0;
#define PART(index, k) gather_f(rows + (index)*row + (k), first)
  UNROLL for (u32 k = 0; k < 8; ++k) {
    // A GPU thread is quicker for issuing all its loads at once; the extra parts have no mass.
    if (LANES > 1 && lane_bits_u32(count > k) == 0) break;
    parts = k + 1;
    mass[k] = from_bits_f(choose_u32(count > k, bits_f(PART(kSourceMass, k)), 0u));
    // The origin is the first part that has a mass.
    const vfmask is_first = cell.mass == 0.0f && mass[k] > 0.0f;
#define PART_OFFSET(axis, index)                                          \
  {                                                                       \
    const vf high = PART(kHigh + (index), k);                             \
    cell.origin.axis = choose_f(is_first, high, cell.origin.axis);        \
    offset[k].axis = (high - cell.origin.axis) + PART(kLow + (index), k); \
  }
    PART_OFFSET(x, 0)
    PART_OFFSET(y, 1)
    PART_OFFSET(z, 2)
    cell.mass += mass[k];
    cell.dark_share = fma(mass[k], PART(kDarkShare, k), cell.dark_share);
    cell.centre = add_scaled(cell.centre, offset[k], mass[k]);
  }
  const vf root = precise_reciprocal_root(cell.mass + 1e-37f);
  const vf per_mass = root * root;
  cell.dark_share = min_f(cell.dark_share * per_mass, 1.0f);
  cell.centre.x = cell.centre.x * per_mass;
  cell.centre.y = cell.centre.y * per_mass;
  cell.centre.z = cell.centre.z * per_mass;
  cell.xx = cell.yy = cell.zz = cell.xy = cell.xz = cell.yz = cell.radius = 0.0f;
  UNROLL for (u32 k = 0; k < 8; ++k) {
    if (k == parts) break;
    const vf share = mass[k] * per_mass;
    const vf x = offset[k].x - cell.centre.x;
    const vf y = offset[k].y - cell.centre.y;
    const vf z = offset[k].z - cell.centre.z;
#define ADD_MOMENT(name, index, a, b) \
  cell.name = fma(share, are_cells ? fma(a, b, PART(kMoments + (index), k)) : (a) * (b), cell.name);
    ADD_MOMENT(xx, 0, x, x)
    ADD_MOMENT(yy, 1, y, y)
    ADD_MOMENT(zz, 2, z, z)
    ADD_MOMENT(xy, 3, x, y)
    ADD_MOMENT(xz, 4, x, z)
    ADD_MOMENT(yz, 5, y, z)
    vf extent = fma(z, z, fma(y, y, x * x));
    if (are_cells) extent = root_above(extent) + PART(kRadius, k);
    cell.radius = max_f(cell.radius, choose_f(mass[k] > 0.0f, extent, 0.0f));
  }
  if (!are_cells) cell.radius = root_above(cell.radius);
  return cell;
}

// A radius built from the children's is about a fifth too large, which keeps a small cell from
// serving. So that of a cell with few bodies is measured on them.
FUNCTION vf tightened_radius(Cell cell, vu32 link, GLOBAL const float* sources, u32 stride,
                             GLOBAL const BodyRange* ranges) {
  float lanes[8][LANES];
  store_private(lanes[0], cell.origin.x);
  store_private(lanes[1], cell.origin.y);
  store_private(lanes[2], cell.origin.z);
  store_private(lanes[3], cell.centre.x);
  store_private(lanes[4], cell.centre.y);
  store_private(lanes[5], cell.centre.z);
  store_private(lanes[6], from_bits_f(link));
  store_private(lanes[7], cell.radius * cell.radius);
  for (u32 lane = 0; lane < LANES; ++lane) {
    const BodyRange range = ranges[bits_f(lanes[6][lane]) / kBlockFloats];
    if (range.count > kMostMeasuredBodies) continue;
    vf farthest = 0.0f;
    GPU_UNROLL(16) for (u32 k = 0; k < (range.count + 15) / 16 * 16; k += LANES) {
      GLOBAL const float* body = sources + range.first + k;
#define FROM_CENTRE(axis)                                      \
  ((load_f(PLANE(body, kHigh + (axis))) - lanes[axis][lane]) + \
   load_f(PLANE(body, kLow + (axis))) - lanes[3 + (axis)][lane])
      const FloatTriple d = float_triple(FROM_CENTRE(0), FROM_CENTRE(1), FROM_CENTRE(2));
      const u32 left = k < range.count ? range.count - k : 0;
      farthest = max_f(farthest, choose_f(lanes_of(left < 16 ? (1u << left) - 1 : 0xFFFFu),
                                          float_inner(d, d), 0.0f));
    }
    lanes[7][lane] = greatest_lane(farthest);
  }
  return root_above(load_private(lanes[7]));
}

// The rows that describe a cell.
typedef struct {
  vf row[kLink];
} CellRows;

FUNCTION CellRows rows_of(Cell c, TreeSettings settings) {
  CellRows rows;
#define SET_PLACE(axis, index)                               \
  rows.row[kHigh + (index)] = c.origin.axis + c.centre.axis; \
  rows.row[kLow + (index)] = (c.origin.axis - rows.row[kHigh + (index)]) + c.centre.axis;
  SET_PLACE(x, 0)
  SET_PLACE(y, 1)
  SET_PLACE(z, 2)
  rows.row[kSourceMass] = c.mass;
  rows.row[kDarkShare] = c.dark_share;
  rows.row[kMoments] = c.xx;
  rows.row[kMoments + 1] = c.yy;
  rows.row[kMoments + 2] = c.zz;
  rows.row[kMoments + 3] = c.xy;
  rows.row[kMoments + 4] = c.xz;
  rows.row[kMoments + 5] = c.yz;
  rows.row[kRadius] = c.radius;

  // At squared distance D a point errs by about mass * second / D^2, and a quadrupole by about
  // mass * third / D^(5/2). A cell of both kinds acts with their mean softening, which errs too,
  // partly with the same sign in every cell; that part counts a hundred times.
  const vf trace = c.xx + c.yy + c.zz;
  const vf uneven = (c.xx - c.yy) * (c.xx - c.yy) + (c.yy - c.zz) * (c.yy - c.zz) +
                    (c.zz - c.xx) * (c.zz - c.xx) +
                    (c.xy * c.xy + c.xz * c.xz + c.yz * c.yz) * 6.0f;
  const vf second = rough_root(uneven) + trace * 0.3f;
  const vf contrast = settings.softening_contrast;
  const vf third = trace * (rough_root(trace) * 0.4f + c.radius * 0.3f) +
                   c.dark_share * (1.0f - c.dark_share) * 4.0f * contrast *
                       (c.radius + rough_root(contrast) * 100.0f);
  // That estimate fails beside a clump at the cell's edge, whose mass is at most mass * trace /
  // radius^2.
  rows.row[kEdgeReach] =
      rough_root(c.mass * trace) * quick_reciprocal_root(c.radius * c.radius + 1e-36f);
  rows.row[kPointReach] = rough_root(c.mass * second);
  rows.row[kQuadrupoleReach] = rough_two_fifths_power(c.mass * third);
  return rows;
}

KERNEL sum_cells(ITEMS, GLOBAL const float* sources, u32 stride, u32 count, u32 level, u32 workers,
                 u32 capacity, TreeSettings settings, GLOBAL const BodyRange* ranges,
                 GLOBAL float* blocks, GLOBAL const u32* counters) {
  FOR_ITEMS(worker) {
    if (counters[kBodiesDone] != count) return;
    const Share share = share_of_level(counters, level, capacity, LANES, worker, workers);
    for (u32 child = share.first; child < share.end; child += LANES) {
      // Sixteen lanes are two blocks; without a second, they do the first twice.
      const u32 first = child / 8 * kBlockFloats;
      const u32 second = LANES > 8 && child + 8 < share.end ? first + kBlockFloats : first;
      UNROLL for (u32 row = 0; row < kLink; row += 2) {
        prepare_to_write(blocks + first + row * 8);
        prepare_to_write(blocks + second + row * 8);
      }
      const vu32 link = bits_f(load_eights(blocks + kLink * 8, first, second, child));
      const vu32 is_leaf = 0u - (link >> 31);
      const vu32 cell_link = link & (is_leaf ^ 0xFFFFFFFFu);
      CellRows rows = rows_of(sum_parts(sources, stride, ((link << 1) >> 4) & is_leaf,
                                        ((link & 7u) + 1u) & is_leaf, false),
                              settings);
      if (lane_bits_u32(cell_link > 0u) != 0) {
        // The other lanes must read a finished block too.
        const vu32 own = choose_u32(cell_link > 0u, cell_link, share.level_end * kBlockFloats);
        Cell cell = sum_parts(blocks, 8, own, 8u, true);
        cell.radius = tightened_radius(cell, cell_link, sources, stride, ranges);
        const CellRows from_cells = rows_of(cell, settings);
        UNROLL for (u32 row = 0; row < kLink; ++row) {
          rows.row[row] = from_bits_f(
              choose_u32(cell_link > 0u, bits_f(from_cells.row[row]), bits_f(rows.row[row])));
        }
      }
      UNROLL for (u32 row = 0; row < kLink; ++row)
          store_eights(blocks + row * 8, first, second, child, rows.row[row]);
    }
  }
}
