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

// The host does not know how many blocks a level has, so `workers` items share them out.
typedef struct {
  u32 first, end;  // this worker's units
  u32 level_end;   // in blocks
} Share;

// A share is a whole number of `packs` of units.
FUNCTION Share share_of_level(GLOBAL const u32* counters, u32 level, u32 capacity,
                              u32 units_per_block, u32 pack, u32 worker, u32 workers) {
  u32 start = 0;
  GPU_UNROLL(30) for (u32 k = 0; k < kMostLevels; ++k) {
    if (k < level) start += counters[kLevelBlocks + k];
  }
  Share share;
  share.level_end = start + counters[kLevelBlocks + level];
  const u32 end =
      share.level_end > capacity || counters[kStalled] ? 0 : share.level_end * units_per_block;
  const u32 each = (counters[kLevelBlocks + level] * units_per_block + workers * pack - 1) /
                   (workers * pack) * pack;
  share.first = start * units_per_block + worker * each;
  share.end = share.first + each < end ? share.first + each : end;
  return share;
}

FUNCTION u32 min_of(u32 a, u32 b) { return a < b ? a : b; }

// borders[k] becomes the number of the range's bodies that come before child k.
FUNCTION void find_children(GLOBAL const SortEntry* entries, u32 count, u32* borders) {
  const u64 differing = entries[0].key ^ entries[count - 1].key;
  UNROLL for (u32 k = 0; k < 8; ++k) borders[k] = differing == 0 ? count * k / 8 : 0;
  borders[8] = count;
  if (differing == 0) return;
  // Levels at which all the bodies share a child are skipped.
  const u32 shift = (63 - leading_zeros(differing)) / 3 * 3;
  // Each border lies within `left` bodies from where it stands. A GPU thread waits for memory at
  // every step, so it probes more places in one.
  const u32 ways = LANES == 1 ? 4 : 2;
  for (u32 left = count; left > 0;) {
    const u32 step = left / ways + 1;
    UNROLL for (u32 k = 1; k < 8; ++k) {
      u32 passed = 0;
      UNROLL for (u32 way = 1; way < ways; ++way) {
        const u32 probe = borders[k] + way * step - 1;
        passed += ((entries[min_of(probe, count - 1)].key >> shift) & 7) < k;
      }
      borders[k] = min_of(borders[k] + passed * step, count);
    }
    left = step - 1;
  }
}

KERNEL split_cells(ITEMS, GLOBAL const SortEntry* order, u32 level, u32 workers, u32 capacity,
                   GLOBAL BodyRange* ranges, GLOBAL float* blocks, GLOBAL u32* counters) {
  FOR_ITEMS(worker) {
    const Share share = share_of_level(counters, level, capacity, 1, 1, worker, workers);
    u32 settled = 0;
    for (u32 block = share.first; block < share.end; ++block) {
      const BodyRange range = ranges[block];
      u32 borders[9];
      find_children(order + range.first, range.count, borders);
      u32 cells = 0;
      UNROLL for (u32 k = 0; k < 8; ++k) cells += borders[k + 1] - borders[k] > kLeafBodies;
      u32 next = share.level_end;
      if (cells > 0) next += add_atomically(counters + kLevelBlocks + level + 1, cells);
      UNROLL for (u32 k = 0; k < 8; ++k) {
        BodyRange child;
        child.first = range.first + borders[k];
        child.count = borders[k + 1] - borders[k];
        u32 link = child.count == 0 ? 0 : LEAF_LINK | child.first << 3 | (child.count - 1);
        if (child.count > kLeafBodies) {
          if (next < capacity) ranges[next] = child;
          link = next++ * kBlockFloats;
        } else {
          settled += child.count;
        }
        blocks[block * kBlockFloats + kLink * 8 + k] = from_bits_f(link);
      }
    }
    if (settled > 0) add_atomically(counters + kBodiesDone, settled);
    if (worker == 0 && share.first < share.end && counters[kLevelsUsed] <= level) {
      counters[kLevelsUsed] = level + 1;
    }
  }
}
