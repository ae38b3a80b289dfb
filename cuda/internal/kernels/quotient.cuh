// The elementwise ends of the quotient. Both leave plain scalars in `a`.
#pragma once
#include "ntt.cuh"

// h = a b - c, from the three polynomials' values on the coset.
KERNEL(quotient_values, 256)(Fr *a, const Fr *b, const Fr *c, u32 n) {
  const u32 i = thread_index();
  if (i >= n) return;
  Fr x = a[i], y = b[i], z = c[i];
  a[i] = (x * y - z).plain();
}

// h[i] = (ab[i] / g^i - c[i]) k, with k = 1 / (n (g^n - 1)), from the inverse
// transforms of a b on the coset and of c. `unscale` gives k / g^i, with its
// high factors in plain form; so its first high factor is k.
KERNEL(quotient_coefficients, 256)(Fr *a, const Fr *c, const Fr *unscale, u32 unscale_bits, u32 n) {
  const u32 i = thread_index();
  if (i >= n) return;
  const Factors f = {unscale, unscale_bits};
  Fr x = a[i], z = c[i];
  a[i] = x * (f.high(i) * f.low(i)) - z * f.high(0);
}

// Swaps between natural and bit-reversed order. A thread's low bits are spread
// over both ends of its index, so that both sides of the swap touch whole lines.
KERNEL(reverse, 256)(Fr *a, u32 log_n) {
  u32 i = thread_index();
  if (i >> log_n) return;
  if (log_n >= 8) i = low_bits(i, 4) | (i >> 8) << 4 | low_bits(i >> 4, 4) << (log_n - 4);
  const u32 j = reverse_bits(i, log_n);
  if (i >= j) return;
  Fr x = a[i], y = a[j];
  a[i] = y;
  a[j] = x;
}
