// Builds the octree. Bodies are sorted by key, so a cell is a range of them. Each round splits the
// cells of one level and adds the bodies that reach a leaf to the done counter. No thread waits for
// another, or reads what another wrote in the same launch. Where a block lands in memory depends on
// the threads' timing; nothing that is computed does.

// Farther bodies act from here, which keeps fourth powers of distances within a float's range.
#define FARTHEST 0x1p28

FUNCTION vd within_range(vd x) { return max_d(min_d(x, FARTHEST), -FARTHEST); }

// Puts two zero bits after each of the low 10.
FUNCTION vu32 spread_bits(vu32 x) {
  x = (x | (x << 16)) & 0x030000FFu;
  x = (x | (x << 8)) & 0x0300F00Fu;
  x = (x | (x << 4)) & 0x030C30C3u;
  return (x | (x << 2)) & 0x09249249u;
}

// The place along a Hilbert curve, for 19-bit coordinates (Skilling 2004).
FUNCTION vu64 hilbert_key(vu32 x, vu32 y, vu32 z) {
  UNROLL for (int bit = 18; bit > 0; --bit) {
    const u32 below = (1u << bit) - 1;
    x = x ^ ((x & (1u << bit)) - ((x >> bit) & 1u));
    vu32 inverted = (y & (1u << bit)) - ((y >> bit) & 1u);
    vu32 swapped = (x ^ y) & (inverted ^ below);
    x = x ^ inverted ^ swapped;
    y = y ^ swapped;
    inverted = (z & (1u << bit)) - ((z >> bit) & 1u);
    swapped = (x ^ z) & (inverted ^ below);
    x = x ^ inverted ^ swapped;
    z = z ^ swapped;
  }
  const vu32 high =
      (spread_bits(x >> 10) << 2) | (spread_bits(y >> 10) << 1) | spread_bits(z >> 10);
  const vu32 low =
      (spread_bits(x & 1023u) << 2) | (spread_bits(y & 1023u) << 1) | spread_bits(z & 1023u);
  vu64 key = (widen(high) << 30) | widen(low);
  UNROLL for (int shift = 1; shift < 64; shift *= 2) key = key ^ (key >> shift);
  return key;
}

// A key is the smallest power-of-two cube about the origin that holds the body, then its place in
// that cube. So no bounding box is needed, and a far-flung body costs the others no resolution.
FUNCTION vu64 body_key(Triple place) {
  const Triple x = triple(within_range(place.x), within_range(place.y), within_range(place.z));
  const vd largest = max_d(max_d(fabs(x.x), fabs(x.y)), max_d(fabs(x.z), 0x1p-31));
  const vu64 exponent = bits_d(largest) >> 52;
  const vd scale = from_bits_d(((u64)(2046 + 17) - exponent) << 52);
  return ((exponent - (u64)(1023 - 31)) << 57) |
         hilbert_key(to_index(floor(x.x * scale) + 0x1p18), to_index(floor(x.y * scale) + 0x1p18),
                     to_index(floor(x.z * scale) + 0x1p18));
}

// The keys of the places that the next drift leads to.
KERNEL make_keys(ITEMS, GLOBAL const double* state, u32 stride, double dt,
                 GLOBAL SortEntry* order) {
  FOR_LANES(i) {
    const Triple v = kicked(load_triple(PLANE(state, kVelocity) + i, stride),
                            load_triple(PLANE(state, kAcceleration) + i, stride), dt);
    const vu64 key = body_key(drifted(load_triple(PLANE(state, kPosition) + i, stride), v, dt));
    store_pairs((GLOBAL u64*)(order + i), widen(lane_indices(i)), key);
  }
}

// Writes the sorted bodies as sources, and starts a tree with the root as its only cell.
KERNEL start_tree(ITEMS, GLOBAL const double* state, u32 stride, u32 count, double per_mass_unit,
                  GLOBAL float* sources, GLOBAL BodyRange* ranges, GLOBAL u32* counters) {
  FOR_LANES(i) {
    if (counters[kStalled]) return;
    UNROLL for (u32 row = 0; row < kSourceRows; ++row)
        prepare_to_write(PLANE(sources, row) + i + 2 * kMaxLanes);
    for (u32 axis = 0; axis < 3; ++axis) {
      const vd x = within_range(load_d(PLANE(state, kPosition + axis) + i));
      const vf high = to_float(x);
      store_f(PLANE(sources, kHigh + axis) + i, high);
      store_f(PLANE(sources, kLow + axis) + i, to_float(x - to_double(high)));
    }
    store_f(PLANE(sources, kSourceMass) + i,
            to_float(load_d(PLANE(state, kMass) + i) * per_mass_unit));
    store_f(PLANE(sources, kDarkShare) + i,
            to_float(choose_d(is_dark(load_d(PLANE(state, kTag) + i)), 1.0, 0.0)));
    if (i == 0) {
      for (u32 k = kBodiesDone; k < kCounters; ++k) counters[k] = k == kLevelBlocks ? 1 : 0;
      ranges[0].first = 0;
      ranges[0].count = count;
    }
  }
}

// The host does not know how many blocks a level has, so `workers` items share their children out.
typedef struct {
  u32 first, end;  // this worker's children, eight to a block
  u32 level_end;   // in blocks
} Share;

