// `accumulate` with affine additions, which take 6 products where it takes 9 or 10, but
// move several times the memory.
//
// An affine addition needs an inversion, so each thread works on many runs of entries at
// once. It takes one step in each of them, and those additions share one inversion with
// the other warps of its block. While it goes back through them to undo the products of their
// denominators, it builds the products for the next step, so the direction alternates.
//
// Buckets stay in XYZZ form, with zz = zzz = 1 or as all zeros. No point of a prime-order
// group here has x = 0, so that marks infinity.
#pragma once
#include "accumulate.cuh"
#include "ballast.cuh"
#include "multiples.cuh"

// One addition: the point's index with its sign, or NONE, and the bucket that it goes to.
// The bucket is SIGN for the run's partial, and NONE after the run's end.
struct alignas(8) Step {
  u32 entry, bucket;
};

// Cuts the entries into `runs` runs as `accumulate` does, and writes step s of run r at
// steps[s * runs + r], so that neighbouring threads read neighbouring steps.
KERNEL(plan_steps, GROUP_THREADS)(Step *steps, u32 *partial_buckets, const u32 *__restrict__ entries,
                                  const u32 *__restrict__ ends, u32 bucket_count, u32 first, u32 count, u32 least_run) {
  const u32 r = thread_index(), runs = thread_count(), last = bucket_count - 1, total = ends[last];
  const u32 length = run_length(total, runs, least_run);
  partial_buckets[r] = NONE;
  if ((u64)r * length >= total) return;

  u32 at = r * length, bucket = first_above(ends, 0, last, at), end = ends[bucket];
  bool partial = bucket_start(ends, bucket) < at;
  if (partial) partial_buckets[r] = bucket;
  for (u32 s = 0; s < length; s++, at++) {
    Step step = {NONE, NONE};
    if (at < total) {
      if (at == end) {
        partial = false;
        bucket = next_bucket(ends, bucket, last, at);
        end = ends[bucket];
      }
      const u32 entry = entries[at], index = (entry & ~SIGN) - first;
      step = {index < count ? index | (entry & SIGN) : NONE, partial ? SIGN : bucket};
    }
    steps[(u64)s * runs + r] = step;
  }
}

// A coordinate for each thread of a block.
typedef Staged<Coordinate, GROUP_THREADS> Parked;

// For a block's worth of runs: each one's sum so far, and the product of the denominators before its own.
struct RunStates {
  Parked x, y, before;
};

INLINE Coordinate times(const Coordinate &a, const Coordinate &b) { return Sum::times(a, b); }

constexpr u32 WARP = 32, WARPS = GROUP_THREADS / WARP;

// Inverts a block's values, none of which is zero. Every thread must call it. One warp does the
// work, with one inversion in each thread for the values that all the warps have at its place.
INLINE void invert_all(Parked &inverses, const Parked &values, u32 warp) {
  __syncthreads();
  if (threadIdx.x / WARP == warp) {
    u32 i = threadIdx.x % WARP;
    Coordinate running = values.get(i);
    ROLLED while (i + WARP < GROUP_THREADS) {
      inverses.set(i += WARP, running);
      running = times(running, values.get(i));
    }
    running = running.inverse();
    ROLLED for (; i >= WARP; i -= WARP) {
      inverses.set(i, times(running, inverses.get(i)));
      running = times(running, values.get(i));
    }
    inverses.set(i, running);
  }
  __syncthreads();
}

// Whether the chord through points with these two x gives their sum.
INLINE bool has_chord(const Coordinate &x1, const Coordinate &x2, const Coordinate &dx) {
  return !x1.is_zero() & !x2.is_zero() & !dx.is_zero();
}

// The sum of two finite points with the same x.
static OUTLINE Point add_rare(Point p, Point q) {
  if (!(p.y - q.y).is_zero()) return {Coordinate::zero(), Coordinate::zero()};
  const Coordinate xx = Coordinate::product(p.x, p.x), slope = Coordinate::product(xx + xx + xx, (p.y + p.y).inverse());
  const Coordinate x = Coordinate::product(slope, slope) - p.x - p.x;
  return {x, Coordinate::product(slope, p.x - x) - p.y};
}

// As GROUP_BLOCKS, for the kernel below, which needs fewer registers than an XYZZ addition.
constexpr u32 AFFINE_BLOCKS = sizeof(Coordinate) <= 48 ? 4 : sizeof(Coordinate) == 64 ? 3 : 2;

