#include <stdint.h>

// Counts the scalars, of four little-endian limbs each, that are r or more.
extern "C" __global__ void count_outside(const uint64_t *scalars, uint64_t n, uint32_t *count,
                                         uint64_t r0, uint64_t r1, uint64_t r2, uint64_t r3) {
  uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const uint64_t *s = scalars + 4 * i;
  bool inside = s[3] != r3 ? s[3] < r3 : s[2] != r2 ? s[2] < r2 : s[1] != r1 ? s[1] < r1 : s[0] < r0;
  if (!inside) atomicAdd(count, 1u);
}
