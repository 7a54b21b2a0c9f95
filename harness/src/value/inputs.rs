//! Generated inputs. Snapshots depend on these sequences, so they must never change.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

use super::{Array, ScalarType};

/// Gives any element of an input from its index. Floats are held as the bits of an f64.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Rule {
    Steps { start: u64, step: u64 },
    FloatSteps { start: u64, step: u64 },
    Random { seed: u64, least: u64, span: u64 },
    RandomFloats { seed: u64, min: u64, max: u64 },
    Edges { repeat: usize },
    Mixed { operand: usize },
}

impl Rule {
    pub fn elements(self, ty: ScalarType, len: usize) -> impl Fn(usize) -> u64 + Sync {
        let (table, real) = (edge_table(ty), f64::from_bits);
        move |index| match self {
            Rule::Steps { start, step } => start.wrapping_add(step.wrapping_mul(index as u64)),
            Rule::FloatSteps { start, step } => {
                ty.encode_float(real(start) + index as f64 * real(step))
            }
            Rule::Random { seed, least, span } => {
                let offset = (u128::from(draw(seed, index)) * (u128::from(span) + 1)) >> 64;
                least.wrapping_add(offset as u64)
            }
            Rule::RandomFloats { seed, min, max } => {
                let (min, max) = (real(min), real(max));
                let share = (draw(seed, index) >> 11) as f64 / (1u64 << 53) as f64;
                ty.encode_float((min * (1.0 - share) + max * share).clamp(min, max))
            }
            Rule::Edges { repeat } => table[index / repeat % EDGE_COUNT],
            Rule::Mixed { operand } => match index.checked_sub(len.min(MIXED_LEN) / 2) {
                None => table[paired_edge(operand, index)],
                Some(row) => of_any_size(ty, [0, 1].map(|at| draw(operand as u64, 2 * row + at))),
            },
        }
    }
}

/// Number `index` of SplitMix64's sequence from `seed`. Its state only counts, in steps of a constant.
fn draw(seed: u64, index: usize) -> u64 {
    const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
    SplitMix64::seed_from_u64(seed.wrapping_add(STEP.wrapping_mul(index as u64))).next_u64()
}

/// One element, `len` times.
pub fn fill(ty: ScalarType, len: usize, bits: u64) -> Array {
    Array::from_rule(ty, len, Rule::Steps { start: bits, step: 0 })
}

/// `start`, `start + step` and so on. Integer types need whole numbers that stay in range.
pub fn range(ty: ScalarType, len: usize, start: &str, step: &str) -> Result<Array, String> {
    if ty.is_float() {
        let (start, step) = (ScalarType::F64.parse(start)?, ScalarType::F64.parse(step)?);
        return Ok(Array::from_rule(ty, len, Rule::FloatSteps { start, step }));
    }
    let start = ty.to_integer(ty.parse(start)?);
    let step = ScalarType::I64.to_integer(ScalarType::I64.parse(step)?);
    ty.encode_integer(start + len.saturating_sub(1) as i128 * step)?;
    Ok(Array::from_rule(ty, len, Rule::Steps { start: start as u64, step: step as u64 }))
}

/// Uniform values between `bounds`, both included. Without bounds, uniform bit patterns.
pub fn random(
    ty: ScalarType,
    len: usize,
    seed: u64,
    bounds: Option<(&str, &str)>,
) -> Result<Array, String> {
    let backwards = || Err("`min` must not be above `max`, and both must be finite".to_owned());
    let (least, most) = match bounds {
        Some((min, max)) if ty.is_float() => {
            let (min, max) = (ty.to_f64(ty.parse(min)?), ty.to_f64(ty.parse(max)?));
            if !(min.is_finite() && max.is_finite() && min <= max) {
                return backwards();
            }
            let (min, max) = (min.to_bits(), max.to_bits());
            return Ok(Array::from_rule(ty, len, Rule::RandomFloats { seed, min, max }));
        }
        Some((min, max)) => (ty.to_integer(ty.parse(min)?), ty.to_integer(ty.parse(max)?)),
        None => ty.bounds(),
    };
    if least > most {
        return backwards();
    }
    let rule = Rule::Random { seed, least: least as u64, span: (most - least) as u64 };
    Ok(Array::from_rule(ty, len, rule))
}

