//! The case as a suite can take it: with its answers written out, and its files beside it.

use std::path::{Path, PathBuf};

use super::answers::Answer;
use super::flatten::flatten;
use super::{Job, known_bug};
use crate::error::Result;
use crate::judge::Reference;
use crate::output::{Files, free_name};
use crate::suite::{
    Case, Flags, Kernel, Kind, Profile, Program, Reading, STDOUT, Stage, Stated, Verdict,
};
use crate::value::{Tolerances, Value};

const FOLDER: &str = "case";

/// The case file comes first. Without a `stage`, it has no `known_bug`.
pub fn write(job: &Job, stage: Option<Stage>) -> Result<Files> {
    let parts = flatten(job.case, &job.case.sources, &job.bad.search, &job.privacy)?;
    let (mut names, mut sources) = (Vec::<String>::new(), Files::new());
    for (index, part) in parts.into_iter().enumerate() {
        let name = free_name(index, &part.name, |name| names.iter().any(|it| it == name));
        sources.push((PathBuf::from(&name), part.text.into_bytes()));
        names.push(name);
    }
    let (case, suspect, bad) = (public(job, names), job.suspect, &job.bad.pick.result);
    let is_hang = !job.runs() && bad.verdict == Verdict::Timeout;
    let (mut text, beside) = case.to_toml(Stated { timeout: true, compile_timeout: is_hang });
    let cells: Vec<_> =
        suspect.document.cells.iter().filter(|it| it.variant == bad.variant).collect();
    text.extend(
        stage.map(|stage| {
            known_bug::entries(&cells, &suspect.axes.known_profiles, bad.verdict, stage)
        }),
    );
    let files = [(case.file_name(), text.into_bytes())].into_iter().chain(sources).chain(beside);
    Ok(files.map(|(name, bytes)| (Path::new(FOLDER).join(name), bytes)).collect())
}

/// An output's answer, if it holds in every cell and is more than that nothing happens.
fn answer<'a>(job: &'a Job, name: &str) -> Option<&'a Answer> {
    let is_general = |it: &&Answer| it.source.is_some() || !job.case.integers_follow_float_mode;
    let is_output = job.case.buffer(name).is_some_and(|buffer| buffer.compare == Some(true));
    job.answers.get(name).filter(is_general).filter(|it| is_output || !it.is_idle(job.case, name))
}

/// The case with its answers, and with nothing that holds only on this machine or names its user.
fn public(job: &Job, sources: Vec<String>) -> Case {
    let (original, privacy, built_in) = (job.case, &job.privacy, Profile::built_in());
    let flags = Flags::new(&original.flags).without_paths().words();
    // Measured noise allows more than any tolerance that could be written down.
    let printed = answer(job, STDOUT).filter(|it| {
        original.repeat == 1 && matches!(&it.value, Value::Text(text) if !privacy.is_private(text))
    });
    // `stdout` is exact unless told otherwise, which a baseline's text never was.
    let inexact = printed.filter(|it| it.source != Some(Reference::Expect));
    let implied =
        Tolerances::by_mode(|mode| inexact.map(|it| it.tolerance(original, STDOUT, mode)));
    let arrays =
        original.buffers().iter().filter_map(|it| Some((&*it.name, answer(job, &it.name)?)));
    let answers = arrays.chain(printed.map(|it| (STDOUT, it)));
    let mut case = Case {
        name: privacy.message(&original.name),
        about: privacy.message(&original.about),
        sources,
        flags: flags.iter().map(|flag| privacy.message(flag)).collect(),
        expect: answers.map(|(name, it)| (name.to_owned(), it.value.clone())).collect(),
        tolerances: original.tolerances.or(implied),
        ..original.clone()
    };
    case.profiles.retain(|name| Profile::find(name, &built_in).is_ok());
    match &mut case.kind {
        Kind::Kernel(kernel) => narrow(job, kernel),
        Kind::Program(how) => redact(job, how),
    }
    case
}

fn narrow(job: &Job, kernel: &mut Kernel) {
    // A `known_bug` covers every variant, so only the one that fails is kept.
    if let Some(function) = &mut kernel.function {
        function.variants.retain(|variant| variant.name == job.bad.built.cell.variant);
    }
    for buffer in &mut kernel.buffers {
        buffer.tolerances = Tolerances::by_mode(|mode| match answer(job, &buffer.name) {
            Some(answer) => Some(answer.tolerance(job.case, &buffer.name, mode)),
            None => job.case.tolerance(&buffer.name, mode),
        });
    }
}

fn redact(job: &Job, how: &mut Program) {
    let converters = how.files.iter_mut().filter_map(|(_, reading)| match reading {
        Reading::Convert(line) => Some(line),
        _ => None,
    });
    how.env.values_mut().chain(converters).for_each(|text| *text = job.privacy.message(text));
}
