//! Reads, proposes and accepts snapshots: one insta `.snap` file for each case.

mod format;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::judge::{Evidence, Judgement, Key, Proposal, Records};
use crate::suite::Case;

/// A case's recorded outputs. As data it is the body of its file, whose format is stable.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The fingerprint of the case that they were recorded from.
    pub fingerprint: Option<Digest>,
    #[serde(with = "format")]
    pub records: Records,
}

/// What one run means for a case's snapshot.
#[derive(Debug, Default)]
pub struct Changes {
    /// Values to propose, if any are needed.
    pub proposed: Option<Snapshot>,
    /// Why values that would have been proposed are not.
    pub refusal: Option<String>,
    /// Every cell that ran. Whatever earlier runs proposed for these is outdated.
    ran: Vec<Key>,
}

impl Changes {
    pub fn gather(
        case: &Case,
        snapshot: &Snapshot,
        cells: &[Evidence],
        judgements: &[Judgement],
    ) -> Changes {
        let mut changes = Changes::default();
        let (mut records, mut is_wanted) = (Records::default(), false);
        for (evidence, judgement) in cells.iter().zip(judgements) {
            match &judgement.proposal {
                Proposal::Silent => continue,
                Proposal::Values { record, wanted } => {
                    records.0.insert(evidence.key(), record.clone());
                    is_wanted |= wanted;
                }
                Proposal::Refused => {}
                Proposal::Disputed => {
                    let key = evidence.key();
                    let why = format!(
                        "{} disagrees with its baseline on integers or text",
                        key.describe_beside(&key)
                    );
                    changes.refusal.get_or_insert(why);
                }
            }
            changes.ran.push(evidence.key());
        }
        // If the case was edited, the cells that did not run may only be out of date.
        if is_wanted && changes.refusal.is_none() && snapshot.is_of(case) {
            changes.refusal = snapshot.records.overlaid(&records).dispute(case);
        }
        if is_wanted && changes.refusal.is_none() {
            changes.proposed = Some(Snapshot { fingerprint: Some(case.fingerprint), records });
        }
        changes
    }
}

impl Snapshot {
    /// Whether the case has not been edited since.
    pub fn is_of(&self, case: &Case) -> bool {
        self.fingerprint == Some(case.fingerprint)
    }
}

/// A suite's snapshot folder.
#[derive(Debug, Clone)]
pub struct Store(pub PathBuf);

impl Store {
    /// Like insta, a run in CI writes nothing into the checkout.
    pub fn may_propose() -> bool {
        !std::env::var("CI").is_ok_and(|value| !matches!(&value[..], "" | "0" | "false"))
    }

    fn path(&self, case: &Case) -> PathBuf {
        self.0.join(format!("{}.snap", case.name))
    }

    pub fn pending_path(&self, case: &Case) -> PathBuf {
        self.0.join(format!("{}.snap.new", case.name))
    }

    /// Empty if none has been accepted.
    pub fn read(&self, case: &Case) -> Result<Snapshot> {
        Ok(read(&self.path(case))?.unwrap_or_default())
    }

    /// Merges a run's changes into the case's `.snap.new`, which other processes may be writing too.
    pub fn propose(&self, case: &Case, changes: &Changes) -> Result<()> {
        let path = self.pending_path(case);
        if changes.proposed.is_none() && (changes.ran.is_empty() || !path.exists()) {
            return Ok(());
        }
        let _lock = files::lock_folder(&self.0)?;
        let accepted = self.read(case)?.records;
        let mut pending =
            read(&path)?.filter(|pending| pending.is_of(case)).unwrap_or_default().records;
        pending.0.retain(|key, _| !changes.ran.contains(key));
        if let Some(proposed) = &changes.proposed {
            pending = pending.overlaid(&proposed.records);
        }
        let merged = accepted.overlaid(&pending);
        if format::render(&merged) != format::render(&accepted) {
            write(&path, case, &merged)
        } else if path.exists() {
            std::fs::remove_file(&path).cannot("remove", &path)
        } else {
            Ok(())
        }
    }

    /// Accepts the case's `.snap.new`. False if there is none.
    pub fn accept_pending(&self, case: &Case) -> Result<bool> {
        let path = self.pending_path(case);
        if !path.exists() {
            return Ok(false);
        }
        let _lock = files::lock_folder(&self.0)?;
        let Some(pending) = read(&path)? else { return Ok(false) };
        self.record(case, &pending)?;
        std::fs::remove_file(&path).cannot("remove", &path)?;
        Ok(true)
    }

    /// Accepts what a run elsewhere proposed.
    pub fn accept(&self, case: &Case, proposed: &Snapshot) -> Result<()> {
        let _lock = files::lock_folder(&self.0)?;
        self.record(case, proposed)
    }

    fn record(&self, case: &Case, proposed: &Snapshot) -> Result<()> {
        let refuse = |why: String| Err(Error::Refused(format!("{}: {why}", case.name)));
        if !proposed.is_of(case) {
            return refuse(
                "the case has been edited since these values were proposed; run it again"
                    .to_owned(),
            );
        }
        let merged = self.read(case)?.records.overlaid(&proposed.records);
        match merged.dispute(case) {
            Some(why) => refuse(format!("{why}; {}", Store::DISPUTE_ADVICE)),
            None => write(&self.path(case), case, &merged),
        }
    }

    pub const DISPUTE_ADVICE: &str = "a compiler bug belongs under `known_bug`; if the case itself changed, \
                                      run every recorded cell, or delete the snapshot";
}

fn read(path: &Path) -> Result<Option<Snapshot>> {
    if !path.exists() {
        return Ok(None);
    }
    let file = insta::Snapshot::from_file(path).bad_input(path)?;
    let body = file.as_text().ok_or("this is not a text snapshot").bad_input(path)?.to_string();
    // Blank lines in place of the header keep the line numbers in complaints right.
    let header = std::fs::read_to_string(path)
        .bad_input(path)?
        .lines()
        .skip(1)
        .take_while(|line| line.trim_end() != "---")
        .count();
    let records = format::parse(path, "\n".repeat(header + 2) + &body)?;
    Ok(Some(Snapshot {
        fingerprint: file
            .metadata()
            .expression()
            .and_then(|text| text.strip_prefix("case ")?.parse().ok()),
        records,
    }))
}

fn write(path: &Path, case: &Case, records: &Records) -> Result<()> {
    // JSON strings are YAML strings too.
    let description = serde_json::Value::from(case.about.as_str());
    let header =
        format!("---\ndescription: {description}\nexpression: case {}\n---\n", case.fingerprint);
    files::write_atomically(path, (header + &format::render(records)).as_bytes())
}

#[cfg(test)]
mod tests;
