// Linear maps of points, from which a key's prepared points are made.
//
// Sums stay in device memory between operations. On a thread's stack they would pass the 1 KiB
// that the driver has reserved for it, and the driver would then need a gigabyte more.
#pragma once
#include "group.cuh"

// The multiples of its point that each thread keeps in `tables`.
constexpr u32 TABLE_SIZE = 8;

// *out = *p + *q, or *p - *q. `out` may be either of them.
static OUTLINE void add_into(Sum *out, const Sum *p, const Sum *q, bool subtract = false) {
  Sum sum = *p, other = *q;
  if (subtract) other.y = -other.y;
  sum.add(other);
  *out = sum;
}

// Multiplies *p by a plain k. Small values of k, and their negatives, cost little.
INLINE void multiply(Sum *p, Fr k, Sum *table) {
  if (k.take_sign()) p->y = -p->y;
  if (k.is_zero()) *p = Sum::infinity();
  Fr rest = k;
  rest.take_bits(1);
  if (rest.is_zero() || p->is_infinity()) return;

  table[0] = *p;
  ROLLED for (u32 j = 1; j < TABLE_SIZE; j++) add_into(table + j, table + j - 1, table);
  // With 8 added to each, the digits of four bits stand for -8 to 7.
  UNROLL for (int i = 0; i < Fr::N; i++) rest.limb[i] = 0x88888888;
  k = k.plus_unreduced(rest);
  *p = Sum::infinity();
  ROLLED for (int i = 8 * Fr::N - 1; i >= 0; i--) {
    ROLLED for (u32 bit = 0; bit < 4 && !p->is_infinity(); bit++) *p = Sum::twice(*p);
    const int digit = (int)(k.limb[i / 8] >> 4 * (i % 8) & 15) - 8;
    if (digit) add_into(p, p, table + (digit < 0 ? -digit : digit) - 1, digit < 0);
  }
}

// out[i] = scalars[i] points[i]
KERNEL(scale, GROUP_THREADS, GROUP_BLOCKS)(Sum *out, Sum *tables, const Point *points, const Fr *scalars, u32 n) {
  const u32 i = thread_index();
  if (i >= n) return;
  out[i] = Sum::from(points[i]);
  multiply(out + i, scalars[i], tables + (u64)i * TABLE_SIZE);
}

// out[i] = terms[ends[i - 1]] + ... + terms[ends[i] - 1]
KERNEL(sum_segments, GROUP_THREADS, GROUP_BLOCKS)(Sum *out, const Sum *terms, const u32 *ends, u32 n) {
  const u32 i = thread_index();
  if (i >= n) return;
  out[i] = Sum::infinity();
  ROLLED for (u32 j = i ? ends[i - 1] : 0; j < ends[i]; j++) add_into(out + i, out + i, terms + j);
}

// One stage of transforms of 2^log_size points each, from natural to bit-reversed order:
// (x, y) becomes (x + y, (x - y) w), for the pairs that are 2^stage apart. roots has the
// plain powers of the transform's root. Neighbouring threads have the same w.
KERNEL(butterflies, GROUP_THREADS, GROUP_BLOCKS)(Sum *points, Sum *tables, const Fr *roots, u32 n, u32 log_size,
                                                 u32 stage) {
  const u32 i = thread_index(), groups = n >> (stage + 1), j = i / groups;
  if (i >= n / 2) return;
  Sum *x = points + (i % groups << (stage + 1)) + j, *y = x + (1u << stage), *table = tables + (u64)i * TABLE_SIZE;
  *table = *y;
  add_into(y, x, table, true);
  add_into(x, x, table);
  multiply(y, roots[j << (log_size - 1 - stage)], table);
}
