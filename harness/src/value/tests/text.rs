//! Printed output.

use super::*;

fn difference(got: &str, want: &str) -> Difference {
    text(got).compare(&text(want), &Allowance::of(None)).unwrap()
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_changed_integer_in_text_is_always_wrong(before in "[a-z ]{0,8}", n in 0..u64::MAX) {
        let line = |n: u64| format!("{before} {n} 1.5\n");
        prop_assert_eq!(text_grade(&line(n + 1), &line(n)), Some(Grade::Wrong));
    }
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
fn a_printed_number_is_an_integer_only_if_both_sides_are() {
    for (got, want, grade, discrete) in [
        ("100000", "100000.5", Grade::Tolerated, false),
        ("100000.5", "100000", Grade::Tolerated, false),
        ("-0", "0", Grade::Tolerated, false),
        ("-100001", "-100000", Grade::Wrong, true),
        ("0", "1", Grade::Wrong, true),
        ("1", "0", Grade::Wrong, true),
        ("2.0", "1.0", Grade::Wrong, false),
        ("inf", "1.0", Grade::Wrong, false),
        // The bits of floats, as `%08x` prints them.
        ("3e800001", "3e800000", Grade::Wrong, true),
        ("3e800000", "inf", Grade::Wrong, true),
        ("inf", "3e800000", Grade::Wrong, true),
    ] {
        let difference = difference(got, want);
        assert_eq!(
            (difference.grade, difference.discrete),
            (grade, discrete),
            "{got} against {want}"
        );
    }
}

#[test]
fn only_numbers_with_a_point_or_an_exponent_are_floats() {
    for (line, holds_floats) in [
        ("n = -7, +8", false),
        ("at 0x1f in v1.5 of 13.0.88", false),
        ("nanoseconds", false),
        ("7 0X1P3", true),
        ("7\n.5", true),
        ("1e3", true),
        ("NaN", true),
    ] {
        assert_eq!(text(line).holds_floats(), holds_floats, "{line}");
    }
}

#[test]
fn a_last_line_counts_with_or_without_its_newline() {
    assert_eq!(["", "ab", "ab\n", "ab\n\nc"].map(|lines| text(lines).len()), [0, 1, 1, 3]);
}

#[test]
fn a_number_too_large_for_a_double_counts_as_an_infinity() {
    for huge in ["1e309", "0x1p1024", &"9".repeat(310)] {
        assert_eq!(text(huge).non_finite_digest(), text("inf").non_finite_digest(), "{huge}");
    }
}

#[test]
fn spaces_count_except_round_numbers() {
    assert_eq!(text_grade("  9 1.5  ms\n", "9    1.5 ms\n"), None);
    assert_eq!(text_grade(" done\n", "done\n"), Some(Grade::Wrong));
}

#[test]
fn each_kind_of_line_has_its_own_floor() {
    let table = |first: &str| format!("x {first}\nx 1000.0\nx 1000.0\ny 0.0\n");
    assert_eq!(text_grade(&table("0.009"), &table("0.0")), Some(Grade::Tolerated));
    let got = table("0.0").replace("y 0.0", "y 0.009");
    assert_eq!(text_grade(&got, &table("0.0")), Some(Grade::Wrong));
}

#[test]
fn each_column_has_its_own_floor() {
    let table = |first: &str| format!("{first}\n1000.0 1.0\n1000.0 1.0\n1000.0 1.0\n");
    let grades = ["0.009 0.0", "0.0 0.009"].map(|row| difference(&table(row), &table("0.0 0.0")));
    assert_eq!(grades.each_ref().map(|it| it.grade), [Grade::Tolerated, Grade::Wrong]);
    // Printed numbers have no type, and so no steps.
    assert_eq!(grades[0].max_ulp, None);
}

#[test]
fn a_difference_in_text_counts_lines_and_quotes_the_first() {
    let want = "a\nb\n1.0 2.0 3.0\n";
    let numbers = difference("a\nb\n1.0 4.0 9.0\n", want);
    assert_eq!(
        numbers.size("stdout"),
        "in 1 of 3 lines of `stdout`, by up to 2.0e0 relative, 6.0e0 absolute"
    );
    assert_eq!(numbers.first.place.within("stdout"), "stdout line 3, column 2");

    let long = "x".repeat(199);
    for (got, quote) in [
        ("a\nc\n".to_owned(), r#""c""#.to_owned()),
        ("a\nb".to_owned(), r#""b" (no newline)"#.to_owned()),
        ("a\n".to_owned(), "(no such line)".to_owned()),
        (format!("a\n{long}\n"), format!("{long:?}")),
        (format!("a\n{long}éé\n"), format!("{long:?}...")),
    ] {
        let first = Element { place: Place::Line(2), got: quote, want: r#""b""#.to_owned() };
        assert_eq!(difference(&got, want).first, first);
    }
}
