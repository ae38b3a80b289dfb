// The number-theoretic transform, a few index bits a pass.
//
// A pass does small transforms of 2^stages rows in shared memory, over index
// bits [below, below + stages). Between passes each element is multiplied by
// a twiddle, w^(its lower bits * its row's frequency), as in the four-step
// method. The inverse transform goes from natural to bit-reversed order, from
// the top bits down, and the forward one is its mirror image, so a round trip
// needs no reordering. Neither divides by n.
//
// In a stack of vectors, blockIdx.y says which one.
#pragma once
#include "primes.cuh"
#include "staging.cuh"

constexpr u32 NTT_THREADS = 128, NTT_BLOCKS = 6, NTT_TILE_BITS = 10;

// A function of an index that is the product of one factor for its low `bits`
// bits and one for the others. The low factors come first in the table.
struct Factors {
  const Fr *table;
  u32 bits;

  INLINE Fr high(u32 i) const { return table[(1u << bits) + (i >> bits)]; }
  INLINE Fr low(u32 i) const { return table[low_bits(i, bits)]; }
};

// A tile in shared memory. The index is folded onto its low bits, so that
// strided reads spread over the banks.
struct NttTile {
  Staged<Fr, 1 << NTT_TILE_BITS> values;

  static INLINE u32 place(u32 i) { return i ^ ((i >> 3 ^ i >> 6 ^ i >> 9) & 7); }
  INLINE Fr get(u32 i) const { return values.get(place(i)); }
  INLINE void set(u32 i, const Fr &x) { values.set(place(i), x); }
  INLINE void request(u32 i, const Fr *from) { values.request(place(i), from); }
};

// `roots` holds the powers of the tile's root of unity, and `powers` those of
// the domain's, split at the top pass's stages, so that only that pass needs
// two factors.
template <bool INVERSE> struct NttPass {
  const Fr *roots;
  Factors powers;
  u32 log_n, below, stages;

  INLINE u32 tile_bits() const { return min(log_n, NTT_TILE_BITS); }

  // A tile is filled up with neighbouring transforms, the lowest bits first.
  INLINE u32 column_bits() const { return min(below, tile_bits() - stages); }

  INLINE u32 position(u32 i) const {
    u32 columns = column_bits(), between = below - columns;
    return low_bits(i, columns) | low_bits(blockIdx.x, between) << columns | (i >> columns) << below |
           (blockIdx.x >> between) << (between + tile_bits());
  }

  INLINE Fr twiddle(u32 position) const {
    u32 frequency = reverse_bits(position >> below, stages);
    u32 e = low_bits(position, below) * frequency << (log_n - below - stages);
    if (INVERSE) e = low_bits(-e, log_n);
    Fr w = powers.high(e);
    return below + stages == log_n ? w * powers.low(e) : w;
  }

  // (x, y) becomes (x + y, (x - y) / w) or (x + y w, x - y w), for w = roots[e].
  INLINE void butterfly(Fr &x, Fr &y, u32 e) const {
    if (!INVERSE && e) y = y * roots[e];
    Fr difference = x - y;
    x = x + y;
    y = INVERSE && e ? difference * roots[(1u << tile_bits()) - e] : difference;
  }

  // Does stages [stage, stage + COUNT), one or two, on 2^COUNT rows that are
  // 2^stage apart. The twiddle's index is the slowest part of the thread's, so
  // that whole warps skip the products by one.
  template <u32 COUNT> INLINE void step(NttTile &tile, u32 stage) const {
    const u32 bits = tile_bits(), columns = column_bits(), shift = bits - COUNT - stage, gap = columns + stage;
    ROLLED for (u32 u = threadIdx.x; u < 1u << (bits - COUNT); u += NTT_THREADS) {
      const u32 j = u >> shift, others = low_bits(u, shift), e = j << shift;
      const u32 first = low_bits(others, columns) | j << columns | (others >> columns) << (gap + COUNT);
      Fr x[1 << COUNT];
      UNROLL for (u32 i = 0; i < 1 << COUNT; i++) x[i] = tile.get(first | i << gap);
      UNROLL for (u32 round = 0; round < COUNT; round++) {
        const bool upper = (INVERSE ? COUNT - 1 - round : round) == 1;
        UNROLL for (u32 i = 0; i < COUNT; i++) {
          if (upper) butterfly(x[i], x[i + COUNT], e + (i << (bits - 2)));
          else butterfly(x[2 * i], x[2 * i + 1], e * COUNT);
        }
      }
      UNROLL for (u32 i = 0; i < 1 << COUNT; i++) tile.set(first | i << gap, x[i]);
    }
    __syncthreads();
  }

  // Brings in this thread's share of the tile, all of it at once.
  INLINE void load(NttTile &tile, const Fr *from) const {
    UNROLL for (u32 k = 0; k < (1 << NTT_TILE_BITS) / NTT_THREADS; k++) {
      const u32 i = k * NTT_THREADS + threadIdx.x;
      if (i >> tile_bits() == 0) tile.request(i, from + position(i));
    }
    await_copies();
  }

  // All of the pass's stages, two at a time; the top one may be left over.
  INLINE void transform(NttTile &tile) const {
    __syncthreads();
    if (INVERSE && stages % 2) step<1>(tile, stages - 1);
    ROLLED for (u32 i = 0; i < stages / 2; i++) step<2>(tile, 2 * (INVERSE ? stages / 2 - 1 - i : i));
    if (!INVERSE && stages % 2) step<1>(tile, stages - 1);
  }
};

