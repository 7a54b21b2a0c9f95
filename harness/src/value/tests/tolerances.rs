//! How far floats may differ.

use super::*;

fn admits(tolerance: Option<Tolerance>, got: &[f32], want: &[f32]) -> bool {
    grade(&floats(got), &floats(want), tolerance).unwrap() == Grade::Tolerated
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn steps_count_neighbouring_floats(x in -1e30f32..1e30, steps in 1..50u64) {
        let y = (0..steps).fold(x, |y, _| y.next_up());
        prop_assert_eq!(Ulps::between(F32, x.to_bits().into(), y.to_bits().into()), Ulps(steps));
    }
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
fn a_norm_tolerance_scales_with_the_whole_array() {
    let norm = Some(Tolerance { norm: Some(0.01), ..Tolerance::EXACT });
    let want = floats(&[0.0, 0.0, 0.0, 200.0]);
    assert_eq!(grade(&floats(&[0.9, 0.0, 0.0, 200.0]), &want, norm), Some(Grade::Tolerated));
    assert_eq!(grade(&floats(&[1.1, 0.0, 0.0, 200.0]), &want, norm), Some(Grade::Wrong));
}

#[test]
fn steps_are_counted_through_zero() {
    assert_eq!(Ulps::between(F32, 0x8000_0002, 3), Ulps(5));
    assert_eq!(Ulps::between(F32, 0x8000_0000, 0), Ulps(0));
}

#[test]
fn each_limit_includes_its_bound_and_not_the_next_float() {
    let none = Tolerance::EXACT;
    for (tolerance, last) in [
        (Tolerance { ulp: Some(Ulps(2)), ..none }, (-8f32).next_down().next_down()),
        (Tolerance { relative: Some(0.25), ..none }, -10.0),
        (Tolerance { absolute: Some(0.25), ..none }, -8.25),
        (Tolerance { norm: Some(0.25), ..none }, -10.0),
        (Tolerance { ulp: Some(Ulps(1)), relative: Some(0.5), absolute: Some(1.0), ..none }, -12.0),
    ] {
        let within = [last, last.next_down()].map(|got| admits(Some(tolerance), &[got], &[-8.0]));
        assert_eq!(within, [true, false], "{tolerance:?}");
    }
}

#[test]
fn a_number_is_never_within_a_tolerance_of_an_infinity() {
    let tolerance = Some(Tolerance { relative: Some(0.1), ..Tolerance::EXACT });
    assert!(!admits(tolerance, &[f32::MAX], &[f32::INFINITY]));
    assert!(!admits(tolerance, &[f32::NEG_INFINITY], &[f32::INFINITY]));
}

#[test]
fn each_type_has_its_default_tolerance() {
    for (ty, inside, outside) in [
        (F64, "1.00000000009", "1.00000000011"),
        (F32, "1.00009", "1.00011"),
        (F16, "0x1.008p0", "0x1.00cp0"),
        (Bf16, "0x1.04p0", "0x1.06p0"),
    ] {
        let one = |literal| Value::Array(array(ty, &[literal]));
        let grades = [inside, outside].map(|got| grade(&one(got), &one("1"), None).unwrap());
        assert_eq!(grades, [Grade::Tolerated, Grade::Wrong], "{ty}");
    }
}

#[test]
fn the_default_floor_is_a_tenth_of_the_share_of_the_median_that_is_finite_and_not_zero() {
    let rest = [0.0, 0.0, 1.0, -10.0, 300.0, 1e4, 1e5, 1e6, f32::INFINITY];
    let near_zero = |got: f32| admits(None, &[&[got], &rest[1..]].concat(), &rest);
    assert_eq!([0.0029, 0.0031].map(near_zero), [true, false]);
    assert!(!admits(None, &[1e-30, 0.0], &[0.0, 0.0]));
}

#[test]
fn a_tolerance_scaled_to_its_reference_admits_the_same() {
    let reference = array(F32, &["0", "0", "0", "200"]);
    let stated = Tolerance { ulp: Some(Ulps(1)), norm: Some(0.25), ..Tolerance::EXACT };
    assert_eq!(
        Tolerance::scaled_to(Some(stated), &reference),
        Tolerance { absolute: Some(25.0), norm: None, ..stated }
    );
    let default = Tolerance::scaled_to(None, &reference);
    assert_eq!((default.relative, default.absolute), (Some(1e-4), Some(2e-3)));
}

#[test]
fn a_buffers_tolerances_override_the_cases_mode_by_mode() {
    let ulp = |steps| Some(Tolerance { ulp: Some(Ulps(steps)), ..Tolerance::EXACT });
    let own = Tolerances::by_mode(|mode| ulp(9).filter(|_| mode == FloatMode::Contracted));
    let both = own.or(Tolerances { strict: ulp(1), contracted: ulp(2), fast: ulp(3) });
    assert_eq!(
        Vec::from_iter(FloatMode::iter().map(|mode| both.for_mode(mode))),
        [1, 9, 3].map(ulp)
    );
}

#[test]
fn limits_that_overlap_admit_what_each_does() {
    let (got, want) = (floats(&[1f32.next_up()]), floats(&[1.0]));
    let wide = Tolerance { relative: Some(0.5), ..Tolerance::EXACT };
    for both in
        [Tolerance { ulp: Some(Ulps(1)), ..wide }, Tolerance { absolute: Some(0.5), ..wide }]
    {
        assert_eq!(grade(&got, &want, Some(both)), Some(Grade::Tolerated));
    }
}
