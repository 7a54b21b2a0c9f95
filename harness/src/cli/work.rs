//! The cases that a command works on, from a suite or from files.

use std::path::PathBuf;

use super::options::{self, Matrix};
use super::program::{describe, forbid};
use crate::error::Result;
use crate::files;
use crate::matrix::{Engine, Event, Part, Subject};
use crate::plan::{Axes, Shard};
use crate::report::Terminal;
use crate::snapshot::Store;
use crate::suite::{self, Case, Config};

/// Checked cases, and the suite that they belong to.
pub struct Work {
    pub cases: Vec<Case>,
    pub config: Config,
    pub store: Option<Store>,
    /// Whether proposals may be written to `store`.
    pub is_writable: bool,
}

impl Work {
    pub fn of_suite(filters: &[String]) -> Result<Work> {
        let suite = super::suite()?;
        let store = Store(suite.config.snapshots.clone());
        let is_writable = !suite.is_builtin && Store::may_propose();
        Ok(Work {
            cases: suite.cases(filters)?,
            store: Some(store),
            is_writable,
            config: suite.config,
        })
    }

    pub fn of_files(
        paths: Vec<PathBuf>,
        program: options::Program,
        with_neighbours: bool,
        terminal: &mut Terminal,
    ) -> Result<Work> {
        let here = files::current_dir()?;
        let config = Config::at(&here);
        let cases = if program.run.is_none()
            && paths.iter().all(|path| suite::is_case_file(path) || path.is_dir())
        {
            forbid(&program)?;
            suite::load_cases(&paths, &config)?
        } else {
            let (case, notes) =
                describe(paths, program, with_neighbours, &config)?.into_case(&here, &config)?;
            notes.iter().for_each(|note| terminal.hear(Event::Note(note)));
            vec![case]
        };
        Ok(Work { cases, config, store: None, is_writable: false })
    }

    pub fn plan(
        &mut self,
        matrix: &Matrix,
        shard: Option<Shard>,
        engine: &Engine,
        terminal: &mut Terminal,
    ) -> Result<(Vec<Subject>, Axes, Option<Part>)> {
        let axes =
            matrix.choices().settle(&self.config, || engine.default_arch(), &mut |event| {
                terminal.hear(event)
            })?;
        let part = shard.map(|shard| Part::of_cases(shard, &mut self.cases, &axes));
        let subjects = engine.plan(std::mem::take(&mut self.cases), &axes, self.store.as_ref())?;
        Ok((subjects, axes, part))
    }
}
