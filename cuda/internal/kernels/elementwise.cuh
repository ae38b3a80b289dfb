// Kernels that treat each element of a vector by itself.
#pragma once
#include "mask.cuh"
#include "primes.cuh"

// A field element that is passed to a kernel as four 64-bit arguments.
INLINE Fr from_words(u64 a, u64 b, u64 c, u64 d) {
  return Fr{{(u32)a, (u32)(a >> 32), (u32)b, (u32)(b >> 32), (u32)c, (u32)(c >> 32), (u32)d, (u32)(d >> 32)}};
}

// k x[i] y[i], or k x[i] if y is null.
INLINE Fr term(const Fr &k, const Fr *x, const Fr *y, u32 i) {
  Fr product = x[i];
  if (y) {
    Fr by = y[i];
    product = product * by;
  }
  return product * k;
}

// out = j w x + k y z, with Montgomery products. A null x or z counts as one,
// and a null y drops the second term. `out` may be any of the inputs.
KERNEL(combine, 256)(Fr *out, const Fr *w, const Fr *x, const Fr *y, const Fr *z, u32 n, u64 j0, u64 j1, u64 j2,
                     u64 j3, u64 k0, u64 k1, u64 k2, u64 k3) {
  const u32 i = thread_index();
  if (i >= n) return;
  Fr sum = term(from_words(j0, j1, j2, j3), w, x, i);
  if (y) sum = sum + term(from_words(k0, k1, k2, k3), y, z, i);
  out[i] = sum;
}

// Swaps between natural and bit-reversed order. A thread's low bits are spread
// over both ends of its index, so that both sides of the swap touch whole lines.
KERNEL(reverse, 256)(Fr *a, u32 log_n) {
  u32 i = thread_index();
  if (i >> log_n) return;
  a += (u64)blockIdx.y << log_n;  // the vector's place in a stack
  if (log_n >= 8) i = low_bits(i, 4) | (i >> 8) << 4 | low_bits(i >> 4, 4) << (log_n - 4);
  const u32 j = reverse_bits(i, log_n);
  if (i >= j) return;
  Fr x = a[i], y = a[j];
  a[i] = y;
  a[j] = x;
}

// Expands n elements of a packed vector into plain values. `mask` says which are wide.
// `wide` starts at the first of those, and is in Montgomery form.
KERNEL(unpack, 256)(Fr *out, const u32 *bits, const Fr *wide, const MaskWord *mask, u32 n) {
  const u32 i = thread_index(), word = i / 32, bit = i % 32;
  if (i >= n) return;
  const MaskWord m = mask[word];
  Fr x = Fr::zero();
  if (m.bits >> bit & 1) {
    x = wide[rank_in(m, bit) - mask[0].before];
    x = x.plain();
  } else {
    x.limb[0] = bits[word] >> bit & 1;
  }
  out[i] = x;
}
