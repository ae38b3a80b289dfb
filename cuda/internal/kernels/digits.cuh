// The first step of an MSM: scalars to signed digits.
#pragma once
#include "primes.cuh"
#include "windows.cuh"

// For each of `bound` terms and each window, writes the digit's bucket and
// sign to digits[window * bound + term], or NONE for zero, and counts the
// digits of each bin. With a list, term t has the scalar scalars[list[t]], and
// only the first *listed terms exist.
//
// In a stack of vectors `stride` apart, each has its own digits, bins and buckets,
// after those of the one before. blockIdx.y says which vector.
KERNEL(digits, 512)(u32 *digits, u32 *bin_sizes, const Fr *scalars, const u32 *list, const u32 *listed,
                    u32 bound, u32 copies, u32 spacing, u32 sets, u32 fine, u32 stride) {
  __shared__ u32 sizes[MAX_BINS];
  const Windows w(spacing, sets);
  const u32 bins = w.first_bucket(sets) >> fine, terms = list ? *listed : bound;
  scalars += (u64)blockIdx.y * stride;
  digits += (u64)blockIdx.y * copies * sets * bound;
  bin_sizes += blockIdx.y * bins;
  for (u32 i = threadIdx.x; i < bins; i += blockDim.x) sizes[i] = 0;
  __syncthreads();

  for (u32 t = thread_index(); t < bound; t += thread_count()) {
    Fr s = Fr::zero();
    if (t < terms) s = scalars[list ? list[t] : t];

    // s P = (r - s)(-P). The smaller of the two leaves the top bit free for
    // the last carry, and makes small negative values cheap.
    Fr negated, unused;
    sub_limbs<Fr::N>(negated.limb, Fr::modulus().limb, s.limb);
    u32 flip = sub_limbs<Fr::N>(unused.limb, negated.limb, s.limb) & SIGN;
    if (flip) s = negated;

    u32 carry = 0, *out = digits + t;
    for (u32 copy = 0; copy < copies; copy++) {
      for (u32 set = 0; set < sets; set++, out += bound) {
        u32 bits = w.bits(set), d = s.take_bits(bits) + carry;
        carry = d > 1u << (bits - 1);
        if (carry) d = (1u << bits) - d;
        u32 bucket = w.first_bucket(set) + d - 1;
        *out = d ? (blockIdx.y * (bins << fine) + bucket) | (carry << 31 ^ flip) : NONE;
        if (d) atomicAdd(&sizes[bucket >> fine], 1);
      }
    }
  }

  __syncthreads();
  for (u32 i = threadIdx.x; i < bins; i += blockDim.x)
    if (sizes[i]) atomicAdd(&bin_sizes[i], sizes[i]);
}
