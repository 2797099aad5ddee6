// The tree walk. A team of 32 slots serves a group of 16 bodies. While walking, the slots test the
// children of four cells at once, and list those that may serve; while summing, slot s adds to body
// s % 16 every other entry of a list. The slots are threads on a GPU and lanes on a CPU, and the
// order of every sum is the same on both. Positions are relative to the middle of the group.

#undef SLOT_STEP
#undef PASSES
#undef LIST_CAPACITY
#define SLOT_STEP (TEAM_THREADS * LANES)
#define PASSES (kTeamSlots / SLOT_STEP)
#define FOR_SLOTS(pass) \
  UNROLL for (u32 pass = 0, slot = team_thread(); (pass) < PASSES; ++(pass), slot += SLOT_STEP)
// When the lists are summed changes no result.
#define LIST_CAPACITY (TEAM_THREADS == 1 ? 512 : 96)

// Lists hold indices as the bits of floats, so that one operation appends to any of them.
typedef struct {
  float x[LIST_CAPACITY], y[LIST_CAPACITY], z[LIST_CAPACITY], dark_share[LIST_CAPACITY];
  float detail[LIST_CAPACITY];  // a point's mass; where a quadrupole's Moments are
} SourceList;

enum Verdict { kAsPoint, kAsQuadrupole, kOpenLeaf, kOpenBlock, kVerdicts };

typedef struct {
  SourceList points, quadrupoles;
  // The stack ascends in level, and holds at most 32 blocks of each.
  float blocks[(u32)kTeamSlots * kMostLevels + kMaxLanes];
  float leaves[kTeamSlots + 4 + kMaxLanes];
  // -2 x, -2 y, -2 z, the squared length, and the tolerance's scale, of each target.
  float targets[5][kGroupBodies];
  u32 votes[2][kVerdicts];  // one set is cleared while the other is read
} Walk;

FUNCTION FloatTriple relative_place(GLOBAL const float* rows, u32 row, u32 first, u32 second, u32 slot,
                                    const float* origin) {
  FloatTriple place;
#define RELATIVE(axis)                                                             \
  (load_eights(rows + (kHigh + (axis)) * row, first, second, slot) - origin[axis]) + \
      load_eights(rows + (kLow + (axis)) * row, first, second, slot)
  place.x = RELATIVE(0);
  place.y = RELATIVE(1);
  place.z = RELATIVE(2);
  return place;
}

// To the nearest target. It errs low where the expanded square loses digits.
FUNCTION vf least_squared_distance(LOCAL const Walk* walk, FloatTriple s) {
  vf least = 3e38f;
  UNROLL for (u32 t = 0; t < kGroupBodies; ++t) {
    least = min_f(least, fma(s.z, walk->targets[2][t],
                             fma(s.y, walk->targets[1][t], fma(s.x, walk->targets[0][t], walk->targets[3][t]))));
  }
  return max_f(fma(fma(s.z, s.z, fma(s.y, s.y, s.x * s.x)), 0.999998f, least), 0.0f);
}

// Where this slot's entries go in a list that takes the slots whose votes are set.
FUNCTION u32 place_in_list(u32 length, u32 votes, u32 slot) {
  return length + count_bits(votes & ((1u << slot) - 1));
}

FUNCTION void append_sources(LOCAL SourceList* list, u32 length, u32 votes, u32 slot, FloatTriple place,
                             vf dark_share, vf detail, int refinement) {
  const u32 at = place_in_list(length, votes, slot);
  append_lanes(list->x + at, votes >> slot, place.x);
  append_lanes(list->y + at, votes >> slot, place.y);
  append_lanes(list->z + at, votes >> slot, place.z);
  append_lanes(list->detail + at, votes >> slot, detail);
  if (refinement != kOneSoftening) append_lanes(list->dark_share + at, votes >> slot, dark_share);
}

FUNCTION FloatTriple sum_points(FloatTriple sum, Target target, LOCAL const SourceList* list, u32 first,
                                u32 end, int refinement) {
  GPU_UNROLL for (u32 k = first; k < end; k += 2) {
    const FloatTriple d = offset_to(target, list->x[k], list->y[k], list->z[k]);
    const vf depth = softened_square(d, target, list->dark_share[k], refinement);
    sum = add_scaled(sum, d, over_root_cubed(list->detail[k], depth, refinement));
  }
  return sum;
}

FUNCTION FloatTriple sum_quadrupoles(FloatTriple sum, Target target, LOCAL const SourceList* list,
                                     u32 first, u32 end, GLOBAL const float* blocks, int refinement) {
  for (u32 k = first; k < end; k += 2) {
    const FloatTriple d = offset_to(target, list->x[k], list->y[k], list->z[k]);
    sum = add_quadrupole(sum, d, softened_square(d, target, list->dark_share[k], refinement),
                         *(GLOBAL const Moments*)(blocks + bits_f(list->detail[k])), refinement);
  }
  return sum;
}

