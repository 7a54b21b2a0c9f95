//! Compares printed output: words and integers exactly, other numbers as numbers.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use regex::Regex;

use super::difference::Tally;
use super::tolerance::Scale;
use super::{Allowance, Difference, Element, Place, ScalarType};

/// The first branch swallows names, addresses and dotted versions, whose digits are not numbers.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let hex_float = r"0x[0-9a-f]+\.?[0-9a-f]*p[-+]?[0-9]+";
    let decimal = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?";
    Regex::new(&format!(
        r"(?i-u)([-+]?(?:{hex_float}|(?:nan|inf|infinity)\b))|0x[0-9a-f]+|[a-z_]\w*(?:\.[0-9]+)*|[0-9]+(?:\.[0-9]+){{2,}}|([-+]?{decimal})"
    ))
    .expect("a valid pattern")
});

/// Lines with their ends, so that joining them gives the text back.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n')
}

/// A line taken apart.
struct Line<'a> {
    /// The text between the numbers. Padding changes with a number's width, so it is left out.
    words: Vec<&'a str>,
    numbers: Vec<&'a str>,
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Line<'a> {
        let mut line = Line { words: Vec::new(), numbers: Vec::new() };
        let mut end = 0;
        for number in TOKEN.captures_iter(text).filter_map(|token| token.get(1).or(token.get(2))) {
            line.words.push(text[end..number.start()].trim_matches(' '));
            line.numbers.push(number.as_str());
            end = number.end();
        }
        line.words.push(if end == 0 { text } else { text[end..].trim_start_matches(' ') });
        line
    }
}

/// Each line's numbers, after a hash of its words.
pub(super) fn rows(text: &str) -> impl Iterator<Item = (u64, Vec<f64>)> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    lines(text).map(Line::new).map(move |line| {
        (hasher.hash_one(&line.words), line.numbers.into_iter().map(value_of).collect())
    })
}

pub(super) fn has_floats(text: &str) -> bool {
    lines(text).any(|line| !Line::new(line).numbers.into_iter().all(is_integer))
}

fn is_integer(number: &str) -> bool {
    number.trim_start_matches(['-', '+']).bytes().all(|byte| byte.is_ascii_digit())
}

fn value_of(number: &str) -> f64 {
    let hexadecimal = || ScalarType::F64.parse(number).map_or(f64::INFINITY, f64::from_bits);
    number.parse().unwrap_or_else(|_| hexadecimal())
}

/// The scale of each column of each kind of line. A residual of 1e-9 must not take
/// its floor from an energy of 1e6 printed beside it.
fn column_scales<'a>(lines: &'a [Line<'a>]) -> HashMap<(&'a [&'a str], usize), Scale> {
    let mut columns: HashMap<_, Vec<f64>> = HashMap::new();
    for line in lines {
        for (column, number) in line.numbers.iter().enumerate() {
            columns.entry((&line.words[..], column)).or_default().push(value_of(number));
        }
    }
    let scale = |values: Vec<f64>| Scale::of(ScalarType::F32, values.into_iter());
    columns.into_iter().map(|(column, values)| (column, scale(values))).collect()
}

pub(super) fn difference(got: &str, want: &str, allowance: &Allowance) -> Option<Difference> {
    if got == want {
        return None;
    }
    let (got, want): (Vec<_>, Vec<_>) = (lines(got).collect(), lines(want).collect());
    let wanted: Vec<Line> = want.iter().map(|line| Line::new(line)).collect();
    let scales = column_scales(&wanted);
    let total = got.len().max(want.len());
    let mut tally = Tally::new(total, allowance);
    for index in (0..total).filter(|&index| got.get(index) != want.get(index)) {
        let element = || Element {
            place: Place::Line(index + 1),
            got: quoted(got.get(index)),
            want: quoted(want.get(index)),
        };
        let pair = got.get(index).map(|line| Line::new(line)).zip(wanted.get(index));
        let Some((line, reference)) =
            pair.filter(|(line, reference)| line.words == reference.words)
        else {
            tally.discrete(index, element);
            continue;
        };
        let pairs = line.numbers.iter().zip(&reference.numbers).enumerate();
        for (column, (got, want)) in pairs.filter(|(_, (got, want))| got != want) {
            let (ours, theirs) = (value_of(got), value_of(want));
            let element = || Element { place: Place::Column(index + 1, column + 1), ..element() };
            // `%g` prints a float zero as `0` or `-0`.
            if is_integer(got) && is_integer(want) && (ours != 0.0 || theirs != 0.0) {
                tally.integer((index, column), (ours - theirs).abs(), element);
            } else {
                let scale = &scales[&(&reference.words[..], column)];
                tally.float(
                    (index, column),
                    ScalarType::F64,
                    (ours.to_bits(), theirs.to_bits()),
                    scale,
                    element,
                );
            }
        }
    }
    // Printed numbers have no type, so steps between them mean nothing.
    tally.finish().map(|difference| Difference { max_ulp: None, ..difference })
}

fn quoted(line: Option<&&str>) -> String {
    const LONGEST: usize = 200;
    match line {
        None => "(no such line)".to_owned(),
        Some(line) if line.len() > LONGEST => {
            format!("{:?}...", &line[..line.floor_char_boundary(LONGEST)])
        }
        Some(line) => match line.strip_suffix('\n') {
            Some(line) => format!("{line:?}"),
            None => format!("{line:?} (no newline)"),
        },
    }
}
