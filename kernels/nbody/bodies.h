// The leapfrog. A step reads one state and writes another, so a step that is abandoned, or that
// stalls, leaves the last whole state as it was.

#define PLANE(state, plane) ((state) + (plane) * (u64)stride)

FUNCTION vmask is_dark(vd tag) { return from_bits_d((bits_d(tag) & (u64)1) | bits_d(1.0)) > 1.0; }

FUNCTION Triple kicked(Triple v, Triple a, double dt) { return plus(v, times(a, dt / 2)); }
FUNCTION Triple drifted(Triple x, Triple v, double dt) { return plus(x, times(v, dt)); }

FUNCTION Triple gather_triple(GLOBAL const double* planes, u32 stride, vu32 index) {
  return triple(gather_d(planes, index), gather_d(PLANE(planes, 1), index),
                gather_d(PLANE(planes, 2), index));
}

// The first half kick and the drift, into the given order. The last body fills the last group.
KERNEL move_bodies(ITEMS, GLOBAL const double* before, GLOBAL double* after, u32 stride, u32 count,
                   GLOBAL const SortEntry* order, double dt, GLOBAL const u32* counters) {
  FOR_LANES(i) {
    if (counters[kStalled]) return;
    const vu32 from =
        low_half(gather_u64((GLOBAL const u64*)order, min_u32(lane_indices(i), count - 1) << 1));
    const Triple v = kicked(gather_triple(PLANE(before, kVelocity), stride, from),
                            gather_triple(PLANE(before, kAcceleration), stride, from), dt);
    store_triple(PLANE(after, kVelocity) + i, stride, v);
    store_triple(PLANE(after, kPosition) + i, stride,
                 drifted(gather_triple(PLANE(before, kPosition), stride, from), v, dt));
    store_d(PLANE(after, kMass) + i, gather_d(PLANE(before, kMass), from));
    store_d(PLANE(after, kTag) + i, gather_d(PLANE(before, kTag), from));
    store_d(PLANE(after, kStrength) + i, gather_d(PLANE(before, kStrength), from));
  }
}

// Adds the pull of the sources in [first, end), which the host takes in ascending runs.
KERNEL sum_pairs(ITEMS, GLOBAL double* state, u32 stride, u32 first, u32 end, Softening softening) {
  FOR_LANES(i) {
    const Triple x = load_triple(PLANE(state, kPosition) + i, stride);
    const vmask dark = is_dark(load_d(PLANE(state, kTag) + i));
    const vd with_visible = choose_d(dark, softening.mixed, softening.visible);
    const vd with_dark = choose_d(dark, softening.dark, softening.mixed);
    Triple a = triple(0.0, 0.0, 0.0);
    if (first > 0) a = load_triple(PLANE(state, kAcceleration) + i, stride);
    for (u32 j = first; j < end; ++j) {
      const Triple d = minus(triple(state[j], PLANE(state, 1)[j], PLANE(state, 2)[j]), x);
      vd depth = with_visible;
      if (bits_d(PLANE(state, kTag)[j]) & 1) depth = with_dark;
      depth = fma(d.z, d.z, fma(d.y, d.y, fma(d.x, d.x, depth)));
      const vd pull = PLANE(state, kMass)[j] / (depth * sqrt(depth));
      a = triple(fma(d.x, pull, a.x), fma(d.y, pull, a.y), fma(d.z, pull, a.z));
    }
    store_triple(PLANE(state, kAcceleration) + i, stride, a);
  }
}

// Balances the self-gravity, adds the external field, and gives the second half kick. `scripted` is
// the field of a Lua function, if `has_scripted`.
KERNEL finish_step(ITEMS, GLOBAL double* state, u32 stride, u32 count,
                   GLOBAL const Vector* imbalance, GLOBAL const Component* components,
                   GLOBAL const double* tables, Cloud cloud, Moment moment,
                   GLOBAL const double* scripted, u32 has_scripted, double dt,
                   GLOBAL u32* counters) {
  FOR_LANES(i) {
    if (counters[kStalled]) return;
    const Triple x = load_triple(PLANE(state, kPosition) + i, stride);
    Triple a = load_triple(PLANE(state, kAcceleration) + i, stride);
    const vd strength = sqrt(inner(a, a));
    store_d(PLANE(state, kStrength) + i, strength);
    a = minus(a, times(broadcast(*imbalance), strength));
    a = plus(a, has_scripted ? load_triple(scripted + i, stride)
                             : galaxy_field(components, tables, moment, x));
    if (cloud.profile != kNoCloud) {
      a = plus(a, cloud_pull(cloud, minus(broadcast(moment.cloud_position), x)));
      a = plus(a, broadcast(moment.frame_acceleration));
    }
    store_triple(PLANE(state, kAcceleration) + i, stride, a);
    GLOBAL double* v = PLANE(state, kVelocity) + i;
    store_triple(v, stride, kicked(load_triple(v, stride), a, dt));
    if (i + LANES >= count) ++counters[kStepsDone];
  }
}

KERNEL keep_frame(ITEMS, GLOBAL const double* state, u32 stride, GLOBAL double* frames,
                  u32 frames_stride, u32 first) {
  FOR_LANES(i) {
    UNROLL for (u32 plane = 0; plane < kFramePlanes; ++plane)
        store_d(frames + (u64)plane * frames_stride + first + i, load_d(PLANE(state, plane) + i));
  }
}
