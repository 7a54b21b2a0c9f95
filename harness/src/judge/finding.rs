//! A difference that was found, and how to put it in words.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::suite::{Case, HOST};
use crate::value::{Difference, Grade, Place};

/// What an output was compared with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reference {
    Expect,
    /// With the case's `reference`.
    Computed(String),
    /// With the cell that recorded it, if that is another.
    Snapshot(Option<String>),
    /// With the cell.
    Baseline(String),
    AnotherRun,
    /// With its letter.
    Group(String),
}

/// A difference that was found, tolerated or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub output: String,
    pub against: Reference,
    #[serde(flatten)]
    pub difference: Difference,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reference::Expect => f.write_str("`expect`"),
            Reference::Computed(name) if name == HOST => f.write_str("the host reference"),
            Reference::Computed(name) => write!(f, "correctly rounded {name}"),
            Reference::Snapshot(None) => f.write_str("the snapshot"),
            Reference::Snapshot(Some(cell)) => write!(f, "the snapshot of {cell}"),
            Reference::Baseline(name) | Reference::Group(name) => f.write_str(name),
            Reference::AnotherRun => f.write_str("itself on another run"),
        }
    }
}

impl Finding {
    /// What differs from what and by how much, beginning with "differs".
    pub fn summary(&self) -> String {
        format!("differs from {} {}", self.against, self.difference.size(&self.output))
    }

    /// The summary and, unless it is tolerated, the first differing element with its inputs.
    pub(super) fn describe(&self, case: &Case) -> String {
        let Difference { first, grade, .. } = &self.difference;
        let other = match self.against {
            _ if *grade == Grade::Tolerated => return self.summary(),
            Reference::Expect | Reference::Computed(_) => "expected",
            Reference::Snapshot(_) => "recorded",
            Reference::Baseline(_) | Reference::Group(_) => "baseline",
            Reference::AnotherRun => "before",
        };
        let caveat = if self.difference.first_is_inexact {
            "\nthe PTX executor's value is inexact here: a GPU may fuse, approximate or order this differently"
        } else {
            ""
        };
        let is_bytes = match first.place {
            Place::Index(_) => self.difference.discrete,
            _ => first.want.ends_with("u8 values"),
        };
        let caveat = if is_bytes && case.kernel().is_none() {
            "\nan output that is neither UTF-8 nor an array of floats has no tolerance and no `ignore`"
        } else {
            caveat
        };
        let growth = self.difference.growth;
        let is_long = case.kernel().is_none()
            && self.difference.total >= 10
            && growth.iter().any(|size| *size > 0.0);
        let sizes =
            growth.map(|size| if size == 0.0 { "0".to_owned() } else { format!("{size:.1e}") });
        let growth = if is_long {
            format!("\nlargest difference in each fifth: {}", sizes.join(", "))
        } else {
            String::new()
        };
        let place = first.place.within(&self.output);
        format!(
            "{}\nfirst: {place} = {}, {other} {}{}{growth}{caveat}",
            self.summary(),
            first.got,
            first.want,
            self.inputs(case)
        )
    }

    /// The inputs that line up with the first differing element, in up to four rows of each buffer.
    fn inputs(&self, case: &Case) -> String {
        let Place::Index(index) = self.difference.first.place else { return String::new() };
        let Some(len) = case.buffer(&self.output).map(|buffer| buffer.contents.count()) else {
            return String::new();
        };
        let mut shown = Vec::new();
        for (name, input) in case
            .buffers()
            .iter()
            .filter_map(|buffer| Some((&buffer.name, case.input(&buffer.name)?)))
        {
            if input.len() % len == 0 && input.len() / len <= 4 {
                let rows = (index..input.len()).step_by(len);
                shown.extend(
                    rows.map(|at| format!("{name}[{at}] = {}", input.ty().show(input.get(at)))),
                );
            }
        }
        if shown.is_empty() { String::new() } else { format!(", with {}", shown.join(", ")) }
    }
}
