// ptxas packs scalar halves into paired instructions, and folds swaps, signs and absolute values
// into their operands.
#include <cuda_fp16.h>

#include "arithmetic.cuh"
