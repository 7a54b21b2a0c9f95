//! Compares printed output: words and integers exactly, other numbers as numbers.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use super::scale::Scale;
use super::sizes::Pair;
use super::tally::{self, Tally};
use super::{Allowance, Difference, Element, Place, ScalarType, numbers};
use crate::text::pattern;

/// Lines that are worth a thread.
const BLOCK: usize = 1 << 12;

/// Lines with their ends, so that joining them gives the text back.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n')
}

pub(super) fn count_lines(text: &str) -> usize {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(is_open)
}

/// A line taken apart.
#[derive(Default)]
pub(super) struct Line<'a> {
    /// The text between the numbers. Padding changes with a number's width, so it is left out.
    pub words: Vec<&'a str>,
    pub numbers: Vec<&'a str>,
}

impl<'a> Line<'a> {
    /// Becomes the line `text`, in the memory that it has.
    pub fn read(&mut self, text: &'a str) -> &Line<'a> {
        self.words.clear();
        self.numbers.clear();
        let mut end = 0;
        for place in numbers::places(text) {
            self.words.push(text[end..place.start].trim_matches(' '));
            end = place.end;
            self.numbers.push(&text[place]);
        }
        self.words.push(if end == 0 { text } else { text[end..].trim_start_matches(' ') });
        self
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.numbers.iter().copied().map(value_of)
    }
}

/// With its line's index, every number that is not finite, among some that are.
pub(super) fn odd_numbers(text: &str) -> impl Iterator<Item = (usize, f64)> {
    // A decimal overflows only with a long exponent, or with hundreds of digits.
    static SUSPECT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)nan|inf|0x|e\+?[0-9]{3}|[0-9]{200}"));
    let text = if SUSPECT.is_match(text) { text } else { "" };
    let mut line = Line::default();
    lines(text).enumerate().filter(|(_, text)| SUSPECT.is_match(text)).flat_map(
        move |(index, text)| line.read(text).values().map(|x| (index, x)).collect::<Vec<_>>(),
    )
}

/// Each line's numbers, after a hash of its words.
pub(super) fn rows(text: &str) -> impl Iterator<Item = (u64, Vec<f64>)> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let mut line = Line::default();
    lines(text).map(move |text| {
        let line = line.read(text);
        (hasher.hash_one(&line.words), line.values().collect())
    })
}

pub(super) fn has_floats(text: &str) -> bool {
    let mut line = Line::default();
    lines(text).any(|text| !line.read(text).numbers.iter().copied().all(is_integer))
}

pub(super) fn is_integer(number: &str) -> bool {
    number.trim_start_matches(['-', '+']).bytes().all(|byte| byte.is_ascii_digit())
}

/// `%08x` prints the bits of 0.25f as `3e800000`. That is no infinity, and equals no other.
fn overflows(number: &str, value: f64) -> bool {
    value.is_infinite() && number.ends_with(|c: char| c.is_ascii_digit())
}

fn value_of(number: &str) -> f64 {
    let hexadecimal = || ScalarType::F64.parse(number).map_or(f64::INFINITY, f64::from_bits);
    number.parse().unwrap_or_else(|_| hexadecimal())
}

/// The scale of each column of each kind of line. A residual of 1e-9 must not take
/// its floor from an energy of 1e6 printed beside it.
fn column_scales<'a>(lines: &[&'a str], scale: Scale) -> HashMap<Vec<&'a str>, Vec<f64>> {
    let mut tables: HashMap<Vec<&str>, Vec<f64>> = HashMap::new();
    let mut line = Line::default();
    for text in lines {
        let line = line.read(text);
        match tables.get_mut(&line.words) {
            Some(table) => table.extend(line.values()),
            None => drop(tables.insert(line.words.clone(), line.values().collect())),
        }
    }
    let scales = |(words, table): (Vec<&'a str>, Vec<f64>)| {
        let width = words.len() - 1;
        let column = |at: usize| scale.of(table.len() / width, |row| table[row * width + at]);
        let scales = (0..width).map(column).collect();
        (words, scales)
    };
    tables.into_iter().map(scales).collect()
}

pub(super) fn difference(got: &str, want: &str, allowance: &Allowance) -> Option<Difference> {
    if got == want {
        return None;
    }
    let (got, want): (Vec<_>, Vec<_>) = (lines(got).collect(), lines(want).collect());
    let scales: [OnceLock<_>; 2] = Default::default();
    let sum = tally::in_spans(got.len().max(want.len()), BLOCK, allowance, |tally, span| {
        let (mut ours, mut theirs) = (Line::default(), Line::default());
        for index in span.filter(|&index| got.get(index) != want.get(index)) {
            let (a, b) = (got.get(index), want.get(index));
            let element = |place| Element { place, got: quoted(a), want: quoted(b) };
            match a.map(|a| ours.read(a)).zip(b.map(|b| theirs.read(b))) {
                Some((ours, theirs)) if ours.words == theirs.words => {
                    let own: [OnceCell<&Vec<f64>>; 2] = Default::default();
                    let scale = |column: usize, scale: Scale| {
                        let all =
                            scales[scale as usize].get_or_init(|| column_scales(&want, scale));
                        own[scale as usize].get_or_init(|| &all[&theirs.words])[column]
                    };
                    add_numbers(tally, index, [ours, theirs], scale, element);
                }
                _ => tally.discrete(index, || element(Place::Line(index + 1))),
            }
        }
    });
    // Printed numbers have no type, so steps between them mean nothing.
    sum.map(|difference| Difference { max_ulp: None, ..difference })
}

/// Tallies two lines that differ only in their numbers.
fn add_numbers(
    tally: &mut Tally,
    index: usize,
    [line, reference]: [&Line; 2],
    scale: impl Fn(usize, Scale) -> f64,
    element: impl Fn(Place) -> Element,
) {
    let pairs = line.numbers.iter().zip(&reference.numbers).enumerate();
    for (column, (got, want)) in pairs.filter(|(_, (got, want))| got != want) {
        let (ours, theirs) = (value_of(got), value_of(want));
        let element = || element(Place::Column(index + 1, column + 1));
        // A point with nothing after it may end a sentence.
        let stopped = got.strip_suffix('.').zip(want.strip_suffix('.'));
        let (got, want) = stopped.unwrap_or((got, want));
        // `%g` prints a float zero as `0` or `-0`.
        if is_integer(got) && is_integer(want) && (ours != 0.0 || theirs != 0.0) {
            tally.integer((index, column), (ours - theirs).abs(), element);
        } else if overflows(got, ours) || overflows(want, theirs) {
            tally.discrete(index, element);
        } else {
            let pair = Pair::of(ScalarType::F64, ours.to_bits(), theirs.to_bits());
            tally.float((index, column), pair, ScalarType::F32, |it| scale(column, it), element);
        }
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Grade;

    #[test]
    fn a_full_stop_does_not_make_an_integer_a_float() {
        let grade = |got, want| difference(got, want, &Allowance::of(None)).map(|it| it.grade);
        assert_eq!(grade("found 100001.\n", "found 100002.\n"), Some(Grade::Wrong));
        assert_eq!(grade("[100001. 0.]\n", "[100001.5 -0.]\n"), Some(Grade::Tolerated));
        assert_eq!(grade("2.\n", "2\n"), None);
    }
}
