// How an MSM cuts its scalars into signed digits, and where their buckets lie.
//
// A key may hold copies of each point: P, 2^spacing P, 2^(2 spacing) P, ...
// Each copy takes `spacing` bits of the scalar, cut into `sets` windows, and
// all copies share the sets of buckets. The first `wide` windows have one bit
// more than the others. A window of w bits has 2^(w - 1) buckets, and bucket b
// collects the points whose digit is b + 1 or its negative.
#pragma once
#include "common.cuh"

struct Windows {
  u32 sets, narrow, wide;

  INLINE Windows(u32 spacing, u32 sets) : sets(sets), narrow(spacing / sets), wide(spacing % sets) {}

  INLINE u32 bits(u32 set) const { return narrow + (set < wide); }
  INLINE u32 first_bit(u32 set) const { return set * narrow + min(set, wide); }
  INLINE u32 first_bucket(u32 set) const { return (set + min(set, wide)) << (narrow - 1); }
  // Each vector of a stack has sets of its own.
  INLINE u32 first_bucket(u32 vector, u32 set) const { return vector * first_bucket(sets) + first_bucket(set); }
};

// The sort first groups digits into bins of 2^fine buckets, then orders each
// bin. These bounds size its counters in shared memory: the bins of all sets,
// and the keys of one pass, which are one set's bins or one bin's buckets.
constexpr u32 MAX_BINS = 8192, MAX_KEYS = 2048;
