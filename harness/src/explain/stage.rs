//! Which part of the compiler makes a difference, and whether a witness proves it wrong.

use super::contrast::Contrast;
use super::lab::{Lab, Probe, Trial, Twist};
use super::profiles::name;
use super::witness::{Leeway, contradiction};
use super::{Cause, Finding, front_end, signs};
use crate::error::Result;
use crate::execute::{Executor, Output, Outputs};
use crate::generate::promiseless_header;
use crate::matrix::Setting;
use crate::suite::{Flags, Level, Stage, Verdict};

pub(super) fn of_build_failure(
    lab: &Lab,
    contrast: &Contrast,
    evidence: &mut Vec<String>,
) -> Result<Finding> {
    let Err(failure) = lab.build(&Probe::from(&contrast.bad))?.build.product else {
        return Ok(Finding::unknown(
            None,
            "the cell failed before it ran, but builds when tried again",
        ));
    };
    let tool = failure.stage.map_or("the compiler".to_owned(), |stage| stage.to_string());
    let finding = match failure.verdict {
        Verdict::CompilerCrash => {
            Finding::new(Cause::CompilerCrash, failure.stage, format!("{tool} crashes"))
        }
        Verdict::Timeout => Finding::unknown(
            failure.stage,
            format!("{tool} does not finish within `compile_timeout`"),
        ),
        _ => return Ok(Finding::unknown(failure.stage, "the code is refused")),
    };
    levels(lab, contrast, evidence)?;
    Ok(finding)
}

