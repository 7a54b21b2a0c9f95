use proptest::prelude::*;
use strum::IntoEnumIterator;

use super::ScalarType::*;
use super::*;
use crate::testing::seeded;

fn floats(values: &[f32]) -> Value {
    Value::Array(Array::from_bits(F32, values.iter().map(|x| x.to_bits().into())))
}

fn grade(got: &Value, want: &Value, tolerance: Option<Tolerance>) -> Option<Grade> {
    got.compare(want, &Allowance::of(tolerance)).map(|difference| difference.grade)
}

fn text_grade(got: &str, want: &str) -> Option<Grade> {
    grade(&Value::Text(got.into()), &Value::Text(want.into()), None)
}

fn any_type() -> impl Strategy<Value = ScalarType> {
    proptest::sample::select(ScalarType::iter().filter(|ty| *ty != Bool).collect::<Vec<_>>())
}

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

    #[test]
    fn exact_comparison_agrees_with_digests(ty in any_type(), a in 0..32usize, b in 0..32usize) {
        let edges = inputs::edges(ty, 32, 1);
        let [a, b] = [a, b].map(|index| Value::Array(Array::from_bits(ty, [edges.get(index)])));
        prop_assert_eq!(a.compare(&b, &Allowance::EXACT).is_none(), a.digest() == b.digest());
    }

    #[test]
    fn steps_count_neighbouring_floats(x in -1e30f32..1e30, steps in 1..50u64) {
        let y = (0..steps).fold(x, |y, _| y.next_up());
        prop_assert_eq!(Ulps::between(F32, x.to_bits().into(), y.to_bits().into()), Ulps(steps));
    }

    #[test]
    fn random_integers_stay_between_their_bounds(seed: u64, min: i16, span: u8) {
        let max = i32::from(min) + i32::from(span);
        let array = inputs::random(I32, 50, seed, Some((&min.to_string(), &max.to_string()))).unwrap();
        prop_assert!(array.iter().all(|bits| (min.into()..=max.into()).contains(&I32.to_integer(bits))));
    }

    #[test]
    fn a_changed_integer_in_text_is_always_wrong(before in "[a-z ]{0,8}", n in 0..u64::MAX) {
        let line = |n: u64| format!("{before} {n} 1.5\n");
        prop_assert_eq!(text_grade(&line(n + 1), &line(n)), Some(Grade::Wrong));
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
fn generated_inputs_never_change() {
    // The first outputs of SplitMix64 from seed 0, as its author's reference code gives them.
    let bits: Vec<u64> = inputs::random(U64, 2, 0, None).unwrap().iter().collect();
    assert_eq!(bits, [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    assert_eq!(inputs::range(I8, 3, "1", "-2").unwrap().bytes(), [1, 255, 253]);
    assert!(inputs::range(U8, 300, "0", "1").is_err());
    let edges: Vec<String> =
        inputs::edges(F32, 32, 1).iter().step_by(2).map(|bits| F32.show(bits)).collect();
    assert_eq!(
        edges[..8],
        ["0.0", "1.0", "1e-45", "1.1754942e-38", "1.1754944e-38", "3.4028235e38", "inf", "nan"]
    );
}

#[test]
fn any_nan_matches_any_nan_and_a_new_one_is_never_tolerated() {
    let huge = Some(Tolerance {
        ulp: Some(Ulps(u64::MAX)),
        relative: Some(1e300),
        norm: None,
        absolute: Some(f64::MAX),
    });
    assert_eq!(grade(&floats(&[f32::NAN]), &floats(&[-f32::NAN]), Some(Tolerance::EXACT)), None);
    assert_eq!(grade(&floats(&[f32::NAN]), &floats(&[1.0]), huge), Some(Grade::Wrong));
    assert_eq!(grade(&floats(&[f32::INFINITY]), &floats(&[f32::MAX]), huge), Some(Grade::Wrong));
    assert_eq!(
        grade(&floats(&[-0.0]), &floats(&[0.0]), Some(Tolerance::EXACT)),
        Some(Grade::Wrong)
    );
}

#[test]
fn the_default_floor_follows_typical_elements_not_the_largest() {
    let want = floats(&[0.0, 1.0, 2.0, 1e30]);
    assert_eq!(grade(&floats(&[1e-6, 1.0, 2.0, 1e30]), &want, None), Some(Grade::Tolerated));
    assert_eq!(grade(&floats(&[0.0, 1.01, 2.0, 1e30]), &want, None), Some(Grade::Wrong));
}

#[test]
fn inexact_values_are_doubtful_only_within_the_default_tolerance() {
    let allowance = Allowance { inexact: &|_| true, ..Allowance::EXACT };
    let graded = |x| floats(&[x]).compare(&floats(&[1.268]), &allowance).unwrap().grade;
    assert_eq!(graded(1.268_01), Grade::Doubtful);
    assert_eq!(graded(1.768), Grade::Wrong);
}

#[test]
fn printed_numbers_compare_as_numbers() {
    assert_eq!(text_grade("x = 1.50 -nan\n", "x =  1.5 nan\n"), None);
    assert_eq!(text_grade("x=1.00001e3ms\n", "x=1000ms\n"), Some(Grade::Tolerated));
    assert_eq!(text_grade("0x1.000001p0\n", "0x1p+0\n"), Some(Grade::Tolerated));
    for (got, want) in [
        ("x = 1.001\n", "x = 1.0\n"),
        ("sm_100000\n", "sm_100001\n"),
        ("v13.0.100000\n", "v13.0.100001\n"),
        ("inf\n", "1e308\n"),
        ("a\n", "a\nb\n"),
        ("a \n", "a\n"),
        ("energy 1000000.0 residual 2e-9\n", "energy 1000000.0 residual 1e-9\n"),
    ] {
        assert_eq!(text_grade(got, want), Some(Grade::Wrong), "{got:?} against {want:?}");
    }
}

#[test]
fn npy_files_are_read_in_either_byte_order() {
    let file = |descr: &str, data: &[u8]| {
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (2,), }}\n");
        [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), data].concat()
    };
    let want = Ok(Array::from_bits(U16, [1, 2]));
    assert_eq!(Array::from_npy(&file("<u2", &[1, 0, 2, 0])[..], 4), want);
    assert_eq!(Array::from_npy(&file(">u2", &[0, 1, 0, 2])[..], 4), want);
    assert!(Array::from_npy(&file("<u2", &[1, 0])[..], 4).unwrap_err().contains("shorter"));
    assert!(Array::from_npy(&file("<u2", &[1, 0, 2, 0])[..], 3).unwrap_err().contains("limit"));
    assert!(Array::from_npy(&file("<c8", &[0; 16])[..], 16).unwrap_err().contains("scalar"));
}

