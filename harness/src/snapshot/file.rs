//! A snapshot as an insta file: a header, and then the body that `format` gives.

use std::path::Path;

use super::{Snapshot, format};
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::files;
use crate::judge::Records;
use crate::suite::Case;
use crate::text::{END, check_end};

/// In the header of a file that has an [`END`].
const PROMISE: &str = "info: the last line marks the end";

pub(super) struct Contents {
    pub snapshot: Snapshot,
    /// For a proposal, what [`base`] gave for the records that it was laid over.
    pub base: Option<String>,
}

pub(super) fn base(records: &Records) -> String {
    Digest::of_bytes(format::render(records).as_bytes()).short()
}

pub(super) fn read(path: &Path) -> Result<Option<Contents>> {
    if !path.exists() {
        return Ok(None);
    }
    let text = std::fs::read_to_string(path).bad_input(path)?;
    let mut rules = text
        .lines()
        .enumerate()
        .filter(|(_, line)| line.trim_end() == "---")
        .map(|(index, _)| index);
    let (Some(0), Some(header_end)) = (rules.next(), rules.next()) else {
        return Err(
            "a snapshot begins with a header between two `---` lines, and nothing before it",
        )
        .bad_input(path);
    };
    if text.lines().take(header_end).any(|line| line.trim_end() == PROMISE) {
        check_end(&text).bad_input(path)?;
    }
    let file = insta::Snapshot::from_file(path).bad_input(path)?;
    let body = file.as_text().ok_or("this is not a text snapshot").bad_input(path)?.to_string();
    // Blank lines in place of the header keep the line numbers in complaints right.
    let records = format::parse(path, "\n".repeat(header_end + 1) + &body)?;
    let words: Vec<&str> = file.metadata().expression().unwrap_or_default().split(' ').collect();
    let (pairs, _) = words.as_chunks();
    let after = |name| pairs.iter().find_map(|&[key, value]| (key == name).then_some(value));
    let [fingerprint, project] = ["case", "project"].map(|name| after(name)?.parse().ok());
    Ok(Some(Contents {
        snapshot: Snapshot { fingerprint, project, records },
        base: after("over").map(str::to_owned),
    }))
}

/// `over` is given for a proposal: the accepted records, which `snapshot` includes.
pub(super) fn write(
    path: &Path,
    case: &Case,
    Snapshot { project, records, .. }: &Snapshot,
    over: Option<&Records>,
) -> Result<()> {
    // JSON strings are YAML strings too.
    let description = serde_json::Value::from(case.about.as_str());
    let over = over.map(|accepted| format!(" over {}", base(accepted))).unwrap_or_default();
    let project = project.map(|digest| format!(" project {digest}")).unwrap_or_default();
    let header = format!(
        "---\ndescription: {description}\nexpression: case {}{over}{project}\n{PROMISE}\n---\n",
        case.fingerprint
    );
    files::write_atomically(
        path,
        format!("{header}{}\n{END}\n", format::render(records)).as_bytes(),
    )
}
