// No magnitude is below zero, but a NaN's is not at or above it either.
__device__ bool is_number(float x) { return fabsf(x) >= 0; }