// Entry `index` of the `taken` on top of a stack, or 0, which is safe to load from.
FUNCTION u32 taken_link(LOCAL const float* top, u32 taken, u32 index) {
  return index < taken ? bits_f(top[index]) : 0;
}

FUNCTION void walk_group(LOCAL Walk* walk, u32 first_body, GLOBAL double* state, u32 stride,
                         GLOBAL const float* sources, GLOBAL const float* blocks,
                         TreeSettings settings, int refinement) {
  float origin[3];
  UNROLL for (u32 axis = 0; axis < 3; ++axis) {
    origin[axis] = PLANE(sources, kHigh + axis)[first_body + kGroupBodies / 2];
  }
  Target target[PASSES];
  FloatTriple from_points[PASSES];
  FloatTriple from_quadrupoles[PASSES];
  FOR_SLOTS(pass) {
    const u32 t = slot % kGroupBodies;
    const FloatTriple x = relative_place(sources, stride, first_body, first_body + 8, slot, origin);
    const vfmask dark = load_f(PLANE(sources, kDarkShare) + first_body + t) > 0.5f;
    target[pass].place = x;
    target[pass].with_visible = choose_f(dark, (float)settings.softening.mixed, (float)settings.softening.visible);
    target[pass].with_dark = choose_f(dark, (float)settings.softening.dark, (float)settings.softening.mixed);
    from_points[pass].x = from_points[pass].y = from_points[pass].z = 0.0f;
    from_quadrupoles[pass] = from_points[pass];
    if (slot < kGroupBodies) {
      store_local(walk->targets[0] + t, x.x * -2.0f);
      store_local(walk->targets[1] + t, x.y * -2.0f);
      store_local(walk->targets[2] + t, x.z * -2.0f);
      store_local(walk->targets[3] + t, fma(x.z, x.z, fma(x.y, x.y, x.x * x.x)));
      store_local(walk->targets[4] + t,
                  to_float(settings.mass_unit / load_d(PLANE(state, kStrength) + first_body + t)));
    }
  }
  if (team_thread() == 0) {
    walk->blocks[0] = 0;
    UNROLL for (u32 verdict = 0; verdict < kVerdicts; ++verdict) walk->votes[0][verdict] = 0;
  }
  team_barrier();
  float weakest = 0;
  UNROLL for (u32 t = 0; t < kGroupBodies; ++t) {
    if (walk->targets[4][t] > weakest) weakest = walk->targets[4][t];
  }
  const float quadrupole_scale = rough_power(weakest * settings.quadrupole_strictness, 2, 5);
  const float point_scale = rough_power(weakest * settings.point_strictness, 1, 2);

  u32 length[kVerdicts] = {0, 0, 0, 1};
  u32 summed[2] = {0, 0};  // entries of the two source lists
  for (u32 turn = 0; length[kOpenBlock] + length[kOpenLeaf] > 0; turn ^= 1) {
    const bool opens_leaves = length[kOpenLeaf] >= 4 || length[kOpenBlock] == 0;
    const u32 waiting = opens_leaves ? length[kOpenLeaf] : length[kOpenBlock];
    const u32 taken = waiting < 4 ? waiting : 4;
    LOCAL const float* top = (opens_leaves ? walk->leaves : walk->blocks) + (waiting - taken);
    length[kOpenLeaf] -= opens_leaves ? taken : 0;
    length[kOpenBlock] -= opens_leaves ? 0 : taken;

    FloatTriple place[PASSES];
    vf mass[PASSES];
    vf dark_share[PASSES];
    vf link[PASSES];
    vf moments[PASSES];
    FOR_SLOTS(pass) {
      u32 first = taken_link(top, taken, slot / 16 * 2);
      u32 second = taken_link(top, taken, slot / 16 * 2 + 1);
      const vu32 lane = lane_indices(slot);
      const vu32 own = bits_f(choose_f(from_bits_f((lane & 8u) << 24) > 0.0f, from_bits_f(second), from_bits_f(first)));
      const u32 live = (0xFFFFFFFFu >> (32 - 8 * taken) >> slot) & ((1u << LANES) - 1);
      u32 bits[kVerdicts] = {0, 0, 0, 0};
      if (opens_leaves) {
        // Bit k is set if the leaf has a body k.
        const u32 present = ((2u << (first & 7)) - 1) | ((2u << (second & 7)) - 1) << 8;
        bits[kAsPoint] = live & (present >> slot % 16);
        first = (first & ~LEAF_LINK) >> 3;
        second = (second & ~LEAF_LINK) >> 3;
        place[pass] = relative_place(sources, stride, first, second, slot, origin);
        mass[pass] = load_eights(PLANE(sources, kSourceMass), first, second, slot);
        dark_share[pass] = load_eights(PLANE(sources, kDarkShare), first, second, slot);
      } else if (live != 0) {
#define BLOCK_ROW(row) load_eights(blocks + (row) * 8, first, second, slot)
        place[pass] = relative_place(blocks, 8, first, second, slot, origin);
        mass[pass] = BLOCK_ROW(kSourceMass);
        dark_share[pass] = BLOCK_ROW(kDarkShare);
        link[pass] = BLOCK_ROW(kLink);
        moments[pass] = from_bits_f(own + ((lane & 7u) << 3) + (u32)(kMoments * 8));
        const vf depth = least_squared_distance(walk, place[pass]) + settings.least_softening;
        const u32 real = live & lane_bits(mass[pass] > 0.0f);
        const u32 serves = lane_bits(depth >= max_f(BLOCK_ROW(kSize), BLOCK_ROW(kQuadrupoleReach) * quadrupole_scale));
        const u32 as_point = lane_bits(depth >= BLOCK_ROW(kPointReach) * point_scale);
        const u32 is_leaf = lane_bits(from_bits_f((bits_f(link[pass]) & LEAF_LINK) >> 1) > 0.0f);
        bits[kAsPoint] = real & serves & as_point;
        bits[kAsQuadrupole] = real & serves & ~as_point;
        bits[kOpenLeaf] = real & ~serves & is_leaf;
        bits[kOpenBlock] = real & ~serves & ~is_leaf;
      }
      UNROLL for (u32 verdict = 0; verdict < kVerdicts; ++verdict) {
        set_team_bits(&walk->votes[turn][verdict], bits[verdict] << slot);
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
      append_sources(&walk->points, length[kAsPoint], votes[kAsPoint], slot, place[pass], dark_share[pass],
                     mass[pass], refinement);
      if (opens_leaves) continue;
      append_sources(&walk->quadrupoles, length[kAsQuadrupole], votes[kAsQuadrupole], slot, place[pass],
                     dark_share[pass], moments[pass], refinement);
      append_lanes(walk->leaves + place_in_list(length[kOpenLeaf], votes[kOpenLeaf], slot),
                   votes[kOpenLeaf] >> slot, link[pass]);
      append_lanes(walk->blocks + place_in_list(length[kOpenBlock], votes[kOpenBlock], slot),
                   votes[kOpenBlock] >> slot, link[pass]);
    }
    UNROLL for (u32 verdict = 0; verdict < kVerdicts; ++verdict) length[verdict] += count_bits(votes[verdict]);
    team_barrier();

    const u32 room = length[kOpenBlock] + length[kOpenLeaf] > 0 ? LIST_CAPACITY - kTeamSlots : 0;
    if (length[kAsPoint] > room) {
      FOR_SLOTS(pass) {
        from_points[pass] = sum_points(from_points[pass], target[pass], &walk->points,
                                       (slot / kGroupBodies + summed[0]) % 2, length[kAsPoint], refinement);
      }
      summed[0] += length[kAsPoint];
      length[kAsPoint] = 0;
    }
    if (length[kAsQuadrupole] > room) {
      FOR_SLOTS(pass) {
        from_quadrupoles[pass] =
            sum_quadrupoles(from_quadrupoles[pass], target[pass], &walk->quadrupoles,
                            (slot / kGroupBodies + summed[1]) % 2, length[kAsQuadrupole], blocks, refinement);
      }
      summed[1] += length[kAsQuadrupole];
      length[kAsQuadrupole] = 0;
    }
  }

  // The two halves of each sum meet where the stack was.
  FOR_SLOTS(pass) {
    store_local(walk->blocks + slot, from_points[pass].x + from_quadrupoles[pass].x);
    store_local(walk->blocks + kTeamSlots + slot, from_points[pass].y + from_quadrupoles[pass].y);
    store_local(walk->blocks + 2 * kTeamSlots + slot, from_points[pass].z + from_quadrupoles[pass].z);
  }
  team_barrier();
  FOR_SLOTS(pass) {
    if (slot >= kGroupBodies) continue;
    UNROLL for (u32 axis = 0; axis < 3; ++axis) {
      LOCAL const float* halves = walk->blocks + axis * kTeamSlots + slot;
      store_d(PLANE(state, kAcceleration + axis) + first_body + slot,
              to_double(load_local(halves) + load_local(halves + kGroupBodies)) * settings.mass_unit);
    }
  }
}

// Writes each body's self-gravity, or stalls the queue if the rounds did not settle every body.
#define WALK_KERNEL(name, refinement)                                                            \
  KERNEL name(ITEMS, GLOBAL double* state, u32 stride, u32 count, GLOBAL const float* sources,   \
              GLOBAL const float* blocks, TreeSettings settings, GLOBAL u32* counters) {         \
    SHARED Walk walk;                                                                            \
    FOR_TEAMS(group) {                                                                           \
      if (counters[kBodiesDone] == count) {                                                      \
        walk_group(&walk, group * kGroupBodies, state, stride, sources, blocks, settings, refinement); \
      } else if (group == 0 && team_thread() == 0) {                                             \
        counters[kStalled] = 1;                                                                  \
      }                                                                                          \
    }                                                                                            \
  }

WALK_KERNEL(walk_one_softening, kOneSoftening)
WALK_KERNEL(walk_three_softenings, kThreeSoftenings)
WALK_KERNEL(walk_full_precision, kFullPrecision)
