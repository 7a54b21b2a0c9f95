//! `pack`.

use std::path::{Path, PathBuf};

use super::check_destination;
use super::options;
use super::program::{Program, forbid};
use super::work::Work;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::explain::pack_probes;
use crate::matrix::{Engine, Event, ExecutorChoice, Pack, Probes};
use crate::report::{Terminal, pack_text};
use crate::suite::Verdict;
use crate::text::quote;

pub fn pack(options: options::Pack) -> Result<Exit> {
    check_destination(&options.output)?;
    crate::matrix::check_replaceable(&options.output)?;
    let mut terminal = Terminal::default();
    let mut work = work(&options.what, options.program, &mut terminal)?;
    let engine = Engine::new(ExecutorChoice::None, options.matrix.jobs)?;
    let (mut subjects, axes, shard) =
        work.plan(&options.matrix, options.shard, &engine, &mut terminal)?;
    engine.build(&mut subjects, &mut |event| terminal.hear(event))?;
    let mut probes = Probes::default();
    for subject in subjects.iter().filter(|_| options.explain) {
        terminal.wait("building what `explain` may need");
        pack_probes(&engine, subject, &axes, &mut probes)?;
    }
    let pack =
        Pack { subjects, baseline: axes.baseline, profiles: axes.known_profiles, probes, shard };
    pack.write(&options.output)?;
    terminal.finish(&pack_text(&pack, &quote([options.output.to_string_lossy()])));
    // A build that failed is a finding of the run, which knows whether it was foreseen.
    let is_empty = pack
        .cells()
        .all(|(_, failure)| failure.is_some_and(|failure| failure.verdict == Verdict::Skipped));
    if pack.subjects.is_empty() {
        Err(Error::Machine("there are fewer cases than shards, so this pack holds none".to_owned()))
    } else if is_empty {
        Err(Error::Machine("every cell was skipped, so the pack tests nothing".to_owned()))
    } else {
        Ok(Exit::Clean)
    }
}

/// `what` holds filters or files.
fn work(what: &[String], program: Program, terminal: &mut Terminal) -> Result<Work> {
    let is_filter = |word: &String| {
        super::suite()
            .and_then(|suite| suite.matching(std::slice::from_ref(word)).map(drop))
            .is_ok()
    };
    if program.run.is_some() && !what.is_empty() {
        return Err(Error::Input(
            "`--run` packs the project in this folder, and takes no files".to_owned(),
        ));
    }
    if program.run.is_some() || what.iter().any(|word| Path::new(word).exists() && !is_filter(word))
    {
        terminal.hear(Event::Note(
            "a pack of files is judged as `check` would, with no warpdiff.toml and no snapshots",
        ));
        Work::of_files(what.iter().map(PathBuf::from).collect(), program, false, terminal)
    } else {
        forbid(&program)?;
        Work::of_suite(what)
    }
}
