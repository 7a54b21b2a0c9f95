//! Measures every build of one function for one architecture, doing nothing twice, and compares them.

use super::document::{Comparison, Measurement};
use super::grade::Trial;
use super::lab::{Answer, Attempt, Target};
use super::measure::{Gauge, Measured};
use super::ranges::Digests;
use super::sweep::{Survey, Sweeper};
use crate::value::Ulps;

const EXAMPLES: usize = 3;

/// Builds that cannot be told apart by their results.
struct Group<'a> {
    /// The first of them.
    target: &'a Target<'a>,
    answers: Vec<Answer>,
    /// Of all its results, if they have been taken.
    digests: Option<Digests>,
    measured: Option<Attempt<Measured>>,
}

pub struct Study<'a> {
    gauge: &'a Gauge<'a>,
    /// None unless a GPU is to try every f32.
    sweeper: Option<Sweeper<'a>>,
    site: &'a str,
    groups: Vec<Group<'a>>,
    pub sweep_seconds: f64,
}

impl<'a> Study<'a> {
    pub fn new(gauge: &'a Gauge, sweeper: Option<Sweeper<'a>>, site: &'a str) -> Study<'a> {
        Study { gauge, sweeper, site, groups: Vec::new(), sweep_seconds: 0.0 }
    }

    /// Sorts the builds into groups and measures each. Returns the index of each build's group.
    pub fn run(&mut self, targets: &[&'a Target]) -> Vec<Attempt<usize>> {
        let mut places: Vec<Attempt<usize>> = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            let is_same_code = |other: &&Target| {
                let is_same = match target.device {
                    Some(_) => other.image.code == target.image.code,
                    None => {
                        other.image.ptx == target.image.ptx
                            && other.cell.may_fuse == target.cell.may_fuse
                    }
                };
                is_same && other.rules == target.rules
            };
            let place = match targets[..index].iter().position(is_same_code) {
                Some(earlier) => places[earlier].clone(),
                None => self.place(target),
            };
            places.push(place);
        }
        if self.sweeper.is_some() {
            let all: Vec<usize> = (0..self.groups.len()).collect();
            all.chunks(2).for_each(|pair| self.sweep(pair));
        }
        places
            .into_iter()
            .map(|place| place.and_then(|it| self.measurement(it).map(|_| it)))
            .collect()
    }

    pub fn measurement(&self, group: usize) -> Attempt<&Measurement> {
        let measured = self.groups[group].measured.as_ref().expect("every group has been measured");
        measured.as_ref().map(|measured| &measured.measurement).map_err(Clone::clone)
    }

    fn place(&mut self, target: &'a Target) -> Attempt<usize> {
        let Gauge { lab, function, sample, .. } = self.gauge;
        let answers = lab.apply(function, target, sample)?;
        let mut digests = None;
        for index in 0..self.groups.len() {
            let group = &mut self.groups[index];
            if group.target.rules != target.rules || group.answers != answers {
                continue;
            }
            let is_alike = if let Some(sweeper) = &self.sweeper {
                let mut take = |known: &mut Option<Digests>, target| -> Attempt<Digests> {
                    if let Some(digests) = known {
                        return Ok(*digests);
                    }
                    let (digests, seconds) = sweeper.digest(target)?;
                    self.sweep_seconds += seconds;
                    Ok(*known.insert(digests))
                };
                let own = take(&mut digests, target)?;
                take(&mut group.digests, group.target).is_ok_and(|theirs| theirs == own)
            } else if let Some(Ok(Measured { witnesses, .. })) = &group.measured {
                // Refinement went beyond the sample, and what it found must hold for this build too.
                let inputs: Vec<_> = witnesses.iter().map(|trial| trial.input).collect();
                let again = lab.apply(function, target, &inputs)?;
                witnesses.iter().zip(again).all(|(trial, (result, _))| trial.result == result)
            } else {
                false
            };
            if is_alike {
                return Ok(index);
            }
        }
        let measured =
            self.sweeper.is_none().then(|| self.gauge.measure(target, self.site, &answers, None));
        self.groups.push(Group { target, answers, digests, measured });
        Ok(self.groups.len() - 1)
    }

    fn survey(&mut self, groups: &[usize], compares: bool) -> Attempt<Vec<Survey>> {
        let targets: Vec<&Target> = groups.iter().map(|group| self.groups[*group].target).collect();
        let surveys =
            self.sweeper.as_ref().expect("only a GPU sweeps").survey(&targets, compares)?;
        self.sweep_seconds += surveys[0].seconds * groups.len() as f64;
        Ok(surveys)
    }

    fn sweep(&mut self, groups: &[usize]) {
        match (self.survey(groups, false), groups) {
            (Err(stop), [only]) => self.groups[*only].measured = Some(Err(stop)),
            // One build's fault must not be laid on the other.
            (Err(_), _) => groups.chunks(1).for_each(|one| self.sweep(one)),
            (Ok(surveys), _) => {
                for (index, survey) in groups.iter().zip(surveys) {
                    let group = &mut self.groups[*index];
                    let measured =
                        self.gauge.measure(group.target, self.site, &group.answers, Some(&survey));
                    group.measured = Some(measured);
                }
            }
        }
    }

    /// Holds two groups' results to each other, on the inputs that their digests cover.
    pub fn compare(&mut self, pair: [usize; 2]) -> Attempt<Comparison> {
        let survey = if self.sweeper.is_some() { self.survey(&pair, true)?.pop() } else { None };
        let (gauge, [old, new]) = (self.gauge, pair.map(|group| &self.groups[group]));
        let trials = |group: &Group| match &survey {
            Some(survey) => gauge.try_on(group.target, &survey.suspects()),
            None => Ok(gauge.grade(group.target, &group.answers).collect()),
        };
        let pairs = trials(old)?.into_iter().zip(trials(new)?);
        let mut changes: Vec<(Trial, Trial)> =
            pairs.filter(|(a, b)| a.result != b.result).collect();
        let count = |is: fn(&f64, &f64) -> bool| {
            changes.iter().filter(|(a, b)| is(&b.badness(), &a.badness())).count() as u64
        };
        let counted = || [changes.len() as u64, count(f64::lt), count(f64::gt)];
        let [changed, better, worse] = survey.as_ref().map_or_else(counted, Survey::changes);
        let ty = gauge.function.ty;
        changes.sort_by_key(|(a, b)| std::cmp::Reverse(Ulps::between(ty, a.result, b.result)));
        let example = |(a, b): &(Trial, Trial)| {
            [(old, a), (new, b)]
                .map(|(group, trial)| gauge.point(&gauge.confirm(group.target, trial)))
        };
        Ok(Comparison {
            changed,
            better,
            worse,
            examples: changes.iter().take(EXAMPLES).map(example).collect(),
            is_inexact: survey.is_none()
                && changes.iter().all(|(a, b)| a.is_inexact || b.is_inexact),
        })
    }
}
