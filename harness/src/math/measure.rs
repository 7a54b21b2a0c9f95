//! Finds a build's worst results, and has the references on the CPU confirm them.

use std::sync::OnceLock;

use strum::VariantArray;

use super::bounds::Measure;
use super::catalogue::{Function, Input};
use super::document::{Bound, Measurement, Odd, Point};
use super::formula::{Exact, Formula};
use super::grade::{Oddity, Trial};
use super::inputs::Sampler;
use super::lab::{Answer, Attempt, Lab, Target};
use super::ranges::Digests;
use super::sweep::Survey;
use super::tally::{Counts, Tally, Worst};
use crate::digest::Digest;
use crate::memo::Memo;
use crate::value::ScalarType;

/// How hard to look.
struct Effort {
    random: usize,
    reach: u32,
    rounds: u64,
    /// Inputs in each round of refinement.
    near: usize,
    /// How many of the worst go to the second reference each time. The first cannot tell apart f64
    /// results that are the same number of steps off.
    finalists: usize,
}

const SWEPT: Effort = Effort { random: 1 << 15, reach: 0, rounds: 0, near: 0, finalists: 2 };
const SAMPLED: Effort =
    Effort { random: 1 << 17, reach: 4, rounds: 3, near: 1 << 13, finalists: 64 };
const EVALUATED: Effort =
    Effort { random: 1 << 12, reach: 0, rounds: 1, near: 1 << 10, finalists: 4 };

/// So many results that the first reference puts past the bound are graded again as they are met.
const RECHECKED: usize = 64;

/// A function, the inputs that every build of it is given, and their answers.
pub struct Gauge<'a> {
    pub lab: &'a Lab<'a>,
    pub function: &'a Function,
    formula: &'static Formula,
    pub sample: Vec<Input>,
    references: Vec<f64>,
    /// Whether the sample is every input.
    pub is_whole: bool,
    effort: Effort,
    precise: Memo<Input, Exact>,
    /// The digests of the sample itself.
    listed: OnceLock<Digests>,
}

/// A measurement, and the calls that it names.
pub struct Measured {
    pub measurement: Measurement,
    pub witnesses: Vec<Trial>,
}

