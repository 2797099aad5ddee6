// Means and dispersions with the outliers clipped. A team takes one set of values through all the
// rounds, and each of its threads follows them alike.

// The values that count, on up to three axes. They are measured from `origin`, which lies among
// them, so that their squares keep their digits.
typedef struct {
  double origin[3], low[3], high[3];
} Window;

// The count, then each axis's sum and sum of squares.
typedef struct {
  double of[7];
} Sums;

FUNCTION Window open_window() {
  Window window;
  UNROLL for (u32 axis = 0; axis < 3; ++axis) {
    window.origin[axis] = 0;
    window.low[axis] = -INFINITE;
    window.high[axis] = INFINITE;
  }
  return window;
}

FUNCTION double mean_of(Sums sums, u32 axis) { return sums.of[1 + 2 * axis] / sums.of[0]; }

FUNCTION double variance_of(Sums sums, u32 axis) {
  const double squares = sums.of[2 + 2 * axis] - sums.of[1 + 2 * axis] * mean_of(sums, axis);
  return squares > 0 ? squares / (sums.of[0] - 1) : 0;
}

FUNCTION Sums sums_within(LOCAL double* rows, GLOBAL const double* values, u32 stride, u32 axes,
                          u32 count, Window window) {
  FOR_SLOTS(pass) {
    vd sum[7] = {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
    GPU_UNROLL(8) for (u32 i = 0; i < count; i += kTeamSlots) {
      vmask kept = slot_numbers(slot) < (double)(count - i);
      vd x[3];
      UNROLL for (u32 axis = 0; axis < axes; ++axis) {
        x[axis] = load_d(values + (u64)axis * stride + i + slot) - window.origin[axis];
        kept = kept && x[axis] > window.low[axis] && x[axis] < window.high[axis];
      }
      sum[0] += choose_d(kept, 1.0, 0.0);
      UNROLL for (u32 axis = 0; axis < axes; ++axis) {
        const vd own = choose_d(kept, x[axis], 0.0);
        sum[1 + 2 * axis] += own;
        sum[2 + 2 * axis] = fma(own, own, sum[2 + 2 * axis]);
      }
    }
    UNROLL for (u32 k = 0; k <= 2 * axes; ++k) store_local_d(rows + k * kTeamSlots + slot, sum[k]);
  }
  Sums sums;
  add_up_slots(rows, 1 + 2 * axes, sums.of);
  return sums;
}

// Each round clips the whole bin afresh. Ten values or fewer measure nothing.
FUNCTION Clipped clipped_bin(LOCAL double* rows, GLOBAL const double* values, u32 count,
                             Clip clip) {
  const double fewest = 11;
  Clipped found = {0, -1, 0, 0};
  Window window = open_window();
  window.origin[0] = values[0];
  Sums kept = {{0, 0, 0, 0, 0, 0, 0}};
  // Round 0 clips nothing.
  bool goes_on = count >= fewest;
  for (int round = 0; goes_on; ++round) {
    const Sums next = sums_within(rows, values, 0, 1, count, window);
    const bool is_settled = round > 1 && next.of[0] == kept.of[0] && next.of[1] == kept.of[1] &&
                            next.of[2] == kept.of[2];
    kept = next;
    const double n = kept.of[0];
    if (n >= fewest) {
      found.dispersion = sqrt((round == 0 ? 1 : clip.correction) * variance_of(kept, 0));
      found.dispersion_error = found.dispersion * sqrt((n + 1) / (n * (n - 1)));
    }
    window.low[0] = mean_of(kept, 0) - clip.sigmas * found.dispersion;
    window.high[0] = mean_of(kept, 0) + clip.sigmas * found.dispersion;
    goes_on = round < clip.rounds && n > 0 && !is_settled;
  }
  if (kept.of[0] >= fewest) {
    found.mean = window.origin[0] + mean_of(kept, 0);
    found.mean_error = found.dispersion / sqrt(kept.of[0]);
  }
  return found;
}

// An item is one of the first `planes` observed quantities in one row of one frame.
KERNEL clip_rows(ITEMS, Binning binning, GLOBAL const BodyRange* buckets,
                 GLOBAL const double* observed, u32 planes, GLOBAL const Clip* clips,
                 GLOBAL Clipped* results) {
  SHARED double rows[3 * kTeamSlots];
  FOR_TEAMS(item) {
    const u32 plane = item % planes;
    const u32 row = item / planes;
    const BodyRange range = buckets[row + row / (binning.buckets - 1)];
    const Clipped found =
        clipped_bin(rows, observed + (u64)plane * binning.member_stride + range.first, range.count,
                    clips[plane]);
    if (team_thread() == 0) results[item] = found;
  }
}

// Of each frame's first `bucket_count` buckets. A body that is clipped on any axis stays out.
KERNEL clip_momenta(ITEMS, Binning binning, GLOBAL const BodyRange* buckets, u32 bucket_count,
                    GLOBAL const double* observed, Clip clip, GLOBAL ClippedMomentum* results) {
  SHARED double rows[7 * kTeamSlots];
  FOR_TEAMS(frame) {
    const u32 first = frame * binning.frame_members;
    const BodyRange last = buckets[frame * binning.buckets + bucket_count - 1];
    const u32 count = last.first >= first ? last.first + last.count - first : 0;
    Window window = open_window();
    ClippedMomentum found = {0, {0, 0, 0}, {0, 0, 0}};
    // Round -1 finds the origin, and round 0 clips nothing.
    bool goes_on = true;
    for (int round = -1; goes_on; ++round) {
      const Sums kept =
          sums_within(rows, observed + first, binning.member_stride, 3, count, window);
      goes_on = round < clip.rounds && kept.of[0] >= 2 && (round < 2 || kept.of[0] < found.count);
      found.count = kept.of[0];
      UNROLL for (u32 axis = 0; axis < 3; ++axis) {
        const double mean = mean_of(kept, axis);
        found.mean[axis] = window.origin[axis] + mean;
        found.error[axis] = (round > 0 ? clip.correction : 1) * sqrt(variance_of(kept, axis));
        const double reach = round < 0 ? INFINITE : clip.sigmas * found.error[axis];
        if (round < 0) window.origin[axis] = mean;
        if (mean - reach > window.low[axis]) window.low[axis] = mean - reach;
        if (mean + reach < window.high[axis]) window.high[axis] = mean + reach;
      }
    }
    if (team_thread() == 0) results[frame] = found;
  }
}
