//! The second reference: functions in many-bit arithmetic. dashu has the elementary ones, and the
//! others are summed from their defining series and asymptotic expansions.

use std::f64::consts::LOG2_E;

use dashu_float::FBig;
use dashu_float::ops::Abs;
use dashu_float::round::mode::HalfEven;

pub type Big = FBig<HalfEven>;

/// Enough for an f64 and its rounding error, even after a double's worth of cancellation.
const BITS: usize = 160;

/// `value` must be finite.
pub fn big(value: f64) -> Big {
    widened(&Big::try_from(value).expect("a finite number"), 0.0)
}

pub fn small(value: &Big) -> f64 {
    value.to_f64().value()
}

/// With room for a sum whose terms are `e^growth` times as large as it is.
fn widened(x: &Big, growth: f64) -> Big {
    x.clone().with_precision(BITS + (growth * LOG2_E) as usize).value()
}

fn one_like(x: &Big) -> Big {
    big(1.0).with_precision(x.precision()).value()
}

fn pi(like: &Big) -> Big {
    Big::pi(like.precision())
}

/// The binary exponent, which an f64 may be too small for.
fn magnitude(x: &Big) -> isize {
    if x.repr().significand().is_zero() {
        return isize::MIN / 2;
    }
    x.repr().exponent() + x.digits() as isize
}

/// Terms, each made from its index and the one before, until they are too small to matter beside
/// the largest.
fn terms(first: Big, next: impl Fn(Big, i64) -> Big) -> Vec<Big> {
    let (bits, mut largest) = (first.precision() as isize, magnitude(&first));
    let mut terms = vec![first];
    loop {
        let term = next(terms[terms.len() - 1].clone(), terms.len() as i64);
        largest = largest.max(magnitude(&term));
        if magnitude(&term) < largest - bits {
            return terms;
        }
        terms.push(term);
    }
}

fn sum(terms: impl IntoIterator<Item = Big>) -> Big {
    terms.into_iter().reduce(|sum, term| sum + term).expect("a series has a first term")
}

/// `erf(x) exp(x²)`, whose series has terms of one sign.
fn scaled_erf(x: &Big) -> Big {
    let ratio = x.sqr() * 2;
    sum(terms(x.clone(), |term, k| term * &ratio / (2 * k + 1))) * 2 / pi(x).sqrt()
}

/// From here on the asymptotic series of erfcx falls below the working precision before it diverges.
const ERFCX_FAR: f64 = 11.0;

pub fn erfcx(x: &Big) -> Big {
    let near = small(x);
    if near < -ERFCX_FAR {
        x.sqr().exp() * 2 - erfcx(&-x)
    } else if near > ERFCX_FAR {
        let ratio = x.sqr() * -2;
        sum(terms(big(1.0), |term, k| term * (2 * k - 1) / &ratio)) / (x * pi(x).sqrt())
    } else {
        let x = widened(x, near * near);
        x.sqr().exp() - scaled_erf(&x)
    }
}

pub fn erfc(x: &Big) -> Big {
    erfcx(x) / x.sqr().exp()
}

pub fn erf(x: &Big) -> Big {
    if small(x).abs() > ERFCX_FAR { 1 - erfc(x) } else { scaled_erf(x) / x.sqr().exp() }
}

/// Where erf has gone on by `gap` from its value at `near`: a step of Newton's method.
pub fn along_erf(near: &Big, gap: Big) -> Big {
    near + gap * near.sqr().exp() * pi(near).sqrt() / 2
}

