//! Joins results: the shards of a run, and runs on different GPUs or with different releases. Verdicts
//! stay as they were given. Pure.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::document::letter;
use super::{CaseResult, CellResult, Document, Group, Part};
use crate::execute::Driver;
use crate::judge::{Record, Reference};
use crate::text::join;

/// A result, and what to call it in a message.
pub type Named = (String, Document);

impl Document {
    /// Refuses results that are not a whole, or that overlap.
    pub fn merge(results: Vec<Named>) -> Result<Document, String> {
        let gaps = Document::gaps(&results);
        let (document, clashes) = Document::join(results);
        let doubts = if gaps.is_empty() { clashes } else { gaps };
        if doubts.is_empty() { Ok(document) } else { Err(doubts.join("\n")) }
    }

    /// Joins any results, and says where they clash. Of two verdicts for
    /// one cell, the later stands, unless only the earlier fails or was judged.
    pub fn join(mut results: Vec<Named>) -> (Document, Vec<String>) {
        deepen_fingerprints(&mut results);
        let mut doubts = Vec::new();
        let order = results.iter().find_map(|(_, result)| Some(result.shard.clone()?.cases));
        let newest: HashMap<String, String> =
            (results.iter().flat_map(|(_, result)| &result.cases))
                .map(|case| (case.name.clone(), case.fingerprint.clone()))
                .collect();
        let models: Vec<_> = results.iter().map(|(_, result)| result.models()).collect();
        let names: Vec<String> = results.iter().map(|(name, _)| name.clone()).collect();
        let (mut whole, mut places) = (Document::new(), HashMap::new());
        let mut overlaps = BTreeMap::new();
        for (source, (name, mut result)) in results.into_iter().enumerate() {
            whole.seconds += result.seconds;
            whole.gpu = join_drivers(whole.gpu, result.gpu);
            let (mut renamed, mut runs) = (HashMap::new(), HashMap::new());
            for cell in &whole.cells {
                let next = runs.entry(cell.case.clone()).or_insert(0);
                *next = (cell.run + 1).max(*next);
            }
            for mut case in result.cases {
                let old_name = case.name.clone();
                if newest[&case.name] != case.fingerprint {
                    case.name = format!("{old_name}@{:.8}", case.fingerprint);
                    doubts.push(format!("`{old_name}` is another version of the case in {name}"));
                }
                renamed.insert(old_name, (case.name.clone(), whole.absorb(case)));
            }
            for mut cell in result.cells.drain(..) {
                if let Some((name, letters)) = renamed.get(&cell.case) {
                    cell.case = name.clone();
                    cell.run += runs.get(name).unwrap_or(&0);
                    cell.group = cell.group.and_then(|old| letters.get(&old).cloned());
                }
                match places.entry(cell.identity()) {
                    Entry::Vacant(place) => {
                        place.insert((whole.cells.len(), source));
                        whole.cells.push(cell);
                    }
                    Entry::Occupied(place) => {
                        let (index, first) = *place.get();
                        // Machines with different GPUs may both lack the one that a cell needs.
                        if cell.gpu.is_some() || models[first] == models[source] {
                            *overlaps.entry((first, source)).or_insert(0) += 1;
                        }
                        let rank = |cell: &CellResult| {
                            (cell.verdict.is_failing(), cell.verdict.is_judged())
                        };
                        if rank(&cell) >= rank(&whole.cells[index]) {
                            whole.cells[index] = cell;
                        }
                    }
                }
            }
        }
        doubts.extend(overlaps.into_iter().map(|((first, second), cells)| {
            format!("{} repeats {cells} of the cells of {}", names[second], names[first])
        }));
        whole.sort(&order.unwrap_or_default());
        (whole, doubts)
    }

    /// Why the shards among the results are not one whole run.
    pub fn gaps(results: &[Named]) -> Vec<String> {
        check_shards(results)
    }

    fn models(&self) -> BTreeSet<String> {
        self.gpu.iter().flat_map(|gpu| &gpu.devices).map(|device| device.name.clone()).collect()
    }

    /// Takes in a case, and gives the new letter of each of its groups.
    fn absorb(&mut self, case: CaseResult) -> HashMap<String, String> {
        let Some(ours) = self.cases.iter_mut().find(|ours| ours.name == case.name) else {
            let same = |group: &Group| (group.letter.clone(), group.letter.clone());
            let letters = case.groups.iter().map(same).collect();
            self.cases.push(case);
            return letters;
        };
        let (known, mut letters) = (ours.groups.len(), HashMap::new());
        for group in case.groups {
            let is_twin = |twin: &Group| twin.digest.is_some() && twin.digest == group.digest;
            let index = ours.groups.iter().position(is_twin).unwrap_or(ours.groups.len());
            letters.insert(group.letter.clone(), letter(index));
            if index == ours.groups.len() {
                ours.groups.push(Group { letter: letter(index), ..group });
            }
        }
        for finding in ours.groups[known..].iter_mut().flat_map(|group| &mut group.differences) {
            if let Reference::Group(old) = &finding.against {
                finding.against = Reference::Group(letters.get(old).unwrap_or(old).clone());
            }
        }
        add_new(&mut ours.remarks, case.remarks);
        add_new(&mut ours.details, case.details);
        ours.refusal = ours.refusal.take().or(case.refusal);
        match (&mut ours.proposal, case.proposal) {
            (Some(ours_proposed), Some(theirs)) => {
                let digests = |record: &Record| -> Vec<_> {
                    record.iter().map(|(name, stored)| (name.clone(), stored.digest())).collect()
                };
                let records = &mut ours_proposed.records;
                let clash = theirs.records.0.iter().find(|(key, record)| {
                    records.0.get(key).is_some_and(|other| digests(other) != digests(record))
                });
                if let Some((key, _)) = clash {
                    let cell = key.describe_beside(key);
                    ours.refusal.get_or_insert(format!(
                        "the merged runs gave different values for {cell}; accept one run's result"
                    ));
                }
                *records = records.overlaid(&theirs.records);
            }
            (ours_proposed, theirs) => *ours_proposed = ours_proposed.take().or(theirs),
        }
        ours.proposal.take_if(|_| ours.refusal.is_some());
        letters
    }

