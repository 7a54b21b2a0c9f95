//! Runs an f32 function on every input, and lets the GPU count and pick out the worst.

use strum::VariantArray;

use super::bounds::Rules;
use super::catalogue::{Function, Input};
use super::formula::Formula;
use super::grade::{BUCKETS, Oddity, Trial};
use super::lab::{Attempt, BLOCK, Lab, Target, word, words};
use super::ranges::Digests;
use super::tally::Counts;
use crate::build::Image;
use crate::execute::{Batch, Output};
use crate::suite::Argument;

use crate::value::ScalarType::{F32, U32, U64};

/// Inputs for each thread.
const EACH: u32 = 64;
/// The judge reads ahead, past the last result.
const SLACK: u32 = 2 * BLOCK;
/// A band is the inputs of one sign and exponent.
const BAND_BITS: u32 = 23;
const BANDS: usize = 512;
const FRACTION: u64 = (1 << BAND_BITS) - 1;
/// The judge's `Band`: its keys, and then its counts.
const KEYS: usize = 8;
const WORDS: usize = KEYS + 16;
/// A sweep may take this many times as long as a list of inputs.
const PATIENCE: u32 = 60;

/// What the GPU says of one build, or of the change between two.
pub struct Survey {
    /// The judge's words for each band.
    bands: Vec<[u64; WORDS]>,
    pub digests: Digests,
    pub seconds: f64,
}

impl Survey {
    fn sum(&self, count: usize) -> u64 {
        self.bands.iter().map(|band| band[KEYS + count]).sum()
    }

    pub fn counts(&self) -> Counts {
        Counts {
            histogram: std::array::from_fn(|bucket| self.sum(bucket)),
            oddities: std::array::from_fn(|oddity| self.sum(BUCKETS.len() + oddity)),
            past: self.sum(BUCKETS.len() + Oddity::VARIANTS.len()),
        }
    }

    /// For a change: how many results changed, and how many of those for the better and the worse.
    pub fn changes(&self) -> [u64; 3] {
        std::array::from_fn(|count| self.sum(count))
    }

    /// The inputs that are the worst of their band in some way.
    pub fn suspects(&self) -> Vec<Input> {
        let named = |(band, words): (u64, &[u64; WORDS])| {
            let keys = words[..KEYS].iter().filter(|key| **key != 0);
            keys.map(|key| [band << BAND_BITS | !key & FRACTION; 2]).collect::<Vec<_>>()
        };
        let mut suspects: Vec<Input> = (0..).zip(&self.bands).flat_map(named).collect();
        suspects.sort_unstable();
        suspects.dedup();
        suspects
    }

    /// Whether the CPU's grade of a result shows that the filter misjudged its band.
    pub fn is_contradicted_by(&self, formula: &Formula, trial: &Trial) -> bool {
        let band = &self.bands[(trial.input[0] >> BAND_BITS) as usize];
        let oddities = &band[KEYS + BUCKETS.len()..];
        let worst = f64::from_bits(band[0] & !FRACTION);
        // The twin's own error can put it on the other side of a power of two, where ULPs double.
        let slack = if trial.expected & FRACTION == 0 { 2.02 } else { 1.01 };
        let exceeds = |a: f64, b: f64| a > b * slack + 0.001;
        // The error of a Bessel function's twin is absolute, so beside a zero it has few right digits.
        let [x, value] = [trial.input[0], trial.expected].map(|bits| F32.to_f64(bits).abs());
        let waves = x >= 8.0 && matches!(formula.name, "j0" | "j1" | "y0" | "y1");
        let is_named = band[0] != 0 && (band[0] ^ trial.input[0]) & FRACTION == FRACTION;
        match trial.oddity {
            Some(oddity) => oddities[oddity as usize] == 0,
            None if waves && value * x.sqrt() < 1e-5 => false,
            None => exceeds(trial.error, worst) || is_named && exceeds(worst, trial.error),
        }
    }
}

pub struct Sweeper<'a> {
    pub lab: &'a Lab<'a>,
    pub function: &'a Function,
    pub judge: &'a Image,
}

