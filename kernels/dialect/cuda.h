// The kernel language in CUDA, for NVRTC with --fmad=false. The host defines TEAM_THREADS.
#define STARWAKE_DEVICE
typedef unsigned int u32;
typedef unsigned long long u64;

#define ALIGNED(bytes) alignas(bytes)
#define FUNCTION static __device__ __forceinline__
#define COLD_FUNCTION static __device__ __noinline__
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define TABLE static __constant__ const
#define UNROLL _Pragma("unroll")

#define thread_index() (blockIdx.x * blockDim.x + threadIdx.x)
#define team_index() blockIdx.x
#define team_thread() threadIdx.x
#define team_barrier() __syncwarp()
#define add_atomically(counter, amount) atomicAdd(counter, amount)
#define set_team_bits(word, bits) (*(word) = __ballot_sync(0xFFFFFFFFu, (bits) != 0))
#define count_bits(x) ((u32)__popc(x))
#define leading_zeros(x) ((u32)__clzll((long long)(x)))
#define bits_d(x) ((u64)__double_as_longlong(x))
#define from_bits_d(x) __longlong_as_double((long long)(x))
#define bits_f(x) __float_as_uint(x)
#define from_bits_f(x) __uint_as_float(x)

FUNCTION u64 min_high_half(u64 x, u32 limit) {
  const double halves = from_bits_d(x);
  return bits_d(__hiloint2double(min((u32)__double2hiint(halves), limit), __double2loint(halves)));
}

#include "kernels/dialect/gpu.h"
