// Finds points from their compressed form, as gnark and bellman write it.
#pragma once
#include "group.cuh"

typedef Field2<Fp> Fp2;

// a^((p - 3) / 4). Both primes are 3 modulo 4, so this times a is a root of a or of -a.
static OUTLINE Fp root_factor(Fp a) {
  Fp exponent = Fp::modulus(), power = Fp::one();
  exponent.take_bits(2);
  ROLLED for (int bit = 2; bit < Fp::BITS; bit++) {
    if (exponent.take_bits(1)) power = power * a;
    a = a.squared();
  }
  return power;
}

INLINE Fp half(Fp a) {
  if (a.limb[0] & 1) a = a.plus_unreduced(Fp::modulus());
  a.take_bits(1);
  return a;
}

// A square root, if there is one.
INLINE Fp root(const Fp &a) { return Fp::product(a, root_factor(a)); }

// With d = (re ± the root of the norm) / 2, the root's parts are s = √±d and im / 2s.
INLINE Fp2 root(const Fp2 &a) {
  Fp d = half(a.re + root(Fp::product(a.re, a.re) + Fp::product(a.im, a.im)));
  if (d.is_zero()) d = a.re;
  const Fp t = root_factor(d), s = Fp::product(d, t), other = half(Fp::product(a.im, t));
  return (Fp::product(s, s) - d).is_zero() ? Fp2{s, other} : Fp2{-other, s};
}

// Whether y is larger than -y.
INLINE bool is_larger(const Fp &y) { return y.plain().take_sign(); }
INLINE bool is_larger(const Fp2 &y) { return is_larger(y.im.is_zero() ? y.re : y.im); }

INLINE u32 swap_bytes(u32 x) { return x << 24 | (x << 8 & 0xff0000) | (x >> 8 & 0xff00) | x >> 24; }

// Reads a big-endian number without the top bits of a mask, and reports whether it is below p.
INLINE bool read_x(Fp &x, const u32 *words, u32 mask) {
  Fp unused, r_squared;
  UNROLL for (int i = 0; i < Fp::N; i++) {
    x.limb[i] = swap_bytes(words[Fp::N - 1 - i]);
    r_squared.limb[i] = CONCAT(CURVE, Base)::r_squared(i);
  }
  x.limb[Fp::N - 1] &= ~mask;
  if (!sub_limbs<Fp::N>(unused.limb, x.limb, Fp::modulus().limb)) return false;
  x = Fp::product(x, r_squared);
  return true;
}

INLINE bool read_x(Fp2 &x, const u32 *words, u32 mask) { return read_x(x.im, words, mask) && read_x(x.re, words + Fp::N, 0); }

// BN254 has room for two flags, and BLS12-381 for three.
constexpr bool THREE_FLAGS = 32 * Fp::N - Fp::BITS >= 3;
constexpr u32 FLAGS = THREE_FLAGS ? 0xe0000000 : 0xc0000000, AT_INFINITY = THREE_FLAGS ? 0xc0000000 : 0x40000000;
constexpr u32 SMALLER_Y = 0x80000000, LARGER_Y = THREE_FLAGS ? 0xa0000000 : 0xc0000000;

// out[i] is the point of y^2 = x^3 + b that has the i-th x. If some are invalid, *invalid becomes the index of one.
KERNEL(decompress, GROUP_THREADS)(Point *out, const Coordinate *compressed, const Coordinate *b, u32 *invalid, u32 n) {
  typedef Coordinate F;
  const u32 i = thread_index();
  if (i >= n) return;
  const u32 *words = (const u32 *)(compressed + i), flags = swap_bytes(words[0]) & FLAGS;
  Point p = {F::zero(), F::zero()};
  bool valid = read_x(p.x, words, FLAGS);
  if (valid && (flags == SMALLER_Y || flags == LARGER_Y)) {
    const F square = F::product(F::product(p.x, p.x), p.x) + *b;
    p.y = root(square);
    if (is_larger(p.y) != (flags == LARGER_Y)) p.y = -p.y;
    valid = (F::product(p.y, p.y) - square).is_zero();
  } else {
    valid = valid && flags == AT_INFINITY && p.x.is_zero();
  }
  if (!valid) *invalid = i;
  out[i] = p;
}
