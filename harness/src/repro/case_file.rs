//! The case as a suite can take it: with its answers written out, and its files beside it.

use std::path::{Path, PathBuf};

use strum::IntoEnumIterator;

use super::answers::Answer;
use super::flatten::flatten;
use super::folder::Files;
use super::known_bug::{self, join};
use super::{Job, literal};
use crate::error::Result;
use crate::judge::Reference;
use crate::suite::{
    Argument, Buffer, Contents, Flags, Glob, Kernel, Kind, Profile, Program, Reading, STDOUT,
    Stage, Verdict,
};
use crate::value::{Array, FloatMode, ScalarType, Tolerance, Value};

const FOLDER: &str = "case";

/// The case file comes first.
pub fn write(job: &Job, stage: Stage) -> Result<Files> {
    let (case, mut files) = (job.case, Files::new());
    let parts = flatten(case, &case.sources, &job.bad.search, &job.privacy)?;
    let mut names: Vec<String> = Vec::new();
    for (index, part) in parts.into_iter().enumerate() {
        let name =
            if names.contains(&part.name) { format!("{index}-{}", part.name) } else { part.name };
        files.push((Path::new(FOLDER).join(&name), part.text.into_bytes()));
        names.push(name);
    }
    let mut text = common_keys(job, &names);
    match &case.kind {
        Kind::Kernel(kernel) => text += &kernel_keys(job, kernel),
        Kind::Program(how) => {
            text += &program_keys(job, how);
            // A program may name its own source, which is there already.
            let is_source = |path: &Path| names.iter().any(|name| path == Path::new(name));
            for file in how.data.iter().filter(|file| !is_source(&file.path)) {
                let path = Path::new(FOLDER).join(&file.path);
                files.extend(match &file.contents {
                    Some(contents) => Some((path, contents.to_vec())),
                    // A hidden file keeps an empty folder in git, and runs do not get it.
                    None => Some((path.join(".keep"), Vec::new())),
                });
            }
        }
    }
    let (suspect, bad) = (job.suspect, &job.bad.pick.result);
    let cells: Vec<_> =
        suspect.document.cells.iter().filter(|it| it.variant == bad.variant).collect();
    text += &known_bug::entries(&cells, &suspect.axes.known_profiles, bad.verdict, stage);
    let name = PathBuf::from(format!("{FOLDER}/{}.toml", job.privacy.message(&case.name)));
    files.insert(0, (name, text.into_bytes()));
    Ok(files)
}

fn string(text: impl ToString) -> String {
    toml::Value::from(text.to_string()).to_string()
}

fn key(name: &str, value: Option<String>) -> String {
    value.map_or(String::new(), |value| format!("{name} = {value}\n"))
}

fn list(name: &str, items: impl IntoIterator<Item: ToString>) -> String {
    let items = join(items.into_iter().map(string));
    key(name, (!items.is_empty()).then(|| format!("[{items}]")))
}

fn switch(name: &str, is_on: bool) -> String {
    key(name, is_on.then(|| "true".to_owned()))
}

/// An output's answer, if it holds in every cell and is more than that nothing happens.
fn answer<'a>(job: &'a Job, name: &str) -> Option<&'a Answer> {
    let is_general = |it: &&Answer| it.source.is_some() || !job.case.integers_follow_float_mode;
    let is_output = job.case.buffer(name).is_some_and(|buffer| buffer.compare == Some(true));
    job.answers.get(name).filter(is_general).filter(|it| is_output || !it.is_idle(job.case, name))
}

fn common_keys(job: &Job, sources: &[String]) -> String {
    let (case, built_in) = (job.case, Profile::built_in());
    let flags = Flags::new(&case.flags).without_paths().words();
    let flags = crate::process::quote(flags.iter().map(|flag| job.privacy.message(flag)));
    // Measured noise allows more than any tolerance that could be written down.
    let printed = answer(job, STDOUT).filter(|_| case.repeat == 1).and_then(|it| match &it.value {
        Value::Text(text) if !job.privacy.is_private(text) => Some((it, text)),
        _ => None,
    });
    // `stdout` is exact unless told otherwise, which a baseline's text never was.
    let inexact =
        printed.map(|(answer, _)| answer).filter(|it| it.source != Some(Reference::Expect));
    let tolerance = tolerances(|mode| {
        case.tolerances.for_mode(mode).or(inexact.map(|it| it.tolerance(case, STDOUT, mode)))
    });
    let seconds = |time: std::time::Duration| Some(time.as_secs_f64().to_string());
    let is_hang = job.bad.build.product.is_err() && job.bad.pick.result.verdict == Verdict::Timeout;
    [
        key("about", (!case.about.is_empty()).then(|| string(job.privacy.message(&case.about)))),
        list("sources", sources),
        key("flags", (!flags.is_empty()).then(|| string(flags))),
        key("stdout", printed.map(|(_, text)| string(text))),
        list("ignore", &case.ignore),
        key("tolerance", tolerance),
        switch("noisy", case.noisy),
        key("repeat", (case.repeat > 1).then(|| case.repeat.to_string())),
        switch("integers_follow_float_mode", case.integers_follow_float_mode),
        key("verdict", case.verdict.map(string)),
        key("timeout", seconds(case.timeout)),
        key("compile_timeout", seconds(case.compile_timeout).filter(|_| is_hang)),
        key("min_arch", case.min_arch.map(string)),
        list(
            "profiles",
            case.profiles.iter().filter(|name| Profile::find(name, &built_in).is_ok()),
        ),
        list("float_modes", &case.float_modes),
    ]
    .concat()
}