pub fn lgamma(x: &Big) -> Big {
    const FAR: f64 = 200.0;
    /// The Bernoulli numbers from B2 to B16.
    const BERNOULLI: [(i64, i64); 8] =
        [(1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6), (-3617, 510)];
    if small(x) < -FAR {
        return (pi(x) / x.sin_pi().abs()).ln() - lgamma(&(1 - x));
    }
    let shift = (FAR - small(x)).max(0.0) as i64;
    let product = (0..shift).fold(big(1.0), |product, k| product * (x + k));
    let z: Big = x + shift;
    let correction = BERNOULLI.iter().zip(1i64..).map(|(&(top, bottom), k)| {
        top / (z.powi((2 * k - 1).into()) * (bottom * 2 * k * (2 * k - 1)))
    });
    let stirling = (&z - big(0.5)) * z.ln() - &z + (pi(x) * 2u8).ln() / 2;
    stirling + sum(correction) - product.abs().ln()
}

/// The terms of I of order `n` if `sign` is 1, and of J if it is -1.
fn bessel_terms(n: i64, x: &Big, sign: i64) -> Vec<Big> {
    let first = (1..=n).fold(one_like(x), |term, k| term * x / (2 * k));
    let ratio = x.sqr() * sign / 4;
    terms(first, |term, k| term * &ratio / (k * (k + n)))
}

pub fn bessel_i(n: i64, x: &Big) -> Big {
    sum(bessel_terms(n, x, 1))
}

/// The same for Hankel's expansion.
const BESSEL_FAR: f64 = 60.0;

/// J and Y of order 0 or 1, by Hankel's expansion.
fn hankel(n: i64, x: &Big) -> [Big; 2] {
    // Even terms make P and odd terms Q, and each of those alternates.
    let next = |term: Big, k: i64| {
        let sign = if k % 2 == 0 { -1 } else { 1 };
        term * (sign * (4 * n * n - (2 * k - 1).pow(2))) / (x * (8 * k))
    };
    let terms = terms(big(1.0), next);
    let part = |skip| sum(terms.iter().skip(skip).step_by(2).cloned().chain([big(0.0)]));
    let (p, q, (sin, cos)) = (part(0), part(1), x.sin_cos());
    let (cos, sin) = if n == 0 { (&sin + &cos, sin - cos) } else { (&sin - &cos, -sin - cos) };
    let scale = (pi(x) * x).sqrt();
    [(&p * &cos - &q * &sin) / &scale, (p * sin + q * cos) / scale]
}

/// The recurrence of J and Y, from orders 0 and 1. For J it is stable only up to order `x`.
fn of_order(n: i64, x: &Big, start: impl Fn(i64) -> Big) -> Big {
    if n < 2 {
        return start(n);
    }
    let step = |(before, last): (Big, Big), k: i64| (last.clone(), last * (2 * k) / x - before);
    (1..n).fold((start(0), start(1)), step).1
}

pub fn bessel_j(n: i64, x: &Big) -> Big {
    let size = small(x).abs();
    if size <= BESSEL_FAR.max(n as f64) {
        return sum(bessel_terms(n, &widened(x, size), -1));
    }
    let of_size = of_order(n, &big(size), |n| hankel(n, &big(size))[0].clone());
    if small(x) < 0.0 && n % 2 == 1 { -of_size } else { of_size }
}

pub fn bessel_y(n: i64, x: &Big) -> Big {
    // Euler's constant, as the sum of three doubles.
    let euler = big(std::f64::consts::EULER_GAMMA)
        + big(-4.942915152430645e-18)
        + big(-2.322111740706957e-34);
    let start = |n: i64| {
        if small(x) > BESSEL_FAR {
            return hankel(n, x)[1].clone();
        }
        let x = widened(x, small(x));
        let (terms, one) = (bessel_terms(n, &x, -1), one_like(&x));
        // The harmonic numbers of k and of k + n, added.
        let mut harmonic = &one * n;
        let weighted = sum(terms.iter().zip(1i64..).map(|(term, k)| {
            let weighted = term * &harmonic;
            harmonic += &one / k + &one / (k + n);
            weighted
        }));
        let logarithm = (&x / 2u8).ln() + &euler;
        (logarithm * sum(terms) * 2 - weighted - 2 * n / &x) / pi(&x)
    };
    of_order(n, x, start)
}
