// Points of y^2 = x^3 + b over F. No formula here depends on b.
#pragma once
#include "common.cuh"

// Infinity is (0, 0), which is on neither curve.
template <class F> struct Affine {
  F x, y;

  // No point of odd order has y = 0.
  INLINE bool is_infinity() const { return y.is_zero(); }
};

// The point (x / zz, y / zzz), where zz^3 = zzz^2. Infinity has zz = 0, so
// zeroed memory is an array of infinities.
template <class F> struct Xyzz {
  F x, y, zz, zzz;

  static INLINE Xyzz infinity() { return {F::zero(), F::zero(), F::zero(), F::zero()}; }
  static INLINE Xyzz from(const Affine<F> &p) {
    return p.is_infinity() ? infinity() : Xyzz{p.x, p.y, F::one(), F::one()};
  }

  INLINE bool is_infinity() const { return zz.is_zero(); }

  // Above 256 bits an addition with every product inlined outgrows the
  // instruction cache and the registers.
  static INLINE F times(const F &a, const F &b) { return sizeof(F) > 32 ? F::product(a, b) : a * b; }

  // The tangent has slope m / u, with m = 3 x^2 and u = 2 y.
  static OUTLINE Xyzz twice(Xyzz p) {
    F u = p.y + p.y, uu = F::product(u, u), uuu = F::product(u, uu), s = F::product(p.x, uu);
    F xx = F::product(p.x, p.x), m = xx + xx + xx, x = F::product(m, m) - s - s;
    F y = F::product(m, s - x) - F::product(p.y, uuu);
    return {x, y, F::product(p.zz, uu), F::product(p.zzz, uuu)};
  }

  // 8 products and 2 squares, in 9 reductions.
  INLINE void add(const Affine<F> &q) {
    if (q.is_infinity()) return;
    if (is_infinity()) *this = {q.x, q.y, F::one(), F::one()};
    else add_chord(times(q.x, zz) - x, times(q.y, zzz) - y);
  }

  // 12 products and 2 squares: scales this point to the common denominator.
  INLINE void add(const Xyzz &q) {
    if (q.is_infinity()) return;
    if (is_infinity()) {
      *this = q;
      return;
    }
    x = times(x, q.zz);
    y = times(y, q.zzz);
    F dx = times(q.x, zz) - x, dy = times(q.y, zzz) - y;
    zz = times(zz, q.zz);
    zzz = times(zzz, q.zzz);
    add_chord(dx, dy);
  }

  // Adds the point at (x + dx, y + dy) over the same denominators.
  INLINE void add_chord(const F &dx, const F &dy) {
    if (dx.is_zero()) {
      *this = dy.is_zero() ? twice(*this) : infinity();
      return;
    }
    F dx2 = dx.squared();
    zz = times(zz, dx2);
    F s = times(x, dx2), dx3 = times(dx, dx2);
    zzz = times(zzz, dx3);
    x = dy.squared() - dx3 - s - s;
    y = F::cross(dy, s - x, y, dx3);
  }
};