fn tolerances(of: impl Fn(FloatMode) -> Option<Tolerance>) -> Option<String> {
    let table = |limits: Tolerance| {
        let amounts =
            [("relative", limits.relative), ("absolute", limits.absolute), ("norm", limits.norm)];
        let amounts =
            amounts.into_iter().filter_map(|(name, it)| Some(format!("{name} = {:?}", it?)));
        format!(
            "{{ {} }}",
            join(limits.ulp.map(|ulp| format!("ulp = {}", ulp.0)).into_iter().chain(amounts))
        )
    };
    if FloatMode::iter().all(|mode| of(mode) == of(FloatMode::Strict)) {
        return of(FloatMode::Strict).map(table);
    }
    let modes = FloatMode::iter().filter_map(|mode| Some(format!("{mode} = {}", table(of(mode)?))));
    Some(format!("{{ {} }}", join(modes)))
}

fn program_keys(job: &Job, how: &Program) -> String {
    let table =
        |entries: Vec<String>| (!entries.is_empty()).then(|| format!("{{ {} }}", join(entries)));
    let variable = |(name, value): (&String, &String)| {
        format!("{} = {}", string(name), string(job.privacy.message(value)))
    };
    let rule = |(glob, reading): &(Glob, Reading)| {
        let rule = match reading {
            Reading::Skip => "compare = false".to_owned(),
            Reading::Raw(ty) => format!("type = \"{ty}\""),
            Reading::Convert(line) => format!("convert = {}", string(job.privacy.message(line))),
        };
        format!("{} = {{ {rule} }}", string(glob))
    };
    [
        list("args", &how.args),
        key("env", table(how.env.iter().map(variable).collect())),
        list("data", how.data.iter().map(|file| file.path.display())),
        key("exit", (how.exit != 0).then(|| how.exit.to_string())),
        switch("cuda_errors", how.cuda_errors),
        switch("sort_lines", how.sort_lines),
        key("files", table(how.files.iter().map(rule).collect())),
    ]
    .concat()
}

fn kernel_keys(job: &Job, kernel: &Kernel) -> String {
    let mut text = String::new();
    // A `known_bug` covers every variant, so only the one that fails is kept.
    if let Some((function, variant)) = job.case.variant(&job.bad.cell.variant) {
        let (returns, types) = function.types.split_last().expect("a function has a result");
        let parameters =
            types.iter().zip(&kernel.buffers).map(|(ty, it)| format!("{ty} {}", it.name));
        text += &key(
            "function",
            Some(string(format!("{returns} {}({})", variant.callee, join(parameters)))),
        );
        text += &list("variants", [variant.shape]);
    }
    for launch in kernel.launches.iter().filter(|_| kernel.function.is_none()) {
        text += &format!(
            "\n[[launch]]\nkernel = {}\ngrid = {:?}\nblock = {:?}\n{}args = [{}]\n",
            string(&launch.kernel),
            launch.grid,
            launch.block,
            key("shared_bytes", (launch.shared_bytes > 0).then(|| launch.shared_bytes.to_string())),
            join(launch.args.iter().map(|arg| argument(arg, &kernel.buffers)))
        );
    }
    text.extend(kernel.buffers.iter().map(|it| buffer(job, it, kernel.function.is_some())));
    text
}

fn argument(given: &Argument, buffers: &[Buffer]) -> String {
    match given {
        Argument::Buffer(index) => string(&buffers[*index].name),
        Argument::Null => string("null"),
        Argument::Scalar(ty, bits) => format!("{{ {ty} = {} }}", element(*ty, *bits)),
        Argument::Untyped(text) => text.clone(),
        Argument::Bytes(bytes) => format!("{{ bytes = {bytes:?} }}"),
        Argument::Struct(fields) => {
            format!(
                "{{ struct = [{}] }}",
                join(fields.iter().map(|field| argument(field, buffers)))
            )
        }
    }
}

fn buffer(job: &Job, buffer: &Buffer, is_parameter: bool) -> String {
    let (case, name, ty) = (job.case, &buffer.name, buffer.contents.ty());
    let elements =
        |array: &Array| format!("[{}]", literal::rows(array.iter().map(|bits| element(ty, bits))));
    let answer = answer(job, name);
    let tolerance = tolerances(|mode| match answer {
        Some(answer) => Some(answer.tolerance(case, name, mode)),
        None => case.tolerance(name, mode),
    });
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.is_empty();
    let is_implied =
        buffer.compare == matches!(buffer.contents, Contents::Poison { .. }).then_some(true);
    [
        format!("\n[buffers.{}]\n", if is_bare { name.clone() } else { string(name) }),
        key("type", (!is_parameter).then(|| string(ty))),
        key("compare", buffer.compare.filter(|_| !is_implied).map(|it| it.to_string())),
        switch("partial", buffer.partial),
        key("tolerance", tolerance.filter(|_| ty.is_float())),
        match &buffer.contents {
            Contents::Given(values) => key("values", Some(elements(values))),
            Contents::Poison { len, .. } => key("len", Some(len.to_string())),
        },
        match answer.map(|answer| &answer.value) {
            Some(Value::Array(values)) => key("expect", Some(elements(values))),
            _ => String::new(),
        },
    ]
    .concat()
}

/// A literal that reads back as the same bits.
fn element(ty: ScalarType, bits: u64) -> String {
    match ty.show(bits) {
        text if ty.parse(&text) != Ok(bits) => format!("\"bits:{bits:#x}\""),
        // TOML's integers end where i64 does.
        text if ty == ScalarType::U64 && i64::try_from(bits).is_err() => string(text),
        text => text,
    }
}
