//! The totals of a run, what ran where, and a recap of its failures.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{count, distinct, harmless, one_line, paint};
use crate::execute::{Device, Executor};
use crate::matrix::{CellResult, Document, Pack, Sensitivity};
use crate::suite::Verdict;

pub(super) fn tally(verdicts: impl Iterator<Item = Verdict>) -> String {
    let mut counts = BTreeMap::new();
    verdicts.for_each(|verdict| *counts.entry(verdict).or_insert(0) += 1);
    let parts: Vec<_> = counts
        .into_iter()
        .map(|(verdict, n)| paint(verdict, format!("{n} {verdict}")).to_string())
        .collect();
    parts.join(", ")
}

pub fn summary_text(document: &Document) -> String {
    let cells = &document.cells;
    let (cases, total) = (count(document.cases.len(), "case"), count(cells.len(), "cell"));
    let mut lines = vec![format!(
        "{cases}, {total} in {:.1} s: {}",
        document.seconds,
        tally(cells.iter().map(|cell| cell.verdict))
    )];
    lines.extend(coverage(document));
    lines.extend(idle_profiles(cells));
    for case in &document.cases {
        let failures =
            || cells.iter().filter(|cell| cell.case == case.name && cell.verdict.is_failing());
        let releases = distinct(failures().map(|cell| cell.toolchain.to_string()));
        if !releases.is_empty() {
            let (name, verdicts) =
                (one_line(&case.name), tally(failures().map(|cell| cell.verdict)));
            lines.push(format!(
                "{} {name}: {verdicts} on {}",
                paint(Verdict::Mismatch, "FAIL"),
                releases.join(", ")
            ));
        }
    }
    if cells.iter().any(|cell| cell.verdict.is_symptom() && cell.verdict != Verdict::CompileError) {
        lines.push(
            "next: `warpdiff explain`, given one case and the same options, looks for the cause"
                .to_owned(),
        );
    }
    if cells.is_empty() && document.shard.is_none() {
        lines.push(
            "each case's `profiles` or `float_modes` leave out every chosen profile".to_owned(),
        );
    }
    if !cells.iter().any(|cell| cell.verdict.is_judged()) {
        lines.push(paint(Verdict::Mismatch, "no cell was judged").to_string());
    }
    lines.join("\n")
}

/// Which executor ran how many cells, and what that leaves untested.
pub(super) fn coverage(document: &Document) -> Vec<String> {
    let cells = &document.cells;
    let ran = |executor| cells.iter().filter(move |cell| cell.ran && cell.executor == executor);
    let card = document.gpu.as_ref().map(|driver| {
        let release = |device: &Device| device.driver.unwrap_or(driver.release);
        let models = distinct(driver.devices.iter().map(|device| &device.name));
        let describe = |name: &&String| {
            let devices = || driver.devices.iter().filter(|device| device.name == **name);
            let on_it = ran(Executor::Gpu).filter(|cell| cell.gpu.as_ref() == Some(name)).count();
            let share = if models.len() > 1 { format!("{on_it} on ") } else { String::new() };
            let used = devices().filter(|device| device.runs > 0).count();
            let number = if used > 1 { format!("{used} × ") } else { String::new() };
            let drivers = distinct(devices().map(|device| release(device).to_string()));
            format!("{share}{number}{}, CUDA {} driver", harmless(name), drivers.join(" or "))
        };
        format!(" ({})", models.iter().map(describe).collect::<Vec<_>>().join("; "))
    });
    let idle = cells.iter().filter(|cell| !cell.ran).count();
    let (direct, evaluated) = (ran(Executor::Gpu).count(), ran(Executor::Ptx).count());
    let place = match card {
        None if direct > 0 => {
            format!("by a project's own command, with no GPU on this machine: {direct}")
        }
        card => format!("on the GPU: {direct}{}", card.unwrap_or_default()),
    };
    let mut lines = vec![format!("ran {place}; on the PTX executor: {evaluated}; not run: {idle}")];
    if evaluated > 0 {
        lines.push("for cells on the PTX executor, machine code was built and not run: wrong code from ptxas cannot show".to_owned());
    }
    lines.extend(document.shard.as_ref().map(|part| {
        let (own, all) = (document.cases.len(), count(part.cases.len(), "case"));
        format!(
            "this is shard {}, with {own} of {all}; `warpdiff merge` joins the shards",
            part.shard
        )
    }));
    lines
}

