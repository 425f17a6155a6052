// Kernels that are defined here, and are all that there is to bind. The source beside this includes it too.
#pragma once

#define TILE 4

__global__ void increment(int* x, int by = 1) { atomicAdd(x, by); }
__global__ void negate(int* x);
