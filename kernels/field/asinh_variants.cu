// The report's asinh went wrong in some shapes only, and was right when written as a logarithm.
__device__ double by_library(double x) { return asinh(x); }

__device__ double by_logarithm(double x) { return log(x + sqrt(x * x + 1)); }
