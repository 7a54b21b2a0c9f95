//! The PTX and SASS that nvcc makes of `repro.cu`, and how two builds' differ.

use std::time::Duration;

use super::commands::{Form, PART, SOURCE};
use super::{Job, Side};
use crate::build::{Failure, Image};
use crate::error::Result;
use crate::generate;
use crate::matrix::{Built, Setting};
use crate::suite::{BASE, Case, Kernel, Kind, Profile};
use crate::text::bare_code;

/// The most lines of a difference that a report shows.
const MAX_LINES: usize = 250;
const MAX_WIDTH: usize = 120;
/// In a difference that is too long, the most lines in a row that only the good build has.
const MAX_REMOVED: usize = 4;

pub enum Difference {
    Same,
    /// The start of a unified diff from good to bad, and how many lines were left off.
    Lines(String, usize),
    /// With the reason.
    Unknown(String),
}

/// The device code of `source` under a side's flags, or why there is none.
pub fn device_code(job: &Job, side: &Side, source: &str) -> Result<Result<Built, String>> {
    let unbuilt = |failure: &Failure| format!("it ends in {}", failure.verdict);
    if let Some(failure) = side.built.failure() {
        return Ok(Err(unbuilt(failure)));
    }
    let mut sources = Vec::new();
    for (index, part) in job.parts.iter().enumerate() {
        let number = index + 1;
        sources.push(match Form::of(&job.parts) {
            Form::Whole => generate::keep(SOURCE, source)?,
            _ if part.is_ptx() => generate::keep(&format!("part{number}.ptx"), &part.text)?,
            _ if part.is_cuda() => {
                generate::keep(SOURCE, &format!("#define {PART} {number}\n{source}"))?
            }
            _ => continue,
        });
    }
    if sources.is_empty() {
        return Ok(Err("the program has no CUDA source".to_owned()));
    }
    let mut launches = job.case.kernel().map_or(Vec::new(), |kernel| kernel.launches.clone());
    let calls = job.calls().unwrap_or_default();
    launches.truncate(calls.len());
    // The source has its instances already, and a mangled name asks for no more.
    for (launch, call) in launches.iter_mut().zip(calls).filter(|(it, _)| it.kernel.contains('<')) {
        launch.kernel = call.entry;
    }
    let kernel = Kernel { launches, buffers: job.case.buffers().to_vec(), function: None };
    let case = Case {
        kind: Kind::Kernel(kernel),
        sources,
        flags: Vec::new(),
        codegen: Vec::new(),
        ..job.case.clone()
    };
    let setting = &side.pick.setting;
    let profile = Profile { flags: side.flags.for_compile(), ..setting.profile.clone() };
    let setting = Setting { variant: BASE.to_owned(), profile, ..setting.clone() };
    let built = job.engine.build_one(&case, &side.pick.slot, &setting)?;
    Ok(built.failure().map(unbuilt).map_or(Ok(built), Err))
}

pub fn ptx(image: &Image) -> String {
    image.ptx.iter().map(|(_, text)| String::from_utf8_lossy(text)).collect()
}

pub fn sass(job: &Job, side: &Side, image: &Image) -> Result<Result<String, String>> {
    match &image.cubin {
        Some(cubin) => job.engine.builder().disassemble(job.case, &side.toolchain, cubin),
        None => Ok(Err("the driver makes its machine code".to_owned())),
    }
}

pub fn difference(
    job: &Job,
    good: Result<String, String>,
    bad: Result<String, String>,
) -> Difference {
    let unknown = |side: &str, why: &str| {
        let why = job.privacy.message(why);
        Difference::Unknown(format!("The {side} build has none to compare: {why}."))
    };
    let (good, bad) = match (good, bad) {
        (_, Err(why)) => return unknown("bad", &why),
        (Err(why), _) => return unknown("good", &why),
        (Ok(good), Ok(bad)) => {
            (job.privacy.listing(&bare_code(&good)), job.privacy.listing(&bare_code(&bad)))
        }
    };
    if good == bad {
        return Difference::Same;
    }
    let diff =
        similar::TextDiff::configure().timeout(Duration::from_secs(5)).diff_lines(&good, &bad);
    let text = diff.unified_diff().header("good", "bad").to_string();
    let all: Vec<&str> = text.lines().collect();
    let mut lines = Vec::new();
    // A `-G` build is many times as long, and would crowd out the code that is wrong.
    for run in all.chunk_by(|a, b| a.starts_with('-') && b.starts_with('-')) {
        let cut = if all.len() > MAX_LINES { run.len().saturating_sub(MAX_REMOVED) } else { 0 };
        let kept = if cut > 1 { &run[..MAX_REMOVED] } else { run };
        lines.extend(kept.iter().map(|line| format!("{line:.MAX_WIDTH$}\n")));
        lines.extend((cut > 1).then(|| format!("-... and {cut} more lines\n")));
    }
    let more = lines.split_off(lines.len().min(MAX_LINES)).len();
    Difference::Lines(lines.concat(), more)
}