/// How many edge values every type has, so that buffers of different types line up.
pub const EDGE_COUNT: usize = 32;

/// The type's edge values, each `repeat` times in a row, cycled to `len`. Buffers that repeat
/// 1, 32 and 1,024 times hold every combination between them.
pub fn edges(ty: ScalarType, len: usize, repeat: usize) -> Array {
    Array::from_rule(ty, len, Rule::Edges { repeat })
}

/// The length at which [`mixed`] holds every pair of edge values.
pub const MIXED_LEN: usize = 2 * EDGE_COUNT * EDGE_COUNT;

/// Inputs for operand number `operand` of an operation: edge values in the first half, in an order
/// that pairs them with every edge value of operand 0, and then random values of every size.
pub fn mixed(ty: ScalarType, len: usize, operand: usize) -> Array {
    Array::from_rule(ty, len, Rule::Mixed { operand })
}

fn paired_edge(operand: usize, row: usize) -> usize {
    let turn =
        if operand == 0 { 0 } else { (2 * operand - 1) * (row / EDGE_COUNT) + 7 * (operand - 1) };
    (row + turn) % EDGE_COUNT
}

/// Uniform bits are nearly always huge as integers, and huge or tiny as floats.
fn of_any_size(ty: ScalarType, [bits, choice]: [u64; 2]) -> u64 {
    let size = choice >> 8;
    match ty {
        ScalarType::Bool => bits & 1,
        _ if choice.is_multiple_of(4) => bits,
        _ if ty.is_float() => {
            ty.encode_float(bits as i64 as f64 / (1u128 << (55 + size % 12)) as f64)
        }
        _ => (bits as i64 >> (63 - size % (8 * ty.size() as u64))) as u64,
    }
}

fn edge_table(ty: ScalarType) -> Vec<u64> {
    let table = if ty.is_float() { float_edges(ty) } else { integer_edges(ty) };
    let mask = if ty == ScalarType::Bool { 1 } else { ty.mask() };
    table.into_iter().map(|bits| bits & mask).collect()
}

fn integer_edges(ty: ScalarType) -> Vec<u64> {
    let (width, top) = (8 * ty.size() as u64, ty.sign_bit());
    let middle = 1 << (width / 2);
    let small = [0, 1, 2, 3, 7, 10, width - 1, width, width + 1];
    let halves = [middle / 2 - 1, middle / 2, middle - 1, middle, middle + 1];
    let large = [top / 2 - 1, top / 2, top - 2, top - 1, top, top + 1, top + top / 2];
    let negated = [1, 2, 3, 7, width, middle / 2, middle].map(u64::wrapping_neg);
    let patterns = [0x55, 0xaa, 0x80, 0x7f].map(|byte| u64::from_le_bytes([byte; 8]));
    [&small[..], &halves, &large, &negated, &patterns].concat()
}

fn float_edges(ty: ScalarType) -> Vec<u64> {
    let least_normal = 1 << ty.fraction_bits();
    let (one, infinity) = (ty.encode_float(1.0), ty.encode_float(f64::INFINITY));
    let magnitudes = [
        0,
        one,
        1,
        least_normal - 1,
        least_normal,
        infinity - 1,
        infinity,
        infinity | (least_normal >> 1),
        one - 1,
        one + 1,
        ty.encode_float(0.1),
        ty.encode_float(0.5),
        ty.encode_float(1.5),
        ty.encode_float(2.5),
        ty.encode_float(std::f64::consts::PI),
        // From here on the type holds only whole numbers.
        ty.encode_float(least_normal as f64),
    ];
    magnitudes.into_iter().flat_map(|bits| [bits, bits | ty.sign_bit()]).collect()
}
