// The tree walk. A team of 32 slots serves a group of 16 bodies. At each turn the slots test the
// children of four cells. A far child goes into the slot's own expansion, and a nearer one onto a
// list; slot s then adds to body s % 16 every other entry of each list. The slots are threads on a
// GPU and lanes on a CPU, and the order of every sum is the same on both.
// Positions are relative to the middle of the group.

#undef LIST_CAPACITY
// When the lists are summed changes no result.
#define LIST_CAPACITY (LANES > 1 ? 400 : 64)

// Lists hold indices as the bits of floats, so that one operation appends to any of them.
typedef struct {
  float x[LIST_CAPACITY], y[LIST_CAPACITY], z[LIST_CAPACITY], dark_share[LIST_CAPACITY];
  float
      detail[LIST_CAPACITY];  // a point's mass; a quadrupole's place in the first row of its block
} SourceList;

enum Verdict { kAsPoint, kAsQuadrupole, kOpenLeaf, kOpenBlock, kVerdicts };

typedef struct ALIGNED(16) {
  // -2 x, -2 y, -2 z and the squared length of each target; then what else the team must share.
  float targets[5][kGroupBodies];
  SourceList lists[2];
  // The stack ascends in level, and holds at most 32 blocks of each.
  float blocks[(u32)kTeamSlots * kMostLevels + kMaxLanes];
  float leaves[kTeamSlots + 4 + kMaxLanes];
  u32 votes[2][kVerdicts];  // one set is cleared while the other is read
} Walk;

// The squared distances from which a child may serve this group, over the child's own measures.
typedef struct {
  vf quadrupole, point, expansion, edge;
  vf expansion_floor;  // from the origin
} Reaches;

FUNCTION FloatTriple relative_place(GLOBAL const float* rows, u32 row, u32 first, u32 second,
                                    u32 slot, const float* origin) {
#define RELATIVE(axis)                                                               \
  (load_eights(rows + (kHigh + (axis)) * row, first, second, slot) - origin[axis]) + \
      load_eights(rows + (kLow + (axis)) * row, first, second, slot)
  return float_triple(RELATIVE(0), RELATIVE(1), RELATIVE(2));
}

// To the nearest target. It errs low where the expanded square loses digits.
FUNCTION vf least_squared_distance(LOCAL const Walk* walk, FloatTriple s, vf squared_length) {
  vf least[2] = {3e38f, 3e38f};  // two chains, which overlap
  UNROLL for (u32 t = 0; t < kGroupBodies; ++t) {
    least[t % 2] = min_f(
        least[t % 2],
        fma(s.z, walk->targets[2][t],
            fma(s.y, walk->targets[1][t], fma(s.x, walk->targets[0][t], walk->targets[3][t]))));
  }
  return max_f(fma(squared_length, 0.999998f, min_f(least[0], least[1])), 0.0f);
}

// Where this slot's entries go in a list that takes the slots whose votes are set.
FUNCTION u32 place_in_list(u32 length, u32 votes, u32 slot) {
  return length + count_bits(votes & ((1u << slot) - 1));
}

FUNCTION void append_sources(LOCAL SourceList* list, u32 length, u32 votes, u32 slot,
                             FloatTriple place, vf dark_share, vf detail, int refinement) {
  const u32 at = place_in_list(length, votes, slot);
  append_lanes(list->x + at, votes >> slot, place.x);
  append_lanes(list->y + at, votes >> slot, place.y);
  append_lanes(list->z + at, votes >> slot, place.z);
  append_lanes(list->detail + at, votes >> slot, detail);
  if (refinement != kOneSoftening) append_lanes(list->dark_share + at, votes >> slot, dark_share);
}

#define QUADRUPOLE(ROW)                                                                       \
  {                                                                                           \
    ROW(kSourceMass), ROW(kMoments), ROW(kMoments + 1), ROW(kMoments + 2), ROW(kMoments + 3), \
        ROW(kMoments + 4), ROW(kMoments + 5)                                                  \
  }

