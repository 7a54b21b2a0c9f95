//! The exit status of a run.

use super::Document;
use crate::exit::Exit;

fn status(verdicts: &str) -> Exit {
    let cell = |verdict| {
        serde_json::json!({
            "case": "k", "variant": "base", "toolchain": "13.0.88", "profile": "debug", "arch": "sm_90",
            "executor": "gpu", "verdict": verdict, "float_mode": "strict", "ran": true,
        })
    };
    let cells: Vec<_> = verdicts.split_whitespace().map(cell).collect();
    let json = serde_json::json!({ "format": 1, "warpdiff": "", "seconds": 0, "cells": cells, "cases": [] });
    Document::parse(json.to_string().as_bytes()).unwrap().exit_status()
}

#[test]
fn one_finding_fails_a_run_and_so_does_judging_nothing() {
    assert_eq!(["pass skipped", "known-bug inconclusive", "built"].map(status), [Exit::Clean; 3]);
    assert_eq!(["pass mismatch", "skipped new", "fixed"].map(status), [Exit::Findings; 3]);
    assert_eq!(["skipped inconclusive", ""].map(status), [Exit::Cannot; 2]);
}
