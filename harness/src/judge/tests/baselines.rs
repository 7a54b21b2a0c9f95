//! Outputs that have only other cells to judge them.

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

fn with_baseline(baseline: &str, list: &str) -> Vec<Judgement> {
    let (case, baseline) = (&case(INTEGERS), &baseline.parse().unwrap());
    Judge { case, snapshot: None, baseline, cells: &cells(list) }.judge()
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn integers_pass_only_if_all_agree(values in proptest::collection::vec(proptest::bool::weighted(0.2), 6)) {
        let names = ["12.9 debug", "12.9 O1", "13.0 debug", "13.0 O1", "13.5 debug", "13.5 O1"];
        let cells: Vec<String> = names.iter().zip(&values).map(|(name, value)| format!("{name} {value}")).collect();
        let agree = values.iter().all(|value| *value == values[0]);
        prop_assert_eq!(check(INTEGERS, &cells.join(", ")) == ["pass"; 6].join(" "), agree);
        prop_assert_eq!(proposals(INTEGERS, "", &cells.join(", ")).contains("disputed"), !agree);
    }
}

#[test]
fn baselines_chain_to_the_oldest_release_and_the_first_architecture() {
    assert_eq!(
        check(FLOATS, "12.9 debug 1.0, 12.9 O1 1.00001, 13.0 debug 1.1, 13.0 O1 1.1"),
        "pass within-tolerance mismatch pass"
    );
    assert_eq!(check(INTEGERS, "13.0 debug 1, 13.0 debug 2 sm_120"), "pass mismatch");
    assert_eq!(
        check(INTEGERS, "13.0 debug crash, 13.0 O1 1, 13.0 O2 1"),
        "compiler-crash inconclusive inconclusive"
    );
    assert_eq!(
        check(INTEGERS, "12.9 debug crash, 12.9 O1 2, 13.0 debug 1"),
        "compiler-crash mismatch pass"
    );
}

#[test]
fn integers_that_follow_the_float_mode_still_agree_within_it() {
    let keys = format!("integers_follow_float_mode = true\n{INTEGERS}");
    let cells =
        "13.0 debug 1, 13.0 O1 2, 13.0 O2 2, 13.0 release 3, 13.0 strict 2, 13.0 fast-math 4";
    assert_eq!(
        check(&keys, cells),
        "pass within-tolerance within-tolerance mismatch mismatch within-tolerance"
    );
}

#[test]
fn a_stand_in_for_the_baseline_finds_disagreement_but_passes_nothing() {
    let bug = format!(
        "{INTEGERS}\n[[known_bug]]\nreleases = \"13.0\"\nlevels = [\"G\"]\nstage = \"cicc\"\nlink = \"x\"\nsymptom = \"mismatch\""
    );
    assert_eq!(
        check(&bug, "13.0 debug 9, 13.0 O1 1, 13.0 O2 2"),
        "known-bug inconclusive mismatch"
    );
    assert_eq!(check(INTEGERS, "13.0 O1 1, 13.0 O2 1"), "inconclusive inconclusive");
}

#[test]
fn integers_that_disagree_fail_even_if_they_were_recorded() {
    let cells = "12.9 debug 12, 13.0 debug 13";
    assert_eq!(run(INTEGERS, cells, cells), "pass mismatch");
}

#[test]
fn each_cell_answers_to_its_own_release_and_architecture() {
    let list = "12.9 debug 1, 12.9 O1 1, 12.9 debug 1 sm_120, 13.0 debug 1, 13.0 debug 1 sm_120, 13.0 O1 1 sm_120";
    let baselines: Vec<_> = with_baseline("debug", list).iter().map(|it| it.baseline).collect();
    assert_eq!(baselines, [None, Some(0), Some(0), Some(0), Some(2), Some(4)]);
}

#[test]
fn the_majority_does_not_outvote_the_baseline() {
    let list = "13.0 O1 2, 13.0 O2 2, 13.0 debug 1, 13.0 strict 2";
    assert_eq!(check(INTEGERS, list), "mismatch mismatch pass mismatch");
    assert_eq!(words(with_baseline("strict", list)), "pass pass mismatch pass");
}

#[test]
fn a_wrong_cell_does_not_fail_the_others_of_its_float_mode() {
    assert_eq!(check(INTEGERS, "13.0 debug 1, 13.0 O1 2, 13.0 O2 1"), "pass mismatch pass");
}

#[test]
fn a_trusted_release_judges_each_profile_by_itself() {
    let list = "12.9 debug 1, 12.9 O1 2, 13.0 debug 1, 13.0 O1 3";
    assert_eq!(words(with_baseline("12.9", list)), "pass pass pass mismatch");
    assert_eq!(words(with_baseline("13.0/O1", list)), "mismatch mismatch mismatch pass");
    assert_eq!(
        words(with_baseline("12.9", "12.9 debug 1, 12.9 O1 2")),
        "inconclusive inconclusive"
    );
    assert_eq!(
        words(with_baseline("12.9", "12.9 O1 crash, 13.0 O1 1")),
        "compiler-crash inconclusive"
    );
}