FUNCTION FloatTriple sum_list(FloatTriple start, Target target, LOCAL const SourceList* list,
                              int verdict, u32 first, u32 end, GLOBAL const float* blocks,
                              int refinement) {
  FloatTriple sum = start;
  GPU_UNROLL(4) for (u32 k = first; k < end; k += 2) {
    const FloatTriple d = offset_to(target, list->x[k], list->y[k], list->z[k]);
    const vf depth = softened_square(d, target, list->dark_share[k], refinement);
    if (verdict == kAsPoint) {
      sum = add_scaled(sum, d, over_root_cubed(list->detail[k], depth, refinement));
    } else {
#define LISTED_ROW(row) blocks[bits_f(list->detail[k]) + (row)*8]
      const Quadrupole q = QUADRUPOLE(LISTED_ROW);
      sum = add_pull(sum, d, quadrupole_pull(d, depth, q, refinement));
    }
  }
  return sum;
}

// Entry `index` of the `taken` on top of a stack, or 0, which is safe to load from.
FUNCTION u32 taken_link(LOCAL const float* top, u32 taken, u32 index) {
  return index < taken ? bits_f(top[index]) : 0;
}

// The group's mean place. If the group ends with far-flung bodies, that would leave the others too
// few digits, so it is then the first body's place.
FUNCTION void find_origin(GLOBAL const float* group, u32 stride, float* origin) {
  float first_size = 0;
  float last_size = 0;
  UNROLL for (u32 axis = 0; axis < 3; ++axis) {
    GLOBAL const float* high = PLANE(group, kHigh + axis);
    float sums[4];
    UNROLL for (u32 j = 0; j < 4; ++j) sums[j] =
        (high[j] + high[j + 4]) + (high[j + 8] + high[j + 12]);
    origin[axis] = ((sums[0] + sums[2]) + (sums[1] + sums[3])) * (1.0f / 16);
    first_size += fabs(high[0]);
    last_size += fabs(high[kGroupBodies - 1]);
  }
  if (last_size <= 16 * first_size) return;
  UNROLL for (u32 axis = 0; axis < 3; ++axis) origin[axis] = PLANE(group, kHigh + axis)[0];
}

// Loads the group, and returns this slot's target.
FUNCTION Target share_targets(LOCAL Walk* walk, u32 slot, u32 first_body,
                              GLOBAL const double* state, u32 stride, GLOBAL const float* sources,
                              const float* origin, TreeSettings settings) {
  const u32 t = slot % kGroupBodies;
  const FloatTriple x = relative_place(sources, stride, first_body, first_body + 8, slot, origin);
  if (slot < kGroupBodies) {
    store_local(walk->targets[0] + t, x.x * -2.0f);
    store_local(walk->targets[1] + t, x.y * -2.0f);
    store_local(walk->targets[2] + t, x.z * -2.0f);
    store_local(walk->targets[3] + t, float_inner(x, x));
    store_local(walk->targets[4] + t, to_float(load_d(PLANE(state, kStrength) + first_body + t) *
                                               settings.per_mass_unit));
  }
  const vfmask dark = load_f(PLANE(sources, kDarkShare) + first_body + t) > 0.5f;
  Target target;
  target.place = x;
  target.with_visible = choose_f(dark, settings.softenings[1], settings.softenings[0]);
  target.with_dark = choose_f(dark, settings.softenings[2], settings.softenings[1]);
  return target;
}

// The tolerance is a share of the least self-gravity in the group.
FUNCTION Reaches reaches_of(LOCAL const Walk* walk, TreeSettings settings) {
  float weakest = 1e30f;
  float spread = 0;
  UNROLL for (u32 t = 0; t < kGroupBodies; ++t) {
    weakest = walk->targets[4][t] < weakest ? walk->targets[4][t] : weakest;
    spread = walk->targets[3][t] > spread ? walk->targets[3][t] : spread;
  }
  const vf root = quick_reciprocal_root(weakest + 1e-30f);
  // An expansion has one softening for all. That errs as a wider group would, but always one way.
  const float width = spread + 16 * settings.softening_contrast;
  Reaches reaches;
  reaches.quadrupole = rough_two_fifths_power(root * root * settings.quadrupole_strictness);
  reaches.point = rough_root(root * root * settings.point_strictness);
  reaches.expansion = root * root * (settings.expansion_strictness * width);
  reaches.edge = rough_root(root * root * settings.edge_strictness);
  reaches.expansion_floor = 1.5f * width;
  return reaches;
}