impl<'a> Gauge<'a> {
    pub fn new(lab: &'a Lab, function: &'a Function, has_gpu: bool) -> Gauge<'a> {
        let sampler = Sampler::new(function, 0);
        let every = sampler.every();
        let effort = match () {
            _ if every.is_some() || has_gpu && function.is_swept() => SWEPT,
            _ if has_gpu => SAMPLED,
            _ => EVALUATED,
        };
        let (is_whole, formula) = (every.is_some(), function.formula());
        let sample = every
            .unwrap_or_else(|| sampler.sample(&lab.draws(function, effort.random), effort.reach));
        let references =
            sample.iter().map(|input| formula.quick(function.values(*input))).collect();
        let (precise, listed) = Default::default();
        Gauge { lab, function, formula, sample, references, is_whole, effort, precise, listed }
    }

    pub fn digests(&self, answers: impl IntoIterator<Item = Answer>) -> Digests {
        let mut digests = Digests::default();
        for (input, (result, _)) in self.sample.iter().zip(answers) {
            digests.add(self.function.ty, *input, result);
        }
        digests
    }

    /// Grades a build's answers to the sample by the first reference.
    pub fn grade(&self, target: &Target, answers: &[Answer]) -> impl Iterator<Item = Trial> {
        let calls = self.sample.iter().zip(answers).zip(&self.references);
        let grade = |((input, answer), reference): ((&Input, &Answer), &f64)| {
            Trial::new(self.function, &target.rules, *input, *answer, (*reference).into())
        };
        calls.map(grade)
    }

    /// Calls a build on other inputs, and grades it likewise.
    pub fn try_on(&self, target: &Target, inputs: &[Input]) -> Attempt<Vec<Trial>> {
        let grade = |(input, answer): (&Input, Answer)| {
            let reference = self.formula.quick(self.function.values(*input));
            Trial::new(self.function, &target.rules, *input, answer, reference.into())
        };
        Ok(inputs.iter().zip(self.lab.apply(self.function, target, inputs)?).map(grade).collect())
    }

    /// Grades a call again, by the second reference.
    pub fn confirm(&self, target: &Target, trial: &Trial) -> Trial {
        let Trial { input, result, is_inexact, .. } = *trial;
        let exact = self.precise.get(input, || self.formula.precise(self.function.values(input)));
        Trial::new(self.function, &target.rules, input, (result, is_inexact), exact)
    }

    /// The worst results by the first reference, graded by the second.
    fn finalists(&self, target: &Target, worst: &Worst) -> Vec<Trial> {
        worst.all().map(|trial| self.confirm(target, trial)).collect()
    }

    pub fn point(&self, trial: &Trial) -> Point {
        let (ty, has_size) = (self.function.ty, trial.oddity.is_none());
        Point {
            input: self.function.show(trial.input),
            result: ty.show_hex(trial.result),
            expected: ty.show_hex(trial.expected),
            error_ulp: has_size.then_some(trial.error),
            steps: has_size.then_some(trial.steps),
        }
    }

    /// `answers` are the build's to the sample, and `survey` is of all its results, if it was swept.
    pub fn measure(
        &self,
        target: &Target,
        site: &str,
        answers: &[Answer],
        survey: Option<&Survey>,
    ) -> Attempt<Measured> {
        let (function, ty) = (self.function, self.function.ty);
        let (mut tally, mut contradicted) = (Tally::new(ty), None);
        let mut note = |trial: &Trial, worst: &mut Worst| {
            let contradicts =
                |trial: &Trial| survey.is_some_and(|it| it.is_contradicted_by(self.formula, trial));
            if contradicted.is_none() && contradicts(trial) {
                contradicted = contradicts(&self.confirm(target, trial)).then_some(trial.input);
            }
            tally.add(trial);
            worst.add(trial);
        };
        let count = if ty == ScalarType::F64 { self.effort.finalists } else { 3 };
        let (mut worst, mut counts, mut rechecked) = (Worst::new(ty, count), Counts::default(), 0);
        for mut trial in self.grade(target, answers) {
            // Whatever the first reference gets wrong must not be counted, nor crowd out the real thing.
            if trial.is_past() && rechecked < RECHECKED {
                (trial, rechecked) = (self.confirm(target, &trial), rechecked + 1);
            }
            counts.add(&trial);
            note(&trial, &mut worst);
        }
        let mut counts = survey.map_or(counts, Survey::counts);
        if survey.is_some() && target.rules.is_total {
            // The filter holds only arguments in the domain to the bound.
            counts.past += counts.oddities[Oddity::Number as usize];
        }
        let specials = Sampler::new(function, 0).specials();
        let others = [specials.clone(), survey.map(Survey::suspects).unwrap_or_default()].concat();
        let others = self.try_on(target, &others)?;
        let specials = others[..specials.len()].iter().map(|trial| self.point(trial)).collect();
        others.iter().for_each(|trial| note(trial, &mut worst));

        let mut finalists = self.finalists(target, &worst);
        for round in 1..=self.effort.rounds {
            let centres: Vec<Input> =
                Worst::of(ty, 4, &finalists).all().map(|it| it.input).collect();
            let near = Sampler::new(function, round).around(&centres, self.effort.near);
            let mut worst = Worst::new(ty, count);
            self.try_on(target, &near)?.iter().for_each(|trial| note(trial, &mut worst));
            finalists.extend(self.finalists(target, &worst));
        }
        let doubt = survey.and_then(|_| self.doubt(&counts, contradicted));
        let last = Worst::of(ty, 1, &finalists);
        let [worst, most_steps, furthest] = last.firsts();
        let sized =
            |trial: Option<&Trial>| Some(self.point(trial.filter(|it| it.oddity.is_none())?));
        let odd = |(kind, count): (&Oddity, u64)| {
            let example = tally.examples[*kind as usize].filter(|_| count > 0)?;
            Some(Odd { kind: *kind, count, example: self.point(&example) })
        };
        let inputs = (self.formula.name, function.ty, function.own.is_some(), function.spans());
        let listed = || self.listed.get_or_init(|| self.digests(std::iter::repeat((0, false))));
        let listed = survey.is_none().then(listed);
        let measurement = Measurement {
            site: site.to_owned(),
            exhaustive: self.is_whole || survey.is_some() && doubt.is_none(),
            range: function
                .range
                .map(|ends| ends.map(|end| function.ty.show(function.ty.encode_float(end)))),
            inputs: counts.total(),
            inputs_id: Digest::of(&(inputs, listed)).short()[..6].to_owned(),
            confirmed: tally.total,
            worst: sized(worst),
            most_steps: sized(most_steps),
            histogram: counts.histogram,
            oddities: Oddity::VARIANTS.iter().zip(counts.oddities).filter_map(odd).collect(),
            specials,
            bound: self.bound(target, counts.past, furthest),
            curve: tally.curve(&finalists),
            digests: survey
                .map_or_else(|| self.digests(answers.iter().copied()), |survey| survey.digests),
            doubt,
            sweep_seconds: survey.map_or(0.0, |survey| survey.seconds),
        };
        Ok(Measured { measurement, witnesses: finalists })
    }

    /// What shows that the GPU's counts and suspects cannot be relied on.
    fn doubt(&self, counts: &Counts, contradicted: Option<Input>) -> Option<String> {
        let due: u64 = self.function.spans().iter().map(|span| span.end() - span.start() + 1).sum();
        if counts.total() != due {
            return Some(format!("the GPU counted {} of {due} results", counts.total()));
        }
        let input = self.function.show(contradicted?);
        Some(format!(
            "the CPU contradicts the GPU's filter at {input}, so it may have missed a worse result"
        ))
    }

    fn bound(&self, target: &Target, past: u64, furthest: Option<&Trial>) -> Option<Bound> {
        let text = target.rules.describe()?;
        let furthest = furthest.filter(|trial| trial.share > 0.0);
        let measured = furthest.map_or("0 ulp".to_owned(), |trial| {
            match (trial.oddity, target.rules.limit(self.function.values(trial.input)).measure) {
                (Some(oddity), _) => oddity.to_string(),
                (_, Measure::Steps) => format!("{} ulp", trial.steps),
                (_, Measure::Absolute) => format!("abs {:.3e}", trial.measured),
                (_, Measure::Relative) => format!("rel {:.3e}", trial.measured),
            }
        });
        Some(Bound {
            text,
            // Only the second reference may say that there is any, and refinement may find the first.
            past: if furthest.is_some_and(Trial::is_past) { past.max(1) } else { 0 },
            furthest: furthest.map(|trial| self.point(trial)),
            measured,
            is_inexact: furthest.is_some_and(|trial| trial.is_inexact),
        })
    }
}
