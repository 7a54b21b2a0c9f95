//! Values that are long enough to be split into blocks and among threads.

use std::collections::BTreeMap;

use super::*;
use crate::value::array::BLOCK;
use crate::value::scale::Scale;
use crate::value::tally::{self, PIECE, Tally};

const LAST: usize = BLOCK + 2;

/// Ones, but for the first and the last element.
fn ends(first: f32, last: f32) -> Value {
    let middle = 1f32.to_le_bytes().repeat(LAST - 1);
    let bytes = [&first.to_le_bytes()[..], &middle, &last.to_le_bytes()].concat();
    Value::Array(Array::from_bytes(F32, bytes))
}

/// Places at the ends of blocks and spans, and in the tail that is no whole word.
fn any_changes(last: usize) -> impl Strategy<Value = BTreeMap<usize, &'static str>> {
    let places = proptest::sample::select(vec![0, 4095, 4096, last - 3, last - 2, last - 1, last]);
    let literals = proptest::sample::select(vec!["1.001", "1.00001", "2.0", "-nan", "inf"]);
    proptest::collection::btree_map(places, literals, 1..6)
}

/// What matters of a difference, put together from those of its elements: grade, first place and counts.
fn reckoned(
    changes: &BTreeMap<usize, &str>,
    value: impl Fn(&str) -> Value,
) -> Option<(Grade, usize, usize, usize)> {
    let alone = |(at, literal): (&usize, &&str)| {
        Some((*at, value(literal).compare(&value("1.0"), &Allowance::of(None))?))
    };
    let each: Vec<_> = changes.iter().filter_map(alone).collect();
    let (at, worst) = each.iter().rev().max_by_key(|(_, it)| it.grade)?;
    Some((worst.grade, *at, each.len(), each.iter().map(|(_, it)| it.non_finite).sum()))
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_long_array_is_the_sum_of_its_elements(
        ty in proptest::sample::select(vec![F16, F32, F64]),
        changes in any_changes(LAST),
    ) {
        let one = |literal: &str| array(ty, &[literal]);
        let with = |changes: &BTreeMap<usize, &str>, nan: &str| {
            let mut bytes = one("1.0").bytes().repeat(LAST + 1);
            for (at, literal) in changes {
                let element = one(&literal.replace("-nan", nan));
                bytes[at * ty.size()..][..ty.size()].copy_from_slice(element.bytes());
            }
            Array::from_bytes(ty, bytes)
        };
        let [got, want] = [&changes, &BTreeMap::new()].map(|it| Value::Array(with(it, "-nan")));
        let found = got.compare(&want, &Allowance::of(None));
        prop_assert_eq!(
            found.map(|it| (it.grade, it.first.place, it.count, it.non_finite)),
            reckoned(&changes, |it| Value::Array(one(it))).map(|(grade, at, count, odd)| (grade, Place::Index(at), count, odd))
        );
        prop_assert_eq!(got.digest(), Digest::of_bytes(with(&changes, &format!("bits:{}", ty.mask())).bytes()));
        let odd = changes.iter().filter(|(_, it)| it.contains('n'));
        let places: String = odd.map(|(at, it)| format!("{at} {}\n", it.replace("-nan", "NaN"))).collect();
        prop_assert_eq!(got.non_finite_digest(), Digest::of_bytes(places.as_bytes()));
    }

    #[test]
    fn a_long_text_is_the_sum_of_its_lines(changes in any_changes(4200)) {
        let with = |changes: &BTreeMap<usize, &str>| {
            let line = |at| if let Some(it) = changes.get(&at) { format!("{it}\n") } else { "\n".to_owned() };
            text(&(0..=4200).map(line).collect::<String>())
        };
        let ones = changes.keys().map(|at| (*at, "1.0")).collect();
        let found = with(&changes).compare(&with(&ones), &Allowance::of(None));
        prop_assert_eq!(
            found.map(|it| (it.grade, it.first.place, it.count, it.non_finite)),
            reckoned(&changes, text).map(|(grade, at, count, odd)| (grade, Place::Column(at + 1, 1), count, odd))
        );
    }
}