// A share is a whole number of packs.
FUNCTION Share share_of_level(GLOBAL const u32* counters, u32 level, u32 capacity, u32 pack,
                              u32 worker, u32 workers) {
  u32 start = 0;
  for (u32 k = 0; k < level; ++k) start += counters[kLevelBlocks + k];
  const u32 blocks = counters[kLevelBlocks + level];
  Share share;
  share.level_end = start + blocks;
  const u32 end = share.level_end > capacity || counters[kStalled] ? 0 : 8 * share.level_end;
  const u32 each = (8 * blocks + workers * pack - 1) / (workers * pack) * pack;
  share.first = 8 * start + worker * each;
  share.end = share.first + each < end ? share.first + each : end;
  return share;
}

// The children that are found together. A GPU has threads to spare, and each waits for its loads.
#undef CHILDREN
#define CHILDREN (LANES == 1 ? 1 : 8)

// borders[k] becomes the number of the range's bodies that come before child `first` + k.
FUNCTION void find_children(GLOBAL const SortEntry* entries, u32 count, u32 first, u32* borders) {
  const u64 differing = entries[0].key ^ entries[count - 1].key;
  UNROLL for (u32 k = 0; k <= CHILDREN; ++k) borders[k] =
      differing == 0 ? count * (first + k) / 8 : 0;
  if (differing == 0) return;
  // Levels at which all the bodies share a child are skipped.
  const u32 shift = (63 - leading_zeros(differing)) / 3 * 3;
  for (u32 left = count; left > 0; left /= 2) {
    const u32 step = (left + 1) / 2;
    UNROLL for (u32 k = 0; k <= CHILDREN; ++k) {
      borders[k] += ((u32)(entries[borders[k] + step - 1].key >> shift) & 7) < first + k ? step : 0;
    }
  }
}

// Cells that wait for blocks of the next level. A CPU's threads take many blocks at once, because
// they would otherwise spend their time passing the counter between them.
#undef MOST_NEW_CELLS
#define MOST_NEW_CELLS (LANES == 1 ? 1 : 256)
typedef struct {
  u32 count, level_end;
  u32 link_places[MOST_NEW_CELLS];
  BodyRange ranges[MOST_NEW_CELLS];
} NewCells;

FUNCTION void give_blocks(NewCells* cells, u32 capacity, GLOBAL BodyRange* ranges,
                          GLOBAL float* blocks, GLOBAL u32* next_level_blocks) {
  if (cells->count == 0) return;
  const u32 first = cells->level_end + add_atomically(next_level_blocks, cells->count);
  for (u32 k = 0; k < MOST_NEW_CELLS && k < cells->count; ++k) {
    if (first + k < capacity) ranges[first + k] = cells->ranges[k];
    blocks[cells->link_places[k]] = from_bits_f((first + k) * kBlockFloats);
  }
  cells->count = 0;
}

KERNEL split_cells(ITEMS, GLOBAL const SortEntry* order, u32 level, u32 workers, u32 capacity,
                   GLOBAL BodyRange* ranges, GLOBAL float* blocks, GLOBAL u32* counters) {
  GLOBAL u32* next_level_blocks = counters + kLevelBlocks + level + 1;
  u32 settled = 0;
  NewCells cells;
  cells.count = 0;
  FOR_ITEMS(worker) {
    const Share share = share_of_level(counters, level, capacity, CHILDREN, worker, workers);
    cells.level_end = share.level_end;
    for (u32 first = share.first; first < share.end; first += CHILDREN) {
      const u32 link_place = first / 8 * kBlockFloats + kLink * 8 + first % 8;
      const u32 mass_place = first / 8 * kBlockFloats + kSourceMass * 8 + first % 8;
      prepare_to_write(blocks + link_place);
      prepare_to_write(blocks + mass_place);
      const BodyRange range = ranges[first / 8];
      if (range.count == 0) continue;  // only after a driver has dropped start_tree
      u32 borders[CHILDREN + 1];
      find_children(order + range.first, range.count, first % 8, borders);
      UNROLL for (u32 k = 0; k < CHILDREN; ++k) {
        BodyRange child;
        child.first = range.first + borders[k];
        child.count = borders[k + 1] - borders[k];
        if (child.count > kLeafBodies) {
          const u32 at = cells.count++ % MOST_NEW_CELLS;
          cells.link_places[at] = link_place + k;
          cells.ranges[at] = child;
        } else {
          settled += child.count;
          // If a driver dropped sum_cells, an old mass would lead the walk from here to the root.
          if (child.count == 0) blocks[mass_place + k] = 0;
          blocks[link_place + k] =
              from_bits_f(child.count == 0 ? 0 : LEAF_LINK | child.first << 3 | (child.count - 1));
        }
      }
      if (cells.count + CHILDREN > MOST_NEW_CELLS)
        give_blocks(&cells, capacity, ranges, blocks, next_level_blocks);
    }
    if (worker == 0 && share.first < share.end && counters[kLevelsUsed] <= level) {
      counters[kLevelsUsed] = level + 1;
    }
  }
  give_blocks(&cells, capacity, ranges, blocks, next_level_blocks);
  if (settled > 0) add_atomically(counters + kBodiesDone, settled);
}
