//! What a verdict says of itself. A known bug's `matches` reads these words, so they decide verdicts too.

use super::*;
use crate::testing::load;
use ScalarType::I32;

fn reason(case: &Case, snapshot: &str, cells: &[Evidence]) -> String {
    let (snapshot, baseline) = (record(&super::cells(snapshot)), &Baseline::default());
    let mut judgements = Judge { case, snapshot: Some(&snapshot), baseline, cells }.judge();
    judgements.pop().unwrap().reason.unwrap()
}

#[test]
fn a_reason_names_the_reference_and_the_first_difference() {
    let told = |keys: &str, snapshot, list| reason(&case(keys), snapshot, &cells(list));
    for (snapshot, list, against, other) in [
        ("", "13.0 debug 1, 13.0 O1 2", "13.0.0 debug", "baseline"),
        ("", "13.0 debug 1, 13.0 O1 2 sm_120 @loop", "13.0.0 debug base sm_90", "baseline"),
        ("13.0 O1 1", "13.0 O1 2", "the snapshot", "recorded"),
        ("12.9 O1 1", "13.0 O1 2 ptx", "the snapshot of 12.9.0 O1 (gpu)", "recorded"),
        ("", "13.0 O1 1/2", "itself on another run", "before"),
    ] {
        assert_eq!(
            told(INTEGERS, snapshot, list),
            format!(
                "differs from {against} in 1 of 1 elements of `out`\nfirst: out[0] = 2, {other} 1"
            )
        );
    }
    assert_eq!(
        told(FLOATS, "13.0 O1 1.0", "13.0 O1 1.0000001 sm_120"),
        "differs from the snapshot of 13.0.0 O1 sm_90 in 1 of 1 elements of `out`, by up to 1 ULP, 1.2e-7 relative"
    );
    assert_eq!(
        told(INTEGERS, "", "13.0 O1 1/fault"),
        "on one run it finished\non another it trapped"
    );
    let doubt = told(INTEGERS, "13.0 O1 1", "13.0 O1 2~ ptx");
    assert!(doubt.contains("the PTX executor's value is inexact here"), "{doubt}");
}

#[test]
fn a_computed_answer_is_named() {
    let names = ["host", "sin"].map(|name| Reference::Computed(name.to_owned()).to_string());
    assert_eq!(names, ["the host reference", "correctly rounded sin"]);
}

#[test]
fn runs_that_differ_keep_their_differences() {
    let judgement = judge_cells(INTEGERS, None, &cells("13.0 O1 1/2")).remove(0);
    assert_eq!(judgement.findings[0].against, Reference::AnotherRun);
}

#[test]
fn groups_differ_by_the_default_tolerance() {
    let [a, b] = ["13.0 O1 1.0", "13.0 O2 1.00001"].map(cell);
    let findings = between_groups(
        &case(FLOATS),
        [&b, &a].map(|it| it.outputs().unwrap()),
        "A".into(),
        (&[], &[]),
    );
    assert_eq!(findings[0].difference.grade, crate::value::Grade::Tolerated);
    assert!(findings[0].summary().starts_with("differs from A in 1 of 1"));
}

#[test]
fn a_reason_gives_the_inputs_that_line_up_with_the_element() {
    let input = |name: &str, len: usize| {
        format!("buffers.{name} = {{ type = \"i32\", len = {len}, range = {{ start = 10 }} }}\n")
    };
    let case = load(&format!(
        r#"sources = ["k.cu"]
        launch = [{{ kernel = "k", grid = 1, block = 1, args = ["pairs", "odd", "table", "out"] }}]
        buffers.out = {{ type = "i32", expect = [0, 1] }}
        {}"#,
        input("pairs", 4) + &input("odd", 3) + &input("table", 10)
    ));
    assert_eq!(
        reason(&case.unwrap(), "", &[giving("13.0 O1 0", "out", array(I32, [0, 7]))]),
        "differs from `expect` in 1 of 2 elements of `out`\nfirst: out[1] = 7, expected 1, with pairs[1] = 11, pairs[3] = 13"
    );
}

