__device__ int average(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
