// One chain of additions or subtractions that pass a carry along.
//
// On the card the carry is the hardware's flag, so two chains must not
// interleave, and `started` disappears when the loop round a chain unrolls.
#pragma once
#include "common.cuh"

#ifdef __CUDACC__

struct Carry {
  bool started = false;

  INLINE u32 add(u32 a, u32 b) {
    u32 r;
    if (started) asm volatile("addc.cc.u32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    else asm volatile("add.cc.u32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    started = true;
    return r;
  }

  INLINE u32 sub(u32 a, u32 b) {
    u32 r;
    if (started) asm volatile("subc.cc.u32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    else asm volatile("sub.cc.u32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    started = true;
    return r;
  }

  // (hi, lo) += a * b. The assembler fuses each pair into one wide multiply.
  INLINE void mad(u32 &lo, u32 &hi, u32 a, u32 b) {
    if (started)
      asm volatile("madc.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                   : "+r"(lo), "+r"(hi) : "r"(a), "r"(b));
    else
      asm volatile("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                   : "+r"(lo), "+r"(hi) : "r"(a), "r"(b));
    started = true;
  }
};

#else

struct Carry {
  u32 flag = 0;

  INLINE u32 add(u32 a, u32 b) {
    u64 r = (u64)a + b + flag;
    flag = r >> 32;
    return r;
  }

  INLINE u32 sub(u32 a, u32 b) {
    u64 r = (u64)a - b - flag;
    flag = r >> 63;
    return r;
  }

  INLINE void mad(u32 &lo, u32 &hi, u32 a, u32 b) {
    u64 r = (u64)a * b + lo + flag;
    lo = r;
    r = (r >> 32) + hi;
    hi = r;
    flag = r >> 32;
  }
};

#endif
