// Conversions between floating-point formats.
#include "rows.cuh"

#define BITS_f16 16
#define BITS_bf16 16
#define BITS_f32 32
#define BITS_f64 64

// Each format's name is also the variable that holds its operand.
#define CVT_AS(FORMAT, TO, FROM, SOURCE, NAME) OP_OF(any_nan(FORMAT, r), 1, TO, FROM, SOURCE, NAME)
#define CVT(TARGET, SOURCE, AFTER, HOW) \
  CVT_AS(TARGET##_format, BITS_##TARGET, BITS_##SOURCE, SOURCE, "cvt" HOW AFTER "." #TARGET "." #SOURCE)

#define PACKED(TARGET, HOW) OP(2, 32, f, "cvt" HOW "." #TARGET "x2.f32") CVT(TARGET, f32, "", HOW)
#define CLAMPED(TARGET, ROUNDING) PACKED(TARGET, ROUNDING) PACKED(TARGET, ROUNDING ".relu")

#define TENSOR(HOW) OP_OF(any_nan(f32_format, r), 1, 32, 32, f32, "cvt" HOW ".tf32.f32")

#define EIGHT_BIT(TYPE, RELU)                                 \
  OP_TO(2, 16, 32, f, "cvt.rn.satfinite" RELU TYPE ".f32")    \
  OP_TO(1, 16, 32, hh, "cvt.rn.satfinite" RELU TYPE ".f16x2") \
  OP_TO(1, 32, 16, integers(16, step), "cvt.rn" RELU ".f16x2" TYPE)

KERNEL(float_conversions) {
  const Format f16_format = F16, bf16_format = BF16, f32_format = F32, f64_format = F64;
  const Sample f = reals(F32, step), hh = pairs(F16, step);
  const Sample f16{quiet(F16, real(F16, step, 0))}, bf16{quiet(BF16, real(BF16, step, 0))};
  const Sample f32{quiet(F32, f.a)}, f64{quiet(F64, real(F64, step, 0))};
  const Sample not_nan{(f.a & ones(31)) > 0x7f800000 ? 0 : f.a};

  CVT(f32, f16, "", "") CVT(f32, f16, "", ".sat") CVT(f32, f16, "", ".ftz") CVT(f64, f16, "", "")
  CVT(f32, bf16, "", "") CVT(f32, bf16, "", ".ftz") CVT(f64, bf16, "", "")
  CVT(f64, f32, "", "") CVT(f64, f32, "", ".ftz") CVT(f64, f32, "", ".sat")
  CVT(f32, f32, "", ".ftz") CVT(f32, f32, "", ".sat") CVT(f32, f32, "", ".ftz.sat")
  CVT(f16, f16, "", ".sat") CVT(f64, f64, "", ".sat")

  ROUNDINGS(CVT, f16, f32, "") CVT(f16, f32, ".ftz", ".rn") CVT(f16, f32, ".ftz", ".rz")
  ROUNDINGS(CVT, f16, f32, ".sat")
  ROUNDINGS(CVT, bf16, f32, "") ROUNDINGS(CVT, bf16, f32, ".ftz")
  ROUNDINGS(CVT, f16, f64, "") ROUNDINGS(CVT, bf16, f64, "")
  ROUNDINGS(CVT, f32, f64, "") ROUNDINGS(CVT, f32, f64, ".ftz") ROUNDINGS(CVT, f32, f64, ".sat")
  ROUNDINGS(CVT, f16, bf16, "") ROUNDINGS(CVT, bf16, f16, "")

  ROUNDINGS(CVT, f16, f16, "i") ROUNDINGS(CVT, bf16, bf16, "i") ROUNDINGS(CVT, f64, f64, "i")
  ROUNDINGS(CVT, f32, f32, "i") ROUNDINGS(CVT, f32, f32, "i.ftz") ROUNDINGS(CVT, f32, f32, "i.sat")

  CLAMPED(f16, ".rn") CLAMPED(f16, ".rz") CLAMPED(bf16, ".rn") CLAMPED(bf16, ".rz")
  OP(1, 32, not_nan, "cvt.rna.tf32.f32") TENSOR(".rn") TENSOR(".rz") TENSOR(".rn.relu") TENSOR(".rz.relu")
  EIGHT_BIT(".e4m3x2", "") EIGHT_BIT(".e4m3x2", ".relu")
  EIGHT_BIT(".e5m2x2", "") EIGHT_BIT(".e5m2x2", ".relu")
}
