//! Whether PTX that shows a difference is wrong, by the source's own run on the CPU.

use super::contrast::Contrast;
use super::lab::{Lab, Probe, Trial};
use super::profiles::name;
use super::witness::{Leeway, contradiction};
use super::{Cause, Finding, signs};
use crate::error::Result;
use crate::execute::{Outputs, library_functions};
use crate::matrix::Setting;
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
    match contradiction(&lab.case, exact, &on_host, &seconds, leeway) {
        Some([place, got, want]) if contrast.verdict == Verdict::Mismatch => {
            // UBSan knows the object that a pointer leads into only when it optimises, as cicc does.
            if let Err(failure) = lab.on_host(&contrast.bad, 1)? {
                evidence.push(failure.message);
                let summary = "the PTX decides it, but the source was not seen to be clean when optimised for the CPU";
                return Ok(Finding::unknown(Some(stage), summary));
            }
            evidence.push(format!("on the CPU the source is clean under UBSan and gives {place} = {want}; the PTX of {} gives exactly {got}", name(&contrast.bad)));
            Ok(Finding::new(
                Cause::Miscompile,
                Some(stage),
                format!("{stage} makes PTX that does not do what the source says"),
            ))
        }
        _ => Ok(Finding::unknown(
            contrast.good.as_ref().map(|_| stage),
            "the source on the CPU does not prove this PTX wrong",
        )),
    }
}

/// Why a run on the CPU may not speak for what the front end was given.
fn doubt_of_source(lab: &Lab, contrast: &Contrast) -> Option<&'static str> {
    let has_own_text =
        |setting: &Setting| !Flags::new(&setting.profile.flags).split_source().0.is_empty();
    if lab.may_have(signs::CONDITIONAL) || has_own_text(&contrast.bad) {
        Some("macros may give this build other source text than the CPU's")
    } else if lab.may_have(signs::PROMISE) {
        Some(
            "the source makes promises, such as `pure` or `__builtin_assume`, that no check can verify",
        )
    } else {
        None
    }
}
