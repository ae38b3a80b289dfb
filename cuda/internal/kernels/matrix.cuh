// A sparse matrix times the witness. Coefficients are stored times R^2 and the
// witness is plain, so each product comes out in Montgomery form.
#pragma once
#include "mask.cuh"
#include "primes.cuh"

constexpr u32 MATRIX_THREADS = 128;

struct Matrix {
  const u32 *columns;
  const Fr *values;

  INLINE Fr value(u64 entry) const { return values[entry]; }
  INLINE u32 column(u64 entry) const { return columns[entry]; }
};

// One placement of a tile. Its record has the variable of each port, and then that
// of the first column after the ports.
struct Tile {
  const u32 *columns, *indices;
  const Fr *values;
  const u32 *record;
  u32 ports;

  INLINE Fr value(u64 entry) const { return values[indices[entry]]; }
  INLINE u32 column(u64 entry) const {
    const u32 c = columns[entry];
    return c < ports ? record[c] : record[ports] + (c - ports);
  }
};

// The bits of a product's options. The first leaves out column 0, and the second multiplies
// each row's sum into the output, in place of overwriting that.
constexpr u32 WITHOUT_CONSTANT = 1, MULTIPLY = 2;

// A witness. If `mask` is set it is packed: `values` then has its wide elements in Montgomery form.
struct Witness {
  const Fr *values;
  u32 options;
  const u32 *bits = nullptr;
  const MaskWord *mask = nullptr;

  // The sum of a row's terms first, first + step, ... `bounds` is the row's offset and the next.
  template <class M> INLINE Fr dot(const M &m, const u32 *bounds, u32 first, u32 step) const {
    Fr sum = Fr::zero();
    for (u64 i = (u64)bounds[0] + first; i < bounds[1]; i += step) {
      u32 column = m.column(i);
      if (column == 0 && options & WITHOUT_CONSTANT) continue;
      if (mask) {
        const MaskWord word = mask[column / 32];
        if (!(word.bits >> column % 32 & 1)) {
          if (bits[column / 32] >> column % 32 & 1) sum = sum + m.value(i);
          continue;
        }
        column = rank_in(word, column % 32);
      }
      Fr value = m.value(i), x = values[column];
      sum = sum + value * x;
    }
    return sum;
  }

  // A packed witness's terms have one factor of R too many.
  INLINE void store(Fr *out, Fr sum) const {
    if (mask) sum = sum.plain();
    if (options & MULTIPLY) {
      Fr old = *out;
      sum = sum * old;
    }
    *out = sum;
  }

  // One thread's sum of a row, unless the row has more than `longest` terms.
  template <class M> INLINE void short_row(Fr *out, const M &m, const u32 *bounds, u32 longest) const {
    if (bounds[1] - bounds[0] <= longest) store(out, dot(m, bounds, 0, 1));
  }

  // A whole block's sum of a row.
  template <class M> INLINE void long_row(Fr *out, const M &m, const u32 *bounds) const {
    __shared__ Fr sums[MATRIX_THREADS];
    const u32 t = threadIdx.x;
    sums[t] = dot(m, bounds, t, MATRIX_THREADS);
    for (u32 half = MATRIX_THREADS / 2; half; half /= 2) {
      __syncthreads();
      if (t < half) sums[t] = sums[t] + sums[t + half];
    }
    if (t == 0) store(out, sums[0]);
  }
};

// A thread for each of the n rows of the domain. Rows past the matrix are
// zero, and those of more than `longest` terms are left to long_rows. blockIdx.y
// picks a witness from a stack of them, `stride` apart.
KERNEL(short_rows, MATRIX_THREADS)(Fr *out, const u32 *offsets, const u32 *columns, const Fr *values,
                                   const Fr *witness, u32 options, u32 rows, u32 n, u32 longest, u32 stride) {
  const u32 row = thread_index();
  const Witness w = {witness + (u64)blockIdx.y * stride, options};
  out += (u64)blockIdx.y * n + row;
  if (row < rows) w.short_row(out, Matrix{columns, values}, offsets + row, longest);
  else if (row < n) *out = Fr::zero();
}

// A block for each listed row.
KERNEL(long_rows, MATRIX_THREADS)(Fr *out, const u32 *offsets, const u32 *columns, const Fr *values,
                                  const Fr *witness, u32 options, const u32 *list, u32 n, u32 stride) {
  const u32 row = list[blockIdx.x];
  const Witness w = {witness + (u64)blockIdx.y * stride, options};
  w.long_row(out + (u64)blockIdx.y * n + row, Matrix{columns, values}, offsets + row);
}

// short_rows for the n rows of all the placements of a tile, which has `rows` rows.
KERNEL(short_tile_rows, MATRIX_THREADS)(Fr *out, const u32 *offsets, const u32 *columns, const u32 *indices,
                                        const Fr *values, const u32 *records, u32 ports, u32 rows, const Fr *witness,
                                        u32 options, const u32 *bits, const MaskWord *mask, u32 n, u32 longest) {
  const u32 i = thread_index();
  if (i >= n) return;
  const Tile tile = {columns, indices, values, records + (u64)(i / rows) * (ports + 1), ports};
  Witness{witness, options, bits, mask}.short_row(out + i, tile, offsets + i % rows, longest);
}

// A block for each of the `listed` rows in each placement.
KERNEL(long_tile_rows, MATRIX_THREADS)(Fr *out, const u32 *offsets, const u32 *columns, const u32 *indices,
                                       const Fr *values, const u32 *records, u32 ports, u32 rows, const Fr *witness,
                                       u32 options, const u32 *bits, const MaskWord *mask, const u32 *list, u32 listed) {
  const u32 placement = blockIdx.x / listed, row = list[blockIdx.x % listed];
  const Tile tile = {columns, indices, values, records + (u64)placement * (ports + 1), ports};
  Witness{witness, options, bits, mask}.long_row(out + placement * rows + row, tile, offsets + row);
}
