// Before sm_90 each operation is built from fma or done in float, and must still round only once.
#include <cuda_bf16.h>

#include "arithmetic.cuh"
