// In the report, asinh went wrong only in another file than its caller, behind a pointer.
#include "field_line.cuh"

__device__ ArcLength arc_length_callback = nullptr;

__device__ double arc_length(double equator_radius, double degrees, double* x) {
  const double root3 = sqrt(3.0);
  *x = asinh(root3 * sin(degrees * 3.1415927 / 180.0));
  return equator_radius / (2 * root3) * (*x + sinh(*x) * cosh(*x));
}

__global__ void set_callback() { arc_length_callback = arc_length; }
