// The kernels over one group of one curve.
#include "accumulate.cuh"
#include "affine.cuh"
#include "multiples.cuh"
#include "reduce.cuh"

#if GROUP == 1
#include "linear.cuh"
#endif
