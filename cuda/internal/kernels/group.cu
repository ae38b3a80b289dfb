// The kernels over one group of one curve.
#include "accumulate.cuh"
#include "multiples.cuh"
#include "reduce.cuh"
