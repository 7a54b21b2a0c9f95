//! Chooses the builds that a reduction starts with, from the cells of the matrix.

use super::checks::Checks;
use super::workshop::Probe;
use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::generate;
use crate::matrix::{Pick, Setting, Suspect};
use crate::suite::{BASE, Flags, Level, Profile, Verdict};

/// Makes errors of the front end's warnings that mean undefined behaviour: division by zero, a bad
/// shift count or subscript, a variable that is used before it is set, and a missing `return`.
const WARNINGS_AS_ERRORS: &str = "#pragma nv_diag_error 39, 62, 63, 175, 179, 549, 940\n";
const UBSAN: [&str; 2] =
    ["-Xcompiler=-fsanitize=undefined", "-Xcompiler=-fno-sanitize-recover=all"];

fn probe(pick: &Pick) -> Probe {
    let setting = Setting { variant: BASE.to_owned(), ..pick.setting.clone() };
    Probe { slot: pick.slot.clone(), setting, executor: pick.result.executor }
}

fn with_profile(probe: &Probe, profile: Profile) -> Probe {
    Probe { setting: Setting { profile, ..probe.setting.clone() }, ..probe.clone() }
}

/// Every check that could apply to the case.
pub fn first_checks(suspect: &Suspect) -> Result<Checks> {
    let Suspect { case, axes, .. } = suspect;
    let (bad, is_kernel) = (probe(&suspect.bad), case.kernel().is_some());
    let named = |name| Profile::find(name, &axes.known_profiles).cloned().map_err(Error::Input);
    let least = named(case.plainest_profile())?;
    // Another variant is another source. With no passing cell, the usual baseline may yet be one.
    let passing =
        suspect.good.iter().find(|good| good.setting.variant == suspect.bad.setting.variant);
    let baseline = (bad.setting.profile != least).then(|| with_profile(&bad, least.clone()));
    let good = passing.map(probe).or(baseline);

    let is_bad_debug = Flags::new(&bad.setting.profile.flags).level() == Level::Debug;
    let mut debug = match &good {
        Some(good) if is_bad_debug => Some(good.clone()),
        Some(good) => Some(with_profile(good, least)),
        None => case.is_ptx().then(|| bad.clone()),
    };
    if let Some(Probe { setting, executor, .. }) = &mut debug {
        match executor {
            Executor::Gpu if is_kernel => *executor = Executor::Ptx,
            Executor::Gpu => setting.profile.flags.extend(UBSAN.map(str::to_owned)),
            _ => {}
        }
    }
    let has_ptx = case.sources.iter().any(|source| source.ends_with(".ptx"));
    let runs_on_host = is_kernel && !has_ptx && bad.executor != Executor::None;
    let failed = &suspect.bad.result;
    let warnings = match case.is_ptx() || failed.verdict == Verdict::CompileError {
        true => Vec::new(),
        false => vec!["-include".to_owned(), generate::keep("warnings.h", WARNINGS_AS_ERRORS)?],
    };
    Ok(Checks {
        host: bad.slot.toolchain.clone().ok().filter(|_| runs_on_host),
        bad,
        good,
        debug,
        uncompared: Vec::new(),
        warnings,
        build_verdict: (!failed.built).then_some(failed.verdict),
        symptom: None,
        is_exact: false,
        patience: (case.timeout, case.compile_timeout),
    })
}

/// Takes UBSan away from a program's debug build. False if it has none.
pub fn drop_ubsan(debug: &mut Probe) -> bool {
    let flags = &mut debug.setting.profile.flags;
    flags.iter().position(|word| word == UBSAN[0]).map(|added| flags.truncate(added)).is_some()
}
