// The kernels over one group of one curve.
#include "accumulate.cuh"
#include "affine.cuh"
#include "linear.cuh"
#include "decompress.cuh"
#include "multiples.cuh"
#include "reduce.cuh"
