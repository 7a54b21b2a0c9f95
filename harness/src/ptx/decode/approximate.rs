//! Instructions that the hardware answers from tables.

use std::f64::consts::TAU;

use super::super::real::{Format, Real, Rounding};
use super::super::rule::Rule;
use super::super::types::Type;
use super::mode::Mode;
use super::{Decoded, Problem};

/// The hardware turns an angle into revolutions in single precision, which decides what it gives
/// for a large one.
fn reduce(angle: f64) -> f64 {
    let turns = Real::from_f64(angle * f64::from((1.0 / TAU) as f32));
    Format::F32.to_f64(Format::F32.encode(turns, Rounding::Zero)) % 1.0 * TAU
}

/// The number of operands, and a rule for the true value, which the hardware only comes near.
pub fn approximation(opcode: &str, ty: Type, mode: Mode) -> Decoded<(usize, Rule)> {
    let (operands, function): (_, fn(f64, f64) -> f64) = match opcode {
        // It multiplies by a reciprocal, which is flushed when it is subnormal.
        "div" => (2, |a, b| {
            if b.abs() > 2f64.powi(126) {
                a * 0f64.copysign(b)
            } else {
                a / b
            }
        }),
        "div.full" => (2, |a, b| a / b),
        "rcp" => (1, |a, _| a.recip()),
        "sqrt" => (1, |a, _| a.sqrt()),
        "rsqrt" => (1, |a, _| a.sqrt().recip()),
        "sin" => (1, |a, _| reduce(a).sin()),
        "cos" => (1, |a, _| reduce(a).cos()),
        "tanh" => (1, |a, _| a.tanh()),
        "lg2" => (1, |a, _| a.log2()),
        "ex2" => (1, |a, _| a.exp2()),
        _ => return Err(Problem::Unsupported),
    };
    // The flushing forms for doubles work on the upper word alone.
    let kept = if mode.format == Format::F64 && mode.flush {
        !0 << 32
    } else {
        !0
    };
    let value = move |bits| mode.format.to_f64(mode.input(bits & kept));
    let apply =
        move |[a, b, ..]: [u64; 4]| mode.write(Real::from_f64(function(value(a), value(b)))) & kept;
    Ok((
        operands,
        Rule::new(move |operands| ty.map(operands, apply)).approximate(),
    ))
}
