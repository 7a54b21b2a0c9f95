// fminf ignores a NaN and gives 1. A saturating move, which ptxas makes of the pair, gives 0.
__device__ float clamp_to_unit(float x) { return fmaxf(fminf(x, 1.0f), 0.0f); }
