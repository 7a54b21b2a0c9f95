//! Values that are long enough to be split into blocks and among threads.

use super::*;
use crate::value::array::BLOCK;

const LAST: usize = BLOCK + 2;

/// Ones, but for the first and the last element.
fn ends(first: f32, last: f32) -> Value {
    let middle = 1f32.to_le_bytes().repeat(LAST - 1);
    let bytes = [&first.to_le_bytes()[..], &middle, &last.to_le_bytes()].concat();
    Value::Array(Array::from_bytes(F32, bytes))
}

#[test]
fn differences_at_both_ends_add_up() {
    let want = ends(1.0, 1.0);
    let between = |first, last| ends(first, last).compare(&want, &Allowance::of(None)).unwrap();
    for (first, last, at) in [(1.00001, 2.0, LAST), (2.0, 1.00001, 0), (1.5, 2.0, 0)] {
        let it = between(first, last);
        assert_eq!((it.grade, it.first.place, it.count), (Grade::Wrong, Place::Index(at), 2));
        let sizes = (it.max_ulp, it.max_relative, it.max_absolute);
        assert_eq!(sizes, (Some(Ulps(1 << 23)), Some(1.0), Some(1.0)));
        assert_eq!([it.growth[0], it.growth[4]], [first, last].map(|x| f64::from(x) - 1.0));
    }
    assert_eq!(between(f32::NAN, f32::INFINITY).non_finite, 2);
}

#[test]
fn a_changed_word_at_either_end_of_a_long_text_is_not_just_a_float() {
    let long = |first: &str, last: &str| text(&format!("{first}\n{}{last}\n", "\n".repeat(5000)));
    for got in [long("x", "2.0"), long("2.0", "x")] {
        assert!(got.compare(&long("1.0", "1.0"), &Allowance::of(None)).unwrap().discrete);
    }
}

#[test]
fn digests_do_not_depend_on_blocks() {
    let Value::Array(canonical) = ends(2.0, f32::from_bits(u32::MAX)) else { unreachable!() };
    let value = ends(2.0, f32::NAN);
    assert_eq!(value.digest(), Digest::of_bytes(canonical.bytes()));
    assert_eq!(value.non_finite_digest(), Digest::of_bytes(format!("{LAST} NaN\n").as_bytes()));
}

#[test]
fn a_long_input_is_generated_in_order() {
    let counting = inputs::range(U32, LAST + 1, "0", "1").unwrap();
    assert!(counting.iter().eq(0..=LAST as u64));
}
