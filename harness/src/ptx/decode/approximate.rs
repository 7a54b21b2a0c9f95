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

/// The reciprocal of a huge divisor is subnormal, and is flushed.
fn divide_by_reciprocal(a: f64, b: f64) -> f64 {
    if b.abs() > 2f64.powi(126) { a * 0f64.copysign(b) } else { a / b }
}

/// Gives the true value, which the hardware only comes near.
pub fn approximation(opcode: &str, ty: Type, mode: Mode) -> Decoded<Rule> {
    let function: fn(f64, f64) -> f64 = match opcode {
        "div" => divide_by_reciprocal,
        "div.full" => |a, b| a / b,
        "rcp" => |a, _| a.recip(),
        "sqrt" => |a, _| a.sqrt(),
        "rsqrt" => |a, _| a.sqrt().recip(),
        "sin" => |a, _| reduce(a).sin(),
        "cos" => |a, _| reduce(a).cos(),
        "tanh" => |a, _| a.tanh(),
        "lg2" => |a, _| a.log2(),
        "ex2" => |a, _| a.exp2(),
        _ => return Err(Problem::Unsupported),
    };
    // The flushing forms for doubles work on the upper word alone.
    let kept = if mode.format == Format::F64 && mode.flush { !0 << 32 } else { !0 };
    let value = move |bits| mode.format.to_f64(mode.input(bits & kept));
    let apply =
        move |[a, b, ..]: [u64; 4]| mode.write(Real::from_f64(function(value(a), value(b)))) & kept;
    Ok(Rule::new(move |operands| ty.map(operands, apply)).approximate())
}