/// Names the profiles whose flags changed no machine code, and so tested nothing new.
fn idle_profiles(cells: &[CellResult]) -> Option<String> {
    let mut codes: HashMap<&str, BTreeMap<_, _>> = HashMap::new();
    for cell in cells.iter().filter(|cell| cell.verdict != Verdict::Skipped || cell.code.is_some())
    {
        codes
            .entry(&cell.profile)
            .or_default()
            .insert((&cell.case, &cell.variant, cell.toolchain, cell.arch), &cell.code);
    }
    // Programs have no code digest, and their host code differs anyway.
    codes.retain(|_, built| built.values().all(|code| code.is_some()));
    let mut profiles = distinct(cells.iter().map(|cell| cell.profile.as_str()));
    profiles.sort_by_key(|name| *name != "release");
    let twins = profiles.iter().enumerate().filter_map(|(index, name)| {
        let twin = profiles[..index]
            .iter()
            .find(|other| codes.get(*other).is_some_and(|built| codes.get(name) == Some(built)))?;
        Some(harmless(&format!("{name} as {twin}")))
    });
    let twins: Vec<String> = twins.collect();
    (!twins.is_empty()).then(|| {
        format!(
            "flags that changed nothing here, giving the same machine code: {}",
            twins.join(", ")
        )
    })
}

/// What a pack holds, and why some of its cells did not build.
pub fn pack_text(pack: &Pack, path: &str) -> String {
    let verdicts =
        pack.cells().map(|(_, failure)| failure.map_or(Verdict::Built, |failure| failure.verdict));
    let (cases, cells) = (count(pack.subjects.len(), "case"), count(pack.cells().count(), "cell"));
    let failures = distinct(
        pack.cells().filter_map(|(_, failure)| Some((failure?.verdict, &failure?.message))),
    );
    let told = failures
        .iter()
        .take(8)
        .map(|(verdict, why)| format!("  {verdict}: {}\n", harmless(why).replace('\n', "\n    ")));
    let told = told.chain(projects_text(pack));
    format!(
        "packed {cases}, {cells}: {}\n{}next, where there is a GPU: warpdiff run --pack {path}",
        tally(verdicts),
        told.collect::<String>()
    )
}

/// What of the user's own goes with a pack's projects, and what they need where they run.
fn projects_text(pack: &Pack) -> Option<String> {
    const SHOWN: usize = 12;
    pack.trees().next()?;
    let needs = distinct(pack.trees().flat_map(|tree| &tree.packed.needs).map(String::as_str));
    let given: BTreeSet<_> = pack.trees().flat_map(|tree| &tree.packed.given).collect();
    let mut names: Vec<_> =
        given.iter().take(SHOWN).map(|path| path.display().to_string()).collect();
    names.extend((given.len() > SHOWN).then(|| format!("and {} more", given.len() - SHOWN)));
    let or_none = |list: String| if list.is_empty() { "none".to_owned() } else { harmless(&list) };
    Some(format!(
        "files that it carries besides what the build made: {}; `--data` adds others\nlibraries that it needs where it runs: {}\n",
        or_none(names.join(", ")),
        or_none(needs.join(", "))
    ))
}

/// For each case the share of planted faults that it caught, and the first `shown` that it missed.
pub fn sensitivity_text(cases: &[Sensitivity], shown: usize) -> String {
    let share = |planted: usize, missed: usize| {
        format!(
            "{} of {planted} ({:.1}%)",
            planted - missed,
            100.0 * (planted - missed) as f64 / planted.max(1) as f64
        )
    };
    let mut text = String::new();
    for case in cases {
        let outcome = match &case.planted {
            Ok(planted) => share(*planted, case.missed.len()),
            Err(why) => format!("not measured: {}", why.lines().next().unwrap_or_default()),
        };
        text += &format!("{}   {outcome}\n", case.case);
        text.extend(case.missed.iter().take(shown).map(|mutant| format!("  missed {mutant}\n")));
    }
    let (planted, missed) =
        (cases.iter().flat_map(|case| &case.planted), cases.iter().map(|case| case.missed.len()));
    let measured = count(planted.clone().count(), "case");
    harmless(&format!(
        "{text}\n{measured} caught {} planted faults\nleft out, since ptxas makes the same machine code of them: {}",
        share(planted.sum(), missed.sum()),
        count(cases.iter().map(|case| case.idle).sum(), "edit")
    ))
}
