//! Cells that fail, and what excuses that: an expected verdict or a known bug.

use super::*;

/// A case that expects 1, and has a known bug on every release.
fn with_bug(stage: &str, symptom: &str) -> String {
    let bug = format!("releases = \"12.0..\"\nstage = \"{stage}\"\nsymptom = \"{symptom}\"");
    format!("{INTEGERS}\nexpect = [1]\n[[known_bug]]\n{bug}")
}

#[test]
fn runs_that_differ_are_nondeterministic_and_judge_nobody() {
    assert_eq!(check(INTEGERS, "13.0 debug 1/2, 13.0 O1 1/1"), "nondeterministic inconclusive");
}

#[test]
fn a_failure_stands_only_if_the_next_run_does_not_contradict_it() {
    let keys = format!("{INTEGERS}\nexpect = [1]");
    for (runs, verdict) in [
        ("built", "built"),
        ("fault/fault", "fault"),
        ("fault/1", "nondeterministic"),
        ("1/timeout", "nondeterministic"),
        ("fault/timeout", "nondeterministic"),
        ("2/2/1", "nondeterministic"),
        ("2/skipped", "mismatch"),
        ("fault/skipped", "fault"),
    ] {
        assert_eq!(check(&keys, &format!("13.0 O1 {runs}")), verdict, "{runs}");
    }
}

#[test]
fn meeting_the_expected_verdict_is_the_only_pass() {
    let expecting = |verdict: &str| format!("verdict = \"{verdict}\"\n{INTEGERS}");
    assert_eq!(
        run(&expecting("compiler-crash"), "", "13.0 O1 crash, 13.0 O2 1, 13.0 O0 built none"),
        "pass mismatch mismatch"
    );
    let list =
        "13.0 O0 fault, 13.0 O1 1, 13.0 O2 timeout, 13.0 strict skipped, 13.0 lto built none";
    assert_eq!(run(&expecting("fault"), "", list), "pass mismatch timeout skipped built");
    assert_eq!(proposals(&expecting("fault"), "", list), "silent refused refused silent silent");
}

#[test]
fn a_case_that_expects_to_fail_proposes_nothing() {
    let keys = format!("verdict = \"fault\"\n{FLOATS}");
    assert_eq!(proposals(&keys, "13.0 debug 1.0", "13.0 debug 2.0"), "refused");
}

#[test]
fn a_compiler_that_hangs_is_not_the_time_out_that_a_case_expects() {
    let hang = Failure { stage: Some(Stage::Ptxas), ..Failure::new(Verdict::Timeout, "hung") };
    let cells = [
        Evidence { build: Err(hang.clone()), ..cell("13.0 O1 built") },
        Evidence { runs: vec![Err(hang)], ..cell("13.0 jit built") },
        cell("13.0 O2 timeout"),
    ];
    let keys = format!("verdict = \"timeout\"\n{INTEGERS}");
    assert_eq!(words(judge_cells(&keys, None, &cells)), "timeout timeout pass");
}

#[test]
fn a_known_bug_excuses_its_own_symptom_in_its_own_range() {
    let bug = |rest: &str| {
        format!("{INTEGERS}\nexpect = [1]\n[[known_bug]]\nstage = \"ptxas\"\nlink = \"x\"\n{rest}")
    };
    let wrong = bug(
        "releases = \"12.6..13.3\"\nlevels = [1, 2]\narchs = [\"sm_90\"]\nsymptom = \"mismatch\"\nmatches = '= 2,'",
    );
    for (cell, verdict) in [
        ("12.6 O1 2", "known-bug"),
        ("13.3 O2 2", "known-bug"),
        ("12.4 O1 2", "mismatch"),
        ("13.4 O1 2", "mismatch"),
        ("13.0 O0 2", "mismatch"),
        ("13.0 O1 2 sm_120", "mismatch"),
        ("13.0 O1 3", "mismatch"),
        ("13.0 O1 crash", "compiler-crash"),
        ("13.0 O1 1", "fixed"),
        ("13.0 O1 1 ptx", "pass"),
        ("13.0 O1 2 ptx", "mismatch"),
    ] {
        assert_eq!(check(&wrong, cell), verdict, "{cell}");
    }
    let crash = bug("releases = \"13.1..\"\nsymptom = \"compiler-crash\"");
    assert_eq!(
        check(&crash, "13.0 O1 crash, 13.1 O1 crash ptx, 14.0 O1 1 ptx"),
        "compiler-crash known-bug fixed"
    );
}

