// The kernels over one curve's scalar field.
#include "digits.cuh"
#include "matrix.cuh"
#include "ntt.cuh"
#include "quotient.cuh"
