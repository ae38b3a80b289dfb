// Copies the vectors of several items to or from a stack: memory in which they lie
// one after another, so that one launch of another kernel can work on them all.
#pragma once
#include "primes.cuh"

// Copies vector blockIdx.y, of n elements, into its place in the stack, or out of it.
KERNEL(stack, 256)(Fr *stack, u32 n, u32 inwards, Fr *v0, Fr *v1, Fr *v2, Fr *v3, Fr *v4, Fr *v5, Fr *v6, Fr *v7,
                   Fr *v8, Fr *v9, Fr *v10, Fr *v11) {
  Fr *const vectors[] = {v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11};
  const u32 i = thread_index();
  if (i >= n) return;
  Fr *own = vectors[blockIdx.y] + i, *stacked = stack + (u64)blockIdx.y * n + i;
  const Fr x = *(inwards ? own : stacked);
  *(inwards ? stacked : own) = x;
}
