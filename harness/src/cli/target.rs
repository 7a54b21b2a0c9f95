//! The one case that `explain`, `reduce` and `repro` work on.

use std::path::{Path, PathBuf};

use super::options::Target;
use super::work::Work;
use crate::error::{Error, Result};
use crate::matrix::{Engine, Event, Suspect};
use crate::plan::Axes;
use crate::report::Terminal;
use crate::suite::Case;

impl Target {
    /// Reads the case, starts an engine and settles the axes.
    pub fn open(self, terminal: &mut Terminal) -> Result<(Engine, Case, Axes)> {
        if self.case.is_empty() && self.program.run.is_none() {
            return Err(Error::Input("name a case, a case file or a program's sources".to_owned()));
        }
        let is_name = matches!(&self.case[..], [word] if is_name(word));
        let mut work = if is_name {
            super::program::forbid(&self.program)?;
            Work::of_suite(&self.case)?
        } else {
            Work::of_files(
                self.case.iter().map(PathBuf::from).collect(),
                self.program,
                !self.only_named_files,
                terminal,
            )?
        };
        only_one(work.cases.iter())?;
        let engine = Engine::new(self.executor, self.matrix.jobs)?;
        let axes =
            self.matrix.choices().settle(&work.config, || engine.default_arch(), &mut |event| {
                terminal.hear(event)
            })?;
        Ok((engine, work.cases.remove(0), axes))
    }

    /// Runs the case's matrix, shows its grid, and picks a failing cell.
    pub fn suspect(self, terminal: &mut Terminal) -> Result<(Engine, Suspect)> {
        let (engine, case, axes) = self.open(terminal)?;
        let suspect = Suspect::find(&engine, case, axes, &mut |event: Event| terminal.hear(event))?;
        Ok((engine, suspect))
    }
}

/// A word with a dot is taken for a file, unless there is none and the suite has a case of that name.
fn is_name(word: &str) -> bool {
    let is_in_suite =
        || super::suite().is_ok_and(|suite| suite.files.iter().any(|(name, _)| name == word));
    !Path::new(word).is_file() && (Path::new(word).extension().is_none() || is_in_suite())
}

pub fn only_one<'a>(cases: impl ExactSizeIterator<Item = &'a Case>) -> Result<()> {
    let number = cases.len();
    let names: Vec<&str> = cases.take(8).map(|case| case.name.as_str()).collect();
    match number {
        1 => Ok(()),
        _ => Err(Error::Input(format!("name one case, not {number}: {}", names.join(", ")))),
    }
}