#[test]
fn one_line_may_hold_a_hundred_thousand_numbers() {
    let line = |last: &str| text(&("1 ".repeat(99_999) + last));
    let difference = line("2.0").compare(&line("1.0"), &Allowance::of(None)).unwrap();
    assert_eq!(
        (difference.grade, difference.first.place),
        (Grade::Wrong, Place::Column(1, 100_000))
    );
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

/// Values and their references: half are one step apart, and `upsets` has others, as "value reference".
fn disturbed(ty: ScalarType, seed: u64, upsets: &[(usize, &str)]) -> [Array; 2] {
    let len = 6 * PIECE + 5;
    let want = inputs::random(ty, len, seed, Some(("0", "120"))).unwrap();
    let nudges = inputs::random(U8, len, seed + 1, Some(("0", "1"))).unwrap();
    let nudged = want.iter().zip(nudges.iter()).map(|(bits, nudge)| bits + nudge);
    let (mut got, mut want) = (Vec::from_iter(nudged), Vec::from_iter(want.iter()));
    for (at, literals) in upsets {
        let (ours, theirs) = literals.split_once(' ').unwrap();
        if let (Ok(ours), Ok(theirs)) = (ty.parse(ours), ty.parse(theirs)) {
            (got[at % len], want[at % len]) = (ours, theirs);
        }
    }
    [got, want].map(|bits| Array::from_bits(ty, bits))
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn pieces_give_what_their_elements_give_one_by_one(
        ty in proptest::sample::select(vec![I8, U16, I32, U64, F16, Bf16, F32, F64]),
        seed in 0..1000u64,
        upsets in proptest::collection::vec((any::<usize>(), proptest::sample::select(vec![
            "nan -nan", "nan 1", "1 inf", "inf -inf", "-0.0 0.0", "1e-12 0", "1e-5 -1e-5", "1.01 1",
            "-100 100", "3e38 -3e38", "1e308 -1e308",
        ])), 0..4),
        tolerance in proptest::sample::select(vec![
            None,
            Some(Tolerance::EXACT),
            Some(Tolerance { ulp: Some(Ulps(1)), ..Tolerance::EXACT }),
            Some(Tolerance { absolute: Some(0.75), ..Tolerance::EXACT }),
            Some(Tolerance { norm: Some(0.01), ..Tolerance::EXACT }),
        ]),
        inexact_until in proptest::sample::select(vec![0, 3 * PIECE]),
        only_floats: bool,
    ) {
        let [got, want] = disturbed(ty, seed, &upsets);
        let inexact = |index| index < inexact_until;
        let allowance = Allowance { inexact: &inexact, only_floats, ..Allowance::of(tolerance) };
        let mut tally = Tally::new(got.len(), &allowance);
        tally.elements(0..got.len(), [&got, &want], |scale| want.scale(scale));
        prop_assert_eq!(tally::of_arrays(&got, &want, &allowance), tally.finish());
    }

    #[test]
    fn the_median_of_a_long_array_is_exact_whatever_its_samples_say(
        seed: u64,
        most in proptest::sample::select(vec!["3", "1000000"]),
        sampled in proptest::sample::select(vec![None, Some(0.0), Some(1e-9), Some(1e9), Some(f64::NAN)]),
    ) {
        let numbers = inputs::random(I32, 70_000, seed, Some(("-2", most))).unwrap();
        let number = |(at, bits)| sampled.filter(|_| at % 3 == 0).unwrap_or(I32.to_f64(bits));
        let numbers: Vec<f64> = numbers.iter().enumerate().map(number).collect();
        let mut sizes: Vec<f64> = numbers.iter().map(|x| x.abs()).filter(|x| *x > 0.0).collect();
        let middle = (sizes.len() - 1) / 2;
        let median = *sizes.select_nth_unstable_by(middle, f64::total_cmp).1;
        let array = Array::from_bits(F64, numbers.iter().map(|x| x.to_bits()));
        prop_assert_eq!(array.scale(Scale::Median), median);
    }
}

#[test]
fn every_float_type_has_the_same_median() {
    for ty in [F16, Bf16, F32, F64] {
        let array = Array::from_bits(ty, [8.0, 0.0, -1.5, 0.25].map(|x| ty.encode_float(x)));
        assert_eq!(array.scale(Scale::Median), 1.5, "{ty}");
    }
}

#[test]
fn the_median_counts_what_lies_below_the_guess_in_every_span() {
    let len = 2 * BLOCK;
    // The guess holds both the twos and the threes, and the last twos are just past the middle.
    let rising = |at: usize| 1.0 + f64::from(at > len / 10) + f64::from(at > len / 2 + len / 200);
    assert_eq!(Scale::Median.of(len, rising), 2.0);
    assert_eq!(Scale::Median.of(len, |at| rising(len - at)), 2.0);
}

#[test]
fn the_median_may_be_the_first_size_past_the_guess() {
    // Every third is a sample. 34,999 are ones.
    let number = |at: usize| if at.is_multiple_of(3) || at < 17_498 { 1.0 } else { 2.0 };
    assert_eq!((0..70_000).filter(|at| number(*at) == 1.0).count(), 34_999);
    assert_eq!(Scale::Median.of(70_000, number), 2.0);
}

#[test]
fn a_wrong_element_that_is_alone_in_its_piece_is_seen_after_a_tolerated_one() {
    let want = vec![1f32; 10 * PIECE];
    let mut got = want.clone();
    (got[0], got[PIECE + 7]) = (1f32.next_up(), 2.0);
    let found = floats(&got).compare(&floats(&want), &Allowance::of(None)).unwrap();
    assert_eq!((found.grade, found.first.place), (Grade::Wrong, Place::Index(PIECE + 7)));
}
