mod baselines;
mod failures;
mod noise;
mod reasons;
mod snapshots;

use super::*;
use crate::execute::Output;
use crate::testing::case;
use crate::testing::cells::*;
use crate::value::{ScalarType, Value};

/// Also checks that nothing changes when equal values are shared, and so compared only once.
fn judge_cells(keys: &str, snapshot: Option<&Records>, cells: &[Evidence]) -> Vec<Judgement> {
    let (mut sharing, mut seen) = (cells.to_vec(), Vec::new());
    let runs = sharing.iter_mut().flat_map(|evidence| &mut evidence.runs).flatten();
    for output in runs.flat_map(|outputs| outputs.values_mut()) {
        seen.push(Arc::clone(&output.value));
        output.value = seen.iter().find(|value| **value == output.value).unwrap().clone();
    }
    let (case, baseline) = (&case(keys), &Baseline::default());
    let [apart, shared] =
        [cells, &sharing].map(|cells| Judge { case, snapshot, baseline, cells }.judge());
    for (a, b) in apart.iter().zip(&shared) {
        assert_eq!((a.verdict, &a.findings), (b.verdict, &b.findings));
        if let [Proposal::Values { record: a, .. }, Proposal::Values { record: b, .. }] =
            [&a.proposal, &b.proposal]
        {
            assert_eq!(a, b);
        }
    }
    apart
}

fn words(judgements: Vec<Judgement>) -> String {
    judgements.iter().map(|judgement| judgement.verdict.to_string()).collect::<Vec<_>>().join(" ")
}

/// The verdicts outside a suite.
fn check(keys: &str, list: &str) -> String {
    words(judge_cells(keys, None, &cells(list)))
}

/// The verdicts in a suite.
fn run(keys: &str, snapshot: &str, list: &str) -> String {
    words(judge_cells(keys, Some(&record(&cells(snapshot))), &cells(list)))
}

/// What each cell means for the snapshot.
fn proposals(keys: &str, snapshot: &str, list: &str) -> String {
    let word = |judgement: &Judgement| match judgement.proposal {
        Proposal::Silent => "silent",
        Proposal::Values { wanted: true, .. } => "wanted",
        Proposal::Values { wanted: false, .. } => "offered",
        Proposal::Overruled => "overruled",
        Proposal::Refused => "refused",
        Proposal::Disputed => "disputed",
    };
    let judgements = judge_cells(keys, Some(&record(&cells(snapshot))), &cells(list));
    judgements.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn printing(name: &str, text: &str) -> Evidence {
    giving(&format!("{name} 0"), "stdout", Value::Text(text.to_owned()))
}

/// An output too long to be stored whole: 2,000 elements, all `usual` but for those `changed`.
fn long(ty: ScalarType, usual: &str, changed: &[(usize, &str)]) -> Value {
    let mut elements = vec![ty.parse(usual).unwrap(); 2000];
    for (index, text) in changed {
        elements[*index] = ty.parse(text).unwrap();
    }
    array(ty, elements)
}

#[test]
fn expect_is_exact_unless_a_tolerance_is_stated() {
    let cells = "13.0 debug 1.0, 13.0 release 1.0000001, 13.0 fast-math 1.001";
    assert_eq!(check(&format!("{FLOATS}\nexpect = [1]"), cells), "pass mismatch mismatch");
    let tolerant =
        format!("{FLOATS}\nexpect = [1]\ntolerance = {{ ulp = 1, fast = {{ relative = 0.01 }} }}");
    assert_eq!(check(&tolerant, cells), "pass within-tolerance within-tolerance");
}

#[test]
fn inexact_values_past_the_tolerance_are_inconclusive_until_far_off() {
    let keys = format!("{FLOATS}\nexpect = [1.268]\ntolerance = {{ ulp = 1 }}");
    let cells =
        "13.0 O0 1.2680001~ ptx, 13.0 O1 1.26801~ ptx, 13.0 O2 1.768~ ptx, 13.0 strict 1.26801 ptx";
    assert_eq!(check(&keys, cells), "within-tolerance inconclusive mismatch mismatch");
}

#[test]
fn expect_alone_judges_its_output() {
    let keys = format!("{INTEGERS}\nexpect = [1]");
    assert_eq!(check(&keys, "13.0 debug 2, 13.0 O1 1"), "mismatch pass");
    assert_eq!(run(&keys, "", "13.0 O1 1"), "pass");
    let keys = format!("stdout = \"done\\n\"\n{keys}");
    let cells = [printing("13.0 O1", "done\n"), cell("13.0 O2 0")];
    assert_eq!(words(judge_cells(&keys.replace("[1]", "[0]"), None, &cells)), "pass mismatch");
}

#[test]
fn a_computed_answer_has_the_default_tolerance() {
    let mut case = case(&format!("{FLOATS}\nexpect = [1]"));
    (case.reference, case.computed) = (Some("host".to_owned()), vec!["out".to_owned()]);
    let cells = &cells("13.0 debug 1.00001, 13.0 O1 1.001");
    let judgements =
        Judge { case: &case, snapshot: None, baseline: &Baseline::default(), cells }.judge();
    assert_eq!(judgements[1].findings[0].against, Reference::Computed("host".to_owned()));
    assert_eq!(words(judgements), "within-tolerance mismatch");
}

#[test]
fn a_kernel_that_gives_nothing_passes_only_if_it_checks_itself() {
    let silent = [Evidence { runs: vec![Ok(Outputs::new())], ..cell("13.0 debug 0") }];
    let input = "[buffers.out]\ntype = \"i32\"\nvalues = [0]";
    assert_eq!(words(judge_cells(input, None, &silent)), "inconclusive");
    assert_eq!(words(judge_cells(&format!("verdict = \"pass\"\n{input}"), None, &silent)), "pass");
}

#[test]
fn an_input_that_comes_back_unchanged_passes_only_if_the_case_says_so() {
    let input = "[buffers.out]\ntype = \"i32\"\nvalues = [5]";
    let checked = format!("verdict = \"pass\"\n{input}");
    for (keys, value, alone, in_a_suite) in [
        (input, 5, "inconclusive", "inconclusive"),
        (input, 6, "pass", "new"),
        (&checked, 5, "pass", "new"),
        (&format!("{input}\nexpect = [5]"), 5, "pass", "pass"),
    ] {
        let list = format!("13.0 debug {value}, 13.0 O1 {value}");
        let verdicts = [alone, in_a_suite].map(|verdict| format!("{verdict} {verdict}"));
        assert_eq!([check(keys, &list), run(keys, "", &list)], verdicts, "{keys}");
    }
}