// What a slot holds between its vote and the appending.
typedef struct {
  FloatTriple place;
  vf mass, dark_share, link, index;
  u32 votes[kVerdicts];
} Finding;

FUNCTION Finding open_leaves(GLOBAL const float* sources, u32 stride, u32 first_link,
                             u32 second_link, u32 slot, u32 live, const float* origin) {
  const u32 first = (first_link & ~LEAF_LINK) >> 3;
  const u32 second = (second_link & ~LEAF_LINK) >> 3;
  const u32 bodies = ((2u << (first_link & 7)) - 1) | ((2u << (second_link & 7)) - 1) << 8;
  Finding found;
  found.place = relative_place(sources, stride, first, second, slot, origin);
  found.mass = load_eights(PLANE(sources, kSourceMass), first, second, slot);
  found.dark_share = load_eights(PLANE(sources, kDarkShare), first, second, slot);
  found.votes[kAsPoint] = live & (bodies >> slot % 16);
  found.votes[kAsQuadrupole] = found.votes[kOpenLeaf] = found.votes[kOpenBlock] = 0;
  return found;
}

FUNCTION Finding open_blocks(LOCAL const Walk* walk, GLOBAL const float* blocks, u32 first,
                             u32 second, u32 slot, u32 live, const float* origin, Reaches reaches,
                             TreeSettings settings, Expansion* expansion, int refinement) {
#define BLOCK_ROW(row) load_eights(blocks + (row)*8, first, second, slot)
  Finding found;
  found.place = relative_place(blocks, 8, first, second, slot, origin);
  found.mass = BLOCK_ROW(kSourceMass);
  found.dark_share = BLOCK_ROW(kDarkShare);
  found.link = BLOCK_ROW(kLink);
  const vu32 lane = lane_indices(slot);
  found.index = from_bits_f(choose_u32((lane & 8u) == 0u, first, second) + (lane & 7u));

  const vf from_origin = float_inner(found.place, found.place);
  const vf depth =
      least_squared_distance(walk, found.place, from_origin) + settings.least_softening;
  const vf radius = BLOCK_ROW(kRadius);
  const vfmask is_real = found.mass > choose_f(lanes_of(live), 0.0f, 3e38f);
  // However strong the group's own field, a cell never serves a body within its radius.
  const vf clearance = radius + min_f(BLOCK_ROW(kEdgeReach) * reaches.edge, radius);
  const vfmask serves =
      depth >= max_f(clearance * clearance, BLOCK_ROW(kQuadrupoleReach) * reaches.quadrupole);
  const vfmask is_far = is_real && serves &&
                        from_origin + settings.least_softening >= reaches.expansion_floor &&
                        depth * depth >= found.mass * reaches.expansion;
  const u32 listed = lane_bits(is_real && serves && !is_far);
  const u32 opened = lane_bits(is_real && !serves);
  const u32 as_point = lane_bits(depth >= BLOCK_ROW(kPointReach) * reaches.point);
  const u32 is_leaf = lane_bits_u32(bits_f(found.link) >> 31 == 1u);
  found.votes[kAsPoint] = listed & as_point;
  found.votes[kAsQuadrupole] = listed & ~as_point;
  found.votes[kOpenLeaf] = opened & is_leaf;
  found.votes[kOpenBlock] = opened & ~is_leaf;

  if (lane_bits(is_far) != 0) {
    // The other lanes add a zero, which changes nothing.
    Quadrupole q = QUADRUPOLE(BLOCK_ROW);
    q.mass = choose_f(is_far, q.mass, 0.0f);
    const vf softened =
        from_origin + (settings.least_softening + settings.softening_contrast * 0.5f);
    *expansion =
        add_to_expansion(*expansion, found.place, choose_f(is_far, softened, 1e20f), q, refinement);
  }
  return found;
}

