//! Whether a difference is one that the float flags permit, and which flag permits it.

use super::contrast::Contrast;
use super::lab::{Lab, Probe};
use super::profiles::name;
use super::{Cause, Finding};
use crate::error::Result;
use crate::generate::{INTRINSICS, intrinsic_header};
use crate::matrix::Setting;
use crate::suite::Flags;
use crate::value::FloatMode;

/// One liberty with floats, and a build that takes no other.
pub(super) struct Effect {
    what: String,
    flag: &'static str,
    pub setting: Setting,
}

/// The same contrast between strict builds, or else the finding that floats account for it.
pub(super) fn rule_out(
    lab: &Lab,
    contrast: &Contrast,
    evidence: &mut Vec<String>,
) -> Result<Result<Contrast, Finding>> {
    let mode = lab.run(&contrast.bad)?.evidence.cell.float_mode;
    if mode == FloatMode::Strict {
        evidence.push("it shows with every float operation rounded as written".to_owned());
        return Ok(Ok(contrast.clone()));
    }
    let mut strict = contrast.clone();
    strict.bad = lab.strict(&contrast.bad);
    strict.good = contrast.other_release().map(|good| lab.strict(good)).or(strict.good);
    lab.prepare([&strict.bad].into_iter().chain(&strict.good).map(Probe::from))?;
    let trial = lab.run(&strict.bad)?;
    match strict.is_in(lab, &trial)?.filter(|_| trial.evidence.cell.float_mode == FloatMode::Strict)
    {
        Some(true) => {
            evidence.push("it stays with `-fmad=false` and no other float flag".to_owned());
            Ok(Ok(strict))
        }
        Some(false) => {
            evidence.push(format!(
                "it goes when every float operation is rounded as written: {}",
                name(&strict.bad)
            ));
            blame(lab, contrast, &strict, mode, evidence).map(Err)
        }
        None => {
            let why = trial.failure().map_or("could not be judged", |failure| &failure.message);
            evidence.push(format!("{}: {why}", name(&strict.bad)));
            Ok(Err(Finding::unknown(None, "the float flags could not be ruled out")))
        }
    }
}

/// Each liberty that a setting in this mode may take.
pub(super) fn effects(lab: &Lab, setting: &Setting, mode: FloatMode) -> Result<Vec<Effect>> {
    // A project's flags are its own, so it may have any.
    let flags = match lab.case.project() {
        Some(_) if mode == FloatMode::Fast => Flags::new(["-use_fast_math"]),
        _ => Flags::new(&setting.profile.flags),
    };
    let (ftz, precise_division, precise_root) = flags.ftz_div_sqrt();
    let single = [
        (flags.may_fuse(), "-fmad=true", "contraction of a multiply and an add"),
        (ftz, "-ftz=true", "flushing subnormals to zero"),
        (!precise_division, "-prec-div=false", "approximate division"),
        (!precise_root, "-prec-sqrt=false", "approximate square root"),
    ];
    let mut effects = Vec::new();
    for (_, flag, what) in single.into_iter().filter(|(is_taken, ..)| *is_taken) {
        let alone =
            if flag == "-fmad=true" { flag.to_owned() } else { format!("-fmad=false {flag}") };
        effects.push(Effect { what: what.to_owned(), flag, setting: lab.with(setting, &alone) });
    }
    let is_used = |(function, _): &(&str, &str)| {
        flags.is_fast_math() && !lab.case.is_ptx() && lab.may_have(function)
    };
    for intrinsic @ (function, _) in INTRINSICS.into_iter().filter(is_used) {
        let setting = lab.with_header(
            &lab.strict(setting),
            &format!("__{function}f"),
            &intrinsic_header(intrinsic),
        )?;
        effects.push(Effect {
            what: format!("`{function}f` becoming `__{function}f`"),
            flag: "-use_fast_math",
            setting,
        });
    }
    Ok(effects)
}

fn blame(
    lab: &Lab,
    contrast: &Contrast,
    strict: &Contrast,
    mode: FloatMode,
    evidence: &mut Vec<String>,
) -> Result<Finding> {
    let mut effects = effects(lab, &contrast.bad, mode)?;
    if mode == FloatMode::Fast {
        lab.prepare(effects.iter().map(|effect| Probe::from(&effect.setting)))?;
        let mut showing = Vec::new();
        for effect in effects {
            if strict.shows(lab, &effect.setting)? == Some(true) {
                let is_same = lab.run(&effect.setting)?.bits() == lab.run(&contrast.bad)?.bits();
                showing.push((is_same, effect));
            }
        }
        let is_whole = showing.iter().any(|(is_same, _)| *is_same);
        showing.retain(|(is_same, _)| *is_same || !is_whole);
        let tell = |(is_same, effect): &(bool, Effect)| {
            format!(
                "{} alone {}",
                effect.what,
                if *is_same { "gives the very same bits" } else { "makes it differ" }
            )
        };
        evidence.extend(showing.iter().map(tell));
        effects = showing.into_iter().map(|(_, effect)| effect).collect();
    }
    let (what, flags) = match &effects[..] {
        [] => {
            let (floats, _) = Flags::new(&contrast.bad.profile.flags).split_floats();
            ("the float flags together, and by none alone".to_owned(), floats)
        }
        [first, ..] => (
            effects.iter().map(|effect| &effect.what[..]).collect::<Vec<_>>().join(", and by "),
            vec![first.flag.to_owned()],
        ),
    };
    let workaround = match mode {
        FloatMode::Fast => "`-fmad=false`, with no other float flag",
        _ => "`-fmad=false`",
    };
    let finding =
        Finding::new(Cause::FloatFlag, None, format!("a permitted difference, made by {what}"));
    Ok(Finding { flags, workarounds: vec![workaround.to_owned()], ..finding })
}