#[test]
fn variants_answer_to_the_first_or_to_themselves_on_a_trusted_release() {
    let list = "12.9 debug 1, 12.9 debug 2 @loop, 13.0 debug 1, 13.0 debug 2 @loop";
    assert_eq!(check(INTEGERS, list), "pass mismatch pass mismatch");
    assert_eq!(words(with_baseline("12.9", list)), "pass mismatch pass pass");
    assert_eq!(words(with_baseline("12.9/debug", list)), "pass mismatch pass mismatch");
}

#[test]
fn a_baseline_that_nothing_was_compared_with_is_not_a_pass() {
    assert_eq!(check(INTEGERS, "13.0 debug 1"), "inconclusive");
    assert_eq!(check(INTEGERS, "13.0 debug 1, 13.0 O1 fault"), "inconclusive fault");
}

#[test]
fn a_cell_without_its_own_baseline_is_not_a_pass() {
    let list = "13.0 debug crash, 13.0 debug 1 @loop, 13.0 O1 1 @loop";
    assert_eq!(check(INTEGERS, list), "compiler-crash inconclusive inconclusive");
    assert_eq!(proposals(INTEGERS, "", list), "refused refused refused");
}

#[test]
fn an_output_on_one_side_only_is_a_mismatch_unless_it_is_as_it_began() {
    let keys = "[buffers.out]\ntype = \"i32\"\nvalues = [0]";
    let silent = Evidence { runs: vec![Ok(Outputs::new())], ..cell("13.0 debug 0") };
    let cells = [
        silent,
        printing("13.0 O0", ""),
        printing("13.0 O1", "x"),
        giving("13.0 O2 0", "./file", Value::Text(String::new())),
        cell("13.0 release 1"),
    ];
    assert!(words(judge_cells(keys, None, &cells)).ends_with(" pass mismatch mismatch mismatch"));
}

#[test]
fn the_same_bits_in_another_type_are_a_mismatch() {
    let cells = [cell("13.0 debug 1"), giving("13.0 O1 0", "out", array(ScalarType::U32, [1]))];
    assert_eq!(words(judge_cells(INTEGERS, None, &cells)), "pass mismatch");
}

#[test]
fn the_same_value_under_another_name_is_a_mismatch() {
    let cells = [("13.0 debug 1", "./a"), ("13.0 O1 1", "./a"), ("13.0 O2 1", "./b")];
    let cells = cells.map(|(text, name)| giving(text, name, array(ScalarType::U8, [1])));
    assert_eq!(words(judge_cells(INTEGERS, None, &cells)), "pass pass mismatch");
}

#[test]
fn equal_values_are_judged_apart_if_their_float_modes_or_inexact_marks_differ() {
    let keys = format!("{FLOATS}\ntolerance = {{ ulp = 1, fast = {{ relative = 0.1 }} }}");
    let list = "13.0 debug 1.0, 13.0 fast-math 1.00001, 13.0 O1 1.00001, 13.0 O2 1.00001~";
    for keys in [keys.clone(), keys + "\nexpect = [1]"] {
        assert_eq!(check(&keys, list), "pass within-tolerance mismatch inconclusive");
    }
}

#[test]
fn a_single_run_is_held_to_another_whatever_their_profiles() {
    let [right, same, wrong] = ["13.0 O1 1", "13.0 O1 1", "13.0 debug 2"].map(cell);
    let verdict = |right, run| held_to(&case(INTEGERS), right, run).verdict;
    assert_eq!(
        [verdict(Some(&right), &same), verdict(Some(&right), &wrong), verdict(None, &wrong)],
        [Verdict::Pass, Verdict::Mismatch, Verdict::Inconclusive]
    );
}

#[test]
fn an_inexact_integer_on_either_side_is_no_mismatch() {
    for list in ["13.0 debug 1~ ptx, 13.0 O1 2 ptx", "13.0 debug 1 ptx, 13.0 O1 2~ ptx"] {
        assert_eq!(check(INTEGERS, list), "pass inconclusive", "{list}");
    }
}

#[test]
fn a_stated_tolerance_replaces_the_default_between_cells() {
    let list = "13.0 debug 1.0, 13.0 O1 1.00001, 13.0 fast-math 1.01";
    assert_eq!(check(FLOATS, list), "pass within-tolerance mismatch");
    let keys = format!("{FLOATS}\ntolerance = {{ ulp = 1, fast = {{ relative = 0.1 }} }}");
    assert_eq!(check(&keys, list), "pass mismatch within-tolerance");
}

#[test]
fn integers_that_follow_the_float_mode_can_be_accepted_unless_they_are_strict() {
    let keys = format!("integers_follow_float_mode = true\n{INTEGERS}");
    let list = "13.0 debug 1, 13.0 O1 2, 13.0 release 3, 13.0 strict 2";
    assert_eq!(proposals(&keys, "", list), "wanted wanted wanted disputed");
    assert_eq!(run(&keys, list, list), "pass pass pass mismatch");
}

#[test]
fn printed_floats_count_even_where_printed_integers_follow_the_float_mode() {
    let cells = [
        printing("13.0 debug", "10 steps: 1.5"),
        printing("13.0 release", "11 steps: 1.5"),
        printing("13.0 fast-math", "11 steps: nan"),
    ];
    let keys = format!("integers_follow_float_mode = true\n{INTEGERS}");
    assert_eq!(words(judge_cells(&keys, None, &cells)), "pass within-tolerance mismatch");
}