#[test]
fn a_long_output_of_a_program_shows_how_its_error_grows() {
    let growth = |case: &Case, lines: usize, last: &str| {
        let steady = "1.0\n".repeat(lines - 1);
        let cells = [("13.0 debug", "1.0"), ("13.0 O1", last)];
        let cells = cells.map(|(name, last)| printing(name, &format!("{steady}{last}")));
        let reason = reason(case, "", &cells);
        reason.split_once("largest difference in each fifth: ").map(|(_, sizes)| sizes.to_owned())
    };
    let program = load("sources = [\"k.cu\"]").unwrap();
    assert_eq!(growth(&program, 10, "3.0").unwrap(), "0, 0, 0, 0, 2.0e0");
    assert_eq!(growth(&program, 9, "3.0"), None);
    assert_eq!(growth(&program, 10, "word"), None);
    assert_eq!(growth(&case(INTEGERS), 10, "3.0"), None);
}

#[test]
fn a_known_bug_and_its_absence_give_the_link() {
    let bug = "releases = \"13.0\"\nstage = \"ptxas\"\nsymptom = \"fault\"\nlink = \"#7\"";
    let case = case(&format!("{INTEGERS}\nexpect = [1]\n[[known_bug]]\n{bug}"));
    assert_eq!(
        ["13.0 O1 fault", "13.0 O1 1"].map(|list| reason(&case, "", &cells(list))),
        [
            "it trapped\nknown ptxas bug: #7",
            "the known `fault` did not happen; narrow its `known_bug`: #7"
        ]
    );
}

#[test]
fn a_programs_bytes_are_said_to_have_no_tolerance() {
    let is_said = |case: &Case, want: Value, got: Value| {
        let cells = [giving("13.0 debug 0", "./f", want), giving("13.0 O1 0", "./f", got)];
        reason(case, "", &cells).contains("has no tolerance")
    };
    let (program, bytes) = (load("sources = [\"k.cu\"]").unwrap(), |n| array(ScalarType::U8, n..9));
    assert!(is_said(&program, bytes(0), bytes(1)));
    assert!(is_said(&program, array(I32, [1]), array(I32, [2])));
    assert!(!is_said(&program, array(ScalarType::F32, [1]), array(ScalarType::F32, [2])));
    assert!(!is_said(&case(INTEGERS), bytes(0), bytes(1)));
}

#[test]
fn a_program_that_leaves_nothing_is_said_to_be_judged_by_its_exit_status() {
    let is_said = |case: &Case, outputs: &[(&str, &str)]| {
        let output = |(name, text): &(&str, &str)| {
            (name.to_string(), Output::new(Value::Text(text.to_string())))
        };
        let runs = vec![Ok(outputs.iter().map(output).collect())];
        let cells = &[Evidence { runs, ..cell("13.0 debug 0") }];
        !Judge { case, snapshot: None, baseline: &Baseline::default(), cells }.remarks().is_empty()
    };
    let program = load("sources = [\"k.cu\"]").unwrap();
    assert!(is_said(&program, &[("stdout", " \n")]));
    for outputs in [&[][..], &[("stdout", "7")], &[("stdout", ""), ("./f", "")]] {
        assert!(!is_said(&program, outputs), "{outputs:?}");
    }
    for case in [case(INTEGERS), Case { verdict: Some(Verdict::Pass), ..program }] {
        assert!(!is_said(&case, &[("stdout", "")]));
    }
}

#[test]
fn groups_differ_alike_whatever_the_judge_has_found_already() {
    let mut cells = cells("13.0 debug 1.0, 13.0 O1 1.00001, 13.0 O2 1.01, 13.0 release 1.01~");
    cells.push(Evidence { runs: cells[1].runs.clone(), ..cell("13.5 debug 0") });
    cells.push(Evidence { runs: cells[2].runs.clone(), ..cell("13.5 O1 0") });
    for keys in ["", "tolerance = { relative = 0.1 }", "expect = [1]"] {
        let case = &case(&format!("{FLOATS}\n{keys}"));
        let judgements =
            Judge { case, snapshot: None, baseline: &Baseline::default(), cells: &cells }.judge();
        assert_eq!(judgements[1].divergence.is_some(), keys.is_empty());
        for (got, want) in (0..4).flat_map(|got| (0..4).map(move |want| (got, want))) {
            let outputs = [got, want].map(|index: usize| cells[index].outputs().unwrap());
            let between = |known| between_groups(case, outputs, "A".into(), known);
            assert_eq!(between((&cells, &judgements)), between((&[], &[])), "{keys} {got} {want}");
        }
    }
}
