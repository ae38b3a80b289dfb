// The quadratic extension F[u] / (u^2 + 1), in which G2 lies on both curves.
//
// Products are calls, not inlined: a point addition would otherwise outgrow
// the instruction cache.
#pragma once
#include "field.cuh"

template <class F> struct Field2 {
  F re, im;

  static INLINE Field2 zero() { return {F::zero(), F::zero()}; }
  static INLINE Field2 one() { return {F::one(), F::zero()}; }

  INLINE bool is_zero() const { return re.is_zero() & im.is_zero(); }
  INLINE Field2 operator+(const Field2 &b) const { return {re + b.re, im + b.im}; }
  INLINE Field2 operator-(const Field2 &b) const { return {re - b.re, im - b.im}; }
  INLINE Field2 operator-() const { return {-re, -im}; }
  INLINE Field2 operator*(const Field2 &b) const { return product(*this, b); }
  INLINE Field2 squared() const { return square(*this); }

  static INLINE Field2 cross(const Field2 &a, const Field2 &b, const Field2 &c, const Field2 &d) {
    return a * b - c * d;
  }

  // 1 / (a + b u) = (a - b u) / (a^2 + b^2)
  INLINE Field2 inverse() const {
    Field2 conjugate = {re, -im};
    return conjugate * Field2{(*this * conjugate).re.inverse(), F::zero()};
  }

  // (a + b u)(c + d u) = ac - bd + ((a + b)(c + d) - ac - bd) u: three
  // products and two reductions.
  static OUTLINE Field2 product(Field2 x, Field2 y) {
    typename F::Wide ac = x.re.times(y.re), bd = x.im.times(y.im), both;
    add_limbs<2 * F::N>(both.limb, ac.limb, bd.limb);
    F real = (ac - bd).reduce();
    typename F::Wide all = x.re.plus_unreduced(x.im).times(y.re.plus_unreduced(y.im));
    sub_limbs<2 * F::N>(all.limb, all.limb, both.limb);
    return {real, all.reduce()};
  }

  // (a + b u)^2 = (a + b)(a - b) + 2ab u
  static OUTLINE Field2 square(Field2 x) {
    return {x.re.plus_unreduced(x.im) * (x.re - x.im), x.re.plus_unreduced(x.re) * x.im};
  }
};
