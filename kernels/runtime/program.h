// The runtime's own kernels: the device check and the GPU sort.
#include "kernels/math.h"

// Goes through every kind of operation that the apps rely on, including the ones that drivers
// like to change: contraction, rounding of roots and quotients, and denormal numbers.
KERNEL known_answers(ITEMS, GLOBAL u64* answers) {
  FOR_LANES(i) {
    const vu64 seed = widen(lane_indices(i));
    const vd x = from_bits_d(((seed << 40) ^ (seed << 23) ^ seed) | bits_d(1.0)) * 7.3;
    const SinCos angle = sin_cos_degrees(x * 41.0);
    const vd y = portable_log(sqrt(x) / (x + 0.1)) + atan2_degrees(angle.sin, angle.cos);
    const vd unfused = x * x - (x * x + 1e-13);
    const vf f = to_float(y);
    const vf single = fma(f, f, -1.5f) + (f * f - (f * f + 1e-3f));
    const vf denormal = f * 1e-21f * 1e-21f;
    store_u64(answers + i, bits_d(y) ^ (bits_d(unfused) >> 3) ^ bits_d(portable_exp(-50.0 * x)) ^
                               widen(bits_f(single)) ^ (widen(bits_f(denormal)) << 32));
  }
}

FUNCTION bool sorts_before(SortEntry a, SortEntry b) {
  return a.key < b.key || (a.key == b.key && a.index < b.index);
}

// The sort is a merge sort in which every entry finds its own place, so no thread waits for
// another. Neighbours search alike when the input is nearly sorted, which keeps them in cache.
KERNEL sort_runs(ITEMS, GLOBAL const SortEntry* in, GLOBAL SortEntry* out, u32 count, u32 run) {
  FOR_ITEMS(i) {
    const SortEntry own = in[i];
    const u32 first = i / run * run;
    const u32 end = count - first < run ? count : first + run;
    u32 place = first;
    for (u32 other = first; other < end; ++other) place += sorts_before(in[other], own);
    out[place] = own;
  }
}

// Merges every kSortWays sorted runs, whose length is a power of two, into one.
KERNEL merge_runs(ITEMS, GLOBAL const SortEntry* in, GLOBAL SortEntry* out, u32 count, u32 run) {
  FOR_ITEMS(i) {
    const SortEntry own = in[i];
    const u32 first = i / run / kSortWays * kSortWays * run;
    u32 found[kSortWays];
    UNROLL for (u32 way = 0; way < kSortWays; ++way) found[way] = 0;
    // The searches advance together, so that their loads overlap. The last probe is repeated
    // because a run has one more place than entries.
    for (u32 reach = run; reach > 0; reach /= 2) {
      const u32 step = (reach + 1) / 2;
      UNROLL for (u32 way = 0; way < kSortWays; ++way) {
        const u32 probe = first + way * run + found[way] + step - 1;
        const SortEntry other = in[probe < count ? probe : i];
        found[way] += sorts_before(other, own) ? step : 0;
      }
    }
    u32 place = first;
    UNROLL for (u32 way = 0; way < kSortWays; ++way) place += found[way];
    out[place] = own;
  }
}

#define KERNELS(X) X(known_answers) X(sort_runs) X(merge_runs)
