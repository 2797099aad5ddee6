// The kernel language in OpenCL C 1.2. The host defines TEAM_THREADS.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define STARWAKE_DEVICE
typedef uint u32;
typedef ulong u64;

#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define FUNCTION static inline
#define COLD_FUNCTION static
#define KERNEL __kernel void
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define TABLE __constant
#define UNROLL _Pragma("unroll")

#define thread_index() ((u32)get_global_id(0))
#define team_index() ((u32)get_group_id(0))
#define team_thread() ((u32)get_local_id(0))
#define team_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define add_atomically(counter, amount) atomic_add(counter, amount)
#define set_team_bits(word, bits) atomic_or(word, bits)
#define count_bits(x) popcount(x)
#define leading_zeros(x) ((u32)clz(x))
#define bits_d(x) as_ulong(x)
#define from_bits_d(x) as_double(x)
#define bits_f(x) as_uint(x)
#define from_bits_f(x) as_float(x)

FUNCTION u64 min_high_half(u64 x, u32 limit) {
  return upsample(min((u32)(x >> 32), limit), (u32)x);
}

#include "kernels/dialect/gpu.h"
