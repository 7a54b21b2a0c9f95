//! The accepted results of maths functions: a table with a row for each distinct result.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::document::{Accuracy, Document, Measurement};
use super::ranges::Digests;
use crate::error::{Context, Result};
use crate::files;
use crate::suite::Release;
use crate::text::{END, check_end};

const BUILT_IN: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots/math.tsv"));
const HEADER: &str = "# Written by `warpdiff math --accept`. A span of releases means those that the next line lists.";
/// In the head of a table that has an [`END`].
const PROMISE: &str = "# The last line marks the end.";
const COLUMNS: &str =
    "# function\tsite\tprofiles\treleases\terror\tsteps\twrong\tpast bound\tinputs\tdigests";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub accuracy: Accuracy,
    pub past: u64,
    pub inputs_id: String,
    pub digests: Digests,
}

/// The function, the site and the profile.
type Key = [String; 3];

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot(BTreeMap<Key, BTreeMap<Release, Record>>);

fn path(folder: &Path) -> PathBuf {
    folder.join("math.tsv")
}

fn field<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("cannot read `{text}`"))
}

impl Record {
    fn of(measurement: &Measurement) -> Record {
        let (inputs_id, digests) = (measurement.inputs_id.clone(), measurement.digests);
        Record { accuracy: measurement.accuracy(), past: measurement.past(), inputs_id, digests }
    }

    pub fn is_of(&self, measurement: &Measurement) -> bool {
        self.inputs_id == measurement.inputs_id && self.digests == measurement.digests
    }

    fn render(&self) -> String {
        let Record { accuracy: Accuracy { max_error_ulp, steps, wrong }, past, inputs_id, digests } =
            self;
        let error = match max_error_ulp {
            ..1e4 => format!("{max_error_ulp:.3}"),
            _ => format!("{:.3e}", max_error_ulp.min(1e308)),
        };
        format!("{error}\t{steps}\t{wrong}\t{past}\t{inputs_id}\t{digests}")
    }
}

impl Snapshot {
    /// What ships with warpdiff, under what the suite's snapshot folder holds.
    pub fn load(folder: Option<&Path>) -> Result<Snapshot> {
        let mut snapshot = Snapshot::parse(BUILT_IN).expect("warpdiff wrote it");
        for (key, records) in folder.map(Snapshot::read).transpose()?.unwrap_or_default().0 {
            snapshot.0.entry(key).or_default().extend(records);
        }
        Ok(snapshot)
    }

    fn read(folder: &Path) -> Result<Snapshot> {
        let path = &path(folder);
        if !path.exists() {
            return Ok(Snapshot::default());
        }
        Snapshot::parse(&files::read_text(path)?).bad_input(path)
    }

    /// Records a run's results in a snapshot folder, and keeps the others. Returns how many it took.
    pub fn accept(folder: &Path, document: &Document) -> Result<usize> {
        let _lock = files::lock_folder(folder)?;
        let (mut snapshot, mut taken) = (Snapshot::read(folder)?, 0);
        for entry in &document.functions {
            let Some(measurement) = document.measurement(entry) else { continue };
            let key = [
                measurement.label(&entry.function),
                measurement.site.clone(),
                entry.profile.clone(),
            ];
            snapshot.0.entry(key).or_default().insert(entry.toolchain, Record::of(measurement));
            taken += 1;
        }
        let text = snapshot.render();
        Snapshot::parse(&text)
            .map_err(|_| "the result has names that a snapshot cannot hold")
            .bad_input(folder)?;
        if taken > 0 {
            files::write_atomically(&path(folder), text.as_bytes())?;
        }
        Ok(taken)
    }

    /// The record of `release`, else of the last before it, else of the first after it.
    pub fn nearest(&self, key: [&str; 3], release: Release) -> Option<(Release, &Record)> {
        let records = self.0.get(&key.map(str::to_owned))?;
        let (release, record) = records.range(..=release).next_back().or(records.iter().next())?;
        Some((*release, record))
    }

    /// Every record of a function.
    pub fn of<'a>(&'a self, function: &'a str) -> impl Iterator<Item = &'a Record> {
        let from = self.0.range([function, "", ""].map(str::to_owned)..);
        from.take_while(move |(key, _)| key[0] == function)
            .flat_map(|(_, records)| records.values())
    }

