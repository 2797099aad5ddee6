// A tree's forces do not cancel in pairs, so a dwarf would push itself along. The imbalance is the
// sum of m a over the sum of m |a|. Taking |a| times that from every body makes the forces cancel,
// and changes each by no more than the mean relative error.

// Segment s gets its sums of m a and m |a| in four planes of `segments` values.
KERNEL sum_forces(ITEMS, GLOBAL const double* state, u32 stride, u32 count, u32 length,
                  u32 segments, GLOBAL double* sums) {
  SHARED double rows[4 * kTeamSlots];
  FOR_TEAMS(segment) {
    const u32 first = segment * length;
    const u32 end = count - first < length ? count : first + length;
    FOR_SLOTS(pass) {
      Triple force = triple(0.0, 0.0, 0.0);
      vd size = 0.0;
      GPU_UNROLL(4) for (u32 i = first; i < end; i += kTeamSlots) {
        const Triple own = times(load_triple(PLANE(state, kAcceleration) + i + slot, stride),
                                 load_d(PLANE(state, kMass) + i + slot));
        const vmask is_body = slot_numbers(slot) < (double)(end - i);
        force = plus(force, triple(choose_d(is_body, own.x, 0.0), choose_d(is_body, own.y, 0.0),
                                   choose_d(is_body, own.z, 0.0)));
        size += choose_d(is_body, sqrt(inner(own, own)), 0.0);
      }
      store_local_d(rows + slot, force.x);
      store_local_d(rows + kTeamSlots + slot, force.y);
      store_local_d(rows + 2 * kTeamSlots + slot, force.z);
      store_local_d(rows + 3 * kTeamSlots + slot, size);
    }
    double totals[4];
    add_up_slots(rows, 4, totals);
    if (team_thread() == 0) {
      UNROLL for (u32 k = 0; k < 4; ++k) sums[k * segments + segment] = totals[k];
    }
  }
}

// One team. `segments` is a multiple of its slots, and the sums of unused ones are zero.
KERNEL find_imbalance(ITEMS, GLOBAL const double* sums, u32 segments, GLOBAL Vector* imbalance) {
  SHARED double rows[4 * kTeamSlots];
  FOR_TEAMS(team) {
    FOR_SLOTS(pass) {
      vd sum[4] = {0.0, 0.0, 0.0, 0.0};
      GPU_UNROLL(4) for (u32 i = slot; i < segments; i += kTeamSlots) {
        UNROLL for (u32 k = 0; k < 4; ++k) sum[k] += load_d(sums + k * segments + i);
      }
      UNROLL for (u32 k = 0; k < 4; ++k) store_local_d(rows + k * kTeamSlots + slot, sum[k]);
    }
    double totals[4];
    add_up_slots(rows, 4, totals);
    if (team_thread() == 0) {
      const double scale = totals[3] > 1e-300 ? 1 / totals[3] : 0;
      imbalance[team].x = totals[0] * scale;
      imbalance[team].y = totals[1] * scale;
      imbalance[team].z = totals[2] * scale;
    }
  }
}
