// Sorts a witness into zeros, ones and the rest, and lists the variables of
// one class for one query.
#pragma once
#include "mask.cuh"

constexpr u32 SPLIT_THREADS = 256, SPLIT_CHUNK = 1024;

INLINE u64 limb_of(u32 low, u32 high) { return (u64)high << 32 | low; }

// These compare half a scalar with two limbs.
INLINE bool equals(uint4 half, u64 low, u64 high) { return limb_of(half.x, half.y) == low && limb_of(half.z, half.w) == high; }
INLINE bool reaches(uint4 half, u64 low, u64 high) {
  const u64 top = limb_of(half.z, half.w);
  return top == high ? limb_of(half.x, half.y) >= low : top > high;
}

// Sets a bit in `ones` or `rest` for each variable of chunk blockIdx.x, and
// writes the chunk's two counts, the rest's in the high half. The sign bit says
// that a value reaches the modulus, whose limbs are r0 to r3. Threads read half
// a scalar each, so that a witness in host memory crosses the bus in whole lines.
KERNEL(split, SPLIT_THREADS)(u32 *ones, u32 *rest, u32 *counts, const uint4 *halves, u32 variables, u64 r0, u64 r1,
                             u64 r2, u64 r3) {
  constexpr u32 WORDS = SPLIT_CHUNK / 32, EACH = 2 * SPLIT_CHUNK / SPLIT_THREADS;
  __shared__ u32 odd[WORDS], large[WORDS], count;
  const u32 t = threadIdx.x;
  if (t < WORDS) odd[t] = large[t] = 0;
  if (t == 0) count = 0;

  uint4 half[EACH];
  UNROLL for (u32 i = 0; i < EACH; i++) {
    u64 at = (u64)blockIdx.x * 2 * SPLIT_CHUNK + i * SPLIT_THREADS + t;
    half[i] = at / 2 < variables ? halves[at] : uint4{0, 0, 0, 0};
  }
  __syncthreads();
  UNROLL for (u32 i = 0; i < EACH; i++) {
    u32 v = (i * SPLIT_THREADS + t) / 2, unit = t % 2 ? 0 : half[i].x & 1;
    if ((half[i].x ^ unit) | half[i].y | half[i].z | half[i].w) atomicOr(&large[v / 32], 1u << v % 32);
    else if (unit) atomicOr(&odd[v / 32], 1u << v % 32);
    if (t % 2 && reaches(half[i], r2, r3)) {
      // A small negative number has the modulus's upper half, so its lower half decides.
      const uint4 *lower = halves + 2 * ((u64)blockIdx.x * SPLIT_CHUNK + v);
      if (!equals(half[i], r2, r3) || reaches(*lower, r0, r1)) atomicOr(&count, SIGN);
    }
  }
  __syncthreads();

  if (t < WORDS) {
    u32 one = odd[t] & ~large[t];
    ones[blockIdx.x * WORDS + t] = one;
    rest[blockIdx.x * WORDS + t] = large[t];
    atomicAdd(&count, __popc(one) | __popc(large[t]) << 16);
  }
  __syncthreads();
  if (t == 0) counts[blockIdx.x] = count;
}

// `split` for a packed witness, with a thread for each chunk. All of its wide values count as the rest.
KERNEL(split_packed, SPLIT_THREADS)(u32 *ones, u32 *rest, u32 *counts, const u32 *bits, const MaskWord *wide,
                                    u32 variables) {
  constexpr u32 WORDS = SPLIT_CHUNK / 32;
  const u32 chunk = thread_index();
  if ((u64)chunk * SPLIT_CHUNK >= variables) return;
  u32 count = 0;
  for (u32 word = chunk * WORDS; word < (chunk + 1) * WORDS; word++) {
    const bool exists = word * 32 < variables;
    ones[word] = exists ? bits[word] : 0;
    rest[word] = exists ? wide[word].bits : 0;
    count += __popc(ones[word]) | __popc(rest[word]) << 16;
  }
  counts[chunk] = count;
}

// Lists the variables in [from, to) that are in `chosen` (null for all) and
// have a point, with that point's slot: its rank under a mask, else the
// variable itself. *listed starts at zero and ends as the length. With `wide`, the
// variables are given as their ranks among the wide ones of a packed witness.
KERNEL(list, SPLIT_THREADS)(u32 *variables, u32 *slots, u32 *listed, const u32 *chosen, const MaskWord *mask,
                            u32 from, u32 to, const MaskWord *wide) {
  __shared__ u32 block_start;
  const u32 word = from / 32 + thread_index(), first = word * 32;
  u32 bits = 0, total;
  MaskWord m = {NONE, first};
  if (first < to) {
    if (mask) m = mask[word];
    bits = m.bits & (chosen ? chosen[word] : NONE);
    if (first < from) bits &= NONE << (from - first);
    if (to - first < 32) bits = low_bits(bits, to - first);
  }
  u32 at = block_prefix<SPLIT_THREADS>(__popc(bits), total);
  if (threadIdx.x == 0) block_start = atomicAdd(listed, total);
  __syncthreads();
  for (at += block_start; bits; bits &= bits - 1, at++) {
    u32 bit = __ffs(bits) - 1;
    if (variables) variables[at] = wide ? rank_in(wide[word], bit) : first + bit;
    slots[at] = rank_in(m, bit);
  }
}

// Fetches the listed points of a query that stays in host memory, 16 bytes a
// thread, so that points under a zero never cross the bus. A point is `pieces`
// such pieces; `points` starts at slot first_slot.
KERNEL(fetch, SPLIT_THREADS)(uint4 *out, const uint4 *points, const u32 *slots, const u32 *listed,
                             u32 first_slot, u32 pieces) {
  constexpr u32 EACH = 8;
  const u32 n = *listed * pieces, stride = thread_count();
  for (u32 base = thread_index(); base < n; base += EACH * stride) {
    uint4 piece[EACH];
    UNROLL for (u32 i = 0; i < EACH; i++) {
      u32 at = base + i * stride;
      if (at < n) piece[i] = points[(u64)(slots[at / pieces] - first_slot) * pieces + at % pieces];
    }
    UNROLL for (u32 i = 0; i < EACH; i++)
      if (base + i * stride < n) out[base + i * stride] = piece[i];
  }
}
