#include "defined.cuh"

__global__ void negate(int* x) { *x = -*x; }
