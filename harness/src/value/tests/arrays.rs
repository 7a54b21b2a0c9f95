//! Buffers: their files, digests and differences.

use super::*;

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), data].concat()
}

fn integers(literals: &[&str]) -> Value {
    Value::Array(array(I32, literals))
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn exact_comparison_agrees_with_digests(ty in any_type(), a in 0..32usize, b in 0..32usize) {
        let edges = inputs::edges(ty, 32, 1);
        let [a, b] = [a, b].map(|index| Value::Array(Array::from_bits(ty, [edges.get(index)])));
        prop_assert_eq!(a.compare(&b, &Allowance::EXACT).is_none(), a.digest() == b.digest());
    }
}

#[test]
fn npy_files_are_read_in_either_byte_order() {
    let read =
        |descr, data: &[u8], limit| Array::from_npy(&npy(descr, "False", "2,", data)[..], limit);
    let want = Ok(Array::from_bits(U16, [1, 2]));
    assert_eq!(read("<u2", &[1, 0, 2, 0], 4), want);
    assert_eq!(read(">u2", &[0, 1, 0, 2], 4), want);
    assert!(read("<u2", &[1, 0], 4).unwrap_err().contains("shorter"));
    assert!(read("<u2", &[1, 0, 2, 0], 3).unwrap_err().contains("limit"));
    assert!(read("<u2", &[1, 0, 2, 0, 3], 4).unwrap_err().contains("longer"));
    let endless = b"\x93NUMPY\x02\x00\xff\xff\xff\xff{";
    assert!(Array::from_npy(&endless[..], 4).unwrap_err().contains("64 KiB"));
    assert!(read("<c8", &[0; 16], 16).unwrap_err().contains("scalar"));
}

#[test]
fn npy_files_of_version_2_are_read() {
    let first = npy("|u1", "False", "1,", &[7]);
    let second = [b"\x93NUMPY\x02\x00", &first[8..10], &[0, 0], &first[10..]].concat();
    assert_eq!(Array::from_npy(&second[..], 1), Ok(array(U8, &["7"])));
}

#[test]
fn fortran_order_is_refused_where_it_would_reorder_the_elements() {
    let is_read = |order, shape| Array::from_npy(&npy("|u1", order, shape, &[0; 4])[..], 4).is_ok();
    assert!(is_read("False", "2, 2") && is_read("True", "4, 1") && is_read("True", "1, 4, 1"));
    assert!(!is_read("True", "2, 2"));
}

#[test]
fn a_written_npy_file_reads_back() {
    for (ty, read_as) in [(I8, I8), (F64, F64), (Bf16, U16)] {
        let file = Array::from_bits(ty, [1, 2]).to_npy();
        assert_eq!(Array::from_npy(&file[..], 16), Ok(Array::from_bits(read_as, [1, 2])));
    }
}

#[test]
fn arrays_are_equal_only_in_type_and_every_bit() {
    let one = array(I32, &["1"]);
    assert!(one == one.clone() && one == array(I32, &["1"]));
    assert!(one != array(I32, &["2"]) && one != array(U32, &["1"]));
}

#[test]
fn only_an_array_without_elements_is_empty() {
    assert!(array(U8, &[]).is_empty() && !array(U8, &["0"]).is_empty());
}

#[test]
fn stored_digests_never_change() {
    let hashed = |bytes: &[u8]| Digest::of_bytes(bytes);
    assert_eq!(integers(&["1"]).digest(), hashed(&[1, 0, 0, 0]));
    assert_eq!(floats(&[1.0, f32::NAN]).digest(), hashed(&[0, 0, 0x80, 0x3f, 255, 255, 255, 255]));
    assert_eq!(text("-nan\n").digest(), hashed(b"nan\n"));
    let odd = [floats(&[1.0, -f32::NAN, f32::NEG_INFINITY]), text("1 2\n3 nan\n-inf\n")];
    assert_eq!(odd.map(|value| value.non_finite_digest()), [hashed(b"1 NaN\n2 -inf\n"); 2]);
}

