// What every kernel source needs. The sources compile with nvcc for the card
// and with a plain C++ compiler for the host stand-in.
#pragma once
#include <stdint.h>

typedef uint32_t u32;
typedef uint64_t u64;

#define INLINE __device__ __forceinline__
#define OUTLINE __device__ __noinline__

#ifdef __CUDACC__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#else
#define UNROLL
#define ROLLED
#endif

// A source is compiled once for each curve or group. UNIT, set by the build,
// goes before each kernel's name: bn254_g1_accumulate.
#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define KERNEL(name, ...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__) JOIN(UNIT, name)

constexpr u32 NONE = 0xffffffff;
constexpr u32 SIGN = 0x80000000;

INLINE u32 thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
INLINE u32 thread_count() { return gridDim.x * blockDim.x; }
INLINE u32 hidden_zero() { return blockIdx.z; }  // no grid has depth, which the compiler cannot know
INLINE u32 low_bits(u32 x, u32 bits) { return x & ((1u << bits) - 1); }
INLINE u32 reverse_bits(u32 x, u32 bits) { return bits ? __brev(x) >> (32 - bits) : 0; }

// The first index in [lo, hi] whose value is above x; values[hi] must be.
INLINE u32 first_above(const u32 *values, u32 lo, u32 hi, u32 x) {
  while (lo < hi) {
    u32 mid = (lo + hi) / 2;
    if (values[mid] > x) hi = mid;
    else lo = mid + 1;
  }
  return lo;
}

// The sum of x over the block's earlier threads. Every thread must call it.
template <u32 THREADS> INLINE u32 block_prefix(u32 x, u32 &total) {
  constexpr u32 GROUP_SIZE = 32, GROUPS = THREADS / GROUP_SIZE;
  __shared__ u32 within[GROUPS][GROUP_SIZE + 1];  // the last is the group's total
  const u32 t = threadIdx.x, group = t / GROUP_SIZE;
  within[group][t % GROUP_SIZE + 1] = x;
  __syncthreads();
  if (t < GROUPS) {
    u32 sum = within[t][0] = 0;
    UNROLL for (u32 i = 1; i <= GROUP_SIZE; i++) within[t][i] = sum += within[t][i];
  }
  __syncthreads();
  u32 before = within[group][t % GROUP_SIZE];
  total = 0;
  UNROLL for (u32 g = 0; g < GROUPS; g++) {
    if (g == group) before += total;
    total += within[g][GROUP_SIZE];
  }
  __syncthreads();
  return before;
}
