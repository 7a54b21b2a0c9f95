//! Cells in shorthand, for the tests of judging and of snapshots.

use std::sync::Arc;

use crate::build::Failure;
use crate::execute::{Executor, Output, Outputs};
use crate::judge::{Evidence, Records, Site, Stored};
use crate::plan::Cell;
use crate::suite::{Arch, BASE, Flags, Profile, Stage, Verdict};
use crate::value::{Array, ScalarType, Value};

pub const INTEGERS: &str = "[buffers.out]\ntype = \"i32\"\nlen = 1";
pub const FLOATS: &str = "[buffers.out]\ntype = \"f32\"\nlen = 1";

/// A cell written as "13.0 release 7", and then an executor, an architecture or an `@variant` if need be.
///
/// Its `out` is a float if it has a point, and inexact if it ends in `~`. A run may also be a `timeout`, a `fault`
/// or `skipped`, and `/` separates runs. `built` has no runs, and `crash` is a failed build.
pub fn cell(text: &str) -> Evidence {
    let words: Vec<&str> = text.split(' ').collect();
    let profiles = Profile::built_in();
    let profile = Profile::find(words[1], &profiles).unwrap();
    let flags = Flags::new(&profile.flags);
    let arch = words[3..].iter().find_map(|word| word.parse().ok()).unwrap_or(Arch::DEFAULT);
    let executor = words[3..].iter().find_map(|word| word.parse().ok()).unwrap_or(Executor::Gpu);
    let cell = Cell {
        variant: words.iter().find_map(|word| word.strip_prefix('@')).unwrap_or(BASE).to_owned(),
        release: format!("{}.0", words[0]).parse().unwrap(),
        profile: profile.name.clone(),
        arch,
        float_mode: flags.float_mode(),
        level: flags.level(),
        may_fuse: flags.may_fuse(),
        jit: profile.jit,
    };
    let run = |word: &str| match word {
        "timeout" => Err(Failure::new(Verdict::Timeout, "it hung")),
        "fault" => Err(Failure::new(Verdict::Fault, "it trapped")),
        "skipped" => Err(Failure::new(Verdict::Skipped, "no memory")),
        _ => {
            let ty = if word.contains('.') { ScalarType::F32 } else { ScalarType::I32 };
            let value = array(ty, [ty.parse(word.trim_end_matches('~')).unwrap()]);
            let output = Output { inexact: vec![word.ends_with('~')], ..Output::new(value) };
            Ok(Outputs::from([("out".to_owned(), output)]))
        }
    };
    let mut evidence = Evidence::new(&cell, Site { executor, arch, device: None });
    match words[2] {
        "built" => {}
        "crash" => {
            let crash = Failure::new(Verdict::CompilerCrash, "C7907");
            evidence.build = Err(Failure { stage: Some(Stage::Ptxas), ..crash });
        }
        runs => evidence.runs = runs.split('/').map(run).collect(),
    }
    evidence
}

/// Cells with commas between them.
pub fn cells(list: &str) -> Vec<Evidence> {
    list.split(", ").filter(|text| !text.is_empty()).map(cell).collect()
}

/// A [`cell`] whose every run also gave `value` as the output `name`.
pub fn giving(text: &str, name: &str, value: Value) -> Evidence {
    let mut evidence = cell(text);
    for outputs in evidence.runs.iter_mut().flatten() {
        outputs.insert(name.to_owned(), Output::new(value.clone()));
    }
    evidence
}

pub fn array(ty: ScalarType, bits: impl IntoIterator<Item = u64>) -> Value {
    Value::Array(Array::from_bits(ty, bits))
}

/// A snapshot of these cells.
pub fn record(cells: &[Evidence]) -> Records {
    let entry = |evidence: &Evidence| {
        let outputs = evidence.outputs().unwrap().iter();
        let record = outputs.map(|(name, output)| (name.clone(), Stored::of(output))).collect();
        (evidence.key(), Arc::new(record))
    };
    Records(cells.iter().map(entry).collect())
}