// One inverse pass from `in` to `out`, which may be the same. If given, `by`
// multiplies the input elementwise, and `scale` the last pass's output. With
// `additive`, a factor of `scale` is the sum of its two parts, not their product.
KERNEL(ntt_inverse, NTT_THREADS, NTT_BLOCKS)(Fr *out, const Fr *in, const Fr *by, const Fr *scale, u32 scale_bits,
                                    const Fr *roots, const Fr *powers, u32 power_bits, u32 log_n, u32 below,
                                    u32 stages, u32 additive) {
  __shared__ NttTile tile;
  const NttPass<true> pass = {roots, {powers, power_bits}, log_n, below, stages};
  const u32 size = 1u << pass.tile_bits();
  const u64 first = (u64)blockIdx.y << log_n;
  pass.load(tile, in + first);
  ROLLED for (u32 i = threadIdx.x; by && i < size; i += NTT_THREADS) {
    Fr y = by[first + pass.position(i)];
    tile.set(i, tile.get(i) * y);
  }
  pass.transform(tile);
  ROLLED for (u32 i = threadIdx.x; i < size; i += NTT_THREADS) {
    u32 at = pass.position(i);
    Fr x = tile.get(i);
    const Factors f = {scale, scale_bits};
    if (below || scale) x = x * (below ? pass.twiddle(at) : additive ? f.high(at) + f.low(at) : f.high(at) * f.low(at));
    out[first + at] = x;
  }
}

// One forward pass, in place.
KERNEL(ntt_forward, NTT_THREADS, NTT_BLOCKS)(Fr *data, const Fr *roots, const Fr *powers, u32 power_bits, u32 log_n,
                                    u32 below, u32 stages) {
  __shared__ NttTile tile;
  const NttPass<false> pass = {roots, {powers, power_bits}, log_n, below, stages};
  const u32 size = 1u << pass.tile_bits();
  data += (u64)blockIdx.y << log_n;
  pass.load(tile, data);
  ROLLED for (u32 i = threadIdx.x; below && i < size; i += NTT_THREADS)
    tile.set(i, tile.get(i) * pass.twiddle(pass.position(i)));
  pass.transform(tile);
  ROLLED for (u32 i = threadIdx.x; i < size; i += NTT_THREADS) data[pass.position(i)] = tile.get(i);
}
