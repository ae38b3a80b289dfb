// Adds sorted entries into their buckets: nearly all of an MSM's time.
//
// Every thread takes an equal run of entries, whatever buckets they fall in,
// so no thread lags behind a long bucket. A thread owns the buckets that start
// in its run. What it adds to a bucket that started earlier is its `partial`,
// which `merge` then adds in.
#pragma once
#include "group.cuh"
#include "staging.cuh"

constexpr u32 MERGE_RADIX = 4;

INLINE u32 run_length(u32 entries, u32 threads, u32 least) { return max((entries + threads - 1) / threads, least); }

INLINE u32 bucket_start(const u32 *ends, u32 bucket) { return bucket ? ends[bucket - 1] : 0; }

// The bucket of entry `at`, which lies after bucket b; gallops over empty ones.
INLINE u32 next_bucket(const u32 *ends, u32 b, u32 last, u32 at) {
  u32 lo = b + 1, hi = lo;
  for (u32 step = 1; ends[hi] <= at; step *= 2) {
    lo = hi + 1;
    hi = min(hi + step, last);
  }
  return first_above(ends, lo, hi, at);
}

// Entry e adds points[e * stride - first], negated if it has the sign; entries
// outside the `count` points add nothing, so that queries over different
// variables can share a sort. Without a list, entry i is i. `fresh` says that
// every bucket is still empty, which saves reading them.
KERNEL(accumulate, GROUP_THREADS, GROUP_BLOCKS)(Sum *buckets, Sum *partials, u32 *partial_buckets,
                                                const u32 *__restrict__ entries, const u32 *__restrict__ ends,
                                                u32 bucket_count, const Point *__restrict__ points, u32 stride,
                                                u32 first, u32 count, u32 fresh, u32 least_run) {
  __shared__ Staged<Point, GROUP_THREADS> staged;
  const u32 t = thread_index(), last = bucket_count - 1, total = ends[last];
  const u32 run = run_length(total, thread_count(), least_run);
  partial_buckets[t] = NONE;
  if ((u64)t * run >= total) return;

  u32 at = t * run;
  const u32 stop = min(at + run, total);
  u32 bucket = first_above(ends, 0, last, at), end = ends[bucket];
  bool partial = bucket_start(ends, bucket) < at;
  if (partial) partial_buckets[t] = bucket;
  Sum sum = Sum::infinity();
  if (!partial) sum = buckets[bucket];

  // During one addition, the next point and the entry after it are on their way.
  const auto entry_at = [=](u32 i) { return entries && i < stop ? entries[i] : i; };
  const auto request = [&](u32 entry) {
    const u32 index = (entry & ~SIGN) * stride - first;
    staged.request(threadIdx.x, points + (index < count ? index : 0), index < count);
  };
  u32 entry = entry_at(at), next = entry_at(at + 1);
  for (request(entry); at < stop; at++) {
    if (at == end) {
      *(partial ? partials + t : buckets + bucket) = sum;
      partial = false;
      bucket = next_bucket(ends, bucket, last, at);
      end = ends[bucket];
      if (fresh) sum.zz = Coordinate::zero();
      else sum = buckets[bucket];
    }
    await_copies();
    Point p = staged.get(threadIdx.x);
    if (entry & SIGN) p.y = -p.y;
    entry = next;
    if (at + 1 < stop) request(entry);
    next = entry_at(at + 2);
    sum.add(p);
  }
  *(partial ? partials + t : buckets + bucket) = sum;
}

// The runs whose partials belong to a bucket that is not empty.
struct Partials {
  u32 first, length;
  INLINE Partials(const u32 *ends, u32 bucket, u32 run)
      : first(bucket_start(ends, bucket) / run + 1), length((ends[bucket] - 1) / run + 1 - first) {}
};

// One level of a tree over each bucket's partials, which belong to consecutive
// ones of accumulate's `threads`. With step = 1, 4, 16, ..., it adds partials
// that are `step` apart; the level that covers all of a bucket's adds them to it.
//
// A thread looks at one in every `step` partials, and works for the node just
// below that. Every fourth node has work, so a block takes every fourth: along
// a long bucket, its warps are then either full or idle. Lists of up to
// `merged` partials have been added already.
KERNEL(merge, GROUP_THREADS)(Sum *buckets, Sum *partials, const u32 *partial_buckets, const u32 *ends,
                             u32 bucket_count, u32 threads, u32 step, u32 least_run, u32 merged) {
  const u32 node = (blockIdx.x / MERGE_RADIX * GROUP_THREADS + threadIdx.x) * MERGE_RADIX + blockIdx.x % MERGE_RADIX;
  const u32 bucket = (u64)node * step < threads ? partial_buckets[node * step] : NONE;
  if (bucket == NONE) return;
  const auto [first, length] = Partials(ends, bucket, run_length(ends[bucket_count - 1], threads, least_run));
  const u32 rank = (node * step - first) / step, t = first + rank * step;
  if (length <= merged || (step > 1 && length <= step) || rank % MERGE_RADIX) return;

  const u32 siblings = min((first + length - t + step - 1) / step, MERGE_RADIX);
  const bool root = length <= MERGE_RADIX * step;
  Sum sum = partials[t];
  ROLLED for (u32 i = 1; i < siblings + root; i++) {
    Sum other = *(i < siblings ? partials + t + i * step : buckets + bucket);
    sum.add(other);
  }
  *(root ? buckets + bucket : partials + t) = sum;
}
