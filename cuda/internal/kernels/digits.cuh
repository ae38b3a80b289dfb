// The first step of an MSM: scalars to signed digits.
#pragma once
#include "primes.cuh"
#include "windows.cuh"

// A block's count of the digits in each bin. Every thread must construct it, and call add_to.
struct BinCounter {
  u32 *sizes, bins;

  INLINE BinCounter(u32 bins) : bins(bins) {
    __shared__ u32 shared[MAX_BINS];
    sizes = shared;
    for (u32 i = threadIdx.x; i < bins; i += blockDim.x) sizes[i] = 0;
    __syncthreads();
  }

  INLINE void count(u32 bin) const { atomicAdd(&sizes[bin], 1); }

  INLINE void add_to(u32 *totals) const {
    __syncthreads();
    for (u32 i = threadIdx.x; i < bins; i += blockDim.x)
      if (sizes[i]) atomicAdd(&totals[i], sizes[i]);
  }
};

// For each of `bound` terms and each window, writes the digit's bucket and
// sign to digits[window * bound + term], or NONE for zero, and counts the
// digits of each bin. With a list, term t has the scalar scalars[list[t]], and
// only the first *listed terms exist. The scalars are plain, unless `montgomery` is set.
//
// In a stack of vectors `stride` apart, each has its own digits, bins and buckets,
// after those of the one before. blockIdx.y says which vector.
KERNEL(digits, 512)(u32 *digits, u32 *bin_sizes, const Fr *scalars, const u32 *list, const u32 *listed,
                    u32 bound, u32 copies, u32 spacing, u32 sets, u32 fine, u32 stride, u32 montgomery) {
  const Windows w(spacing, sets);
  const u32 bins = w.first_bucket(sets) >> fine, terms = list ? *listed : bound;
  scalars += (u64)blockIdx.y * stride;
  digits += (u64)blockIdx.y * copies * sets * bound;
  const BinCounter counter(bins);

  for (u32 t = thread_index(); t < bound; t += thread_count()) {
    Fr s = Fr::zero();
    if (t < terms) s = scalars[list ? list[t] : t];
    if (montgomery) s = s.plain();

    // s P = (r - s)(-P). The smaller of the two leaves the top bit free for
    // the last carry, and makes small negative values cheap.
    const u32 flip = s.take_sign() ? SIGN : 0;

    u32 carry = 0, *out = digits + t;
    for (u32 copy = 0; copy < copies; copy++) {
      for (u32 set = 0; set < sets; set++, out += bound) {
        u32 bits = w.bits(set), d = s.take_bits(bits) + carry;
        carry = d > 1u << (bits - 1);
        if (carry) d = (1u << bits) - d;
        u32 bucket = w.first_bucket(set) + d - 1;
        *out = d ? (blockIdx.y * (bins << fine) + bucket) | (carry << 31 ^ flip) : NONE;
        if (d) counter.count(bucket >> fine);
      }
    }
  }
  counter.add_to(bin_sizes + blockIdx.y * bins);
}

// `digits` for `count` vectors of bits, which lie `stride` words apart. The bits that they have
// for one variable form the number of its bucket, so that the reduction's sum for bit j is
// the sum of the points under the ones of vector j. Without a list, term t is variable first + t.
KERNEL(bit_digits, 512)(u32 *digits, u32 *bin_sizes, const u32 *bits, const u32 *list, const u32 *listed, u32 first,
                        u32 bound, u32 count, u32 fine, u32 stride) {
  const BinCounter counter(1u << (count - fine));
  const u32 terms = list ? *listed : bound;
  for (u32 t = thread_index(); t < bound; t += thread_count()) {
    u32 bucket = 0;
    if (t < terms) {
      const u32 variable = list ? list[t] : first + t;
      for (u32 j = 0; j < count; j++) bucket |= (bits[j * stride + variable / 32] >> variable % 32 & 1) << j;
    }
    digits[t] = bucket ? bucket : NONE;
    if (bucket) counter.count(bucket >> fine);
  }
  counter.add_to(bin_sizes);
}
