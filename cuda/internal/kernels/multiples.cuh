// Makes a key's points: from their logarithms, and as shifted copies.
#pragma once
#include "group.cuh"

// out[i] = scalars[i] G, where table[256 j + d] = d 256^j G.
KERNEL(from_logs, GROUP_THREADS, GROUP_BLOCKS)(Sum *out, const Fr *scalars, const Point *table, u32 n) {
  const u32 i = thread_index();
  if (i >= n) return;
  const uint8_t *bytes = (const uint8_t *)(scalars + i);
  Sum sum = Sum::infinity();
  ROLLED for (u32 j = 0; j < sizeof(Fr); j++) {
    Point p = table[256 * j + bytes[j]];
    sum.add(p);
  }
  out[i] = sum;
}

// out[i * copies + j] = 2^(j spacing) points[i]
KERNEL(shift, GROUP_THREADS, GROUP_BLOCKS)(Sum *out, const Point *points, u32 n, u32 copies, u32 spacing) {
  const u32 i = thread_index();
  if (i >= n) return;
  Sum p = Sum::from(points[i]);
  out[i * copies] = p;
  for (u32 j = 1; j < copies; j++) {
    ROLLED for (u32 bit = 0; bit < spacing && !p.is_infinity(); bit++) p = Sum::twice(p);
    out[i * copies + j] = p;
  }
}

INLINE Coordinate product(const Coordinate &a, const Coordinate &b) { return Coordinate::product(a, b); }

// Brings sums to affine form with one inversion a thread. The running product
// of the zzz before each point waits in its output's x. Then 1 / z = zz / zzz.
KERNEL(normalize, GROUP_THREADS)(Point *out, const Sum *sums, u32 n) {
  const u32 first = thread_index(), stride = thread_count();
  if (first >= n) return;
  Coordinate running = Coordinate::one();
  u32 i = first;
  for (; i < n; i += stride) {
    out[i].x = running;
    if (!sums[i].is_infinity()) running = product(running, sums[i].zzz);
  }
  running = running.inverse();
  while (i != first) {
    i -= stride;
    Point p = {Coordinate::zero(), Coordinate::zero()};
    if (!sums[i].is_infinity()) {
      Coordinate over_zzz = product(running, out[i].x), over_z = product(over_zzz, sums[i].zz);
      running = product(running, sums[i].zzz);
      p = {product(sums[i].x, product(over_z, over_z)), product(sums[i].y, over_zzz)};
    }
    out[i] = p;
  }
}
