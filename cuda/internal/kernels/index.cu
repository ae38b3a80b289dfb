// The kernels that move indices and know no curve.
#include "sort.cuh"
#include "split.cuh"
