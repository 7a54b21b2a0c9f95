//! Generated inputs. Snapshots depend on these sequences, so they must never change.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use super::{Array, ScalarType};

/// `start`, `start + step` and so on. Integer types need whole numbers that stay in range.
pub fn range(ty: ScalarType, len: usize, start: &str, step: &str) -> Result<Array, String> {
    if ty.is_float() {
        let (start, step) = (real(start)?, real(step)?);
        let elements = (0..len).map(|index| ty.encode_float(start + index as f64 * step));
        return Ok(Array::from_bits(ty, elements));
    }
    let start = ty.to_integer(ty.parse(start)?);
    let step = ScalarType::I64.to_integer(ScalarType::I64.parse(step)?);
    let at = |index: usize| start + index as i128 * step;
    ty.encode_integer(at(len.saturating_sub(1)))?;
    Ok(Array::from_bits(ty, (0..len).map(|index| at(index) as u64)))
}

/// Uniform values between `bounds`, both included. Without bounds, uniform bit patterns.
pub fn random(
    ty: ScalarType,
    len: usize,
    seed: u64,
    bounds: Option<(&str, &str)>,
) -> Result<Array, String> {
    let mut generator = SplitMix64::seed_from_u64(seed);
    let draws = (0..len).map(|_| generator.next_u64());
    let backwards = || Err("`min` must not be above `max`, and both must be finite".to_owned());
    let (least, most) = match bounds {
        Some((min, max)) if ty.is_float() => {
            let (min, max) = (ty.to_f64(ty.parse(min)?), ty.to_f64(ty.parse(max)?));
            if !(min.is_finite() && max.is_finite() && min <= max) {
                return backwards();
            }
            let between = |draw: u64| {
                let share = (draw >> 11) as f64 / (1u64 << 53) as f64;
                ty.encode_float((min * (1.0 - share) + max * share).clamp(min, max))
            };
            return Ok(Array::from_bits(ty, draws.map(between)));
        }
        Some((min, max)) => (ty.to_integer(ty.parse(min)?), ty.to_integer(ty.parse(max)?)),
        None => ty.bounds(),
    };
    if least > most {
        return backwards();
    }
    let count = (most - least + 1) as u128;
    let between = |draw: u64| (least + ((u128::from(draw) * count) >> 64) as i128) as u64;
    Ok(Array::from_bits(ty, draws.map(between)))
}

/// How many edge values every type has, so that buffers of different types line up.
pub const EDGE_COUNT: usize = 32;

/// The type's edge values, each `repeat` times in a row, cycled to `len`. Buffers that repeat
/// 1, 32 and 1,024 times hold every combination between them.
pub fn edges(ty: ScalarType, len: usize, repeat: usize) -> Array {
    let table = edge_table(ty);
    Array::from_bits(ty, (0..len).map(|index| table[index / repeat % EDGE_COUNT]))
}

/// The length at which [`mixed`] holds every pair of edge values.
pub const MIXED_LEN: usize = 2 * EDGE_COUNT * EDGE_COUNT;

/// Inputs for operand number `operand` of an operation: edge values in the first half, in an order
/// that pairs them with every edge value of operand 0, and then random values of every size.
pub fn mixed(ty: ScalarType, len: usize, operand: usize) -> Array {
    let table = edge_table(ty);
    let edge_rows = len.min(MIXED_LEN) / 2;
    let edge = |row: usize| {
        let turn = if operand == 0 {
            0
        } else {
            (2 * operand - 1) * (row / EDGE_COUNT) + 7 * (operand - 1)
        };
        table[(row + turn) % EDGE_COUNT]
    };
    let mut generator = SplitMix64::seed_from_u64(operand as u64);
    let draw = |_| {
        let (bits, choice) = (generator.next_u64(), generator.next_u64());
        let size = choice >> 8;
        // Uniform bits are nearly always huge as integers, and huge or tiny as floats.
        match ty {
            ScalarType::Bool => bits & 1,
            _ if choice.is_multiple_of(4) => bits,
            _ if ty.is_float() => {
                ty.encode_float(bits as i64 as f64 / 2f64.powi(55 + (size % 12) as i32))
            }
            _ => (bits as i64 >> (63 - size % (8 * ty.size() as u64))) as u64,
        }
    };
    Array::from_bits(ty, (0..edge_rows).map(edge).chain((edge_rows..len).map(draw)))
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

fn real(text: &str) -> Result<f64, String> {
    ScalarType::F64.parse(text).map(f64::from_bits)
}
