// PTX defines what cvt makes of NaN and of values out of range, so ptxas may not assume them away.
// CUDA C++ leaves them undefined even for the intrinsics, which serve here only as the CPU's twins.
#include "../float/rows.cuh"

#ifdef __CUDACC__
#define CVT(To, instruction, to, from)                      \
  [=] {                                                     \
    To result;                                              \
    asm(instruction " %0, %1;" : "=" to(result) : from(x)); \
    return result;                                          \
  }()
#define FOUR_WAYS(twin, To, types, to, from)                                \
  CVT(To, "cvt.rni." types, to, from), CVT(To, "cvt.rzi." types, to, from), \
      CVT(To, "cvt.rpi." types, to, from), CVT(To, "cvt.rmi." types, to, from)
#else
#define FOUR_WAYS(twin, ...) EACH_ROUNDING(twin, x)
#endif

__device__ void convert(float x, long long* out) {
  store_rows(out, FOUR_WAYS(__float2int, int, "s32.f32", "r", "f"),
             FOUR_WAYS(__float2uint, unsigned, "u32.f32", "r", "f"),
             FOUR_WAYS(__float2ll, long long, "s64.f32", "l", "f"),
             FOUR_WAYS(__float2ull, unsigned long long, "u64.f32", "l", "f"));
}

__device__ void convert(double x, long long* out) {
  store_rows(out, FOUR_WAYS(__double2int, int, "s32.f64", "r", "d"),
             FOUR_WAYS(__double2uint, unsigned, "u32.f64", "r", "d"),
             FOUR_WAYS(__double2ll, long long, "s64.f64", "l", "d"),
             FOUR_WAYS(__double2ull, unsigned long long, "u64.f64", "l", "d"));
}

template <class T>
__global__ void cvt_saturation(const T* in, const double* limits, long long* out) {
  // Each block moves one and its neighbours to a limit, and spares what -ftz would flush.
  const T x = in[threadIdx.x];
  convert(fabs(x) > T(0.25) ? x * T(limits[blockIdx.x]) : x, out);
}