#[test]
fn mixed_inputs_pair_every_edge_value_with_every_other() {
    let [x, y, z] = [0, 1, 2].map(|operand| inputs::mixed(U64, inputs::MIXED_LEN, operand));
    let edges: std::collections::HashSet<u64> = inputs::edges(U64, 32, 1).iter().collect();
    for other in [y, z] {
        let pairs: std::collections::HashSet<_> = x.iter().zip(other.iter()).take(1024).collect();
        assert_eq!(pairs.len(), edges.len() * edges.len());
    }
}

#[test]
fn a_norm_tolerance_scales_with_the_whole_array() {
    let norm = Some(Tolerance { norm: Some(0.01), ..Tolerance::EXACT });
    let want = floats(&[0.0, 0.0, 0.0, 200.0]);
    assert_eq!(grade(&floats(&[0.9, 0.0, 0.0, 200.0]), &want, norm), Some(Grade::Tolerated));
    assert_eq!(grade(&floats(&[1.1, 0.0, 0.0, 200.0]), &want, norm), Some(Grade::Wrong));
}

#[test]
fn noise_excuses_a_number_only_where_it_was_measured() {
    let table = |early: f64, late: f64, count: u32| {
        let row = |step: usize| {
            format!(
                "{step} {:.3} {}\n",
                if step < 15 { early } else { late },
                if step < 15 { 7 } else { count }
            )
        };
        Value::Text((0..20).map(row).collect())
    };
    let runs = [table(1.0, 2.0, 100), table(1.0, 2.1, 102), table(1.0, 1.9, 101)];
    let spread = Spread::of(&runs.each_ref()).unwrap();
    let against = |got: Value| {
        got.compare(&runs[0], &Allowance { spread: Some((&spread, 1)), ..Allowance::of(None) })
            .unwrap()
    };
    assert_eq!(against(table(1.0, 2.5, 105)).grade, Grade::Tolerated);
    assert_eq!(against(table(1.0, 2.0, 120)).first.place, Place::Column(16, 3));
    let early = against(table(1.01, 3.0, 100));
    assert_eq!(
        (early.grade, early.first.place, early.growth[4]),
        (Grade::Wrong, Place::Column(1, 2), 1.0)
    );
}

#[test]
fn a_large_noisy_number_does_not_excuse_a_small_one_beside_it() {
    let run =
        |sum: f64, share: f64, count: u32| Value::Text(format!("{sum:.1}\n{share:.3}\n{count}\n"));
    let runs = [1e6, 1e6 + 50.0, 1e6 - 50.0].map(|sum| run(sum, 0.5, 7));
    let spread = Spread::of(&runs.each_ref()).unwrap();
    let allowance =
        Allowance { spread: Some((&spread, 1)), ..Allowance::of(Some(Tolerance::EXACT)) };
    let grade = |got: Value| got.compare(&runs[0], &allowance).unwrap().grade;
    assert_eq!(
        [run(1e6 + 300.0, 0.5, 7), run(1e6, 0.6, 7), run(1e6, 0.5, 8)].map(grade),
        [Grade::Tolerated, Grade::Wrong, Grade::Wrong]
    );
}
