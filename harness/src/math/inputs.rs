//! Where a function is tried, unless that is everywhere. Snapshots depend on these sequences.

use std::f64::consts::{FRAC_PI_4, LN_2, SQRT_2};
use std::ops::RangeInclusive;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use super::catalogue::{Function, Input};
use crate::value::{ScalarType, inputs};

/// A function with no more inputs than this is tried on all of them, even by the PTX executor.
const FEW: u64 = 1 << 16;

pub struct Sampler<'a> {
    function: &'a Function,
    ty: ScalarType,
    is_unary: bool,
    spans: Vec<RangeInclusive<u64>>,
    random: SplitMix64,
}

impl<'a> Sampler<'a> {
    pub fn new(function: &'a Function, seed: u64) -> Sampler<'a> {
        let (spans, random) = (function.spans(), SplitMix64::seed_from_u64(seed));
        Sampler { function, ty: function.ty, is_unary: function.arity() == 1, spans, random }
    }

    /// Every input, if they are few.
    pub fn every(&self) -> Option<Vec<Input>> {
        let is_few = |span: &RangeInclusive<u64>| span.end() - span.start() < FEW;
        let all = || self.spans.iter().cloned().flatten().map(|bits| [bits; 2]).collect();
        (self.is_unary && self.spans.iter().all(is_few)).then(all)
    }

    /// NaN, infinities, zeros and subnormals, and a few numbers if their answer is one of those.
    pub fn specials(&self) -> Vec<Input> {
        let [zero, one, two, infinity, nan] =
            [0.0, 1.0, 2.0, f64::INFINITY, f64::NAN].map(|value| self.ty.encode_float(value));
        let signed = [zero, 1, one, two, infinity - 1, infinity]
            .into_iter()
            .flat_map(|bits| [bits, bits | self.ty.sign_bit()]);
        let is_special = |input: &Input| {
            let answer = self.function.formula().quick(self.function.values(*input));
            let ordinary = 1 << self.ty.fraction_bits()..infinity;
            [input[0], self.ty.encode_float(answer)]
                .iter()
                .any(|bits| !ordinary.contains(&(bits & !self.ty.sign_bit())))
        };
        self.within(signed.chain([nan]).map(|bits| [bits; 2]).filter(is_special))
    }

    /// Random inputs, in order. They depend only on the function's type, arity and range.
    pub fn draws(&mut self, count: usize) -> Vec<Input> {
        let mut draws: Vec<Input> =
            (0..count).map(|_| self.arguments(|sampler, _| sampler.draw())).collect();
        draws.sort_unstable();
        draws
    }

    /// Edge values, the neighbours of landmarks out to `4^reach` steps, and `draws`.
    pub fn sample(&self, draws: &[Input], reach: u32) -> Vec<Input> {
        let ends = self.spans.iter().flat_map(|span| [*span.start(), *span.end()]);
        let edges: Vec<u64> =
            inputs::edges(self.ty, inputs::EDGE_COUNT, 1).iter().chain(ends).collect();
        let mut sample = if self.is_unary {
            let offsets: Vec<i64> = (0..=reach)
                .flat_map(|power| [4i64.pow(power), -(4i64.pow(power))])
                .chain([0])
                .collect();
            let landmarks = self.landmarks().into_iter().chain(self.turns()).chain(edges);
            let near = landmarks.flat_map(|bits| offsets.iter().map(move |offset| (bits, *offset)));
            self.within(near.map(|(bits, offset)| [self.moved(bits, offset); 2]))
        } else {
            self.within(edges.iter().flat_map(|x| edges.iter().map(|y| [*x, *y])))
        };
        sample.sort_unstable();
        sample.extend_from_slice(draws);
        // This sort merges the two runs.
        sample.sort();
        sample.dedup();
        sample
    }

    /// Inputs at every distance from `centres`, up to a good part of a binade.
    pub fn around(&mut self, centres: &[Input], count: usize) -> Vec<Input> {
        let near = |centre: &Input| {
            self.arguments(|sampler, index| {
                let width = 2 + sampler.below(u64::from(sampler.ty.fraction_bits()) - 2);
                let offset = sampler.random.next_u64() as i64 >> (64 - width);
                sampler.moved(centre[index], offset)
            })
        };
        let near: Vec<Input> = centres.iter().cycle().take(count).map(near).collect();
        self.within(near)
    }

    fn arguments(&mut self, mut draw: impl FnMut(&mut Self, usize) -> u64) -> Input {
        let x = draw(self, 0);
        [x, if self.is_unary { x } else { draw(self, 1) }]
    }

    fn holds(&self, bits: u64) -> bool {
        self.spans.iter().any(|span| span.contains(&bits))
    }

    fn within(&self, inputs: impl IntoIterator<Item = Input>) -> Vec<Input> {
        inputs.into_iter().filter(|input| input.iter().all(|bits| self.holds(*bits))).collect()
    }

    fn moved(&self, bits: u64, offset: i64) -> u64 {
        bits.wrapping_add_signed(offset) & self.ty.mask()
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.random.next_u64() % limit
    }

    /// Uniform bits are nearly always huge or tiny, so most draws are of everyday sizes.
    fn draw(&mut self) -> u64 {
        let fraction = self.random.next_u64() as i64 as f64 / 2f64.powi(63);
        let sized = |exponent: i32| (1.0 + fraction.abs()).copysign(fraction) * 2f64.powi(exponent);
        let value = match self.below(8) {
            0 => self.ty.to_f64(self.random.next_u64() & self.ty.mask()),
            1 => 1.0 + fraction / 2f64.powi(self.below(self.ty.fraction_bits().into()) as i32),
            2 if !self.is_unary => (fraction * 64.0).round(),
            2 => fraction * 32.0,
            3 => sized(self.below(96) as i32 - 40),
            _ => sized(self.below(16) as i32 - 6),
        };
        let bits = self.ty.encode_float(if value.is_nan() { f64::NAN } else { value });
        match self.function.range {
            Some([low, high]) if !self.holds(bits) => {
                let even = self.ty.encode_float(low + (high - low) * fraction.abs());
                let side = self.below(self.spans.len() as u64) as usize;
                let (from, to) = self.spans[side].clone().into_inner();
                if fraction > 0.0 && self.holds(even) {
                    even
                } else {
                    from + self.below(to - from + 1)
                }
            }
            _ => bits,
        }
    }

    /// Where implementations reduce their argument differently, or change their method.
    fn landmarks(&self) -> Vec<u64> {
        let multiples = (1..=64).map(f64::from).chain((7..=64).map(|power| 2f64.powi(power)));
        let reduced =
            multiples.flat_map(|k| [FRAC_PI_4, LN_2 / 2.0, 0.25, 1.0].map(|unit| k * unit));
        let binades =
            (-64..=64).flat_map(|power| [1.0, SQRT_2].map(|unit| unit * 2f64.powi(power)));
        let values = reduced.chain(binades).flat_map(|value| [value, -value]);
        values.map(|value| self.ty.encode_float(value)).collect()
    }

    /// Its zeros and poles, the ends of its domain, and where it overflows and underflows.
    fn turns(&self) -> Vec<u64> {
        let (ty, formula) = (self.ty, self.function.formula());
        let kind = |bits: u64| {
            let result = ty.encode_float(formula.quick([ty.to_f64(bits); 2]));
            let is_subnormal = (result & !ty.sign_bit()) >> ty.fraction_bits() == 0;
            let value = ty.to_f64(result);
            (!value.is_nan()).then_some((
                value < 0.0,
                value == 0.0,
                value.is_infinite(),
                is_subnormal,
            ))
        };
        let fine = (0..512).map(|step| f64::from(step) / 8.0);
        let coarse = (6..1024).map(|power| 2f64.powi(power));
        let mut grid: Vec<u64> = fine.chain(coarse).map(|value| ty.encode_float(value)).collect();
        grid.dedup();
        let mut turns = Vec::new();
        for (pair, sign) in grid.windows(2).flat_map(|pair| [(pair, 0), (pair, ty.sign_bit())]) {
            let (mut low, mut high) = (pair[0] | sign, pair[1] | sign);
            let start = kind(low);
            if start != kind(high) {
                while high - low > 1 {
                    let middle = low.midpoint(high);
                    *(if kind(middle) == start { &mut low } else { &mut high }) = middle;
                }
                turns.push(high);
            }
        }
        turns
    }
}