// The slots' sums meet where the stack was.
FUNCTION void store_accelerations(LOCAL Walk* walk, const Target* target, const FloatTriple* near,
                                  const Expansion* far, GLOBAL double* accelerations, u32 stride,
                                  double mass_unit) {
  LOCAL float* rows = walk->blocks;
  FOR_SLOTS(pass) {
    UNROLL for (u32 term = 0; term < kExpansionTerms; ++term)
        store_local(rows + term * kTeamSlots + slot, far[pass].term[term]);
    store_local(rows + kExpansionTerms * (u32)kTeamSlots + slot, near[pass].x);
    store_local(rows + (kExpansionTerms + 1) * (u32)kTeamSlots + slot, near[pass].y);
    store_local(rows + (kExpansionTerms + 2) * (u32)kTeamSlots + slot, near[pass].z);
  }
  team_barrier();
  for (u32 term = team_thread(); term < kExpansionTerms; term += TEAM_THREADS) {
    LOCAL const float* row = rows + term * kTeamSlots;
    float sums[4] = {0, 0, 0, 0};
    UNROLL for (u32 k = 0; k < 8; ++k) {
      UNROLL for (u32 j = 0; j < 4; ++j) sums[j] += row[4 * k + j];
    }
    walk->targets[4][term] = (sums[0] + sums[2]) + (sums[1] + sums[3]);
  }
  team_barrier();
  FOR_SLOTS(pass) {
    if (slot >= kGroupBodies) continue;
    const FloatTriple a = expansion_at(walk->targets[4], target[pass].place);
    UNROLL for (u32 axis = 0; axis < 3; ++axis) {
      LOCAL const float* halves = rows + (kExpansionTerms + axis) * kTeamSlots + slot;
      const vf sum = (load_local(halves) + load_local(halves + kGroupBodies)) + (axis == 0   ? a.x
                                                                                 : axis == 1 ? a.y
                                                                                             : a.z);
      store_d(PLANE(accelerations, axis) + slot, to_double(sum) * mass_unit);
    }
  }
}

