//! Reads, proposes and accepts snapshots: one insta `.snap` file for each case.

mod file;
mod format;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::judge::{Evidence, Finding, Judgement, Key, Proposal, Records, Reference};
use crate::suite::{Case, Verdict};

/// A case's recorded outputs. As data it is the body of its file, whose format is stable.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The fingerprint of the case that they were recorded from.
    pub fingerprint: Option<Digest>,
    /// The digest of a project's files at that time, if only samples are kept of some output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Digest>,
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
        project: Option<Digest>,
        snapshot: &Snapshot,
        cells: &[Evidence],
        judgements: &[Judgement],
    ) -> Changes {
        let mut changes = Changes::default();
        let (mut records, mut is_wanted) = (Records::default(), false);
        for (evidence, judgement) in cells.iter().zip(judgements) {
            match &judgement.proposal {
                Proposal::Silent => continue,
                Proposal::Overruled => {
                    changes.refusal.get_or_insert("the snapshot is from a GPU; if the case changed, run it or a pack of it on one".to_owned());
                    continue;
                }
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
                    changes.refusal.get_or_insert(with_advice(why));
                }
            }
            changes.ran.push(evidence.key());
        }
        if is_wanted && changes.refusal.is_none() {
            changes.refusal = snapshot.records.overlaid(&records).dispute(case).map(with_advice);
        }
        if is_wanted && changes.refusal.is_none() {
            let (fingerprint, project) =
                (Some(case.fingerprint), project.filter(|_| records.has_samples()));
            changes.proposed = Some(Snapshot { fingerprint, project, records });
        }
        changes
    }
}

impl Snapshot {
    /// Whether the case has not been edited since.
    pub fn is_of(&self, case: &Case) -> bool {
        case.fingerprints().any(|own| self.fingerprint == Some(own))
    }

    /// This, with the records of `newer` replacing or adding to its own.
    fn overlaid(&self, newer: &Snapshot) -> Snapshot {
        let records = self.records.overlaid(&newer.records);
        Snapshot { project: newer.project.or(self.project), records, ..*self }
    }

    /// Nothing, if `newer` is of other files of the project.
    fn unless_outdated_by(self, newer: &Snapshot) -> Snapshot {
        let is_outdated = self.project.zip(newer.project).is_some_and(|(then, now)| then != now);
        if is_outdated { Snapshot::default() } else { self }
    }

    /// Samples stand for a whole output only while the case is the one that they were taken from: an
    /// edit changes every cell alike, so the baseline cannot show what lies between them.
    pub fn doubt_if_edited(
        &self,
        case: &Case,
        project: Option<Digest>,
        judgements: &mut [Judgement],
    ) {
        let change = match (self.project, project) {
            _ if !self.is_of(case) => "the case has been edited since",
            (None, Some(_)) => "does not say which files the project had",
            (Some(then), Some(now)) if then != now => "the project's files have changed since",
            _ => return,
        };
        let is_unseen = |finding: &&Finding| {
            matches!(finding.against, Reference::Snapshot(_))
                && finding.difference.sampled
                && !case.expect.contains_key(&finding.output)
        };
        for judgement in judgements {
            let found = judgement.findings.iter().find(is_unseen);
            let Some(finding) = found.filter(|_| judgement.verdict == Verdict::WithinTolerance)
            else {
                continue;
            };
            let why = format!(
                "`{}` differs from a snapshot that keeps only samples of it, and {change}",
                finding.output
            );
            (judgement.verdict, judgement.reason) = match &mut judgement.proposal {
                Proposal::Values { wanted, .. } => {
                    *wanted = true;
                    (Verdict::Mismatch, Some(why))
                }
                _ => {
                    (Verdict::Inconclusive, Some(why + "; delete it and record it again on a GPU"))
                }
            };
        }
    }
}

impl Records {
    /// Those of `newer` that these lack, or have otherwise.
    fn changed_by(&self, newer: &Records) -> Records {
        let mut changed = newer.clone();
        changed.0.retain(|key, record| {
            self.0.get(key).is_none_or(|old| format::identity(old) != format::identity(record))
        });
        changed
    }
}

/// A suite's snapshot folder.
#[derive(Debug, Clone)]
pub struct Store(pub PathBuf);

