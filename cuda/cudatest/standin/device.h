// What CUDA C++ gives a kernel, for a host compiler. It is included before
// every kernel source. Warp-level functions are not offered.
#pragma once
#include <stdint.h>

#define __device__
#define __host__
#define __global__ __attribute__((visibility("default")))
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
// Blocks run one after another, so they can share one copy.
#define __shared__ static

struct uint3 {
  uint32_t x, y, z;
};
struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

extern uint3 threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();

inline uint32_t min(uint32_t a, uint32_t b) { return a < b ? a : b; }
inline uint32_t max(uint32_t a, uint32_t b) { return a < b ? b : a; }
inline uint32_t __popc(uint32_t x) { return __builtin_popcount(x); }
inline uint32_t __ffs(uint32_t x) { return __builtin_ffs(x); }

inline uint32_t __brev(uint32_t x) {
  uint32_t r = 0;
  for (int i = 0; i < 32; i++) r |= (x >> i & 1) << (31 - i);
  return r;
}

inline uint32_t __funnelshift_l(uint32_t lo, uint32_t hi, uint32_t n) {
  return ((uint64_t)hi << 32 | lo) << (n & 31) >> 32;
}
inline uint32_t __funnelshift_r(uint32_t lo, uint32_t hi, uint32_t n) {
  return ((uint64_t)hi << 32 | lo) >> (n & 31);
}

// Threads change only at barriers, so these need no hardware atomics.
template <class T, class U> inline T atomicAdd(T *p, U x) {
  T old = *p;
  *p += x;
  return old;
}
template <class T, class U> inline T atomicOr(T *p, U x) {
  T old = *p;
  *p |= x;
  return old;
}
