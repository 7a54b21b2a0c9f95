//! Outputs that are held to a snapshot, and what their cells propose.

use proptest::prelude::*;

use super::*;
use crate::suite::Arch;
use crate::testing::seeded;
use crate::value::{Allowance, Difference, Grade, Place, Sampling, Spread};
use ScalarType::{F32, I32};

/// The judgement of the cell `name`, where `13.0 debug` recorded `was` and it gives `now`.
fn changed(keys: &str, was: Value, name: &str, now: Value) -> Judgement {
    let snapshot = record(&[giving("13.0 debug 0", "out", was)]);
    let peer = name.replace("debug", "O1");
    let cells = [giving(name, "out", now.clone()), giving(&peer, "out", now)];
    judge_cells(keys, Some(&snapshot), &cells).remove(0)
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn any_change_to_a_large_output_breaks_its_snapshot(len in 1025..3000u64, at in 0..1025u64) {
        let with = |changed: u64| array(F32, (0..len).map(|i| 0x3f80_0000 + i + u64::from(i == changed)));
        let verdict = |at| changed(FLOATS, with(len), "13.0 debug 0", with(at)).verdict;
        prop_assert_eq!((verdict(len), verdict(at)), (Verdict::Pass, Verdict::Mismatch));
    }
}

#[test]
fn a_snapshot_holds_bit_for_bit_only_where_it_was_recorded() {
    let cells =
        "13.0 O1 1.0000001, 13.0 O1 1.0000001 sm_120, 13.0 O1 1.0000001 ptx, 13.0 O1 1.1 ptx";
    assert_eq!(
        run(FLOATS, "13.0 O1 1.0", cells),
        "mismatch within-tolerance within-tolerance mismatch"
    );
    assert_eq!(
        run(&format!("noisy = true\n{FLOATS}"), "13.0 O1 1.0", "13.0 O1 1.0000001/1.0"),
        "within-tolerance"
    );
    assert_eq!(
        run(FLOATS, "13.0 debug 1.0", "13.0 debug 1.0, 13.0 O1 1.0, 13.0 O2 2.0"),
        "pass new mismatch"
    );
}

#[test]
fn an_unseen_release_is_held_to_its_neighbours() {
    let recorded = "12.4 O1 1.0, 13.0 O1 2.0";
    let cells =
        "12.0 O1 1.0, 12.2 O1 2.0, 12.8 O1 1.0, 12.9 O1 2.0, 13.0 O1 1.0, 13.5 O1 2.0, 13.6 O1 1.0";
    assert_eq!(run(FLOATS, recorded, cells), "pass mismatch pass pass mismatch pass mismatch");
}

#[test]
fn a_snapshot_holds_bit_for_bit_even_within_the_tolerance_of_expect() {
    let keys = format!("{FLOATS}\nexpect = [1]\ntolerance = {{ ulp = 2 }}");
    let list = "13.0 O1 1.0000002, 13.0 O1 1.0000002 sm_120, 13.0 O1 1.1 sm_120";
    // The two values are three steps apart, and each is near enough to `expect`.
    assert_eq!(run(&keys, "13.0 O1 0.99999994", list), "mismatch within-tolerance mismatch");
    assert_eq!(proposals(&keys, "13.0 O1 0.99999994", list), "wanted wanted refused");
}

#[test]
fn a_record_of_another_shape_fails_unless_expect_judges_the_output_there() {
    let (keys, list) = (format!("{FLOATS}\nexpect = [1]"), "13.0 O1 1.0, 13.0 O1 1.0 ptx");
    assert_eq!(run(&keys, "13.0 O1 1", list), "mismatch pass");
    assert_eq!(run(FLOATS, "13.0 O1 1", list), "mismatch mismatch");
    assert_eq!(run(&keys, "13.0 O1 2.0", list), "mismatch within-tolerance");
}

