// The pointer is set by an earlier launch, so no stage of the compiler can make the call direct.
#include "field_line.cuh"

__global__ void measure(double equator_radius, const double* degrees, double* x, double* length) {
  const unsigned i = threadIdx.x;
  length[i] = arc_length_callback(equator_radius, degrees[i], &x[i]);
}
