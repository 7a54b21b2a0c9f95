//! Finds a value on which a suspect is contradicted twice over. Pure.

use crate::execute::{Output, Outputs};
use crate::judge::output;
use crate::suite::Case;
use crate::value::{Array, ScalarType, Value};

/// What the code may be allowed, though the executor counts it as exact.
#[derive(Clone, Copy, Default)]
pub(super) struct Leeway {
    /// It does float arithmetic, so an integer may hold a NaN's bits, which are open.
    pub nan_bits: bool,
    /// It calls the maths library, which the compiler may replace by its own arithmetic.
    pub library: bool,
}

/// The first exact value on which `suspect` differs from `trusted` while one of `seconds` agrees with
/// that, as its place and the two values.
pub(super) fn contradiction(
    case: &Case,
    suspect: &Outputs,
    trusted: &Outputs,
    seconds: &[&Outputs],
    leeway: Leeway,
) -> Option<[String; 3]> {
    trusted.keys().chain(suspect.keys()).find_map(|name| {
        let (got, want) = (output(case, suspect, name)?, output(case, trusted, name)?);
        let others: Vec<Output> = seconds.iter().filter_map(|outputs| output(case, outputs, name)).collect();
        let is_exact = |index| !got.is_inexact(index) && !want.is_inexact(index);
        match (&*got.value, &*want.value) {
            (Value::Array(a), Value::Array(b)) if (a.ty(), a.len()) == (b.ty(), b.len()) => {
                let agrees = |other: &Output, index| matches!(&*other.value, Value::Array(c) if c.len() == b.len() && is_same(b, c, index));
                let index = (0..a.len()).find(|&index| {
                    is_exact(index)
                        && !is_same(a, b, index)
                        && !leeway.covers(a.ty(), a.get(index), b.get(index))
                        && others.iter().any(|other| agrees(other, index))
                })?;
                Some([format!("{name}[{index}]"), a.ty().show(a.get(index)), b.ty().show(b.get(index))])
            }
            (Value::Text(a), Value::Text(b)) if is_exact(0) && !leeway.library && got.digest != want.digest && others.iter().any(|other| other.digest == want.digest) => {
                let (line, (a, b)) = a.lines().zip(b.lines()).enumerate().find(|(_, (a, b))| a != b)?;
                Some([format!("{name} line {}", line + 1), format!("{a:.200?}"), format!("{b:.200?}")])
            }
            _ => None,
        }
    })
}

fn is_same(a: &Array, b: &Array, index: usize) -> bool {
    let is_nan =
        |array: &Array| array.ty().is_float() && array.ty().to_f64(array.get(index)).is_nan();
    a.get(index) == b.get(index) || (is_nan(a) && is_nan(b))
}

impl Leeway {
    fn covers(self, ty: ScalarType, a: u64, b: u64) -> bool {
        if ty.is_float() {
            let (a, b) = (ty.to_f64(a), ty.to_f64(b));
            return self.library && (a - b).abs() <= 0.01 * b.abs();
        }
        let floats = [ScalarType::F16, ScalarType::Bf16, ScalarType::F32, ScalarType::F64];
        let both_nan = |float: &ScalarType| {
            float.size() == ty.size() && float.to_f64(a).is_nan() && float.to_f64(b).is_nan()
        };
        // One step of a float can become any difference in an integer.
        self.library || self.nan_bits && floats.iter().any(both_nan)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_witness_is_exact_and_seconded() {
        let case = crate::testing::case("[buffers.out]\ntype = \"u32\"\nlen = 2");
        let run = |values: [u64; 2], inexact: &[bool]| {
            let output = Output::new(Value::Array(Array::from_bits(ScalarType::U32, values)));
            Outputs::from([("out".to_owned(), Output { inexact: inexact.to_vec(), ..output })])
        };
        let place = |suspect, trusted: Outputs, second, nan_bits| {
            let leeway = Leeway { nan_bits, library: false };
            contradiction(&case, &run(suspect, &[]), &trusted, &[&run(second, &[])], leeway)
                .map(|[place, ..]| place)
        };
        assert_eq!(place([8, 9], run([1, 2], &[]), [1, 2], false).unwrap(), "out[0]");
        assert_eq!(place([8, 9], run([1, 2], &[true, false]), [1, 2], false).unwrap(), "out[1]");
        assert_eq!(place([8, 9], run([1, 2], &[]), [8, 7], false), None);
        let nans = [0x7fff_ffff, 2];
        assert_eq!(place([0x7fc0_0001, 2], run(nans, &[]), nans, true), None);
    }
}
