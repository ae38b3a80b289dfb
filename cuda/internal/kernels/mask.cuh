// A set of variables, such as those that have a point in a query, or are wide in a packed witness.
#pragma once
#include "common.cuh"

// Which of 32 variables are in the set, and how many come before them.
struct alignas(8) MaskWord {
  u32 bits, before;
};

INLINE u32 rank_in(const MaskWord &m, u32 bit) { return m.before + __popc(low_bits(m.bits, bit)); }
