//! The fewest flags that show a difference, what makes it go, and the file in which it arises.

use std::path::PathBuf;

use super::bisect::bisect;
use super::contrast::Contrast;
use super::lab::{Lab, Probe, Twist};
use super::{Cause, Finding};
use crate::build::Product;
use crate::error::Result;
use crate::execute::Executor;
use crate::matrix::Setting;
use crate::suite::{Flags, Release, Verdict, is_prebuilt};
use crate::text::quote;

/// From the least costly to the most.
pub(super) const WORKAROUNDS: [&str; 4] = ["-Xptxas -O2", "-Xptxas -O1", "-Xptxas -O0", "-G"];

pub(super) fn add(lab: &Lab, contrast: &Contrast, finding: &mut Finding) -> Result<()> {
    let bad = &contrast.bad;
    if matches!(contrast.verdict, Verdict::Nondeterministic | Verdict::CompileError)
        || contrast.shows(lab, bad)? != Some(true)
    {
        finding.flags = bad.profile.flags.clone();
        return Ok(());
    }
    let cure = match finding.cause {
        Cause::FloatFlag => Some(lab.strict(bad)),
        Cause::MathLibrary => None,
        _ => {
            finding.flags = fewest_flags(lab, contrast)?;
            workaround(lab, contrast, finding)?
        }
    };
    // The nearest newer one, and failing that the nearest older.
    let (newer, older): (Vec<&Release>, Vec<_>) =
        finding.good.iter().partition(|good| **good > bad.release);
    for &release in newer.into_iter().chain(older.into_iter().rev()) {
        let there = Setting { release, ..bad.clone() };
        // Code that does not crash the compiler may still be wrong.
        if !contrast.is_of_building()
            || (lab.build(&Probe::from(&there))?.failure().is_none()
                && !is_wrong(lab, contrast, &there)?)
        {
            finding.workarounds.push(format!("nvcc {release}"));
            break;
        }
    }
    if contrast.is_of_building() && contrast.cells[0].executor != Executor::Gpu {
        finding
            .workarounds
            .iter_mut()
            .for_each(|workaround| *workaround += " (built, but not run on a GPU)");
    }
    let good = contrast.good.as_ref().filter(|good| {
        good.release == bad.release && good.variant != bad.variant && good.profile == bad.profile
    });
    finding
        .workarounds
        .extend(good.map(|good| format!("the shape of the variant `{}`", good.variant)));
    match cure.filter(|_| !contrast.is_of_building() && finding.failing) {
        Some(cure) => find_file(lab, contrast, &cure, finding),
        None => Ok(()),
    }
}

/// The setting without each of its options in turn.
pub(super) fn each_without_one(lab: &Lab, setting: &Setting) -> Vec<Setting> {
    let (options, host) =
        (Flags::new(&setting.profile.flags).options(), &setting.profile.host_flags);
    let without = |index: usize| {
        lab.with_flags(
            setting,
            [&options[..index], &options[index + 1..]].concat().concat(),
            host.clone(),
        )
    };
    let without_host = (lab.case.kernel().is_none() && !host.is_empty())
        .then(|| lab.with_flags(setting, options.concat(), Vec::new()));
    (0..options.len()).rev().map(without).chain(without_host).collect()
}

fn fewest_flags(lab: &Lab, contrast: &Contrast) -> Result<Vec<String>> {
    let mut least = contrast.bad.clone();
    'shrink: loop {
        for smaller in each_without_one(lab, &least) {
            if contrast.shows(lab, &smaller)? == Some(true) {
                least = smaller;
                continue 'shrink;
            }
        }
        let host = least.profile.host_flags.into_iter().filter(|_| lab.case.kernel().is_none());
        return Ok(least.profile.flags.into_iter().chain(host).collect());
    }
}

fn workaround(lab: &Lab, contrast: &Contrast, finding: &mut Finding) -> Result<Option<Setting>> {
    // The PTX executor cannot see what a level of ptxas does.
    let sees_ptxas = contrast.is_of_building() || contrast.cells[0].executor == Executor::Gpu;
    for flags in WORKAROUNDS.into_iter().filter(|flags| sees_ptxas || !flags.contains("ptxas")) {
        let setting = lab.with(&contrast.bad, flags);
        // Code that now builds may still be wrong.
        if contrast.shows(lab, &setting)? == Some(false)
            && !(contrast.is_of_building() && is_wrong(lab, contrast, &setting)?)
        {
            finding.workarounds.push(format!("`{flags}`"));
            return Ok(Some(setting));
        }
    }
    Ok(contrast.good.clone().filter(|good| good.release == contrast.bad.release))
}

fn is_wrong(lab: &Lab, contrast: &Contrast, setting: &Setting) -> Result<bool> {
    let (trial, mut by_values) = (lab.run(setting)?, contrast.clone());
    by_values.verdict = Verdict::Mismatch;
    Ok(trial.failure().is_some_and(|failure| failure.verdict.is_failing())
        || by_values.is_in(lab, &trial)? == Some(true))
}

/// Builds more and more of a program's files as `cure` does, until the difference goes.
fn find_file(lab: &Lab, contrast: &Contrast, cure: &Setting, finding: &mut Finding) -> Result<()> {
    let files = files_of(lab, &contrast.bad)?;
    if files.len() < 2 {
        return Ok(());
    }
    let is_cured = |files: &[PathBuf]| {
        Ok::<_, crate::error::Error>(
            contrast.shows(lab, pinned(&contrast.bad, files, cure))?.map(|shows| !shows),
        )
    };
    let range = bisect(files.len(), |place| is_cured(&files[..=place]))?;
    let Some(file) = files.get(*range.end()).filter(|_| range.start() == range.end()) else {
        finding.evidence.push("no one file's build was found to make the difference".to_owned());
        return Ok(());
    };
    let (name, profile) = (file.display().to_string(), &cure.profile.name);
    if is_cured(std::slice::from_ref(file))? == Some(true) {
        finding.evidence.push(format!("it goes when {name} alone is built with `{profile}`"));
        finding.workarounds.insert(0, format!("`{}` for {name} alone", quote(&cure.profile.flags)));
    } else {
        finding
            .evidence
            .push(format!("it goes only when {name} and other files are built with `{profile}`"));
    }
    finding.files.push(name);
    Ok(())
}

pub(super) fn pinned(setting: &Setting, files: &[PathBuf], cure: &Setting) -> Probe {
    Probe(setting.clone(), Twist::Pinned(files.to_vec(), cure.profile.clone()))
}

/// The files of a program that are compiled one by one.
pub(super) fn files_of(lab: &Lab, setting: &Setting) -> Result<Vec<PathBuf>> {
    Ok(match lab.build(&setting.into())?.build.product {
        Ok(Product::Project(tree)) => tree.sources,
        Ok(Product::Program(_)) => {
            let compiled = lab.case.sources.iter().filter(|source| !is_prebuilt(source));
            compiled.map(PathBuf::from).collect()
        }
        _ => Vec::new(),
    })
}
