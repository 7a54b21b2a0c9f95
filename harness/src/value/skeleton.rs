//! What no tolerance covers in a text, as digests, so that none of it can hide between samples.

use std::collections::HashMap;

use super::text::{Line, is_integer, lines};
use crate::digest::Digest;

/// Snapshots store these, so how they are made must never change.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Skeleton {
    /// Of all that is not a number.
    pub words: Digest,
    /// Of which columns hold only integers. `%g` prints some floats as integers, so this can change
    /// within a tolerance.
    pub columns: Digest,
    /// Of what those columns hold.
    pub integers: Digest,
}

/// How a column's numbers are written, as bits that add up.
const PLAIN: u8 = 1;
/// With a point that may end a sentence.
const STOPPED: u8 = 2;
const FLOAT: u8 = PLAIN | STOPPED;

impl Skeleton {
    pub(super) fn of(text: &str) -> Skeleton {
        // Lines with the same words share their columns, which begin at this place among `forms`.
        let mut starts: HashMap<Vec<&str>, usize> = HashMap::new();
        let (mut words, mut forms, mut integers) = (String::new(), Vec::new(), Vec::new());
        let (mut line, mut previous, mut start) = (Line::default(), Line::default(), 0);
        for text in lines(text) {
            if line.read(text).words != previous.words {
                start = *starts.entry(line.words.clone()).or_insert(forms.len());
                forms.resize(forms.len().max(start + line.numbers.len()), 0);
            }
            words.extend(line.words.iter().flat_map(|word| [word, "\0"]));
            for (column, number) in (start..).zip(&line.numbers) {
                let (digits, form) =
                    number.strip_suffix('.').map_or((*number, PLAIN), |digits| (digits, STOPPED));
                forms[column] |= if is_integer(digits) { form } else { FLOAT };
                integers.extend((forms[column] != FLOAT).then_some((column, digits)));
            }
            std::mem::swap(&mut line, &mut previous);
        }
        let kept = integers.into_iter().filter(|(column, _)| forms[*column] != FLOAT);
        // A zero of either sign may be a float.
        let is_zero = |digits: &str| digits.bytes().all(|byte| b"+-0".contains(&byte));
        let kept = kept.flat_map(|(_, digits)| [if is_zero(digits) { "0" } else { digits }, " "]);
        Skeleton {
            words: Digest::of_bytes(words.as_bytes()),
            columns: Digest::of_bytes(&forms),
            integers: Digest::of_bytes(kept.collect::<String>().as_bytes()),
        }
    }

    /// Whether the two texts are sure to differ in a word, or in an integer unless those are `noisy`.
    pub fn contradicts(&self, other: &Skeleton, noisy: bool) -> bool {
        self.words != other.words
            || (!noisy && self.columns == other.columns && self.integers != other.integers)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::value::{Allowance, text};

    fn contradicts(a: &str, b: &str, noisy: bool) -> bool {
        Skeleton::of(a).contradicts(&Skeleton::of(b), noisy)
    }

    const NUMBERS: &[&str] = &["0", "-0", "1", "+1", "2", "1.", "2.", "0.", "1.0", "1e0", "nan"];

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn only_texts_that_no_tolerance_could_reconcile_contradict(
            rows in prop::collection::vec(
                ("a|b|\n|\na", prop::sample::select(NUMBERS), prop::sample::select(NUMBERS)),
                1..4,
            ),
        ) {
            let [a, b]: [String; 2] = [0, 1].map(|side| {
                rows.iter().map(|(word, a, b)| format!("{word} {} ", [a, b][side])).collect()
            });
            let difference = text::difference(&a, &b, &Allowance::of(None));
            prop_assert!(!contradicts(&a, &b, false) || difference.is_some_and(|it| it.discrete));
        }
    }

    #[test]
    fn a_column_is_of_integers_only_if_all_lines_of_its_kind_have_one_there() {
        let table =
            |cells: [&str; 3]| format!("a 1.5 {}\nb {}\na 2 {}\n", cells[0], cells[1], cells[2]);
        assert!(contradicts(&table(["1", "0.5", "2"]), &table(["1", "0.6", "3"]), false));
        assert!(contradicts(&table(["1", "7", "0.5"]), &table(["1", "8", "0.5"]), false));
        assert!(!contradicts(&table(["1", "7", "0.5"]), &table(["2", "7", "0.5"]), false));
        assert!(contradicts("1 23\n", "12 3\n", false));
    }

    #[test]
    fn noise_excuses_integers_but_not_words() {
        assert!(!contradicts("n 1\n", "n 2\n", true) && contradicts("n 1\n", "m 1\n", true));
    }

    #[test]
    fn the_digests_are_those_that_snapshots_hold() {
        let of = Digest::of_bytes;
        let (words, columns, integers) = (of(b"x\0\0\n\0n\0\0"), of(&[1, 3, 2]), of(b"0 7 "));
        assert_eq!(Skeleton::of("x -0 1.5\nn 7."), Skeleton { words, columns, integers });
    }
}
