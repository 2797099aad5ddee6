// The slots of a team, which are threads on a GPU and lanes on a CPU.

#undef SLOT_STEP
#undef PASSES
#define SLOT_STEP (TEAM_THREADS * LANES)
#define PASSES (kTeamSlots / SLOT_STEP)
// Unrolling one thread's 32 passes would gain little, and take a compiler minutes.
#undef UNROLL_PASSES
#if SLOT_STEP > 1
#define UNROLL_PASSES UNROLL
#else
#define UNROLL_PASSES
#endif
#define FOR_SLOTS(pass)                                                   \
  UNROLL_PASSES for (u32 pass = 0, slot = team_thread(); (pass) < PASSES; \
                     ++(pass), slot += SLOT_STEP)

// slot, slot + 1, ... as real numbers.
FUNCTION vd slot_numbers(u32 slot) {
  return from_bits_d(widen(lane_indices(slot)) | bits_d(0x1p52)) - 0x1p52;
}

// Each row holds one value from every slot. Gives every thread the rows' totals.
FUNCTION void add_up_slots(LOCAL const double* rows, u32 row_count, double* totals) {
  team_barrier();
  UNROLL for (u32 row = 0; row < row_count; ++row) {
    double sums[4] = {0, 0, 0, 0};
    for (u32 k = row * kTeamSlots; k < (row + 1) * kTeamSlots; k += 4) {
      UNROLL for (u32 j = 0; j < 4; ++j) sums[j] += rows[k + j];
    }
    totals[row] = (sums[0] + sums[2]) + (sums[1] + sums[3]);
  }
  team_barrier();
}
