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

// Brings n sums to affine form with one inversion a thread, as 1 / z = zz / zzz. sum(i) may be null.
// The running product of the zzz before each sum waits in spare(i), and store(i, point) takes the result.
template <class At, class Spare, class Store> INLINE void normalize_each(u32 n, At sum, Spare spare, Store store) {
  const auto product = [](const Coordinate &a, const Coordinate &b) { return Coordinate::product(a, b); };
  const u32 first = thread_index(), stride = thread_count();
  if (first >= n) return;
  Coordinate running = Coordinate::one();
  u32 i = first;
  for (; i < n; i += stride) {
    const Sum *s = sum(i);
    if (!s || s->is_infinity()) continue;
    spare(i) = running;
    running = product(running, s->zzz);
  }
  running = running.inverse();
  while (i != first) {
    const Sum *s = sum(i -= stride);
    if (!s) continue;
    Point p = {Coordinate::zero(), Coordinate::zero()};
    if (!s->is_infinity()) {
      const Coordinate over_zzz = product(running, spare(i)), over_z = product(over_zzz, s->zz);
      running = product(running, s->zzz);
      p = {product(s->x, product(over_z, over_z)), product(s->y, over_zzz)};
    }
    store(i, p);
  }
}

KERNEL(normalize, GROUP_THREADS)(Point *out, const Sum *sums, u32 n) {
  normalize_each(
      n, [=](u32 i) { return sums + i; }, [=](u32 i) -> Coordinate & { return out[i].x; },
      [=](u32 i, const Point &p) { out[i] = p; });
}
