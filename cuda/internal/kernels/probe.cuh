// Measures the card's ceiling: products and nothing else.
#pragma once
#include "primes.cuh"

// out[i] = x y^rounds, in Montgomery products, for in = {x, y}.
KERNEL(products, 128)(Fp *out, const Fp *in, u32 rounds) {
  // Every thread reads the same pair, which the compiler must not know.
  const Fp *pair = in + 2 * (thread_index() >> 31);
  Fp x = pair[0], y = pair[1];
  ROLLED for (u32 i = 0; i < rounds; i++) x = x * y;
  out[thread_index()] = x;
}
