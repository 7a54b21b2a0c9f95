//! The builds that `explain` may ask for, made beforehand for a machine with no compiler.

use super::lab::{Lab, Probe};
use super::{float, library, remedy, stage};
use crate::build::Product;
use crate::error::Result;
use crate::matrix::{Built, Engine, Probes, Setting, Subject};
use crate::plan::Axes;
use crate::value::FloatMode;

/// A program with more files than this would need too many builds to find the one that matters.
const MOST_FILES: usize = 8;

/// `subject` is built already.
pub fn pack_probes(
    engine: &Engine,
    subject: &Subject,
    axes: &Axes,
    into: &mut Probes,
) -> Result<()> {
    let lab = Lab::new(engine, &subject.case, axes)?;
    let mut probes = Vec::new();
    for (cell, _) in subject.builds() {
        let setting = lab.setting(&cell.variant, cell.release, &cell.profile, cell.arch);
        probes.extend(foreseen(&lab, &setting, axes)?);
        lab.host_build(&setting, 0)?;
        lab.host_build(&setting, 1)?;
    }
    lab.prepare(probes)?;
    for (key, Built { cell, mut build, .. }) in lab.builds.into_inner().unwrap() {
        if let Ok(Product::Project(tree)) = &mut build.product {
            *tree = tree.packed(&subject.case)?;
        }
        into.builds.insert(key, (cell, build));
    }
    into.signs.extend(lab.signs.map(|signs| (subject.case.name.clone(), signs)));
    Ok(())
}

fn foreseen(lab: &Lab, setting: &Setting, axes: &Axes) -> Result<Vec<Probe>> {
    let (strict, mode) = (lab.strict(setting), lab.build(&setting.into())?.cell.float_mode);
    let mut settings =
        vec![lab.plainest(setting), strict.clone(), stage::promiseless(lab, &strict)?];
    settings.extend(
        (0..=3).flat_map(|level| [setting, &strict].map(|setting| lab.at_level(setting, level))),
    );
    settings.extend(remedy::WORKAROUNDS.map(|flags| lab.with(setting, flags)));
    for smaller in remedy::each_without_one(lab, setting) {
        settings.extend(remedy::each_without_one(lab, &smaller).into_iter().chain([smaller]));
    }
    if mode == FloatMode::Fast {
        settings
            .extend(float::effects(lab, setting, mode)?.into_iter().map(|effect| effect.setting));
    }
    let mut probes: Vec<Probe> =
        settings.iter().map(Probe::from).chain([library::probe(lab, setting)]).collect();

    let releases: Vec<_> = axes.toolchains.iter().map(|slot| slot.release).collect();
    let at = releases.iter().position(|release| *release == setting.release).unwrap_or(0);
    if lab.case.kernel().is_some() && !lab.case.is_ptx() {
        probes.extend(
            releases
                .get(at + 1)
                .into_iter()
                .chain(&releases[at.saturating_sub(1)..at])
                .map(|other| stage::crossed(setting, *other)),
        );
    }
    let files = remedy::files_of(lab, setting)?;
    if (2..=MOST_FILES).contains(&files.len())
        && [&strict.profile.name[..], crate::suite::Profile::AS_BUILT]
            .contains(&&setting.profile.name[..])
    {
        let cure = lab.at_level(setting, 0);
        let sets = (0..files.len()).flat_map(|place| [&files[..=place], &files[place..=place]]);
        probes.extend(sets.map(|files| remedy::pinned(setting, files, &cure)));
    }
    Ok(probes)
}
