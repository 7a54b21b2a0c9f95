mod arrays;
mod elements;
mod generated;
mod large;
mod noise;
mod sampling;
mod text;
mod tolerances;

use proptest::prelude::*;
use strum::IntoEnumIterator;

use super::ScalarType::*;
use super::*;
use crate::testing::seeded;

fn floats(values: &[f32]) -> Value {
    Value::Array(Array::from_bits(F32, values.iter().map(|x| x.to_bits().into())))
}

fn grade(got: &Value, want: &Value, tolerance: Option<Tolerance>) -> Option<Grade> {
    got.compare(want, &Allowance::of(tolerance)).map(|difference| difference.grade)
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

fn array(ty: ScalarType, literals: &[&str]) -> Array {
    Array::from_bits(ty, literals.iter().map(|literal| ty.parse(literal).unwrap()))
}

fn shown(array: &Array) -> Vec<String> {
    array.iter().map(|bits| array.ty().show(bits)).collect()
}

fn text_grade(got: &str, want: &str) -> Option<Grade> {
    grade(&text(got), &text(want), None)
}

fn any_type() -> impl Strategy<Value = ScalarType> {
    proptest::sample::select(ScalarType::iter().filter(|ty| *ty != Bool).collect::<Vec<_>>())
}
