// The primes of the two curves, and the fields that the build's CURVE selects.
// NEG_INVERSE is -1 / p mod 2^32, `one` is R mod p, and `r_squared` is R^2 mod p.
#pragma once
#include "field2.cuh"

struct Bn254Base {
  static constexpr int LIMBS = 8, BITS = 254;
  static constexpr u32 NEG_INVERSE = 0xe4866389;
  static INLINE u32 modulus(int i) {
    constexpr u32 v[] = {0xd87cfd47, 0x3c208c16, 0x6871ca8d, 0x97816a91,
                         0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72};
    return v[i];
  }
  static INLINE u32 one(int i) {
    constexpr u32 v[] = {0xc58f0d9d, 0xd35d438d, 0xf5c70b3d, 0x0a78eb28,
                         0x7879462c, 0x666ea36f, 0x9a07df2f, 0x0e0a77c1};
    return v[i];
  }
  static INLINE u32 r_squared(int i) {
    constexpr u32 v[] = {0x538afa89, 0xf32cfc5b, 0xd44501fb, 0xb5e71911,
                         0x0a417ff6, 0x47ab1eff, 0xcab8351f, 0x06d89f71};
    return v[i];
  }
};

struct Bn254Scalar {
  static constexpr int LIMBS = 8, BITS = 254;
  static constexpr u32 NEG_INVERSE = 0xefffffff;
  static INLINE u32 modulus(int i) {
    constexpr u32 v[] = {0xf0000001, 0x43e1f593, 0x79b97091, 0x2833e848,
                         0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72};
    return v[i];
  }
  static INLINE u32 one(int i) {
    constexpr u32 v[] = {0x4ffffffb, 0xac96341c, 0x9f60cd29, 0x36fc7695,
                         0x7879462e, 0x666ea36f, 0x9a07df2f, 0x0e0a77c1};
    return v[i];
  }
  static INLINE u32 r_squared(int i) {
    constexpr u32 v[] = {0xae216da7, 0x1bb8e645, 0xe35c59e3, 0x53fe3ab1,
                         0x53bb8085, 0x8c49833d, 0x7f4e44a5, 0x0216d0b1};
    return v[i];
  }
};

struct Bls12381Base {
  static constexpr int LIMBS = 12, BITS = 381;
  static constexpr u32 NEG_INVERSE = 0xfffcfffd;
  static INLINE u32 modulus(int i) {
    constexpr u32 v[] = {0xffffaaab, 0xb9feffff, 0xb153ffff, 0x1eabfffe, 0xf6b0f624, 0x6730d2a0,
                         0xf38512bf, 0x64774b84, 0x434bacd7, 0x4b1ba7b6, 0x397fe69a, 0x1a0111ea};
    return v[i];
  }
  static INLINE u32 one(int i) {
    constexpr u32 v[] = {0x0002fffd, 0x76090000, 0xc40c0002, 0xebf4000b, 0x53c758ba, 0x5f489857,
                         0x70525745, 0x77ce5853, 0xa256ec6d, 0x5c071a97, 0xfa80e493, 0x15f65ec3};
    return v[i];
  }
  static INLINE u32 r_squared(int i) {
    constexpr u32 v[] = {0x1c341746, 0xf4df1f34, 0x09d104f1, 0x0a76e6a6, 0x4c95b6d5, 0x8de5476c,
                         0x939d83c0, 0x67eb88a9, 0xb519952d, 0x9a793e85, 0x92cae3aa, 0x11988fe5};
    return v[i];
  }
};

struct Bls12381Scalar {
  static constexpr int LIMBS = 8, BITS = 255;
  static constexpr u32 NEG_INVERSE = 0xffffffff;
  static INLINE u32 modulus(int i) {
    constexpr u32 v[] = {0x00000001, 0xffffffff, 0xfffe5bfe, 0x53bda402,
                         0x09a1d805, 0x3339d808, 0x299d7d48, 0x73eda753};
    return v[i];
  }
  static INLINE u32 one(int i) {
    constexpr u32 v[] = {0xfffffffe, 0x00000001, 0x00034802, 0x5884b7fa,
                         0xecbc4ff5, 0x998c4fef, 0xacc5056f, 0x1824b159};
    return v[i];
  }
  static INLINE u32 r_squared(int i) {
    constexpr u32 v[] = {0xf3f29c6d, 0xc999e990, 0x87925c23, 0x2b6cedcb,
                         0x7254398f, 0x05d31496, 0x9f59ff11, 0x0748d9d9};
    return v[i];
  }
};

#define CONCAT_(a, b) a##b
#define CONCAT(a, b) CONCAT_(a, b)
typedef Field<CONCAT(CURVE, Base)> Fp;
typedef Field<CONCAT(CURVE, Scalar)> Fr;
