// The part of the kernel language that OpenCL C, CUDA and scalar C++ share: a varying value is
// one number. docs/kernels.md describes the language; lanes.h is its vector form.

#undef LANES
#define LANES 1

typedef double vd;
typedef float vf;
typedef u32 vu32;
typedef u64 vu64;
typedef bool vmask;
typedef bool vfmask;

#undef ONE_LANE_ACCESS
#define ONE_LANE_ACCESS(T, suffix)                                                    \
  FUNCTION T load_##suffix(GLOBAL const T* from) { return *from; }                    \
  FUNCTION void store_##suffix(GLOBAL T* to, T value) { *to = value; }                \
  FUNCTION T gather_##suffix(GLOBAL const T* from, u32 index) { return from[index]; } \
  FUNCTION T choose_##suffix(bool mask, T yes, T no) { return mask ? yes : no; }      \
  FUNCTION T min_##suffix(T a, T b) { return a < b ? a : b; }                         \
  FUNCTION T max_##suffix(T a, T b) { return a > b ? a : b; }

ONE_LANE_ACCESS(double, d)
ONE_LANE_ACCESS(float, f)
ONE_LANE_ACCESS(u32, u32)
ONE_LANE_ACCESS(u64, u64)

FUNCTION bool any_lane(bool mask) { return mask; }
FUNCTION u32 lane_indices(u32 first) { return first; }
FUNCTION float to_float(double x) { return (float)x; }
FUNCTION double to_double(float x) { return (double)x; }
FUNCTION u32 to_index(double x) { return (u32)x; }
FUNCTION u64 widen(u32 x) { return (u64)x; }
FUNCTION u32 low_half(u64 x) { return (u32)x; }
FUNCTION u32 lane_bits_u32(bool mask) { return mask ? 1 : 0; }
FUNCTION bool lanes_of(u32 bits) { return (bits & 1) != 0; }
FUNCTION u32 lane_bits(bool mask) { return mask ? 1 : 0; }

// See lanes.h for these.
FUNCTION float load_eights(GLOBAL const float* from, u32 first_start, u32 second_start, u32 slot) {
  return from[((slot & 8) != 0 ? second_start : first_start) + (slot & 7)];
}
FUNCTION void store_eights(GLOBAL float* to, u32 first_start, u32 second_start, u32 slot,
                           float value) {
  to[((slot & 8) != 0 ? second_start : first_start) + (slot & 7)] = value;
}
FUNCTION void append_lanes(LOCAL float* to, u32 bits, float value) {
  if ((bits & 1) != 0) *to = value;
}
FUNCTION void store_pairs(GLOBAL u64* to, u64 first, u64 second) {
  to[0] = first;
  to[1] = second;
}
FUNCTION void prepare_to_write(GLOBAL const float* place) { (void)place; }
FUNCTION float greatest_lane(float x) { return x; }
FUNCTION float load_private(const float* from) { return *from; }
FUNCTION void store_private(float* to, float value) { *to = value; }
FUNCTION float load_local(LOCAL const float* from) { return *from; }
FUNCTION void store_local(LOCAL float* to, float value) { *to = value; }
FUNCTION void store_local_d(LOCAL double* to, double value) { *to = value; }

#define fma_negated(a, b, c) fma(-(a), b, c)
