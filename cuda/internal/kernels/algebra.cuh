// Elementwise formulas, inversions and recurrences over vectors of plain values.
#pragma once
#include "elementwise.cuh"

// One term of a formula: factor * x[(i + rotation) mod n], with zeros from x[length] on. With a null x it is the factor alone.
struct alignas(16) Addend {
  Fr factor;
  const Fr *x;
  u32 length, rotation, flags, unused[3];
};

constexpr u32 UNIT_FACTOR = 1, ENDS_SUM = 2, IN_FIRST_SUM = 4, ENDS_PRODUCT = 8;

// A sum of products of sums, with Montgomery products. `out` may be any input that is not rotated.
KERNEL(formula, 256)(Fr *out, u32 n, const Addend *addends, u32 count) {
  const u32 i = thread_index();
  if (i >= n) return;
  Fr total = Fr::zero(), product = total, sum = total;
  ROLLED for (const Addend *a = addends; a < addends + count; a++) {
    const u32 flags = a->flags, turned = i + a->rotation, at = turned < n ? turned : turned - n;
    if (!a->x) {
      Fr k = a->factor;
      sum = sum + k;
    } else if (at < a->length) {
      Fr x = a->x[at];
      if (!(flags & UNIT_FACTOR)) {
        Fr k = a->factor;
        x = x * k;
      }
      sum = sum + x;
    }
    if (flags & ENDS_SUM) {
      product = flags & IN_FIRST_SUM ? sum : product * sum;
      sum = Fr::zero();
    }
    if (flags & ENDS_PRODUCT) total = total + product;
  }
  out[i] = total;
}

// out[i] = values[j / width] * factors[j % width] for j = indices[i], where width = 2^bits. Null factors
// count as one. Past the end of the values, the result is zero.
KERNEL(gather, 256)(Fr *out, u32 n, const u32 *indices, const Fr *values, u32 length, const Fr *factors, u32 bits) {
  const u32 i = thread_index();
  if (i >= n) return;
  const u32 j = indices[i];
  Fr x = Fr::zero();
  if (j >> bits < length) x = values[j >> bits];
  if (factors) {
    Fr by = factors[low_bits(j, bits)];
    x = x * by;
  }
  out[i] = x;
}

// out[i] = in[i] * first * ratio^i, where a null `in` counts as one. `stride` is the ratio to the power of the number of threads.
KERNEL(stretch, 256)(Fr *out, const Fr *in, u32 n, u64 f0, u64 f1, u64 f2, u64 f3, u64 r0, u64 r1, u64 r2, u64 r3, u64 s0,
                     u64 s1, u64 s2, u64 s3) {
  Fr power = from_words(f0, f1, f2, f3), square = from_words(r0, r1, r2, r3);
  ROLLED for (u32 e = thread_index(); e; e >>= 1) {
    if (e & 1) power = power * square;
    square = square.squared();
  }
  const Fr stride = from_words(s0, s1, s2, s3);
  ROLLED for (u32 i = thread_index(); i < n; i += thread_count()) {
    Fr x = power;
    if (in) {
      x = in[i];
      x = x * power;
    }
    out[i] = x;
    power = power * stride;
  }
}

// out[i] = 1 / in[i], and 0 for 0. A thread's elements share one inversion. `out` must not be `in`.
KERNEL(invert, 256)(Fr *out, const Fr *in, u32 n) {
  Fr running = Fr::one();
  u32 i = thread_index();
  ROLLED for (; i < n; i += thread_count()) {
    Fr x = in[i];
    out[i] = running;
    if (!x.is_zero()) running = running * x;
  }
  // A plain x passes for the Montgomery form of x / R, whose inverse would be R^2 / x.
  running = running.inverse().plain().plain();
  ROLLED while (i > thread_index()) {
    i -= thread_count();
    Fr x = in[i], before = out[i];
    if (!x.is_zero()) {
      before = before * running;
      running = running * x;
    }
    out[i] = x.is_zero() ? x : before;
  }
}

// The map from y to y * times + plus, where `times` is in Montgomery form.
struct Affine {
  Fr times, plus;

  static INLINE Affine identity() { return {Fr::one(), Fr::zero()}; }
  INLINE Affine then(const Affine &next) const { return {Fr::product(times, next.times), Fr::product(plus, next.times) + next.plus}; }
};

constexpr u32 SCAN_THREADS = 256;

// The maps of the block's earlier threads, one after another. Every thread must call it.
OUTLINE Affine maps_before(Affine own) {
  __shared__ Affine maps[SCAN_THREADS];
  const u32 t = threadIdx.x;
  __syncthreads();
  maps[t] = own;
  ROLLED for (u32 gap = 1; gap < SCAN_THREADS; gap *= 2) {
    __syncthreads();
    if (t >= gap) own = maps[t - gap].then(own);
    __syncthreads();
    maps[t] = own;
  }
  __syncthreads();
  return t ? maps[t - 1] : Affine::identity();
}

// A recurrence, of which each thread takes `run` consecutive steps. Horner's rule goes down from zeros above the last
// element, with y = y x + in[i]. A running product goes up, with y = y in[i], and there x is R^2.
struct Recurrence {
  const Fr *in;
  u32 n, run, horner;
  Fr x;

  // Takes this thread's steps. Unless `out` is null, it receives what y is before each of them.
  INLINE Fr walk(Fr y, Fr *out) const {
    ROLLED for (u32 step = thread_index() * run, end = step + run; step < end; step++) {
      const u32 i = horner ? thread_count() * run - 1 - step : step;
      if (i >= n) continue;
      Fr element = in[i];
      if (out) out[i] = y;
      y = y * (horner ? x : element * x);
      if (horner) y = y + element;
    }
    return y;
  }

  // `leap` is x to the power of `run`.
  INLINE Affine map(const Fr &leap) const {
    const Fr y = walk(horner ? Fr::zero() : Fr::one(), nullptr);
    return horner ? Affine{leap, y} : Affine{y, Fr::zero()};
  }
};

// With a null `out`, gives each block's map. Otherwise it reads those, and runs the recurrence from 0 or 1. `out` may be `in`.
KERNEL(recur, SCAN_THREADS)(Fr *out, const Fr *in, Affine *blocks, u32 n, u32 run, u32 horner, u64 x0, u64 x1, u64 x2, u64 x3,
                            u64 l0, u64 l1, u64 l2, u64 l3) {
  __shared__ Affine start;
  const Recurrence r = {in, n, run, horner, from_words(x0, x1, x2, x3)};
  const bool is_last = threadIdx.x == SCAN_THREADS - 1;
  if (out) {
    const u32 share = (blockIdx.x + SCAN_THREADS - 1) / SCAN_THREADS;
    Affine earlier = Affine::identity();
    ROLLED for (u32 b = threadIdx.x * share; b < min((threadIdx.x + 1) * share, blockIdx.x); b++) earlier = earlier.then(blocks[b]);
    const Affine before = maps_before(earlier);
    if (is_last) start = before.then(earlier);
  }
  const Affine own = r.map(from_words(l0, l1, l2, l3)), before = maps_before(own);
  if (out) {
    const Affine all = start.then(before);
    r.walk(horner ? all.plus : all.times.plain(), out);
  } else if (is_last) {
    blocks[blockIdx.x] = before.then(own);
  }
}
