//! The software arithmetic against the CPU's, and results that are easy to get wrong.

use proptest::prelude::*;

use super::super::real::{Format, Real, Rounding};
use super::{config, kernel};

/// Pairs of bit patterns that are often close, so that sums cancel.
fn neighbours() -> impl Strategy<Value = (u64, u64)> {
    any::<(u64, u64, u32, bool)>()
        .prop_map(|(a, noise, shift, flip)| (a, a ^ noise >> (shift % 64) ^ u64::from(flip) << 63))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, ..config() })]

    #[test]
    fn rounding_to_nearest_matches_the_cpu((a, b) in neighbours(), c: u64) {
        let nearest = Rounding::NearestEven;
        let [x, y, z] = [a, b, c].map(f64::from_bits);
        let [a, b, c] = [x, y, z].map(Real::from_f64);
        for (real, expected) in [
            (a.plus(b, nearest), x + y),
            (a.times(c), x * z),
            (a.over(c), x / z),
            (a.sqrt(), x.sqrt()),
            (a.times(b).plus(c, nearest), x.mul_add(y, z)),
            (a.times(c).plus(Real::from_f64(-x * z), nearest), x.mul_add(z, -x * z)),
            (a.whole(Rounding::Down), x.floor()),
        ] {
            let bits = if expected.is_nan() { Format::F64.nan() } else { expected.to_bits() };
            prop_assert_eq!(Format::F64.encode(real, nearest), bits);
        }
    }

    #[test]
    fn directed_rounding_brackets_the_value(a: f32, b: f32) {
        let exact = f64::from(a) * f64::from(b);
        let round = |way| f32::from_bits(Format::F32.encode(Real::from_f64(exact), way) as u32);
        let (down, up) = (round(Rounding::Down), round(Rounding::Up));
        prop_assert!(f64::from(down) <= exact && exact <= f64::from(up));
        prop_assert!(down == up || down.next_up() == up);
        prop_assert_eq!(round(Rounding::Zero), if exact < 0.0 { up } else { down });
        prop_assert_eq!(round(Rounding::NearestEven), a * b);
    }
}

#[test]
fn instructions_give_the_isa_s_results() {
    for (body, expected) in [
        ("mul.hi.s32 r, -2, 0x40000001;", 0xffff_ffff),
        ("neg.s16 h, 0x8000; cvt.s32.s16 r, h;", 0xffff_8000),
        ("sub.sat.s32 r, 0x80000000, 1;", 0x8000_0000),
        ("add.s16x2 r, 0x0001ffff, 0x00010001;", 0x0002_0000),
        ("shr.s32 r, -8, 200;", 0xffff_ffff),
        ("bfe.s32 r, 0x00f00000, 20, 4;", 0xffff_ffff),
        ("prmt.b32 r, 0x80112233, 0, 0xb012;", 0xff33_2211),
        ("lop3.b32 r, 12, 10, 0, (0xf0 ^ 0xcc) & ~0xaa;", 6),
        ("add.cc.u32 a, -1, 1; addc.u32 r, 7, 0;", 8),
        ("sub.cc.u32 a, 0, 1; subc.u32 r, 7, 0;", 6),
        ("set.eq.u32.u32 r, 1, 1;", 0xffff_ffff),
        ("vadd4.u32.u32.u32.sat r, 0x01ff8001, 0x01018002, 0;", 0x02ff_ff03),
        ("add.rp.f32 r, 0f3f800000, 0f00000001;", 0x3f80_0001),
        ("add.rp.ftz.f32 r, 0f3f800000, 0f00000001;", 0x3f80_0000),
        ("mul.rn.sat.f32 r, 0f7f800000, 0f00000000;", 0),
        ("min.f32 r, 0f00000000, 0f80000000;", 0x8000_0000),
        ("cvt.rni.s32.f32 r, 2.5;", 2),
        ("cvt.rzi.u32.f64 r, -1.5;", 0),
        ("cvt.rn.f16x2.f32 r, 65520.0, 1.0;", 0x7c00_3c00),
        ("cvt.rn.satfinite.f16x2.f32 r, 65520.0, -1e9;", 0x7bff_fbff),
        ("cvt.rz.bf16x2.f32 a, 1.999, 1.0; fma.rn.bf16x2 r, a, a, a;", 0x40bf_4000),
    ] {
        kernel(body).gives(|_| expected);
    }
}

#[test]
fn vectors_and_wide_registers_keep_their_order() {
    kernel(
        ".reg .v2 .b32 v; .reg .b128 w;
         ld.global.v2.u32 v, [in+8];
         mov.b64 x, {v.y, v.x};
         mov.b128 w, {0, x};
         mov.b128 {x, y}, w;
         mov.b64 {a, b}, y;
         mad.lo.u32 r, a, 10, b;",
    )
    .gives(|_| 32);
}
