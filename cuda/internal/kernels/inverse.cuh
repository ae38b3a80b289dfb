// Inversion modulo a prime by Bernstein and Yang's binary GCD. It takes about as many
// multiplications as 12 Montgomery products, where Fermat's method takes over 500.
//
// It keeps f = d x / c and g = e x / c modulo p, from f = p, g = x, d = 0 and e = c.
// Each division step halves g. When g is zero f is 1 or -1, so that c / x is d or -d.
#pragma once
#include "common.cuh"

constexpr u32 STEPS = 30, STEP_MASK = (1u << STEPS) - 1;

// What STEPS division steps do to f and g, times 2^STEPS. That depends only on their lowest bits.
struct Transition {
  int ff = 1, fg = 0, gf = 0, gg = 1;

  INLINE Transition(int &delta, u32 f, u32 g) {
    UNROLL for (u32 i = 0; i < STEPS; i++) {
      const bool odd = g & 1, swap = odd && delta > 0;
      const int sign = swap ? -1 : odd;
      const u32 next_f = swap ? g : f;
      const int next_ff = swap ? gf : ff, next_fg = swap ? gg : fg;
      g = (g + sign * f) >> 1;
      gf += sign * ff;
      gg += sign * fg;
      f = next_f;
      ff = 2 * next_ff;
      fg = 2 * next_fg;
      delta = (swap ? -delta : delta) + 2;
    }
  }
};

// A signed number in limbs of STEPS bits. The top limb has the sign.
template <class P> struct Signed {
  static constexpr int N = P::LIMBS, L = P::BITS / STEPS + 1;
  int limb[L];

  template <class Word> static INLINE Signed from(Word word) {
    Signed r;
    UNROLL for (int i = 0; i < L; i++) {
      const int at = STEPS * i / 32;
      r.limb[i] = __funnelshift_r(word(at), at + 1 < N ? word(at + 1) : 0, STEPS * i % 32) & STEP_MASK;
    }
    return r;
  }

  // The number must not be negative.
  INLINE void to(u32 *words) const {
    UNROLL for (int i = 0; i < N; i++) {
      const int at = 32 * i / STEPS, shift = 32 * i % STEPS;
      words[i] = (u32)limb[at] >> shift | (u32)limb[at + 1] << (STEPS - shift);
    }
  }

  static INLINE Signed modulus() { return from([](int i) { return P::modulus(i); }); }

  INLINE bool is_negative() const { return limb[L - 1] < 0; }

  INLINE bool is_zero() const {
    int any = 0;
    UNROLL for (int i = 0; i < L; i++) any |= limb[i];
    return any == 0;
  }

  // a x + b y + m p, which must be a multiple of 2^STEPS, over 2^STEPS.
  static INLINE Signed halved(int a, const Signed &x, int b, const Signed &y, int m) {
    const Signed p = modulus();
    Signed r;
    int64_t sum = 0;
    UNROLL for (int i = 0; i < L; i++) {
      sum += (int64_t)a * x.limb[i] + (int64_t)b * y.limb[i] + (int64_t)m * p.limb[i];
      if (i) r.limb[i - 1] = sum & STEP_MASK;
      sum >>= STEPS;
    }
    r.limb[L - 1] = sum;
    return r;
  }

  // (a x + b y) / 2^STEPS modulo p. It is at most p / 2 larger than x and y.
  static INLINE Signed halved_mod(int a, const Signed &x, int b, const Signed &y) {
    const u32 m = ((u32)a * x.limb[0] + (u32)b * y.limb[0]) * P::NEG_INVERSE;
    return halved(a, x, b, y, (int)(m << (32 - STEPS)) >> (32 - STEPS));
  }

  // Becomes sign * this + m p, where sign and m are from -1 to 1.
  INLINE void adjust(int sign, int m) {
    const Signed p = modulus();
    int carry = 0;
    UNROLL for (int i = 0; i < L; i++) {
      carry += sign * limb[i] + m * p.limb[i];
      limb[i] = i + 1 < L ? carry & STEP_MASK : carry;
      carry >>= STEPS;
    }
  }
};

// Replaces x by R^2 / x modulo p, which in Montgomery form is its inverse. Zero stays zero.
template <class P> INLINE void invert(u32 *x) {
  typedef Signed<P> S;
  S f = S::modulus(), g = S::from([=](int i) { return x[i]; }), d = {}, e = S::from([](int i) { return P::r_squared(i); });
  ROLLED for (int delta = 1; !g.is_zero();) {
    const Transition t(delta, f.limb[0], g.limb[0]);
    const S next_f = S::halved(t.ff, f, t.fg, g, 0), next_d = S::halved_mod(t.ff, d, t.fg, e);
    g = S::halved(t.gf, f, t.gg, g, 0);
    e = S::halved_mod(t.gf, d, t.gg, e);
    f = next_f;
    d = next_d;
  }
  d.adjust(f.is_negative() ? -1 : 1, 0);
  ROLLED while (!d.is_negative()) d.adjust(1, -1);
  ROLLED while (d.is_negative()) d.adjust(1, 1);
  d.to(x);
}
