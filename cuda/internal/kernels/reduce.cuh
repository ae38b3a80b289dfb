// Reduces each set of buckets to a few sums that the host weighs:
//
//   sum((b + 1) B[b]) = sum(B[b]) + sum(2^j S[j]),  S[j] = sum(B[b] with bit j of b set)
//
// Adding the upper half of the buckets onto the lower leaves the same problem
// at half the size, and the upper half, summed in the same way, is S[top].
// That is two additions a bucket, at a depth of one addition a bit.
#pragma once
#include "group.cuh"
#include "windows.cuh"

// Folds, in set blockIdx.y, every region of 2^(level + 1) sums in half: the
// one at 0 and one at each higher power of two. After level 0, the set's total
// is at 0 and S[j] at 2^j. The sets are counted over all the vectors of a stack.
KERNEL(fold, GROUP_THREADS, GROUP_BLOCKS)(Sum *buckets, u32 spacing, u32 sets, u32 level) {
  const Windows w(spacing, sets);
  const u32 region = thread_index() >> level, set = blockIdx.y % sets;
  if (level + region >= w.bits(set) - 1) return;
  Sum *at = buckets + w.first_bucket(blockIdx.y / sets, set) + (region ? 1u << (level + region) : 0) +
            low_bits(thread_index(), level);
  Sum sum = at[0], other = at[1u << level];
  sum.add(other);
  *at = sum;
}

// Packs the total and the S[j] of set blockIdx.x of vector blockIdx.y: one sum for each bit.
KERNEL(collect, 32)(Sum *out, const Sum *buckets, u32 spacing, u32 sets) {
  const Windows w(spacing, sets);
  const u32 set = blockIdx.x, i = threadIdx.x;
  if (i < w.bits(set))
    out[blockIdx.y * spacing + w.first_bit(set) + i] = buckets[w.first_bucket(blockIdx.y, set) + (1u << i) / 2];
}