    pub(super) fn parse(text: &str) -> Result<Snapshot, String> {
        let (mut snapshot, mut releases) = (Snapshot::default(), Vec::new());
        for (number, line) in (1..).zip(text.lines()) {
            snapshot
                .parse_line(line, &mut releases)
                .map_err(|why| format!("line {number}: {why}"))?;
        }
        if text.contains(PROMISE) {
            check_end(text)?;
        }
        let is_headed = text.lines().any(|line| line.starts_with("releases\t"));
        is_headed.then_some(snapshot).ok_or("it is empty, or has no line of releases".to_owned())
    }

    fn parse_line(&mut self, line: &str, releases: &mut Vec<Release>) -> Result<(), String> {
        let line = line.trim_end_matches(' ');
        match line.split('\t').collect::<Vec<_>>()[..] {
            _ if line.is_empty() || line.starts_with('#') => {}
            ["releases", list] => {
                *releases = list.split_whitespace().map(field).collect::<Result<_, _>>()?
            }
            [function, site, profiles, span, error, steps, wrong, past, inputs_id, digests] => {
                // A name that an editor has padded or quoted would match nothing, and hold nothing.
                let mut names = [function, site, profiles, inputs_id].into_iter();
                if let Some(name) = names.find(|name| *name != name.trim() || name.contains('"')) {
                    return Err(format!("cannot read the name `{name}`"));
                }
                let accuracy = Accuracy {
                    max_error_ulp: field(error)?,
                    steps: field(steps)?,
                    wrong: field(wrong)?,
                };
                let (past, inputs_id, digests) = (field(past)?, field(inputs_id)?, field(digests)?);
                let record = Record { accuracy, past, inputs_id, digests };
                let (first, last) = span.split_once('-').unwrap_or((span, span));
                let span: std::ops::RangeInclusive<Release> = field(first)?..=field(last)?;
                if !releases.contains(span.start()) || !releases.contains(span.end()) {
                    return Err("the line of releases lacks one of these".to_owned());
                }
                for profile in profiles.split(',') {
                    let records =
                        self.0.entry([function, site, profile].map(str::to_owned)).or_default();
                    let within = releases.iter().filter(|release| span.contains(release));
                    records.extend(within.map(|release| (*release, record.clone())));
                }
            }
            _ => return Err("expected ten fields with tabs between".to_owned()),
        }
        Ok(())
    }

    pub(super) fn render(&self) -> String {
        let releases: BTreeSet<Release> =
            self.0.values().flat_map(|it| it.keys().copied()).collect();
        let mut rows: Vec<([String; 4], Vec<&str>)> = Vec::new();
        for ([function, site, profile], records) in &self.0 {
            let column: Vec<_> =
                releases.iter().map(|it| (it, records.get(it).map(Record::render))).collect();
            for run in column.chunk_by(|a, b| a.1 == b.1) {
                let ((first, Some(record)), (last, _)) = (&run[0], &run[run.len() - 1]) else {
                    continue;
                };
                let span =
                    if first == last { first.to_string() } else { format!("{first}-{last}") };
                let row = [function.clone(), site.clone(), span, record.clone()];
                match rows.iter_mut().rfind(|(other, _)| *other == row) {
                    Some((_, profiles)) => profiles.push(profile),
                    None => rows.push((row, vec![profile])),
                }
            }
        }
        let list = releases.iter().map(Release::to_string).collect::<Vec<_>>().join(" ");
        let rows = rows.iter().map(|([function, site, span, record], profiles)| {
            format!("{function}\t{site}\t{}\t{span}\t{record}\n", profiles.join(","))
        });
        let rows: String = rows.collect();
        format!("{HEADER}\n{PROMISE}\nreleases\t{list}\n{COLUMNS}\n{rows}{END}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_read_as_a_checkout_saves_it_and_refused_if_it_is_not_whole() {
        let folder = tempfile::tempdir().unwrap();
        let read = |text: &str| {
            std::fs::write(path(folder.path()), text).unwrap();
            Snapshot::read(folder.path()).map_err(|error| error.to_string())
        };
        let rows: String = BUILT_IN.split_inclusive('\n').take(7).collect();
        let text = format!("{rows}{END}\n");
        let whole = read(&text).unwrap();
        assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(), whole);
        assert_eq!(read(&rows.replace(PROMISE, "")).unwrap(), whole, "it promises no end");
        for length in 0..rows.len() + END.len() {
            assert!(read(&text[..length]).is_err(), "{length}");
        }
        let conflicted = text.replace(COLUMNS, "<<<<<<< ours");
        assert!(read(&conflicted).unwrap_err().contains("line 4"));
        let quoted = text.replace("fast-math,release", "\"fast-math,release\"");
        assert!(read(&quoted).unwrap_err().contains("cannot read the name"));
    }
}