#[test]
fn an_output_that_appears_or_vanishes_breaks_the_snapshot() {
    let (with, without) =
        ([giving("13.0 debug 1", "./file", array(I32, [1]))], cells("13.0 debug 1"));
    for (was, now) in [(&with[..], &without[..]), (&without, &with)] {
        assert_eq!(words(judge_cells(INTEGERS, Some(&record(was)), now)), "mismatch");
    }
}

#[test]
fn a_recorded_float_is_not_held_to_the_baseline_too() {
    let list = "13.0 debug 1.0, 13.0 fast-math 2.0";
    assert_eq!(run(FLOATS, list, list), "pass pass");
}

#[test]
fn the_nearest_record_is_a_gpus_of_the_closest_architecture() {
    let recorded = "13.0 O1 1.0 sm_80, 13.0 O1 2.0 sm_120, 13.0 O1 3.0 ptx, 13.0 O1 4.0 @loop";
    let list = "13.0 O1 1.0, 13.0 O1 1.0 ptx, 13.0 O1 2.0 sm_103, 13.0 O1 4.0 @loop";
    assert_eq!(run(FLOATS, recorded, list), "pass pass pass pass");

    let [native, mut later] = ["13.0 O1 1.0", "13.0 O1 2.0"].map(cell);
    later.site.device = Some(Arch::new(100));
    let both = [native, later];
    assert_eq!(words(judge_cells(FLOATS, Some(&record(&both)), &both)), "pass pass");
}

#[test]
fn a_patch_release_is_held_to_its_own_series_alone() {
    let snapshot = record(&cells("12.9 O1 1.0, 13.0 O1 2.0"));
    let mut patched = cells("12.9 O1 1.0, 12.9 O1 2.0");
    patched.iter_mut().for_each(|evidence| evidence.cell.release = "12.9.86".parse().unwrap());
    assert_eq!(words(judge_cells(FLOATS, Some(&snapshot), &patched)), "pass mismatch");
}

#[test]
fn the_ptx_executor_never_proposes_over_a_gpu() {
    let list = "13.0 debug 2.0 ptx, 13.0 debug 1.0 ptx";
    assert_eq!(proposals(FLOATS, "12.9 debug 1.0", list), "overruled silent");
    assert_eq!(proposals(FLOATS, "13.0 debug 1.0 ptx", list), "wanted offered");
    assert_eq!(proposals(FLOATS, "13.0 debug 1.0 ptx", "13.0 debug 1.0"), "wanted");
    // Running it on a GPU is no advice for a cell that is simply wrong.
    let keys = format!("stdout = \"x\"\n{FLOATS}");
    assert_eq!(proposals(&keys, "12.9 debug 1.0", "13.0 debug 2.0 ptx"), "silent");
}

#[test]
fn a_snapshot_is_wanted_only_where_expect_leaves_room_to_drift() {
    let loose = "expect = [1]\ntolerance = { ulp = 1 }";
    for (keys, value, proposal) in [
        (format!("{FLOATS}\nexpect = [1]"), "1.0", "offered"),
        (format!("{FLOATS}\n{loose}"), "1.0", "wanted"),
        (format!("{FLOATS}\n{loose}"), "1.00001~ ptx", "refused"),
        (format!("noisy = true\n{FLOATS}\n{loose}"), "1.0", "offered"),
        (format!("tolerance = {{ ulp = 1 }}\n{INTEGERS}\nexpect = [1]"), "1", "offered"),
        (INTEGERS.to_owned(), "1", "wanted"),
    ] {
        assert_eq!(proposals(&keys, "", &format!("13.0 debug {value}")), proposal, "{keys}");
    }
}

#[test]
fn nothing_is_proposed_outside_a_suite() {
    let judgements = judge_cells(INTEGERS, None, &cells("13.0 debug 1, 13.0 O1 2"));
    assert!(judgements.iter().all(|judgement| matches!(judgement.proposal, Proposal::Silent)));
}