FUNCTION void walk_group(LOCAL Walk* walk, u32 first_body, GLOBAL double* state, u32 stride,
                         GLOBAL const float* sources, GLOBAL const float* blocks,
                         TreeSettings settings, int refinement) {
  float origin[3];
  find_origin(sources + first_body, stride, origin);
  Target target[PASSES];
  FloatTriple near[2][PASSES];
  Expansion far[PASSES];
  FOR_SLOTS(pass) {
    target[pass] = share_targets(walk, slot, first_body, state, stride, sources, origin, settings);
    near[kAsPoint][pass] = near[kAsQuadrupole][pass] = float_triple(0.0f, 0.0f, 0.0f);
    UNROLL for (u32 term = 0; term < kExpansionTerms; ++term) far[pass].term[term] = 0.0f;
  }
  if (team_thread() == 0) {
    walk->blocks[0] = 0;
    UNROLL for (u32 verdict = 0; verdict < kVerdicts; ++verdict) walk->votes[0][verdict] = 0;
  }
  team_barrier();
  const Reaches reaches = reaches_of(walk, settings);

  u32 length[kVerdicts] = {0, 0, 0, 1};
  u32 summed[2] = {0, 0};  // entries of the two source lists
  for (u32 turn = 0; length[kOpenBlock] + length[kOpenLeaf] > 0; turn ^= 1) {
    const bool takes_leaves = length[kOpenLeaf] >= 4 || length[kOpenBlock] == 0;
    const u32 waiting = takes_leaves ? length[kOpenLeaf] : length[kOpenBlock];
    const u32 taken = waiting < 4 ? waiting : 4;
    LOCAL const float* top = (takes_leaves ? walk->leaves : walk->blocks) + (waiting - taken);
    length[kOpenLeaf] -= takes_leaves ? taken : 0;
    length[kOpenBlock] -= takes_leaves ? 0 : taken;

    Finding found[PASSES];
    FOR_SLOTS(pass) {
      const u32 first = taken_link(top, taken, slot / 16 * 2);
      const u32 second = taken_link(top, taken, slot / 16 * 2 + 1);
      const u32 live = (0xFFFFFFFFu >> (32 - 8 * taken) >> slot) & ((1u << LANES) - 1);
      if (takes_leaves || live == 0) {
        found[pass] = open_leaves(sources, stride, takes_leaves ? first : 0,
                                  takes_leaves ? second : 0, slot, live, origin);
      } else {
        found[pass] = open_blocks(walk, blocks, first, second, slot, live, origin, reaches,
                                  settings, &far[pass], refinement);
      }
      UNROLL for (u32 verdict = 0; verdict < kVerdicts; ++verdict) {
        set_team_bits(&walk->votes[turn][verdict], found[pass].votes[verdict] << slot);
      }
    }
    team_barrier();

    u32 votes[kVerdicts];
    UNROLL for (u32 verdict = 0; verdict < kVerdicts; ++verdict) {
      votes[verdict] = walk->votes[turn][verdict];
      if (team_thread() == 0) walk->votes[turn ^ 1][verdict] = 0;
    }
    FOR_SLOTS(pass) {
      if (slot >= 8 * taken) continue;
      append_sources(&walk->lists[kAsPoint], length[kAsPoint], votes[kAsPoint], slot,
                     found[pass].place, found[pass].dark_share, found[pass].mass, refinement);
      if (takes_leaves) continue;
      append_sources(&walk->lists[kAsQuadrupole], length[kAsQuadrupole], votes[kAsQuadrupole], slot,
                     found[pass].place, found[pass].dark_share, found[pass].index, refinement);
      append_lanes(walk->leaves + place_in_list(length[kOpenLeaf], votes[kOpenLeaf], slot),
                   votes[kOpenLeaf] >> slot, found[pass].link);
      append_lanes(walk->blocks + place_in_list(length[kOpenBlock], votes[kOpenBlock], slot),
                   votes[kOpenBlock] >> slot, found[pass].link);
    }
    UNROLL for (u32 verdict = 0; verdict < kVerdicts; ++verdict) length[verdict] +=
        count_bits(votes[verdict]);
    team_barrier();

    const u32 room = length[kOpenBlock] + length[kOpenLeaf] > 0 ? LIST_CAPACITY - kTeamSlots : 0;
    UNROLL for (int list = kAsPoint; list <= kAsQuadrupole; ++list) {
      if (length[list] <= room) continue;
      FOR_SLOTS(pass) {
        near[list][pass] =
            sum_list(near[list][pass], target[pass], &walk->lists[list], list,
                     (slot / kGroupBodies + summed[list]) % 2, length[list], blocks, refinement);
      }
      summed[list] += length[list];
      length[list] = 0;
    }
  }
  FOR_SLOTS(pass)
    near[kAsPoint][pass] = add_scaled(near[kAsPoint][pass], near[kAsQuadrupole][pass], 1.0f);
  store_accelerations(walk, target, near[kAsPoint], far, PLANE(state, kAcceleration) + first_body,
                      stride, settings.mass_unit);
}

// Writes each body's self-gravity, or stalls the queue if the rounds did not settle every body.
#define WALK_KERNEL(name, refinement)                                                          \
  KERNEL name(ITEMS, GLOBAL double* state, u32 stride, u32 count, GLOBAL const float* sources, \
              GLOBAL const float* blocks, TreeSettings settings, GLOBAL u32* counters) {       \
    SHARED Walk walk;                                                                          \
    FOR_TEAMS(group) {                                                                         \
      if (counters[kBodiesDone] == count) {                                                    \
        walk_group(&walk, group* kGroupBodies, state, stride, sources, blocks, settings,       \
                   refinement);                                                                \
      } else if (group == 0 && team_thread() == 0) {                                           \
        counters[kStalled] = 1;                                                                \
      }                                                                                        \
    }                                                                                          \
  }

WALK_KERNEL(walk_one_softening, kOneSoftening)
WALK_KERNEL(walk_three_softenings, kThreeSoftenings)
WALK_KERNEL(walk_full_precision, kFullPrecision)