// Takes the steps that plan_steps has written.
//
// What a product does not need waits in shared memory, or the registers would spill. Nothing
// is prefetched: other warps hide the loads, and every kind of prefetch made the kernel slower.
KERNEL(accumulate_affine, GROUP_THREADS, AFFINE_BLOCKS)(Sum *buckets, Sum *partials, RunStates *states,
                                                        const Step *__restrict__ steps, const u32 *ends, u32 bucket_count,
                                                        const Point *__restrict__ points, u32 runs, u32 fresh,
                                                        u32 least_run) {
  __shared__ Parked inverse, product, sum_y, point_y;
  const u32 i = threadIdx.x, t = thread_index(), threads = thread_count(), total = ends[bucket_count - 1];
  const u32 length = run_length(total, runs, least_run), used = (total + length - 1) / length;
  if (t - i >= used) return;
  add_ballast();
  const u32 mine = (used - t + threads - 1) / threads;
  const auto step_at = [=](u32 s, u32 r) { return s < length ? steps[(u64)s * runs + r] : Step{NONE, NONE}; };

  // Pass s takes step s - 1 of each run, and readies step s.
  ROLLED for (u32 s = 0; s <= length; s++) {
    if (s) invert_all(inverse, product, (s + blockIdx.x) % WARPS);
    product.set(i, Coordinate::one());
    if (t >= used) continue;
    const u32 stride = s % 2 ? -threads : threads;
    u32 r = s % 2 ? t + (mine - 1) * threads : t;
    Step now = step_at(s - 1, r);
    ROLLED for (u32 left = mine; left; left--, r += stride) {
      const Step next = step_at(s, r), following = left > 1 ? step_at(s - 1, r + stride) : Step{NONE, NONE};
      const bool leaves = next.bucket != now.bucket, loads = leaves && !fresh && next.bucket < SIGN;

      RunStates &state = states[r / GROUP_THREADS];
      const bool adds = now.entry != NONE;
      const Point *point = points + (adds ? now.entry & ~SIGN : 0);
      const Coordinate x1 = s ? state.x.get(i) : Coordinate::zero(), x2 = adds ? point->x : Coordinate::zero();
      Coordinate over_dx = s ? state.before.get(i) : Coordinate::zero();
      sum_y.request(i, state.y, s);
      point_y.request(i, &point->y, adds);

      const auto y2 = [&] { return now.entry & SIGN ? -point_y.get(i) : point_y.get(i); };
      const Coordinate dx = x2 - x1;
      Point sum;
      if (has_chord(x1, x2, dx)) {
        over_dx = times(over_dx, inverse.get(i));
        inverse.set(i, times(inverse.get(i), dx));
        await_copies();
        const Coordinate slope = times(y2() - sum_y.get(i), over_dx);
        sum.x = slope.squared() - x1 - x1 - dx;
        sum.y = times(slope, x1 - sum.x);
        sum.y = sum.y - sum_y.get(i);
      } else {
        await_copies();
        sum = {x1, sum_y.get(i)};
        if (x1.is_zero()) sum = {x2, y2()};
        else if (!x2.is_zero()) sum = add_rare(sum, {x2, y2()});
      }

      if (leaves) {
        if (now.bucket != NONE) *(now.bucket == SIGN ? partials + r : buckets + now.bucket) = Sum::from(sum);
        sum = {Coordinate::zero(), Coordinate::zero()};
        if (loads) sum = {buckets[next.bucket].x, buckets[next.bucket].y};
      }
      state.x.set(i, sum.x);
      state.y.set(i, sum.y);
      state.before.set(i, product.get(i));
      if (next.entry != NONE) {
        const Coordinate x = points[next.entry & ~SIGN].x, next_dx = x - sum.x;
        if (has_chord(sum.x, x, next_dx)) product.set(i, times(product.get(i), next_dx));
      }
      now = following;
    }
  }
}

// Adds a bucket's partials to it if they are few, as nearly all are, and leaves longer lists to `merge`.
// The work fills its warps best with a thread for each bucket or for each run, whichever are fewer.
KERNEL(merge_few, GROUP_THREADS, GROUP_BLOCKS)(Sum *buckets, const Sum *partials, const u32 *partial_buckets, const u32 *ends,
                                               u32 bucket_count, u32 runs, u32 least_run, u32 most) {
  const u32 t = thread_index(), by_bucket = bucket_count < runs;
  const u32 bucket = t >= min(bucket_count, runs) ? NONE : by_bucket ? t : partial_buckets[t];
  if (bucket == NONE || bucket_start(ends, bucket) == ends[bucket]) return;
  const Partials list(ends, bucket, run_length(ends[bucket_count - 1], runs, least_run));
  if (list.length == 0 || list.length > most || (!by_bucket && t != list.first)) return;
  Sum sum = buckets[bucket];
  ROLLED for (u32 i = 0; i < list.length; i++) sum.add(Point{partials[list.first + i].x, partials[list.first + i].y});
  buckets[bucket] = sum;
}

// Brings the buckets that `merge` has added to back to zz = zzz = 1, with one inversion a
// thread. The running products wait in the partials, which are spent.
KERNEL(flatten, GROUP_THREADS)(Sum *buckets, Sum *partials, const u32 *partial_buckets, u32 runs) {
  const auto merged = [=](u32 r) {
    const u32 b = partial_buckets[r];
    return b != NONE && b != partial_buckets[r - 1] ? buckets + b : nullptr;  // run 0 has no partial
  };
  normalize_each(
      runs, merged, [=](u32 r) -> Coordinate & { return partials[r].x; },
      [=](u32 r, const Point &p) { *merged(r) = Sum::from(p); });
}
