// The kernels over one curve's fields.
#include "algebra.cuh"
#include "digits.cuh"
#include "elementwise.cuh"
#include "matrix.cuh"
#include "ntt.cuh"
#include "probe.cuh"
#include "stack.cuh"
