//! What a snapshot holds: the outputs of each recorded cell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::pair::absent;
use crate::digest::Digest;
use crate::execute::{Executor, Output};
use crate::suite::{Arch, Case, HOST, Release};
use crate::value::{Allowance, Difference, Grade, Place, Sampling, Skeleton, Tolerance, Value};

/// Outputs up to this long are stored whole, and longer ones as a digest and samples.
const WHOLE_LIMIT: usize = 1024;
const SAMPLES: usize = 64;
/// Text of more bytes than this keeps only some numbers of each long line.
const TEXT_LIMIT: usize = 256 << 10;

/// Where a cell ran. A snapshot holds bit for bit only at the site that recorded it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub executor: Executor,
    pub arch: Arch,
    /// The GPU's own architecture, if the code was built for an earlier one.
    pub device: Option<Arch>,
}

/// A cell's name in a snapshot.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub site: Site,
    pub release: Release,
    pub variant: String,
    pub profile: String,
}

impl Key {
    /// This cell's name, with as much as tells it from `other`.
    pub fn describe_beside(&self, other: &Key) -> String {
        let mut name = format!("{} {}", self.release, self.profile);
        if self.variant != other.variant {
            name += &format!(" {}", self.variant);
        }
        if (self.site.arch, self.site.device) != (other.site.arch, other.site.device) {
            name += &format!(" {}", self.site.arch);
        }
        if self.site.executor != other.site.executor {
            name += &format!(" ({})", self.site.executor);
        }
        name
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Stored {
    Whole(Arc<Value>),
    Sampled {
        len: usize,
        digest: Digest,
        non_finite: Digest,
        skeleton: Option<Box<Skeleton>>,
        sampling: Sampling,
        samples: Value,
    },
    /// Integers that the PTX executor gave and hardware need not, so that nothing is kept of them.
    Open,
}

impl Stored {
    pub fn of(output: &Output) -> Stored {
        if !output.value.may_hold_floats() && output.inexact.contains(&true) {
            return Stored::Open;
        }
        let len = output.value.len();
        // An odd step, so that the samples do not all come from one lane of a warp.
        let step = if len <= WHOLE_LIMIT { 1 } else { len.div_ceil(SAMPLES) | 1 };
        let (mut sampling, mut samples) =
            (Sampling { step, ..Sampling::ALL }, output.value.sample(step));
        if matches!(&samples, Value::Text(text) if text.len() > TEXT_LIMIT) {
            let thinned = Sampling::THINNED.apply(&samples);
            (sampling.is_thinned, samples) = (thinned != samples, thinned);
        }
        if sampling == Sampling::ALL {
            return Stored::Whole(Arc::clone(&output.value));
        }
        let non_finite = output.value.non_finite_digest();
        let skeleton = output.value.skeleton().map(Box::new);
        Stored::Sampled { len, digest: output.digest, non_finite, skeleton, sampling, samples }
    }

    pub fn is_sampled(&self) -> bool {
        matches!(self, Stored::Sampled { .. })
    }

    /// The values that are there to read.
    pub fn values(&self) -> Option<&Value> {
        match self {
            Stored::Whole(value) => Some(value),
            Stored::Sampled { samples, .. } => Some(samples),
            Stored::Open => None,
        }
    }

    pub fn skeleton(&self) -> Option<&Skeleton> {
        match self {
            Stored::Sampled { skeleton, .. } => skeleton.as_deref(),
            _ => None,
        }
    }

    pub fn digest(&self) -> Option<Digest> {
        match self {
            Stored::Sampled { digest, .. } => Some(*digest),
            _ => self.values().map(Value::digest),
        }
    }

    pub fn shape(&self) -> String {
        match self {
            Stored::Whole(value) => value.shape(),
            Stored::Sampled { len, samples, .. } => samples.shape_with(*len),
            Stored::Open => "inexact values".to_owned(),
        }
    }

    /// How `got` differs from this.
    pub fn compare(&self, got: &Output, allowance: &Allowance) -> Option<Difference> {
        let Stored::Sampled { len, digest, non_finite, sampling, samples, .. } = self else {
            return got.value.compare(self.values()?, allowance);
        };
        if got.value.shape() != self.shape() {
            return Some(Difference::of_whole(got.value.shape(), self.shape()));
        }
        if got.digest == *digest {
            return None;
        }
        let inexact = |index| (allowance.inexact)(index * sampling.step);
        let seen = sampling.apply(&got.value).compare(
            samples,
            &Allowance {
                inexact: &inexact,
                spread: allowance.spread.map(|(spread, _)| (spread, *sampling)),
                ..*allowance
            },
        );
        let seen = seen.map(|mut difference| {
            difference.first.place = sampling.locate(difference.first.place, &got.value);
            Difference { sampled: true, ..difference }
        });
        // What differs may lie between the samples.
        let is_noisy = allowance.spread.is_some_and(|(spread, _)| spread.largest() > 0.0);
        let moves_integers = allowance.spread.is_some_and(|(spread, _)| spread.moves_integers);
        let is_discrete = self.skeleton().is_some_and(|kept| {
            got.value.skeleton().is_some_and(|own| own.contradicts(kept, moves_integers))
        });
        let grade = match got.value.holds_floats() || samples.holds_floats() {
            true if got.value.non_finite_digest() != *non_finite => Grade::Wrong,
            true if !is_discrete && allowance.tolerance != Some(Tolerance::EXACT) => {
                Grade::Tolerated
            }
            _ if !is_discrete && is_noisy => Grade::Tolerated,
            _ if (0..*len).any(allowance.inexact) => Grade::Doubtful,
            _ => Grade::Wrong,
        };
        let mut unseen = Difference {
            grade,
            sampled: true,
            ..Difference::of_whole(got.digest.short(), digest.short())
        };
        (unseen.first.place, unseen.discrete) =
            (Place::Digest, grade == Grade::Wrong && (is_discrete || !got.value.may_hold_floats()));
        Some(seen.filter(|seen| seen.grade >= grade).unwrap_or(unseen))
    }

    /// How what is kept of it differs from what is kept of `other`.
    pub fn difference(&self, other: &Stored) -> Option<Difference> {
        let is_thinned =
            |it: &Stored| matches!(it, Stored::Sampled { sampling, .. } if sampling.is_thinned);
        let (ours, theirs, exact) = (self.values()?, other.values()?, &Allowance::EXACT);
        let difference = match (is_thinned(self), is_thinned(other)) {
            (false, true) => Sampling::THINNED.apply(ours).compare(theirs, exact),
            (true, false) => ours.compare(&Sampling::THINNED.apply(theirs), exact),
            _ => ours.compare(theirs, exact),
        };
        Some(Difference { sampled: self.is_sampled(), ..difference? })
    }

    /// Whether anything but floats differs between two stored outputs.
    fn disputes(&self, other: &Stored) -> bool {
        let Some((ours, _)) = self.values().zip(other.values()) else { return false };
        self.shape() != other.shape()
            || self.difference(other).is_some_and(|difference| difference.discrete)
            || self.skeleton().zip(other.skeleton()).is_some_and(|(a, b)| a.contradicts(b, false))
            || (!ours.may_hold_floats() && self.digest() != other.digest())
    }
}

/// One cell's outputs, by name.
pub type Record = BTreeMap<String, Stored>;

#[derive(Debug, Clone, Default)]
pub struct Records(pub BTreeMap<Key, Arc<Record>>);

impl Records {
    /// These records, with `newer` replacing or adding to them.
    pub fn overlaid(&self, newer: &Records) -> Records {
        Records(
            self.0
                .iter()
                .chain(&newer.0)
                .map(|(key, record)| (key.clone(), Arc::clone(record)))
                .collect(),
        )
    }

    pub fn has_samples(&self) -> bool {
        self.0.values().flat_map(|record| record.values()).any(Stored::is_sampled)
    }

    /// The records that a cell is held to, nearest first; it needs to match one. A release that was
    /// never recorded has two if it lies between others, since a change could have come at any point.
    pub fn nearest(&self, key: &Key) -> Vec<(&Key, &Record)> {
        let same_profile = || {
            self.0.iter().filter(|(other, _)| {
                (&other.profile, &other.variant) == (&key.profile, &key.variant)
            })
        };
        // A GPU's word comes before the PTX executor's, even for the PTX executor.
        let distance = |site: &Site| {
            (site.executor, site.arch.number.abs_diff(key.site.arch.number), *site != key.site)
        };
        let Some(site) = same_profile().map(|(other, _)| other.site).min_by_key(distance) else {
            return Vec::new();
        };
        let there = || {
            same_profile()
                .filter(|(other, _)| other.site == site)
                .map(|(other, record)| (other, &**record))
        };
        let below = there().rfind(|(other, _)| other.release <= key.release);
        let above = there().find(|(other, _)| other.release >= key.release);
        let mut found: Vec<_> = below.into_iter().chain(above).collect();
        if found.iter().any(|(other, _)| other.release.series() == key.release.series()) {
            found.retain(|(other, _)| other.release.series() == key.release.series());
        }
        found.sort_by_key(|(other, _)| {
            (
                other.release.major.abs_diff(key.release.major),
                other.release.minor.abs_diff(key.release.minor),
            )
        });
        found.dedup_by_key(|(other, _)| *other);
        found
    }

    /// Why these records cannot all be right, if they cannot.
    pub fn dispute(&self, case: &Case) -> Option<String> {
        // A host reference has judged every output, though only a run knows its answers.
        let is_open = case.repeat == 1
            && !case.integers_follow_float_mode
            && case.reference.as_deref() != Some(HOST);
        let names: BTreeSet<&String> = self.0.values().flat_map(|record| record.keys()).collect();
        names.into_iter().filter(|name| is_open && !case.expect.contains_key(*name)).find_map(
            |name| {
                let untouched = absent(case, name).map(|output| Stored::of(&output));
                let stored = self
                    .0
                    .iter()
                    .map(|(key, record)| (key, record.get(name).or(untouched.as_ref())));
                // An open record agrees with all, so it cannot be the one that others are held to.
                let mut known = stored.filter(|(_, stored)| *stored != Some(&Stored::Open));
                let (first_key, first) = known.next()?;
                let mut seen = vec![first];
                let (key, _) = known.find(|(_, stored)| {
                    let is_new = !seen.contains(stored);
                    seen.extend(is_new.then_some(*stored));
                    is_new && stored.zip(first).is_none_or(|(a, b)| a.disputes(b))
                })?;
                let (a, b) = (first_key.describe_beside(key), key.describe_beside(first_key));
                Some(format!("{a} and {b} disagree on the integers or text of `{name}`"))
            },
        )
    }
}