#[test]
fn what_a_snapshot_cannot_settle_is_left_to_the_baseline() {
    assert_eq!(run(INTEGERS, "13.0 debug 1~ ptx", "13.0 debug 2 ptx"), "inconclusive");
    let keys = format!("{FLOATS}\ntolerance = {{ ulp = 1 }}");
    let list = "13.0 debug 2.0 ptx, 13.0 O1 1.00001~ ptx";
    assert_eq!(run(&keys, "13.0 debug 2.0, 13.0 O1 1.0", list), "pass mismatch");

    let both = |changed: &[(usize, &str)]| {
        let drifted = giving("13.0 O1 0", "out", long(F32, "1", changed));
        [giving("13.0 debug 0", "out", long(F32, "1", &[])), drifted]
    };
    let (keys, snapshot) = (format!("noisy = true\n{FLOATS}"), record(&both(&[])));
    let verdicts = |value| words(judge_cells(&keys, Some(&snapshot), &both(&[(5, value)])));
    assert_eq!(["1.00001", "2"].map(verdicts), ["pass within-tolerance", "pass mismatch"]);
}

#[test]
fn an_output_is_stored_whole_up_to_1024_elements_and_then_sampled_across_lanes() {
    let stored = |len| Stored::of(&Output::new(array(I32, 0..len)));
    assert!(!stored(1024).is_sampled() && stored(1025).is_sampled());
    assert_eq!(stored(1025).values(), Some(&array(I32, (0..1025).step_by(17))));
    assert_eq!(stored(2048).values(), Some(&array(I32, (0..2048).step_by(33))));
}

#[test]
fn where_tolerances_apply_a_large_output_is_judged_by_its_samples_and_its_nans() {
    for (ty, index, value, verdict, place) in [
        (F32, 66, "1.00001", Verdict::WithinTolerance, Place::Index(66)),
        (F32, 66, "2", Verdict::Mismatch, Place::Index(66)),
        (F32, 5, "1.00001", Verdict::WithinTolerance, Place::Digest),
        (F32, 5, "nan", Verdict::Mismatch, Place::Digest),
        (F32, 5, "inf", Verdict::Mismatch, Place::Digest),
        (I32, 5, "2", Verdict::Mismatch, Place::Digest),
    ] {
        let now = long(ty, "1", &[(index, value)]);
        let judgement = changed(FLOATS, long(ty, "1", &[]), "13.0 debug 0 sm_120", now);
        let difference = &judgement.findings[0].difference;
        assert_eq!((judgement.verdict, difference.first.place), (verdict, place), "{value}");
        assert_eq!((difference.sampled, difference.discrete), (true, ty == I32));
    }
    let shorter = changed(FLOATS, long(F32, "0", &[]), "13.0 debug 0 ptx", array(F32, [0; 1999]));
    assert_eq!(shorter.verdict, Verdict::Mismatch);
}

#[test]
fn a_sampled_line_is_reported_by_its_place_in_the_whole_text() {
    let text = |line: &str| Value::Text("x 1.0\n".repeat(66) + line + &"x 1.0\n".repeat(1933));
    let place = |line| {
        let judgement = changed(FLOATS, text("x 1.0\n"), "13.0 debug 0", text(line));
        judgement.findings[0].difference.first.place
    };
    assert_eq!(["y 1.0\n", "x 2.0\n"].map(place), [Place::Line(67), Place::Column(67, 1)]);
}

#[test]
fn an_inexact_element_casts_doubt_on_its_own_sample_and_on_the_digest() {
    let snapshot = record(&[giving("13.0 debug 0", "out", long(I32, "1", &[]))]);
    let verdict = |changed: usize, inexact: usize| {
        let output = Output {
            inexact: (0..2000).map(|index| index == inexact).collect(),
            ..Output::new(long(I32, "1", &[(changed, "2")]))
        };
        let runs = vec![Ok(Outputs::from([("out".to_owned(), output)]))];
        words(judge_cells(
            INTEGERS,
            Some(&snapshot),
            &[Evidence { runs, ..cell("13.0 debug 0 ptx") }],
        ))
    };
    assert_eq!(
        [verdict(66, 66), verdict(5, 5), verdict(66, 2)],
        ["inconclusive", "inconclusive", "mismatch"]
    );
}

