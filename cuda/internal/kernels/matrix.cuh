// A sparse matrix times the witness. Coefficients are stored times R^2 and the
// witness is plain, so each product comes out in Montgomery form.
#pragma once
#include "primes.cuh"

constexpr u32 MATRIX_THREADS = 128;

struct Matrix {
  const u32 *offsets, *columns;
  const Fr *values;

  INLINE u32 length(u32 row) const { return offsets[row + 1] - offsets[row]; }

  // The sum of the row's terms first, first + step, ...
  INLINE Fr dot(u32 row, const Fr *witness, u32 first, u32 step) const {
    Fr sum = Fr::zero();
    for (u64 i = (u64)offsets[row] + first; i < offsets[row + 1]; i += step) {
      Fr value = values[i], x = witness[columns[i]];
      sum = sum + value * x;
    }
    return sum;
  }
};

// A thread for each of the n rows of the domain. Rows past the matrix are
// zero, and those of more than `longest` terms are left to long_rows.
KERNEL(short_rows, MATRIX_THREADS)(Fr *out, const u32 *offsets, const u32 *columns, const Fr *values,
                                   const Fr *witness, u32 rows, u32 n, u32 longest) {
  const Matrix m = {offsets, columns, values};
  const u32 row = thread_index();
  if (row < n) out[row] = row < rows && m.length(row) <= longest ? m.dot(row, witness, 0, 1) : Fr::zero();
}

// A block for each listed row.
KERNEL(long_rows, MATRIX_THREADS)(Fr *out, const u32 *offsets, const u32 *columns, const Fr *values,
                                  const Fr *witness, const u32 *list) {
  __shared__ Fr sums[MATRIX_THREADS];
  const Matrix m = {offsets, columns, values};
  const u32 t = threadIdx.x, row = list[blockIdx.x];
  sums[t] = m.dot(row, witness, t, MATRIX_THREADS);
  for (u32 half = MATRIX_THREADS / 2; half; half /= 2) {
    __syncthreads();
    if (t < half) sums[t] = sums[t] + sums[t + half];
  }
  if (t == 0) out[row] = sums[0];
}
