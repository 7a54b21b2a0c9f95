//! Correctly rounded functions, for a case to name as its right answer.

use std::cmp::Ordering;

use super::{Array, ScalarType};

enum Function {
    Unary(fn(f32) -> f32, fn(f64) -> f64),
    Binary(fn(f32, f32) -> f32, fn(f64, f64) -> f64),
}

use Function::{Binary, Unary};

const FUNCTIONS: &[(&str, Function)] = &[
    ("acos", Unary(pxfm::f_acosf, pxfm::f_acos)),
    ("acosh", Unary(pxfm::f_acoshf, pxfm::f_acosh)),
    ("asin", Unary(pxfm::f_asinf, pxfm::f_asin)),
    ("asinh", Unary(pxfm::f_asinhf, pxfm::f_asinh)),
    ("atan", Unary(pxfm::f_atanf, pxfm::f_atan)),
    ("atan2", Binary(pxfm::f_atan2f, pxfm::f_atan2)),
    ("atanh", Unary(pxfm::f_atanhf, pxfm::f_atanh)),
    ("cbrt", Unary(pxfm::f_cbrtf, pxfm::f_cbrt)),
    ("cos", Unary(pxfm::f_cosf, pxfm::f_cos)),
    ("cosh", Unary(pxfm::f_coshf, pxfm::f_cosh)),
    ("cospi", Unary(pxfm::f_cospif, pxfm::f_cospi)),
    ("erf", Unary(pxfm::f_erff, pxfm::f_erf)),
    ("erfc", Unary(pxfm::f_erfcf, pxfm::f_erfc)),
    ("exp", Unary(pxfm::f_expf, pxfm::f_exp)),
    ("exp10", Unary(pxfm::f_exp10f, pxfm::f_exp10)),
    ("exp2", Unary(pxfm::f_exp2f, pxfm::f_exp2)),
    ("expm1", Unary(pxfm::f_expm1f, pxfm::f_expm1)),
    ("hypot", Binary(hypotf, pxfm::f_hypot)),
    ("lgamma", Unary(pxfm::f_lgammaf, pxfm::f_lgamma)),
    ("log", Unary(pxfm::f_logf, pxfm::f_log)),
    ("log10", Unary(pxfm::f_log10f, pxfm::f_log10)),
    ("log1p", Unary(pxfm::f_log1pf, pxfm::f_log1p)),
    ("log2", Unary(pxfm::f_log2f, pxfm::f_log2)),
    ("pow", Binary(pxfm::f_powf, pxfm::f_pow)),
    ("rsqrt", Unary(pxfm::f_rsqrtf, pxfm::f_rsqrt)),
    ("sin", Unary(pxfm::f_sinf, pxfm::f_sin)),
    ("sinh", Unary(pxfm::f_sinhf, pxfm::f_sinh)),
    ("sinpi", Unary(pxfm::f_sinpif, pxfm::f_sinpi)),
    ("sqrt", Unary(f32::sqrt, f64::sqrt)),
    ("tan", Unary(pxfm::f_tanf, pxfm::f_tan)),
    ("tanh", Unary(pxfm::f_tanhf, pxfm::f_tanh)),
    ("tgamma", Unary(pxfm::f_tgammaf, pxfm::f_tgamma)),
];

/// pxfm's own rounds twice, and gives NaN for an infinity and a NaN.
fn hypotf(x: f32, y: f32) -> f32 {
    let (x, y) = (f64::from(x).abs(), f64::from(y).abs());
    let root = pxfm::f_hypot(x, y);
    // Where the root is a tie between two f32, the squares and their difference are exact.
    let rest = x.max(y) * x.max(y) - root * root + x.min(y) * x.min(y);
    // Rounding to odd leaves no false tie.
    match rest.partial_cmp(&0.0).filter(|_| root.to_bits().is_multiple_of(2)) {
        Some(Ordering::Greater) => root.next_up() as f32,
        Some(Ordering::Less) => root.next_down() as f32,
        _ => root as f32,
    }
}

pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    FUNCTIONS.iter().map(|(name, _)| *name)
}

/// The function `name` of each row of `inputs`, as `ty`. None if there is no such function.
pub fn apply(name: &str, ty: ScalarType, inputs: &[&Array]) -> Option<Result<Array, String>> {
    let (_, function) = FUNCTIONS.iter().find(|(known, _)| *known == name)?;
    let arity = if matches!(function, Unary(..)) { 1 } else { 2 };
    let is_single = ty == ScalarType::F32;
    if inputs.len() != arity
        || inputs.iter().any(|input| input.ty() != ty)
        || !(is_single || ty == ScalarType::F64)
    {
        return Some(Err(format!(
            "`{name}` needs a function of {arity} `float` or `double` that returns the same type"
        )));
    }
    let row = |index| {
        let at = |input: usize| ty.to_f64(inputs[input].get(index));
        ty.encode_float(match function {
            Unary(single, _) if is_single => single(at(0) as f32).into(),
            Binary(single, _) if is_single => single(at(0) as f32, at(1) as f32).into(),
            Unary(_, double) => double(at(0)),
            Binary(_, double) => double(at(0), at(1)),
        })
    };
    Some(Ok(Array::from_bits(ty, (0..inputs[0].len()).map(row))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hypot_is_right_beside_a_tie_and_of_an_infinity_and_a_nan() {
        for (ty, [x, y, right]) in [
            (ScalarType::F64, ["nan", "-inf", "inf"]),
            (ScalarType::F32, ["-inf", "nan", "inf"]),
            // The squares sum to 16777445² + 0.058, then to 16777479² - 0.059, and then to 16777225².
            (ScalarType::F32, ["16777444", "0x1.6a0a88p+12", "16777446"]),
            (ScalarType::F32, ["0x1.6a0aap+12", "16777478", "16777478"]),
            (ScalarType::F32, ["10066335", "13421780", "16777224"]),
        ] {
            let [x, y, right] = [x, y, right].map(|it| Array::from_bits(ty, ty.parse(it)));
            assert_eq!(apply("hypot", ty, &[&x, &y]), Some(Ok(right)));
        }
    }
}
