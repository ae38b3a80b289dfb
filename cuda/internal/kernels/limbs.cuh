// Unsigned integers of N 32-bit limbs, lowest first.
//
// The card multiplies 32 x 32 bits into an aligned pair of registers. So the
// products that start at even limbs and those that start at odd limbs add up
// in separate rows (Columns), each with an unbroken carry chain, and the two
// rows are added once at the end.
#pragma once
#include "carry.cuh"

// r = a + b; returns the carry.
template <int N> INLINE u32 add_limbs(u32 *r, const u32 *a, const u32 *b) {
  Carry cc;
  UNROLL for (int i = 0; i < N; i++) r[i] = cc.add(a[i], b[i]);
  return cc.add(0, 0);
}

// r = a - b; returns all ones if that borrowed, else zero.
template <int N> INLINE u32 sub_limbs(u32 *r, const u32 *a, const u32 *b) {
  Carry cc;
  UNROLL for (int i = 0; i < N; i++) r[i] = cc.sub(a[i], b[i]);
  return cc.sub(0, 0);
}

template <int N> struct Columns {
  u32 row[2][2 * N + 1];

  INLINE Columns() {
    UNROLL for (int i = 0; i <= 2 * N; i++) row[0][i] = row[1][i] = 0;
  }

  // Adds a[j] * b at limb i + j, for j = from, from + 2, ... The chain of odd j
  // ends at limb i + N, which also takes the carry of the even one. So calls
  // must come in order of i, and the top limbs of all the a added at one i must
  // leave room below 2^32 for a few carries.
  INLINE void add_products(Carry cc, int i, const u32 *a, int from, u32 b) {
    u32 *x = row[(i + from) & 1] + i, &top = row[~i & 1][i + N];
    UNROLL for (int j = from; j < N; j += 2) cc.mad(x[j], x[j + 1], a[j], b);
    if (from % 2 == 0 && from < N) top = cc.add(top, 0);
  }

  // Adds a * b at limb i.
  INLINE void add_row(int i, const u32 *a, u32 b) {
    add_products(Carry(), i, a, 1, b);
    add_products(Carry(), i, a, 0, b);
  }
};

// r = a * b, 2N limbs, in N^2 products. N is even.
template <int N> INLINE void mul_limbs(u32 *r, const u32 *a, const u32 *b) {
  Columns<N> c;
  UNROLL for (int i = 0; i < N; i++) c.add_row(i, a, b[i]);
  r[0] = c.row[0][0];
  add_limbs<2 * N - 1>(r + 1, c.row[0] + 1, c.row[1] + 1);
}

// r = a^2 = 2 sum(a[i] a[j], i < j) + sum(a[i]^2), in N (N + 1) / 2 products.
template <int N> INLINE void square_limbs(u32 *r, const u32 *a) {
  Columns<N> c;
  UNROLL for (int i = 0; i < N - 1; i++) {
    c.add_products(Carry(), i, a, i + 1, a[i]);
    c.add_products(Carry(), i, a, i + 2, a[i]);
  }
  add_limbs<2 * N>(r, c.row[0], c.row[1]);
  UNROLL for (int i = 2 * N - 1; i > 0; i--) r[i] = __funnelshift_l(r[i - 1], r[i], 1);
  Carry cc;
  UNROLL for (int i = 0; i < N; i++) cc.mad(r[2 * i], r[2 * i + 1], a[i], a[i]);
}
