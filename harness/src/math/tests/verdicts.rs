//! Verdicts on changes between releases, and the exit status.

use super::*;
use crate::exit::Exit;
use crate::math::document::{Accuracy, Change, Comparison};

/// The change to `now` from a 12.9 whose worst error was `ulp` and `steps`, with `wrong` misrounded results.
fn since(before: (f64, u64, u64), now: &Measurement, compared: Option<Comparison>) -> Change {
    let (max_error_ulp, steps, wrong) = before;
    let before = Accuracy { max_error_ulp, steps, wrong };
    Change::new(("12.9.86".parse().unwrap(), before, &Digests::default()), now, compared)
}

fn compared(better: u64, worse: u64, is_inexact: bool) -> Option<Comparison> {
    Some(Comparison { changed: better + worse, better, worse, examples: Vec::new(), is_inexact })
}

fn evaluated(entry: &mut Entry, measurement: &mut Measurement) {
    (entry.executor, measurement.site) = (Executor::Ptx, "ptx".into());
}

#[test]
fn a_change_is_a_finding_unless_a_gpu_recorded_one_there_or_might_not_show_it() {
    for (release, is_evaluated, is_inexact, verdict) in [
        ("12.9.99", true, false, Verdict::Mismatch),
        ("12.9.99", true, true, Verdict::Inconclusive),
        ("13.0.88", true, false, Verdict::Pass),
        ("13.0.88", false, false, Verdict::Mismatch),
    ] {
        let entry = judged_with(release, "release", 9, 0, |entry, measurement| {
            // Nothing is recorded for this GPU, and another's records say nothing of it.
            measurement.site = "sm_100".into();
            if is_evaluated {
                evaluated(entry, measurement);
            }
            entry.change = Some(since((2.0, 2, 15), measurement, compared(1, 1, is_inexact)));
        });
        assert_eq!(entry.verdict, verdict, "{release} {is_evaluated} {is_inexact}");
        assert_eq!(entry.reason.is_none(), verdict == Verdict::Pass);
    }
}

#[test]
fn a_bound_is_excused_only_by_a_record_that_was_as_far_past_it() {
    let verdict = |steps, is_inexact| {
        let entry = judged_with("13.0.88", "release", 9, 5, |entry, measurement| {
            evaluated(entry, measurement);
            measurement.most_steps.as_mut().unwrap().steps = Some(steps);
            measurement.bound.as_mut().unwrap().is_inexact = is_inexact;
        });
        entry.verdict
    };
    assert_eq!(
        [verdict(3, false), verdict(4, false), verdict(4, true)],
        [Verdict::KnownBug, Verdict::Mismatch, Verdict::Inconclusive]
    );
}

#[test]
fn a_doubt_stops_a_pass_and_hides_no_finding() {
    let verdict = |first, past| {
        let doubt = |_: &mut Entry, it: &mut Measurement| it.doubt = Some("contradicted".into());
        judged_with("13.0.88", "release", first, past, doubt).verdict
    };
    assert_eq!(
        [verdict(2, 0), verdict(2, 5), verdict(3, 0)],
        [Verdict::Inconclusive, Verdict::Inconclusive, Verdict::Mismatch]
    );
}

#[test]
fn accuracy_follows_the_worst_error_and_then_the_bulk() {
    // The measurement has 2 ULP, 2 steps and 15 misrounded results.
    for (before, exhaustive, compared, trend) in [
        ((2.0, 2, 15), true, None, Trend::Same),
        ((2.001, 2, 15), true, None, Trend::Same),
        ((2.2, 2, 15), true, None, Trend::Rose),
        ((2.2, 2, 15), false, None, Trend::Same),
        ((1.0, 1, 15), false, None, Trend::Fell),
        ((2.0, 2, 16), true, None, Trend::Rose),
        ((2.2, 2, 14), true, None, Trend::Mixed),
        ((2.0, 2, 16), true, compared(1, 2, false), Trend::Fell),
    ] {
        let entry = judged_with("13.0.88", "release", 2, 0, |entry, measurement| {
            measurement.exhaustive = exhaustive;
            entry.change = Some(since(before, measurement, compared.clone()));
        });
        assert_eq!(entry.change.unwrap().accuracy, trend, "{before:?} {exhaustive}");
    }
}

#[test]
fn the_exit_status_tells_findings_from_nothing_judged() {
    let status = |verdict| {
        let entry = |verdict| Entry { verdict, ..judged("13.0.88", "release", 2, 0) };
        let document = serde_json::json!({
            "format": 1, "warpdiff": "", "seconds": 0, "sweep_seconds": 0, "measurements": [],
            "functions": [entry(Verdict::Skipped), entry(verdict)],
        });
        serde_json::from_value::<Document>(document).unwrap().exit_status()
    };
    assert_eq!(
        [Verdict::KnownBug, Verdict::New, Verdict::Inconclusive].map(status),
        [Exit::Clean, Exit::Findings, Exit::Cannot]
    );
}