    /// Puts cases in the order of `names`, and cells by case and then release.
    fn sort(&mut self, names: &[String]) {
        let place = |name: &String| names.iter().position(|other| other == name);
        self.cases.sort_by_cached_key(|case| place(&case.name).unwrap_or(names.len()));
        let places: HashMap<_, _> = self.cases.iter().map(|case| &case.name).zip(0..).collect();
        self.cells.sort_by_cached_key(|cell| (places.get(&cell.case).copied(), cell.toolchain));
    }
}

impl CellResult {
    fn identity(&self) -> impl Eq + std::hash::Hash + use<> {
        let names = [&self.case, &self.variant, &self.profile].map(String::clone);
        (names, self.toolchain, self.arch, self.executor, self.gpu.clone())
    }
}

/// Gives the cases of older results the fingerprints that later ones have for them.
fn deepen_fingerprints(results: &mut [Named]) {
    let pair =
        |case: &CaseResult| Some((case.shallow_fingerprint.clone()?, case.fingerprint.clone()));
    let deep: HashMap<String, String> =
        results.iter().flat_map(|(_, result)| &result.cases).filter_map(pair).collect();
    for case in results.iter_mut().flat_map(|(_, result)| &mut result.cases) {
        if let Some(deep) = deep.get(&case.fingerprint) {
            case.shallow_fingerprint = Some(std::mem::replace(&mut case.fingerprint, deep.clone()));
        }
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !list.contains(item));
    list.extend(more);
}

/// All the devices, under the oldest of the drivers.
fn join_drivers(ours: Option<Driver>, theirs: Option<Driver>) -> Option<Driver> {
    let drivers: Vec<Driver> = ours.into_iter().chain(theirs).collect();
    let release = drivers.iter().map(|driver| driver.release).min()?;
    let mut joined = Driver { release, devices: Vec::new() };
    for driver in drivers {
        for mut device in driver.devices {
            device.driver = device.driver.or(Some(driver.release)).filter(|own| *own != release);
            let known = joined.devices.iter_mut().find(|other| {
                (&other.uuid, &other.name, other.driver)
                    == (&device.uuid, &device.name, device.driver)
            });
            match known {
                Some(known) => known.runs += device.runs,
                None => joined.devices.push(device),
            }
        }
    }
    Some(joined)
}

/// The shards must be those of one run, each once, or else each once for every model of GPU.
fn check_shards(results: &[Named]) -> Vec<String> {
    let parts: Vec<(&String, &Part, BTreeSet<String>)> = (results.iter())
        .filter_map(|(name, result)| Some((name, result.shard.as_ref()?, result.models())))
        .collect();
    let Some((first_name, first, _)) = parts.first() else { return Vec::new() };
    for (name, part, _) in &parts {
        let aspects = BTreeSet::from_iter(first.work.keys().chain(part.work.keys()));
        let differing =
            aspects.into_iter().filter(|key| first.work.get(*key) != part.work.get(*key));
        let counts =
            (first.shard.count() != part.shard.count()).then(|| "numbers of shards".into());
        let differing = join(differing.cloned().chain(counts));
        if !differing.is_empty() {
            return vec![format!(
                "{first_name} and {name} are shards of different work: their {differing} differ"
            )];
        }
    }
    let count = first.shard.count();
    let is_one_set =
        BTreeSet::from_iter(parts.iter().map(|(_, part, _)| part.shard)).len() == parts.len();
    let mut sets: BTreeMap<String, BTreeMap<usize, &String>> = BTreeMap::new();
    for (name, part, models) in &parts {
        let machine = match join(models.iter().cloned()) {
            _ if is_one_set => String::new(),
            models if models.is_empty() => " from the machines with no GPU".to_owned(),
            models => format!(" from the {models}"),
        };
        if let Some(other) = sets.entry(machine).or_default().insert(part.shard.number(), name) {
            return vec![format!("shard {} is repeated: {other} and {name}", part.shard)];
        }
    }
    let lacks = |(machine, present): (&String, &BTreeMap<usize, &String>)| {
        let missing = (1..=count).filter(|number| !present.contains_key(number));
        let missing: Vec<String> = missing.map(|number| format!("{number}/{count}")).collect();
        match &missing[..] {
            [] => None,
            [one] => Some(format!("shard {one} is missing{machine}")),
            _ => Some(format!("shards {} are missing{machine}", missing.join(", "))),
        }
    };
    sets.iter().filter_map(lacks).collect()
}