/// As the judge's `Rules`.
fn encode(rules: &Rules) -> Argument {
    let rule_words = rules.rules.iter().flat_map(|rule| {
        let numbers = [rule.ends[0], rule.ends[1], rule.limit.most, rule.limit.slope];
        numbers.map(f64::to_bits).into_iter().chain([rule.limit.measure as u64])
    });
    Argument::Bytes(rule_words.chain([rules.flushes.into()]).flat_map(u64::to_le_bytes).collect())
}

fn digests(sums: &Output) -> Digests {
    let mut digests = Digests::default();
    for (band, sum) in (0..).zip(words(sums)) {
        digests.add_sum(F32, band << BAND_BITS, sum as u32);
    }
    digests
}

impl Sweeper<'_> {
    /// Inputs in one launch: few enough to stay far from a watchdog's limit. A user's function may
    /// be much slower than any of the library's.
    fn chunk(&self) -> u32 {
        if self.function.own.is_some() { 1 << 22 } else { 1 << 26 }
    }

    /// For each launch, its grid and the last four arguments of both kernels.
    fn launches(&self) -> Vec<([u32; 2], [Argument; 4])> {
        let (chunk, mut launches) = (self.chunk(), Vec::new());
        for span in self.function.spans() {
            let (from, to) = (*span.start() as u32, *span.end() as u32);
            let (width, start) = (BLOCK * EACH, from - from % (BLOCK * EACH));
            launches.extend((start..=to).step_by(chunk as usize).map(|first| {
                (
                    [(to - first).min(chunk - 1) / width + 1, BLOCK],
                    [first, from, to, EACH].map(word),
                )
            }));
        }
        launches
    }

    /// The digests alone, which take a fraction of the time, and that time.
    pub fn digest(&self, target: &Target) -> Attempt<(Digests, f64)> {
        let mut batch = Batch::new(self.lab.timeout * PATIENCE);
        let pointers = [Argument::Null, Argument::Null, batch.output("sums", U32, BANDS)];
        for (shape, run) in self.launches() {
            batch.launch(
                target.image,
                &self.function.kernel(),
                shape,
                &[&pointers[..], &run].concat(),
            );
        }
        let (outputs, seconds) = self.lab.run(batch, &[target], None)?;
        Ok((digests(&outputs["sums"]), seconds))
    }

    /// Surveys one build or two, which share the cost of the twin. If it `compares` them, the last
    /// survey is of their change.
    pub fn survey(&self, targets: &[&Target], compares: bool) -> Attempt<Vec<Survey>> {
        let mut batch = Batch::new(self.lab.timeout * PATIENCE);
        let sides = [0, targets.len() - 1];
        let [rules_a, rules_b] = sides.map(|side| encode(&targets[side].rules));
        let launches = self.launches();
        let blocks = launches.iter().map(|([grid, _], _)| *grid).max().unwrap_or(0);
        let bands = batch.output("bands", U64, 3 * BANDS * WORDS);
        let pointers: Vec<[Argument; 3]> = (0..targets.len())
            .map(|side| {
                let results = batch.scratch(4 * (blocks * BLOCK * EACH + SLACK) as usize);
                [Argument::Null, results, batch.output(&side.to_string(), U32, BANDS)]
            })
            .collect();
        let [a, b] = sides.map(|side| pointers[side][1].clone());
        let judged = [a, b, rules_a, rules_b, bands, word(compares.into())];
        let (kernel, judge) = (self.function.kernel(), self.function.judge());
        for (shape, run) in launches {
            for (target, pointers) in targets.iter().zip(&pointers) {
                batch.launch(target.image, &kernel, shape, &[&pointers[..], &run].concat());
            }
            batch.launch(self.judge, &judge, shape, &[&judged[..], &run].concat());
        }

        let (outputs, seconds) = self.lab.run(batch, targets, Some(self.judge))?;
        let bands = words(&outputs["bands"]);
        let survey = |side: usize| Survey {
            bands: bands.as_chunks().0.iter().skip(side).step_by(3).copied().collect(),
            digests: outputs.get(&side.to_string()).map(digests).unwrap_or_default(),
            seconds: seconds / targets.len() as f64,
        };
        Ok((0..targets.len()).chain(compares.then_some(2)).map(survey).collect())
    }
}
