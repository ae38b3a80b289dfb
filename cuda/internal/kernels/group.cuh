// The group that the build's CURVE and GROUP select.
#pragma once
#include "point.cuh"
#include "primes.cuh"

#if GROUP == 1
typedef Fp Coordinate;
#else
typedef Field2<Fp> Coordinate;
#endif

typedef Affine<Coordinate> Point;
typedef Xyzz<Coordinate> Sum;

constexpr u32 GROUP_THREADS = 128;

// Blocks that should share a multiprocessor: as many as leave a point
// addition enough registers.
constexpr u32 GROUP_BLOCKS = sizeof(Coordinate) == 32 ? 4 : sizeof(Coordinate) == 48 ? 3 : 2;
