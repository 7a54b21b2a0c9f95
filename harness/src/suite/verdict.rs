//! What can be said of a cell.

use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Pass,
    WithinTolerance,
    KnownBug,
    Built,
    Mismatch,
    New,
    Fixed,
    Nondeterministic,
    Timeout,
    Fault,
    CompileError,
    CompilerCrash,
    Skipped,
    Inconclusive,
}

impl Verdict {
    pub fn is_passing(self) -> bool {
        matches!(
            self,
            Verdict::Pass | Verdict::WithinTolerance | Verdict::KnownBug | Verdict::Built
        )
    }

    /// Whether it says anything about the cell, for better or worse.
    pub fn is_judged(self) -> bool {
        !matches!(self, Verdict::Skipped | Verdict::Inconclusive)
    }

    pub fn is_failing(self) -> bool {
        self.is_judged() && !self.is_passing()
    }

    /// Whether it is something that code or a compiler does wrong, which a case can foresee.
    pub fn is_symptom(self) -> bool {
        self.is_failing() && !matches!(self, Verdict::New | Verdict::Fixed)
    }
}
