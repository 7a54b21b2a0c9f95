//! Picks one failing build of a case, and the passing build that is most like it.

use super::{CellResult, Document, Engine, Listener, Setting};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::plan::{Axes, Slot};
use crate::suite::{Case, Verdict};

pub struct Suspect {
    /// With no `known_bug`, and with its host reference's answers if it has one.
    pub case: Case,
    pub axes: Axes,
    /// The whole matrix, judged as `check` would.
    pub document: Document,
    pub bad: Pick,
    /// None if every cell fails.
    pub good: Option<Pick>,
}

pub struct Pick {
    pub setting: Setting,
    pub slot: Slot,
    pub result: CellResult,
}

impl CellResult {
    /// Whether it got as far as `bad` did, and does not show what went wrong there.
    pub fn is_free_of(&self, bad: &CellResult) -> bool {
        if !bad.ran {
            return self.built && !self.verdict.is_symptom();
        }
        // A looser tolerance can let the very same bits pass.
        self.verdict.is_passing() && (bad.verdict != Verdict::Mismatch || self.group != bad.group)
    }
}

impl Suspect {
    /// Runs the matrix. It is an error if no cell fails.
    pub fn find(engine: &Engine, case: Case, axes: Axes, listener: Listener) -> Result<Suspect> {
        let mut subjects = engine.plan(vec![case.unexcused()], &axes, None)?;
        let document = engine.run(&subjects, &axes.baseline, None, listener)?;
        let case = subjects.remove(0).case;
        let pick = |result: &CellResult| {
            let slot = axes.toolchains.iter().find(|slot| slot.release == result.toolchain);
            Pick {
                setting: Setting::of(result, &axes.known_profiles, axes.archs_chosen),
                slot: slot.expect("planned from these").clone(),
                result: result.clone(),
            }
        };
        let cells = || document.cells.iter().rev();
        // A report is worth most on the newest release, with the flags that everyone uses.
        let Some(bad) = cells().filter(|cell| cell.verdict.is_symptom()).min_by_key(|cell| {
            (
                cell.verdict == Verdict::CompileError,
                std::cmp::Reverse(cell.toolchain),
                cell.profile != "release",
            )
        }) else {
            return Err(match document.exit_status() {
                Exit::Clean => Error::Input(format!("no cell of `{}` fails here", case.name)),
                _ => Error::Machine(format!("no cell of `{}` could be judged here", case.name)),
            });
        };
        let good = cells().filter(|cell| cell.is_free_of(bad)).min_by_key(|cell| {
            (
                cell.variant != bad.variant,
                cell.arch != bad.arch,
                cell.toolchain != bad.toolchain,
                cell.profile != bad.profile,
                cell.float_mode != bad.float_mode,
            )
        });
        let (bad, good) = (pick(bad), good.map(pick));
        Ok(Suspect { case, axes, document, bad, good })
    }
}