/// Tries the same PTX at each level of ptxas, and says whether level 0 is free of the difference.
fn levels(lab: &Lab, contrast: &Contrast, evidence: &mut Vec<String>) -> Result<Option<bool>> {
    let flags = Flags::new(&contrast.bad.profile.flags);
    // Any other level would change the front end's work too, or not reach the driver's compiler.
    if flags.words().contains(&"-G".to_owned())
        || flags.level() == Level::Debug
        || flags.is_lto()
        || contrast.bad.profile.jit
    {
        return Ok(None);
    }
    let settings = [0, 1, 2, 3].map(|level| lab.at_level(&contrast.bad, level));
    lab.prepare(settings.iter().map(Probe::from))?;
    let answers: Vec<_> =
        settings.iter().map(|setting| contrast.shows(lab, setting)).collect::<Result<_>>()?;
    let list = |answer| {
        let levels = (0..4)
            .filter(|&level| answers[level] == Some(answer))
            .map(|level| format!("-O{level}"));
        Some(levels.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    };
    evidence.extend(list(true).map(|bad| match list(false) {
        Some(good) => format!("the same PTX shows it at ptxas {bad}, and not at {good}"),
        None => format!("it shows at ptxas {bad}"),
    }));
    Ok(answers[0].map(|shows| !shows))
}

/// `contrast` is between strict builds. `is_sanitized` is whether every sanitizer ran and was clean.
pub(super) fn of_wrong_result(
    lab: &Lab,
    contrast: &Contrast,
    is_sanitized: bool,
    evidence: &mut Vec<String>,
) -> Result<Finding> {
    let (bad, evaluated) = (lab.run(&contrast.bad)?, lab.evaluate(&Probe::from(&contrast.bad))?);
    let is_on_gpu = bad.evidence.site.executor == Executor::Gpu;
    let is_right_at_zero = if is_on_gpu { levels(lab, contrast, evidence)? } else { None };
    let in_ptx = contrast.is_in(lab, &evaluated)?;

    let finding = if let Some(witness) =
        against_ptxas(lab, contrast, &bad, &evaluated)?.filter(|_| is_on_gpu)
    {
        evidence.push(witness);
        Finding::new(
            Cause::Miscompile,
            Some(Stage::Ptxas),
            "ptxas makes machine code that does not do what the PTX says",
        )
    } else if in_ptx == Some(true) {
        evidence.push("the PTX executor shows it too, so it is in the PTX".to_owned());
        front_end::blame(lab, contrast, &evaluated, evidence)?
    } else if is_right_at_zero == Some(true) {
        of_level(lab, contrast, &evaluated, is_sanitized, evidence)
    } else {
        of_program(lab, contrast, evidence)?
    };
    if finding.cause != Cause::Miscompile || lab.case.is_ptx() {
        return Ok(finding);
    }
    let rests_on_promise = match contrast.shows(lab, &promiseless(lab, &contrast.bad)?)? {
        Some(shows) => !shows,
        None => {
            lab.may_have(signs::RESTRICT)
                || lab.may_have(signs::LDG)
                || contrast.bad.profile.flags.iter().any(|flag| is_restrict(flag))
        }
    };
    if rests_on_promise {
        evidence.push("it was not seen without `__restrict__` and `__ldg`".to_owned());
        return Ok(Finding::unknown(
            finding.stage,
            "it rests on `__restrict__` or `__ldg`, whose promises no check can verify",
        ));
    }
    Ok(finding)
}

/// The same PTX is right at ptxas's level 0, and the PTX executor is no witness.
fn of_level(
    lab: &Lab,
    contrast: &Contrast,
    evaluated: &Trial,
    is_sanitized: bool,
    evidence: &mut Vec<String>,
) -> Finding {
    let lacks_witness = evaluated.failure().filter(|failure| failure.verdict == Verdict::Skipped);
    match lacks_witness {
        Some(_) if lab.may_have(signs::SCHEDULING) => Finding::unknown(
            Some(Stage::Ptxas),
            "ptxas's level decides it, but atomics or the active mask can let the order of threads decide it too",
        ),
        Some(failure) if is_sanitized && contrast.verdict == Verdict::Mismatch => {
            evidence.push(format!("this evidence is weaker than the PTX executor's would be, as a race in global memory or an uninitialised local can look the same: {}", failure.message));
            Finding::new(
                Cause::Miscompile,
                Some(Stage::Ptxas),
                "ptxas's optimisations change the result of code that the sanitizers find clean",
            )
        }
        Some(_) if !is_sanitized => Finding::unknown(
            Some(Stage::Ptxas),
            "ptxas's level decides it, but the source could not be checked in full",
        ),
        _ => Finding::unknown(
            Some(Stage::Ptxas),
            "ptxas's level decides it, but nothing proves the result wrong",
        ),
    }
}

pub(super) fn promiseless(lab: &Lab, setting: &Setting) -> Result<Setting> {
    let mut setting =
        lab.with_header(setting, "no promises", &promiseless_header(lab.may_have(signs::LDG)))?;
    setting.profile.flags.retain(|flag| !is_restrict(flag));
    Ok(setting)
}

/// The option that puts `__restrict__` on every pointer that a kernel is given.
fn is_restrict(flag: &str) -> bool {
    ["-restrict", "--restrict"].contains(&flag)
}

/// The outputs that are known to be right for reasons of their own.
fn second_opinions(lab: &Lab, settings: impl IntoIterator<Item = Setting>) -> Result<Vec<Outputs>> {
    let written = lab.case.expect.iter().filter(|(name, _)| !lab.case.computed.contains(name));
    let mut opinions =
        vec![written.map(|(name, value)| (name.clone(), Output::new(value.clone()))).collect()];
    for setting in settings {
        opinions.extend(lab.run(&setting)?.evidence.outputs().cloned());
    }
    Ok(opinions)
}

fn against_ptxas(
    lab: &Lab,
    contrast: &Contrast,
    bad: &Trial,
    evaluated: &Trial,
) -> Result<Option<String>> {
    let Some((on_gpu, exact)) = bad.evidence.outputs().zip(evaluated.evidence.outputs()) else {
        return Ok(None);
    };
    if evaluated.evidence.runs.len() > 1 || !contrast.is_steady(lab, &contrast.bad)? {
        return Ok(None);
    }
    let seconds = second_opinions(
        lab,
        [lab.at_level(&contrast.bad, 0)].into_iter().chain(contrast.good.clone()),
    )?;
    let leeway = Leeway { nan_bits: bad.does_float_arithmetic(), library: false };
    let found =
        contradiction(&lab.case, on_gpu, exact, &seconds.iter().collect::<Vec<_>>(), leeway);
    Ok(found.map(|[place, got, want]| {
        format!("on the PTX of {}, the PTX executor is fault-free and gives exactly {place} = {want}; the GPU gives {got}", name(&contrast.bad))
    }))
}

/// With no PTX to evaluate and ptxas's level ruled out, the host's flags are what is left to try.
fn of_program(lab: &Lab, contrast: &Contrast, evidence: &mut Vec<String>) -> Result<Finding> {
    let undecided = Finding::unknown(None, "the evidence does not decide");
    let good = contrast
        .good
        .as_ref()
        .filter(|good| lab.case.kernel().is_none() && good.release == contrast.bad.release);
    let Some(good) = good.filter(|good| good.profile.host_flags != contrast.bad.profile.host_flags)
    else {
        return Ok(undecided);
    };
    let with_its_host = lab.with_flags(
        &contrast.bad,
        contrast.bad.profile.flags.clone(),
        good.profile.host_flags.clone(),
    );
    Ok(match contrast.shows(lab, &with_its_host)? {
        Some(false) => {
            evidence.push(format!(
                "it goes when only the host code is built as in `{}`",
                good.profile.name
            ));
            Finding::unknown(
                Some(Stage::Host),
                "the host code's level decides it, which most often means undefined behaviour there",
            )
        }
        Some(true) => Finding::unknown(
            None,
            "neither ptxas's level nor the host's decides it; undefined behaviour in the source can do this",
        ),
        None => undecided,
    })
}

/// The bad release's PTX through a good release's ptxas.
pub(super) fn crossed(bad: &Setting, good: crate::suite::Release) -> Probe {
    Probe(Setting { release: good, ..bad.clone() }, Twist::PtxOf(bad.release))
}