impl Store {
    /// Like insta, a run in CI writes nothing into the checkout.
    pub fn may_propose() -> bool {
        match std::env::var("CI") {
            Ok(value) => matches!(&value[..], "" | "0" | "false"),
            // Azure Pipelines sets only this.
            Err(_) => std::env::var_os("TF_BUILD").is_none(),
        }
    }

    fn path(&self, case: &Case) -> PathBuf {
        self.0.join(format!("{}.snap", case.name))
    }

    fn pending_path(&self, case: &Case) -> PathBuf {
        self.0.join(format!("{}.snap.new", case.name))
    }

    /// Empty if none has been accepted.
    pub fn read(&self, case: &Case) -> Result<Snapshot> {
        Ok(file::read(&self.path(case))?.map(|file| file.snapshot).unwrap_or_default())
    }

    /// What the case's `.snap.new` would change, unless the case or its snapshot has changed since.
    fn pending(&self, case: &Case, accepted: &Snapshot) -> Result<Option<Snapshot>> {
        let is_current = |file: &file::Contents| {
            file.snapshot.is_of(case) && file.base == Some(file::base(&accepted.records))
        };
        let pending = file::read(&self.pending_path(case))?.filter(is_current);
        Ok(pending.map(|file::Contents { snapshot, .. }| Snapshot {
            records: accepted.records.changed_by(&snapshot.records),
            ..snapshot
        }))
    }

    /// Makes the `.snap.new` hold `pending` on top of `accepted`. Other tools accept that file
    /// unchecked, so records that disagree are never written; the result then says why.
    fn set_pending(
        &self,
        case: &Case,
        accepted: &Snapshot,
        pending: &Snapshot,
    ) -> Result<Option<String>> {
        let (path, merged) = (self.pending_path(case), accepted.overlaid(pending));
        let is_change = !accepted.records.changed_by(&pending.records).0.is_empty();
        let dispute = is_change.then(|| merged.records.dispute(case)).flatten().map(with_advice);
        if is_change && dispute.is_none() {
            file::write(&path, case, &merged, Some(&accepted.records))?;
        } else if path.exists() {
            std::fs::remove_file(&path).cannot("remove", &path)?;
        }
        Ok(dispute)
    }

    /// Merges a run's changes into the case's `.snap.new`, which other processes may be writing too.
    pub fn propose(&self, case: &Case, changes: &mut Changes) -> Result<()> {
        if changes.proposed.is_none()
            && (changes.ran.is_empty() || !self.pending_path(case).exists())
        {
            return Ok(());
        }
        let _lock = files::lock_folder(&self.0)?;
        let accepted = self.read(case)?;
        let mut pending = self.pending(case, &accepted)?.unwrap_or_default();
        pending.records.0.retain(|key, _| !changes.ran.contains(key));
        if let Some(proposed) = &changes.proposed {
            pending = pending.unless_outdated_by(proposed).overlaid(proposed);
        }
        if let Some(why) = self.set_pending(case, &accepted, &pending)? {
            (changes.proposed, changes.refusal) = (None, Some(why));
        }
        Ok(())
    }

    /// Accepts what a run elsewhere `proposed`, or else the case's `.snap.new`. False if there is nothing.
    pub fn accept(&self, case: &Case, proposed: Option<&Snapshot>) -> Result<bool> {
        if proposed.is_none() && !self.pending_path(case).exists() {
            return Ok(false);
        }
        let refuse = |why: &str| Error::Refused(format!("{}: {why}", case.name));
        let _lock = files::lock_folder(&self.0)?;
        let accepted = self.read(case)?;
        let pending = self.pending(case, &accepted)?;
        let new =
            proposed.map_or(pending.as_ref(), |proposed| proposed.is_of(case).then_some(proposed));
        let new = new.ok_or_else(|| refuse("the case or its snapshot has been edited since these values were proposed; run it again"))?;
        let merged = accepted.overlaid(new);
        if let Some(why) = merged.records.dispute(case) {
            return Err(refuse(&with_advice(why)));
        }
        file::write(&self.path(case), case, &merged, None)?;
        let mut rest = pending.clone().unwrap_or_default().unless_outdated_by(new);
        rest.records.0.retain(|key, _| !new.records.0.contains_key(key));
        self.set_pending(case, &merged, &rest).map(|_| true)
    }
}

fn with_advice(dispute: String) -> String {
    format!(
        "{dispute}\na compiler bug belongs under `known_bug`; if the case itself changed, run every recorded cell, or delete the snapshot"
    )
}

#[cfg(test)]
mod tests;
