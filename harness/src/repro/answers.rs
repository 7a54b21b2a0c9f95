//! What the reproducer must find in each output.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::{Job, Side};
use crate::error::Result;
use crate::execute::Outputs;
use crate::judge::{self, Reference};
use crate::matrix::Engine;
use crate::suite::{Case, Kind, Reading, STDOUT};
use crate::value::{Allowance, FloatMode, Grade, ScalarType, Tolerance, Value};

pub struct Answer {
    pub value: Value,
    /// None for what the good build gave.
    pub source: Option<Reference>,
}

/// By the output's name.
pub type Answers = BTreeMap<String, Answer>;

/// The case's own answers, and the good build's for its other outputs.
pub fn gather(engine: &Engine, case: &Case, good: Option<&Side>) -> Result<Answers> {
    let mut answers = Answers::new();
    let good = good.filter(|good| good.pick.result.ran);
    if let Some(Side { built, .. }) = good {
        let run = engine.run_one(case, built, engine.best_executor(case, &built.cell)?, false)?;
        if let Some(outputs) = run.outputs() {
            let inputs = case.buffers().iter().filter(|buffer| buffer.compare.is_none());
            let names = inputs.map(|buffer| &buffer.name).chain(outputs.keys());
            answers.extend(names.map(String::as_str).chain([STDOUT]).filter_map(|name| {
                let value = Arc::unwrap_or_clone(judge::output(case, outputs, name)?.value);
                Some((name.to_owned(), Answer { value, source: None }))
            }));
        }
    }
    for (name, value) in &case.expect {
        let computed = case.reference.clone().filter(|_| case.computed.contains(name));
        let source = Some(computed.map_or(Reference::Expect, Reference::Computed));
        answers.insert(name.clone(), Answer { value: value.clone(), source });
    }
    // A converter is one more program than nvcc.
    if let Kind::Program(how) = &case.kind {
        let rule = |file: &str| how.files.iter().find(|(glob, _)| glob.matches(Path::new(file)));
        answers.retain(|name, _| {
            !matches!(name.strip_prefix("./").and_then(rule), Some((_, Reading::Convert(_))))
        });
    }
    Ok(answers)
}

impl Answer {
    /// The limits that the matrix applies, in a form that needs no other element.
    pub fn tolerance(&self, case: &Case, name: &str, mode: FloatMode) -> Tolerance {
        let stated = case.tolerance_of_answer(name, mode);
        match &self.value {
            Value::Array(array) if array.ty().is_float() => Tolerance::scaled_to(stated, array),
            Value::Array(_) => Tolerance::EXACT,
            Value::Text(_) => Tolerance {
                norm: None,
                ..stated.unwrap_or(Tolerance::relative_for(ScalarType::F32))
            },
        }
    }

    /// Whether it says only that an input is left alone, or that nothing is printed.
    pub fn is_idle(&self, case: &Case, name: &str) -> bool {
        match &self.value {
            Value::Array(array) => case.input(name) == Some(array),
            Value::Text(text) => text.is_empty(),
        }
    }
}

/// The first element of `outputs` that is beyond doubt not the answer, in words.
pub fn first_wrong(job: &Job, outputs: &Outputs) -> Option<String> {
    let (case, mode) = (job.case, job.bad.built.cell.float_mode);
    // `__FILE__` is a whole path in the case, and only a name in the reproducer.
    let public = |value: &Value| match value {
        Value::Text(text) => Value::Text(job.privacy.message(text)),
        array => array.clone(),
    };
    job.answers.iter().find_map(|(name, answer)| {
        let got = judge::output(case, outputs, name)?;
        let allowance = Allowance {
            inexact: &|index| got.is_inexact(index),
            ..Allowance::of(Some(answer.tolerance(case, name, mode)))
        };
        let difference = public(&got.value).compare(&public(&answer.value), &allowance)?;
        let first = &difference.first;
        (difference.grade == Grade::Wrong).then(|| {
            format!("{}: expected {}, actual {}", first.place.within(name), first.want, first.got)
        })
    })
}
