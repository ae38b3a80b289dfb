// Keeps moves and additions off the multiplier.
//
// The assembler shares those instructions between the multiplier and the integer unit, by how
// many of each kind a kernel's code has and not by how often they run. Where a product is a
// call it counts only once, so the multiplier looks idle, and is given work that delays the products.
#pragma once
#include "common.cuh"

// Adds multiplications to a kernel's code that never run. To see whether they are enough,
// count IMAD.MOV and IMAD.X in the output of cuobjdump -sass.
INLINE void add_ballast() {
#ifdef __CUDACC__
  if (!hidden_zero()) return;
  u64 x = clock64();
  UNROLL for (u32 i = 0; i < 4096; i++) asm volatile("{.reg .u32 a, b; mov.b64 {a, b}, %0; mul.wide.u32 %0, a, b;}" : "+l"(x));
  if (x) __trap();
#endif
}