#[test]
fn newer_records_replace_their_own_cells_only() {
    let [old, new, both] = ["12.9 O1 1, 13.0 O1 1", "13.0 O1 2", "12.9 O1 1, 13.0 O1 2"]
        .map(|list| record(&cells(list)));
    assert_eq!(old.overlaid(&new).0, both.0);
}

#[test]
fn records_are_disputed_if_anything_but_their_floats_differs() {
    let text = |text: &str| Value::Text(text.to_owned());
    for (a, b, is_disputed) in [
        (array(I32, [1]), array(I32, [1]), false),
        (array(I32, [1]), array(I32, [2]), true),
        (array(F32, [1]), array(F32, [2]), false),
        (text("7 in 1.5"), text("7 in 2.5"), false),
        (text("7 in 1.5"), text("8 in 1.5"), true),
        (long(I32, "1", &[]), long(I32, "1", &[(5, "2")]), true),
        (long(F32, "1", &[]), long(F32, "1", &[(5, "2")]), false),
        (long(F32, "0", &[]), array(F32, [0; 1999]), true),
    ] {
        let shapes = (a.shape(), b.shape());
        let records = record(&[giving("12.9 O1 0", "out", a), giving("13.0 O1 0", "out", b)]);
        assert_eq!(records.dispute(&case(INTEGERS)).is_some(), is_disputed, "{shapes:?}");
    }
}

#[test]
fn integers_may_be_recorded_differently_where_the_case_accounts_for_it() {
    let records = record(&cells("13.0 debug 1, 13.0 O1 2"));
    let mut computed = case(INTEGERS);
    computed.reference = Some("host".to_owned());
    for case in [
        case(&format!("{INTEGERS}\nexpect = [2]")),
        case(&format!("integers_follow_float_mode = true\n{INTEGERS}")),
        Case { repeat: 3, ..case(INTEGERS) },
        computed,
    ] {
        assert_eq!(records.dispute(&case), None);
    }
}

#[test]
fn a_record_that_lacks_an_output_disputes_one_that_has_it() {
    let mut records = record(&cells("13.0 debug 5, 13.0 release 5"));
    *records.0.last_entry().unwrap().get_mut() = Arc::default();
    let input = |value: i32| case(&format!("[buffers.out]\ntype = \"i32\"\nvalues = [{value}]"));
    assert!(records.dispute(&case(INTEGERS)).is_some());
    assert!(records.dispute(&input(0)).is_some());
    assert_eq!(records.dispute(&input(5)), None);
}

#[test]
fn no_tolerance_covers_a_long_text_without_floats() {
    let text = |line: &str| Value::Text("n 7\n".repeat(5) + line + &"n 7\n".repeat(1100));
    let verdict = |was, now| changed(FLOATS, text(was), "13.0 debug 0 sm_120", text(now)).verdict;
    assert_eq!(verdict("n 7\n", "n 8\n"), Verdict::Mismatch);
    assert_eq!(verdict("n 7.0\n", "n 7.00001\n"), Verdict::WithinTolerance);
}

/// A short line, and then one of 10,000 long numbers, all 1 but for one.
fn row(at: usize, number: &str) -> Value {
    let usual = format!("1.{}", "0".repeat(30));
    let numbers: Vec<&str> = (0..10_000).map(|it| if it == at { number } else { &usual }).collect();
    Value::Text(format!("sum 2.5 of 7\nx = [{}]\n", numbers.join(", ")))
}

