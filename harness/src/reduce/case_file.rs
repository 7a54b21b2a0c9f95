//! A draft as a case file, with the right answer as its `expect`. Pure.

use std::collections::BTreeMap;

use super::checks::Proof;
use super::draft::Draft;
use crate::output::Files;
use crate::suite::{Case, Kind, STDOUT, Stated, Verdict};
use crate::value::{ScalarType, Tolerance, Tolerances, Value};

/// The case file, and what goes beside it and the draft's own files.
pub fn write(draft: &Draft, proof: &Proof) -> (String, Files) {
    let placed = draft.placed("".as_ref());
    let has_no_output =
        proof.right.iter().flat_map(|right| right.outputs()).all(BTreeMap::is_empty);
    let only_asserts = has_no_output && placed.kernel().is_some() && proof.wrong.is_empty();
    let mut case = Case {
        about: format!("`{}`, reduced.", placed.name),
        expect: answers(&placed, proof),
        verdict: only_asserts.then_some(Verdict::Pass),
        // These were true of the original, and could keep the result from running.
        needs_gpu: false,
        profiles: Vec::new(),
        float_modes: Vec::new(),
        ..placed
    };
    // An answer that is written out would otherwise have to match to the bit.
    let loosen = |stated: &mut Tolerances, output: &str, ty| {
        let default = case.expect.contains_key(output).then(|| Tolerance::relative_for(ty));
        *stated = stated.or(Tolerances::by_mode(|_| default));
    };
    loosen(&mut case.tolerances, STDOUT, ScalarType::F32);
    if let Kind::Kernel(kernel) = &mut case.kind {
        for buffer in &mut kernel.buffers {
            loosen(&mut buffer.tolerances, &buffer.name, buffer.contents.ty());
        }
    }
    case.to_toml(Stated::default())
}

/// The exact outputs of the right run, and what it left alone that the bad build did not.
fn answers(case: &Case, proof: &Proof) -> BTreeMap<String, Value> {
    let Some(outputs) = proof.right.as_ref().and_then(|right| right.outputs()) else {
        return BTreeMap::new();
    };
    let wrong = proof.wrong.iter().map(|(name, _)| name);
    let untouched = wrong.filter(|name| !outputs.contains_key(*name)).map(|name| {
        let input = case.input(name).cloned().map(Value::Array);
        (name.clone(), input.unwrap_or(Value::Text(String::new())))
    });
    let exact = outputs.iter().filter(|(_, output)| !output.inexact.contains(&true));
    exact
        .map(|(name, output)| (name.clone(), Value::clone(&output.value)))
        .chain(untouched)
        .collect()
}
