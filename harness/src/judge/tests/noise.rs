//! Cases whose runs may differ.

use super::*;

fn noisy(keys: &str, repeat: usize) -> Case {
    Case { noisy: true, repeat, ..case(keys) }
}

fn with<T>(case: &Case, cells: &[Evidence], ask: impl Fn(&Judge) -> T) -> T {
    ask(&Judge { case, snapshot: None, baseline: &Baseline::default(), cells })
}

fn verdicts(case: &Case, list: &str) -> String {
    with(case, &cells(list), |judge| words(judge.judge()))
}

#[test]
fn only_a_noisy_case_may_vary_and_only_within_its_tolerance() {
    let list = "13.0 debug 1.0/1.00001, 13.0 O1 1.0/1.01";
    assert_eq!(check(FLOATS, list), "nondeterministic nondeterministic");
    assert_eq!(verdicts(&noisy(FLOATS, 1), list), "pass nondeterministic");
    let loose = noisy(&format!("{FLOATS}\ntolerance = {{ relative = 0.1 }}"), 1);
    assert_eq!(verdicts(&loose, list), "pass pass");
}

#[test]
fn the_baselines_repeats_say_how_far_others_may_be() {
    let list = "13.0 O1 108/100, 13.0 debug 100/102/101, 13.0 O2 109, 13.0 strict 100/109";
    assert_eq!(
        verdicts(&noisy(INTEGERS, 3), list),
        "within-tolerance pass mismatch nondeterministic"
    );
    assert_eq!(with(&noisy(INTEGERS, 3), &cells(list), |judge| judge.root()), Some(1));
}

#[test]
fn a_run_that_confirms_a_failure_does_not_widen_the_noise() {
    assert_eq!(verdicts(&noisy(INTEGERS, 2), "13.0 debug 100/101/150"), "nondeterministic");
}

#[test]
fn repeats_that_agree_excuse_nothing_between_the_samples() {
    let run = |value| giving("13.0 debug 0/0", "out", long(ScalarType::I32, "1", &[(5, value)]));
    let (case, baseline) = (&noisy(INTEGERS, 2), &Baseline::default());
    let judge = Judge { case, snapshot: Some(&record(&[run("1")])), baseline, cells: &[run("2")] };
    assert_eq!(words(judge.judge()), "mismatch");
}

#[test]
fn the_first_six_filters_are_offered_and_stdouts_come_first() {
    let run = |n: u32| {
        let lines = |labels: &str| labels.chars().map(|label| format!("{label}: {n}\n")).collect();
        let mut outputs = printing("13.0 debug", "").runs.remove(0).unwrap();
        for (name, labels) in [("./log", "wxyz"), ("stdout", "abc")] {
            outputs.insert(name.to_owned(), Output::new(Value::Text(lines(labels))));
        }
        Ok(outputs)
    };
    let cells = [Evidence { runs: [1, 2, 3].map(run).into(), ..cell("13.0 debug 0") }];
    let remarks = with(&case(INTEGERS), &cells, |judge| judge.remarks());
    let labels = remarks[0].split(r"'^\s*").skip(1).map(|filter| &filter[..1]);
    assert_eq!(String::from_iter(labels), "abcwxy");
}

#[test]
fn noise_in_a_sampled_output_is_that_of_the_sample() {
    let run = |value: &str| {
        let value = long(ScalarType::F32, "1", &[(66, value)]);
        giving("13.0 debug 0", "out", value)
    };
    let snapshot = record(&[run("1")]);
    let verdict = |first, second| {
        let runs = [run(first).runs, run(second).runs].concat();
        let cells = [
            Evidence { runs, ..run("1") },
            giving("13.0 O1 0", "out", long(ScalarType::F32, "1", &[])),
        ];
        let (case, baseline) = (&noisy(FLOATS, 2), &Baseline::default());
        Judge { case, snapshot: Some(&snapshot), baseline, cells: &cells }.judge()[0].verdict
    };
    assert_eq!(verdict("1.2", "1.1"), Verdict::WithinTolerance);
    assert_eq!(verdict("1.2", "1.19"), Verdict::Mismatch);
}

#[test]
fn remarks_give_the_spread_and_a_filter_for_each_line_that_varies() {
    let remarks = |texts: [&str; 2], repeat| {
        let runs = texts.map(|text| printing("13.0 debug", text).runs).concat();
        let cells = [Evidence { runs, ..cell("13.0 debug 0") }];
        with(&noisy(INTEGERS, repeat), &cells, |judge| judge.remarks())
    };
    let texts = ["sum 7\ntime: 1.0\ntime: 1.0\n", "sum 7\ntime: 1.5\ntime: 1.5\n"];
    let filter = r"if the lines that vary between runs are timings or dates, drop them: --ignore '^\s*time:\s.*'";
    let spread = "over 2 runs, the baseline's `stdout` spreads by up to 5.0e-1";
    assert_eq!(remarks(texts, 2)[0], spread);
    assert_eq!(remarks(texts, 2)[1..], [filter]);
    assert_eq!(remarks(texts, 1), [filter]);
    assert!(remarks([texts[0]; 2], 2).is_empty());
}

#[test]
fn noisy_integers_between_the_samples_are_left_to_the_baseline() {
    let run = |name, value| giving(name, "out", long(ScalarType::I32, "1", &[(5, value)]));
    let snapshot = record(&["13.0 debug 0", "13.0 O1 0", "13.0 O2 0"].map(|name| run(name, "1")));
    let runs = [run("13.0 debug 0", "2").runs, run("13.0 debug 0", "3").runs].concat();
    let cells =
        &[Evidence { runs, ..cell("13.0 debug 0") }, run("13.0 O1 0", "4"), run("13.0 O2 0", "9")];
    let (case, baseline) = (&noisy(INTEGERS, 2), &Baseline::default());
    let judgements = Judge { case, snapshot: Some(&snapshot), baseline, cells }.judge();
    assert_eq!(words(judgements), "within-tolerance within-tolerance mismatch");
}