#[test]
fn a_nan_is_seen_in_any_place_of_any_type() {
    for ty in [F16, Bf16, F32, F64] {
        let all = |nan| Value::Array(array(ty, &[nan; 8])).digest();
        assert_eq!(all("nan"), all("-nan"), "{ty}");
        for at in 0..7 {
            let with = |odd| {
                let literals =
                    Vec::from_iter((0..7).map(|index| if index == at { odd } else { "0" }));
                Value::Array(array(ty, &literals))
            };
            assert_eq!(with("nan").digest(), with("-nan").digest(), "{ty} {at}");
            assert_ne!(with("inf").non_finite_digest(), with("1").non_finite_digest(), "{ty} {at}");
        }
    }
}

#[test]
fn samples_are_evenly_spaced_elements_or_lines() {
    assert_eq!(floats(&[1.0, 2.0, 3.0]).sample(2), floats(&[1.0, 3.0]));
    assert_eq!(text("a\nb\nc").sample(2), text("a\nc"));
}

#[test]
fn another_type_or_size_is_wrong_whatever_the_bits() {
    let want = floats(&[0.0, 0.0]);
    for (got, shape) in [
        (floats(&[0.0]), "1 f32 values"),
        (integers(&["0", "0"]), "2 i32 values"),
        (Value::from_bytes(b"0.0\n0.0".to_vec()), "2 lines of text"),
        (Value::from_bytes(vec![255]), "1 u8 values"),
    ] {
        let Difference { grade, discrete, first, .. } =
            got.compare(&want, &Allowance::of(None)).unwrap();
        assert_eq!((grade, discrete, first.place), (Grade::Wrong, true, Place::Whole));
        assert_eq!([first.got, first.want], [shape, "2 f32 values"]);
    }
}

#[test]
fn no_tolerance_covers_an_integer() {
    let (got, want) = (integers(&["1000001"]), integers(&["1000000"]));
    let loose = Allowance::of(Some(Tolerance { absolute: Some(1e9), ..Tolerance::EXACT }));
    let graded = |allowance| got.compare(&want, &allowance).map(|it| (it.grade, it.discrete));
    assert_eq!(graded(loose), Some((Grade::Wrong, true)));
    assert_eq!(graded(Allowance { inexact: &|_| true, ..loose }), Some((Grade::Doubtful, false)));
    assert_eq!(graded(Allowance { only_floats: true, ..loose }), Some((Grade::Tolerated, false)));
    assert!(!got.may_hold_floats() && floats(&[]).may_hold_floats() && text("").may_hold_floats());
}

#[test]
fn a_difference_is_as_bad_as_its_worst_element_and_shows_the_first_such() {
    let got = floats(&[1.00001, 5.0, 4.0, 8.00001, 3.0]);
    let difference =
        got.compare(&floats(&[1.0, 4.0, 4.0, 8.0, 0.0]), &Allowance::of(None)).unwrap();
    assert_eq!((difference.grade, difference.discrete), (Grade::Wrong, false));
    let first = Element { place: Place::Index(1), got: "5.0".into(), want: "4.0".into() };
    assert_eq!(difference.first, first);
    assert_eq!((difference.count, difference.total), (4, 5));
    assert_eq!((difference.max_relative, difference.max_absolute), (Some(0.25), Some(3.0)));
    assert_eq!(difference.growth.map(f64::round), [0.0, 1.0, 0.0, 0.0, 3.0]);
}

#[test]
fn a_difference_gives_its_size_in_the_measures_that_tell() {
    let size = |got: &[f32], want: &[f32]| {
        floats(got).compare(&floats(want), &Allowance::EXACT).unwrap().size("x")
    };
    let up = |steps: u32| f32::from_bits(4f32.to_bits() + steps);
    for (got, words) in [
        (up(999_999), "by up to 999999 ULP, 1.2e-1 relative"),
        (up(1_000_000), "by up to 1.2e-1 relative, 4.8e-1 absolute"),
        (f32::NAN, "1 with NaN or infinity"),
    ] {
        assert_eq!(size(&[got, 0.0], &[4.0, 0.0]), format!("in 1 of 2 elements of `x`, {words}"));
    }
    assert_eq!(size(&[], &[4.0]), "in the size of `x`");
    let difference = floats(&[1.0]).compare(&floats(&[2.0]), &Allowance::EXACT).unwrap();
    assert!(Difference { sampled: true, ..difference }.size("x").starts_with("in 1 of 1 samples"));
}
