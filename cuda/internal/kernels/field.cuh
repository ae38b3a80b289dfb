// A prime field in Montgomery form: x is held as x R mod p, with R = 2^(32 N),
// always below p. P describes the prime, which must leave the top bit free.
#pragma once
#include "inverse.cuh"
#include "limbs.cuh"

template <class P> struct alignas(16) Field {
  static constexpr int N = P::LIMBS;
  static constexpr int BITS = P::BITS;
  u32 limb[N];

  // A product before its reduction: below p R.
  struct Wide {
    u32 limb[2 * N];

    // The difference modulo p R.
    INLINE Wide operator-(const Wide &b) const {
      Wide r;
      u32 borrow = sub_limbs<2 * N>(r.limb, limb, b.limb);
      add_modulus_if(r.limb + N, borrow);
      return r;
    }

    // x / R mod p
    INLINE Field reduce() const {
      Columns<N> c;
      UNROLL for (int i = 0; i < N; i++) c.row[0][i] = limb[i];
      UNROLL for (int i = 0; i < N; i++) clear_limb(c, i);
      Field r = upper_half(c);
      add_limbs<N>(r.limb, r.limb, limb + N);
      return r.below_modulus();
    }
  };

  // One step of the reduction: adds the multiple m of p that clears limb i.
  static INLINE void clear_limb(Columns<N> &c, int i) {
    const Field p = modulus();
    u32 *x = c.row[i & 1] + i, *y = c.row[~i & 1] + i;
    Carry odd, even;
    if (i) x[0] = odd.add(x[0], y[0]);
    // Given a plain negation, the assembler splits each wide multiply by m in two.
    u32 m = P::NEG_INVERSE == 0xffffffff ? hidden_zero() - x[0] : x[0] * P::NEG_INVERSE;
    c.add_products(odd, i, p.limb, 1, m);
    c.add_products(even, i, p.limb, 0, m);
  }

  static INLINE Field upper_half(const Columns<N> &c) {
    Field r;
    add_limbs<N>(r.limb, c.row[0] + N, c.row[1] + N);
    return r;
  }

  static INLINE Field zero() { return Field{}; }

  static INLINE Field one() {
    Field r;
    UNROLL for (int i = 0; i < N; i++) r.limb[i] = P::one(i);
    return r;
  }

  static INLINE Field modulus() {
    Field r;
    UNROLL for (int i = 0; i < N; i++) r.limb[i] = P::modulus(i);
    return r;
  }

  INLINE bool is_zero() const {
    u32 any = 0;
    UNROLL for (int i = 0; i < N; i++) any |= limb[i];
    return any == 0;
  }

  // a + b below 2p: good as a factor of `times` where 4p < R.
  INLINE Field plus_unreduced(const Field &b) const {
    Field r;
    add_limbs<N>(r.limb, limb, b.limb);
    return r;
  }

  INLINE Field operator+(const Field &b) const { return plus_unreduced(b).below_modulus(); }

  INLINE Field operator-(const Field &b) const {
    Field r;
    u32 borrow = sub_limbs<N>(r.limb, limb, b.limb);
    add_modulus_if(r.limb, borrow);
    return r;
  }

  INLINE Field operator-() const { return zero() - *this; }

  INLINE Wide times(const Field &b) const {
    Wide r;
    mul_limbs<N>(r.limb, limb, b.limb);
    return r;
  }

  // Reduces a limb as soon as it is complete, which keeps half the registers.
  INLINE Field operator*(const Field &b) const {
    Columns<N> c;
    UNROLL for (int i = 0; i < N; i++) {
      c.add_row(i, limb, b.limb[i]);
      clear_limb(c, i);
    }
    return upper_half(c).below_modulus();
  }

  INLINE Field squared() const {
    Wide r;
    square_limbs<N>(r.limb, limb);
    return r.reduce();
  }

  // The product as a call, for where the size of the code matters.
  static OUTLINE Field product(Field a, Field b) { return a * b; }

  // a b - c d = a b + (p - c) d, with one reduction.
  static INLINE Field cross(const Field &a, const Field &b, const Field &c, const Field &d) {
    static_assert(BITS + 2 <= 32 * N, "three rows must add up without a carry");
    Field negated;
    sub_limbs<N>(negated.limb, modulus().limb, c.limb);
    Columns<N> sum;
    UNROLL for (int i = 0; i < N; i++) {
      sum.add_row(i, a.limb, b.limb[i]);
      sum.add_row(i, negated.limb, d.limb[i]);
      clear_limb(sum, i);
    }
    return upper_half(sum).below_modulus();
  }

  // The plain value of a number in Montgomery form.
  INLINE Field plain() const {
    Wide r{};
    UNROLL for (int i = 0; i < N; i++) r.limb[i] = limb[i];
    return r.reduce();
  }

  INLINE Field inverse() const { return inverse_of(*this); }

  static OUTLINE Field inverse_of(Field x) {
    invert<P>(x.limb);
    return x;
  }

  // Removes and returns the lowest 1 to 31 bits of the integer in the limbs.
  INLINE u32 take_bits(u32 bits) {
    u32 r = low_bits(limb[0], bits);
    UNROLL for (int i = 0; i < N - 1; i++) limb[i] = __funnelshift_r(limb[i], limb[i + 1], bits);
    limb[N - 1] >>= bits;
    return r;
  }

  // Replaces a plain value by the smaller of itself and its negative, and reports whether it did.
  INLINE bool take_sign() {
    Field negated, unused;
    sub_limbs<N>(negated.limb, modulus().limb, limb);
    const bool negative = sub_limbs<N>(unused.limb, negated.limb, limb);
    if (negative) *this = negated;
    return negative;
  }

  // Brings a value below 2p under p.
  INLINE Field below_modulus() const {
    Field r;
    u32 borrow = sub_limbs<N>(r.limb, limb, modulus().limb);
    UNROLL for (int i = 0; i < N; i++) r.limb[i] = borrow ? limb[i] : r.limb[i];
    return r;
  }

  // The mask is zero or all ones. With 8 limbs, predicated additions are faster than masked ones. With 12 they are slower.
  static INLINE void add_modulus_if(u32 *x, u32 mask) {
    if (N <= 8 && !mask) return;
    Carry cc;
    UNROLL for (int i = 0; i < N; i++) x[i] = cc.add(x[i], N <= 8 ? P::modulus(i) : P::modulus(i) & mask);
  }
};
