#pragma once

// Gives the arc length of a dipole's field line up to a latitude, and stores its parameter in *x.
using ArcLength = double (*)(double equator_radius, double degrees, double* x);

extern __device__ ArcLength arc_length_callback;
