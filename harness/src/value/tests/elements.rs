//! Reading and writing one element.

use super::*;

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn shown_elements_read_back(ty in any_type(), bits: u64) {
        let bits = bits & ty.mask();
        let read = ty.parse(&ty.show(bits)).unwrap();
        prop_assert!(read == bits || (ty.is_nan(read) && ty.is_nan(bits)));
    }

    #[test]
    fn no_literal_panics(ty in any_type(), text in "[-+0-9a-fxpni._é]{0,12}|[0-9]e-?[0-9]{1,25}|0x1p-?[0-9]{1,25}") {
        prop_assert!(ty.parse(&text).is_ok_and(|bits| bits <= ty.mask()) || ty.parse(&text).is_err());
    }
}

#[test]
fn literals_are_read_exactly() {
    assert_eq!(F32.parse("0x1.8p1"), Ok(3f32.to_bits().into()));
    assert_eq!(F32.parse("bits:0x7fc00001"), Ok(0x7fc0_0001));
    assert_eq!(F16.parse("-inf"), Ok(0xfc00));
    assert_eq!(U64.parse("0xffff_ffff_ffff_ffff"), Ok(u64::MAX));
    assert_eq!(I32.parse("0x80000000"), I32.parse("-2147483648"));
    // Just above a tie in f32, but exactly on it once rounded to f64.
    assert_eq!(F32.parse("1.00000005960464477539062500001"), Ok(0x3f80_0001));
    for (ty, text) in [
        (U8, "256"),
        (U32, "-1"),
        (I32, "1.5"),
        (F16, "1e9"),
        (F32, "0x3f800000"),
        (F32, "1,5"),
        (F32, ""),
    ] {
        assert!(ty.parse(text).is_err(), "{text} as {ty}");
    }
}

#[test]
fn integers_are_read_in_any_base_up_to_the_ends_of_their_type() {
    for (text, value) in [("0b101", 5), ("0o17", 15), ("-0x10", -16), ("true", 1), ("false", 0)] {
        assert_eq!(I8.parse(text).map(|bits| I8.to_integer(bits)), Ok(value), "{text}");
    }
    for (ty, least, most) in [(Bool, 0, 1), (I8, -128, 127), (U16, 0, 65535)] {
        let fits =
            [least - 1, least, most, most + 1].map(|n: i32| ty.parse(&n.to_string()).is_ok());
        assert_eq!(fits, [false, true, true, false], "{ty}");
    }
    assert_eq!(I8.parse("0xff"), I8.parse("-1"));
    for (ty, text) in [(I8, "0x100"), (Bool, "0x2"), (F16, "bits:0x10000")] {
        assert!(ty.parse(text).is_err(), "{text} as {ty}");
    }
}

#[test]
fn a_float_is_rounded_to_its_own_format() {
    for (ty, tenth) in [(F16, 0x2e66), (Bf16, 0x3dcd), (F32, 0x3dcc_cccd), (F64, 0.1f64.to_bits())]
    {
        assert_eq!((ty.parse("0.1"), ty.encode_float(0.1)), (Ok(tenth), tenth), "{ty}");
    }
}

#[test]
fn hex_floats_are_written_as_c_writes_them() {
    for (ty, text) in [
        (F32, "0x1.8p+1"),
        (F32, "-0x1p-149"),
        (F32, "-0x0p+0"),
        (F32, "-inf"),
        (F64, "0x1.fffffffffffffp+1023"),
    ] {
        assert_eq!(ty.show_hex(ty.parse(text).unwrap()), text);
    }
}

#[test]
fn cpp_types_have_their_sizes_and_signs_on_linux() {
    let names = "bool, char, unsigned  char, short, uint16_t, int, unsigned, long, std::size_t, __half, __nv_bfloat16, float, double";
    let types: Option<Vec<_>> = names.split(", ").map(ScalarType::from_cpp).collect();
    assert_eq!(types.unwrap(), [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, Bf16, F32, F64]);
    assert_eq!(ScalarType::from_cpp("long double"), None);
}

#[test]
fn an_integers_top_bit_is_a_sign_only_in_a_signed_type() {
    let all_ones = |ty: ScalarType| ty.to_f64(ty.mask());
    assert_eq!([I8, I64, U8, U64].map(all_ones), [-1.0, -1.0, 255.0, u64::MAX as f64]);
}
