//! What a snapshot keeps of a long value: some elements or lines, and some numbers of a long line.

use super::{Place, Value, numbers, text};

/// The most numbers that a thinned line keeps.
const KEPT: usize = 64;
/// A line with no more numbers than this keeps them all.
const WHOLE_LINE: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sampling {
    /// Every so manyth element or line.
    pub step: usize,
    /// Whether a line with many numbers keeps only some.
    pub is_thinned: bool,
}

impl Sampling {
    pub const ALL: Sampling = Sampling { step: 1, is_thinned: false };
    pub const THINNED: Sampling = Sampling { step: 1, is_thinned: true };

    pub fn apply(self, value: &Value) -> Value {
        match value.sample(self.step) {
            Value::Text(text) if self.is_thinned => Value::Text(thinned(&text)),
            samples => samples,
        }
    }

    /// Where in `value` a place in its samples is.
    pub fn locate(self, place: Place, value: &Value) -> Place {
        let whole = |line: usize| (line - 1) * self.step + 1;
        match (place, value) {
            (Place::Index(index), _) => Place::Index(index * self.step),
            (Place::Line(line), _) => Place::Line(whole(line)),
            (Place::Column(line, column), Value::Text(text)) if self.is_thinned => {
                Place::Column(whole(line), whole_column(text, whole(line), column))
            }
            (Place::Column(line, column), _) => Place::Column(whole(line), column),
            _ => place,
        }
    }
}

/// How far apart the kept ones are among `count` numbers. Odd, so that they are not of one lane of a warp.
pub(super) fn stride(count: usize) -> usize {
    if count <= WHOLE_LINE { 1 } else { count.div_ceil(KEPT) | 1 }
}

/// Each long line keeps some numbers, with the words before each, and ends with how many it had.
fn thinned(text: &str) -> String {
    let mut kept = String::new();
    for line in text::lines(text) {
        let ends: Vec<usize> = numbers::places(line).map(|number| number.end).collect();
        let (count, stride) = (ends.len(), stride(ends.len()));
        if stride == 1 {
            kept += line;
            continue;
        }
        for at in (0..count).step_by(stride) {
            kept += &line[at.checked_sub(1).map_or(0, |before| ends[before])..ends[at]];
        }
        kept += &format!(" (of {count} numbers){}", &line[ends[count - 1]..]);
    }
    kept
}

/// The column that was kept as `column` of `line`. All count from 1.
fn whole_column(text: &str, line: usize, column: usize) -> usize {
    let count = text::lines(text).nth(line - 1).map_or(0, |line| numbers::places(line).count());
    ((column - 1) * stride(count) + 1).min(count)
}