#[test]
fn a_known_bug_is_of_one_stage() {
    assert_eq!(check(&with_bug("cicc", "compiler-crash"), "13.0 O1 crash"), "compiler-crash");
    let keys = with_bug("ptxas", "compiler-crash");
    let link = judge_cells(&keys, None, &cells("13.0 O1 crash")).remove(0).known_bug;
    assert_eq!(
        link,
        Some(BugLink { stage: Stage::Ptxas, symptom: Verdict::CompilerCrash, link: None })
    );
}

#[test]
fn a_known_bug_is_fixed_only_where_it_could_have_shown() {
    let list =
        "13.0 O1 1, 13.0 O1 1 ptx, 13.0 O1 built none, 13.0 jit 1, 13.0 jit 1 ptx, 13.0 O1 skipped";
    for (stage, symptom, verdicts) in [
        ("cicc", "mismatch", "fixed fixed built fixed fixed skipped"),
        ("ptxas", "mismatch", "fixed pass built fixed pass skipped"),
        ("ptxas", "timeout", "fixed pass built fixed pass skipped"),
        ("nvlink", "compile-error", "fixed fixed fixed fixed pass skipped"),
        ("cicc", "nondeterministic", "pass pass built pass pass skipped"),
    ] {
        assert_eq!(check(&with_bug(stage, symptom), list), verdicts, "{stage} {symptom}");
    }
}

#[test]
fn a_fixed_cell_is_not_new_and_proposes_nothing() {
    let keys = with_bug("cicc", "fault").replace("expect = [1]", "");
    let list = "13.0 debug 1, 13.0 O1 1, 13.0 O2 fault";
    assert_eq!(run(&keys, "", list), "fixed fixed known-bug");
    assert_eq!(proposals(&keys, "", list), "refused refused refused");
}

#[test]
fn a_known_mismatch_is_not_recorded_and_does_not_stop_the_others() {
    let keys = with_bug("ptxas", "mismatch").replace("expect = [1]", "") + "\nlevels = [1]";
    assert_eq!(proposals(&keys, "", "13.0 debug 1, 13.0 O1 2"), "wanted refused");
}

#[test]
fn a_known_hang_of_ptxas_shows_without_a_gpu() {
    let hung = Evidence {
        build: Err(Failure::new(Verdict::Timeout, "hung")),
        ..cell("13.0 O1 built none")
    };
    let cells = [hung, cell("13.0 O1 timeout ptx")];
    assert_eq!(
        words(judge_cells(&with_bug("ptxas", "timeout"), None, &cells)),
        "known-bug timeout"
    );
}

#[test]
fn a_jit_cell_has_the_ptxas_bugs_of_its_driver() {
    let cells = [Evidence { assembler: "11.8.0".parse().unwrap(), ..cell("13.0 jit 2") }];
    assert_eq!(words(judge_cells(&with_bug("ptxas", "mismatch"), None, &cells)), "mismatch");
    assert_eq!(words(judge_cells(&with_bug("cicc", "mismatch"), None, &cells)), "known-bug");
}

#[test]
fn nothing_excuses_a_failed_codegen_check_and_one_not_made_stops_a_pass() {
    let keys = with_bug("ptxas", "fault") + "\nlevels = [1]";
    let flawed = |verdict| {
        let mut cells = cells("13.0 O2 1, 13.0 O1 fault, 13.0 O1 1, 13.0 O2 timeout");
        cells.iter_mut().for_each(|cell| cell.flaw = Some(Failure::new(verdict, "no FFMA")));
        judge_cells(&keys, None, &cells)
    };
    let excused = flawed(Verdict::Mismatch).remove(1);
    assert_eq!((excused.reason.as_deref(), excused.known_bug), (Some("no FFMA"), None));
    assert_eq!(words(flawed(Verdict::Mismatch)), "mismatch mismatch mismatch timeout");
    assert_eq!(words(flawed(Verdict::Inconclusive)), "inconclusive inconclusive fixed timeout");
}
