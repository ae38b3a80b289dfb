// Copies from device memory to shared memory that run behind a thread's
// arithmetic, and take none of its registers.
#pragma once
#include "common.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

// Starts a copy of 16 bytes. Unless `real`, it reads nothing and writes zeros.
INLINE void start_copy(uint4 *to, const uint4 *from, bool real = true) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               : : "r"((u32)__cvta_generic_to_shared(to)), "l"(from), "r"(real ? 16 : 0) : "memory");
}

// Waits for this thread's copies.
INLINE void await_copies() { asm volatile("cp.async.wait_all;" : : : "memory"); }

#else

// Turing and the host stand-in have no cp.async, so they copy through registers.
INLINE void start_copy(uint4 *to, const uint4 *from, bool real = true) { *to = real ? *from : uint4{0, 0, 0, 0}; }
INLINE void await_copies() {}

#endif

// COUNT values. Each 16 bytes of a value lie in a plane of their own, so that neighbouring
// threads use different banks of shared memory, or whole lines of device memory.
template <class T, u32 COUNT> struct Staged {
  static constexpr u32 PIECES = sizeof(T) / sizeof(uint4);
  union Pieces {
    T whole;
    uint4 piece[PIECES];
  };
  uint4 plane[PIECES][COUNT];

  INLINE T get(u32 i) const {
    Pieces p;
    UNROLL for (u32 k = 0; k < PIECES; k++) p.piece[k] = plane[k][i];
    return p.whole;
  }

  INLINE void set(u32 i, const T &x) {
    Pieces p = {x};
    UNROLL for (u32 k = 0; k < PIECES; k++) plane[k][i] = p.piece[k];
  }

  // Starts to set value i, as start_copy does.
  INLINE void request(u32 i, const T *from, bool real = true) {
    UNROLL for (u32 k = 0; k < PIECES; k++) start_copy(&plane[k][i], (const uint4 *)from + k, real);
  }

  // The same from value i of a copy in device memory.
  INLINE void request(u32 i, const Staged &from, bool real) {
    UNROLL for (u32 k = 0; k < PIECES; k++) start_copy(&plane[k][i], &from.plane[k][i], real);
  }
};