#[test]
fn a_long_line_is_kept_as_samples_and_reported_by_its_own_columns() {
    let stored = Stored::of(&Output::new(row(157, "5.0")));
    let Some(Value::Text(kept)) = stored.values() else { panic!() };
    assert!(
        kept.starts_with("sum 2.5 of 7\nx = [1.0") && kept.ends_with("0 (of 10000 numbers)]\n")
    );
    assert!(kept.contains("0, 5.0, 1.") && kept.matches(", ").count() == 63);

    for (at, number, site, verdict, place) in [
        (314, "1.00001", "sm_120", Verdict::WithinTolerance, Place::Column(2, 315)),
        (314, "2.0", "sm_120", Verdict::Mismatch, Place::Column(2, 315)),
        (5, "1.00001", "sm_120", Verdict::WithinTolerance, Place::Digest),
        (5, "1.00001", "gpu", Verdict::Mismatch, Place::Digest),
        (5, "nan", "sm_120", Verdict::Mismatch, Place::Digest),
        (9999, "1.0, 1.0", "sm_120", Verdict::Mismatch, Place::Column(2, 10_001)),
    ] {
        let cell = format!("13.0 debug 0 {site}");
        let judgement = changed(FLOATS, row(0, "1.0"), &cell, row(at, number));
        let found = judgement.findings[0].difference.first.place;
        assert_eq!((judgement.verdict, found), (verdict, place), "{number}");
    }
}

#[test]
fn only_a_large_text_with_a_long_line_is_thinned() {
    let is_sampled = |text: String| Stored::of(&Output::new(Value::Text(text))).is_sampled();
    let limit = "1.5 ".repeat(64 << 10);
    let rows = |width: usize| format!("{}\n", "1.2345678 ".repeat(width)).repeat(30);
    let texts = [limit.clone(), limit + " ", rows(1024), rows(1025)];
    assert_eq!(texts.map(is_sampled), [false, true, false, true]);
}

#[test]
fn a_line_that_was_recorded_whole_is_held_to_a_thinned_one_by_its_samples() {
    let whole = Stored::Whole(Arc::new(row(157, "7")));
    for (number, is_disputed) in [("7", false), ("8", true)] {
        for order in [["12.9 O1 0", "13.0 O1 0"], ["13.0 O1 0", "12.9 O1 0"]] {
            let mut records = record(&order.map(|cell| giving(cell, "out", row(157, number))));
            records
                .0
                .insert(cell(order[0]).key(), Arc::new([("out".into(), whole.clone())].into()));
            assert_eq!(records.dispute(&case(INTEGERS)).is_some(), is_disputed);
        }
    }
}

/// Over a thousand lines with floats, and `lines` between the samples.
fn log(lines: &str) -> Value {
    Value::Text(format!("x 1.5\n{lines}\n{}", "x 1.5\n".repeat(1100)))
}

#[test]
fn words_and_integers_cannot_hide_between_the_samples_of_text_with_floats() {
    for (was, now, verdict) in [
        ("PASSED", "FAILED", Verdict::Mismatch),
        ("errors 0, at most 0.5", "errors 3, at most 0.50001", Verdict::Mismatch),
        ("found 100001.", "found 100002.", Verdict::Mismatch),
        ("mean 1", "mean 0.9999999", Verdict::WithinTolerance),
    ] {
        let judgement = changed(FLOATS, log(was), "13.0 debug 0 sm_120", log(now));
        let Difference { first, discrete, .. } = &judgement.findings[0].difference;
        assert_eq!((judgement.verdict, first.place), (verdict, Place::Digest), "{now}");
        let records =
            record(&[giving("12.9 O1 0", "out", log(was)), giving("13.0 O1 0", "out", log(now))]);
        let is_disputed = records.dispute(&case(FLOATS)).is_some();
        assert_eq!([*discrete, is_disputed], [verdict == Verdict::Mismatch; 2], "{now}");
    }
}

#[test]
fn only_noise_in_integers_excuses_integers_between_samples() {
    let stored = Stored::of(&Output::new(log("errors 0 of 0.5")));
    let got = Output::new(log("errors 3 of 0.5"));
    let grade = |again| {
        let spread = Spread::of(&[&got.value, &log(again)]).unwrap();
        let allowance = Allowance { spread: Some((&spread, Sampling::ALL)), ..Allowance::of(None) };
        stored.compare(&got, &allowance).unwrap().grade
    };
    assert_eq!(
        ["errors 3 of 0.50001", "errors 1 of 0.5"].map(grade),
        [Grade::Wrong, Grade::Tolerated]
    );
}
