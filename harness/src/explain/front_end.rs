//! Whether PTX that shows a difference is wrong, by the source's own run on the CPU.

use super::contrast::Contrast;
use super::lab::{Lab, Probe, Trial};
use super::profiles::name;
use super::witness::{Leeway, contradiction};
use super::{Cause, Finding, signs};
use crate::error::Result;
use crate::execute::{Outputs, library_functions, stray_pointer};
use crate::suite::{Flags, Stage, Verdict};

/// `evaluated` is the bad build on the PTX executor, which shows the difference.
pub(super) fn blame(
    lab: &Lab,
    contrast: &Contrast,
    evaluated: &Trial,
    evidence: &mut Vec<String>,
) -> Result<Finding> {
    if lab.case.is_ptx() {
        return Ok(Finding::unknown(
            None,
            "the PTX itself gives this result, so the case may expect the wrong one",
        ));
    }
    if let Some(doubt) = doubt_of_source(lab, contrast) {
        return Ok(Finding::unknown(None, format!("the PTX decides it, but {doubt}")));
    }
    let stage =
        if Flags::new(&contrast.bad.profile.flags).is_lto() { Stage::Nvlink } else { Stage::Cicc };
    let (Ok(on_host), Some(exact)) = (lab.on_host(&contrast.bad, 0)?, evaluated.evidence.outputs())
    else {
        return Ok(Finding::unknown(
            Some(stage),
            "the PTX decides it, but no run on the CPU can say that it is wrong",
        ));
    };
    // `expect` is no second opinion here: it may have come from a CPU, which is free to order
    // evaluations otherwise.
    let plain = lab.evaluate(&Probe::from(&lab.plainest(&contrast.bad)))?;
    let good = contrast.good.as_ref().map(|good| lab.run(good)).transpose()?;
    let seconds: Vec<&Outputs> =
        [&plain].into_iter().chain(&good).filter_map(|trial| trial.evidence.outputs()).collect();
    let library = plain.image().is_none_or(|image| !library_functions(image).is_empty());
    let leeway = Leeway { nan_bits: plain.does_float_arithmetic(), library };
    let proof = |trusted: &Outputs| contradiction(&lab.case, exact, trusted, &seconds, leeway);
    let unproven = Finding::unknown(
        contrast.good.as_ref().map(|_| stage),
        "the source on the CPU does not prove this PTX wrong",
    );
    let Some(found) = proof(&on_host).filter(|_| contrast.verdict == Verdict::Mismatch) else {
        return Ok(unproven);
    };
    // UBSan knows the object that a pointer leads into only when it optimises. What it misses
    // even then, the optimiser may take advantage of, as cicc does.
    match lab.on_host(&contrast.bad, 1)? {
        Ok(optimised) if proof(&optimised).as_ref() == Some(&found) => {}
        other => {
            let why = other.map_or_else(|it| it.message, |_| "it gives another result".to_owned());
            evidence.push(format!("optimised for the CPU: {why}"));
            return Ok(unproven);
        }
    }
    // g++ lets an index wrap as it scales it, and so does a debug build. An optimiser need not.
    let unbuilt = || plain.failure().cloned();
    if let Some(stray) = plain.image().map_or_else(unbuilt, |it| stray_pointer(&lab.case, it)) {
        evidence.push(format!("in the debug build: {}", stray.message));
        return Ok(Finding::unknown(
            None,
            "the PTX decides it, but the source's pointer arithmetic may be undefined",
        ));
    }
    let [place, got, want] = found;
    evidence.push(format!("on the CPU the source is clean under UBSan and gives {place} = {want}; the PTX of {} gives exactly {got}", name(&contrast.bad)));
    let summary = format!("{stage} makes PTX that does not do what the source says");
    Ok(Finding::new(Cause::Miscompile, Some(stage), summary))
}

/// Why a run on the CPU may not speak for what the front end was given.
fn doubt_of_source(lab: &Lab, contrast: &Contrast) -> Option<&'static str> {
    let flags = Flags::new(&contrast.bad.profile.flags);
    let has_own_text = !flags.split_source().0.is_empty() || flags.instructs_front_end();
    if lab.may_have(signs::CONDITIONAL) || has_own_text {
        Some("macros or flags may give this build other source text than the CPU's")
    } else if lab.may_have(signs::PROMISE) {
        Some(
            "the source makes promises, such as `pure` or `__builtin_assume`, that no check can verify",
        )
    } else {
        None
    }
}
