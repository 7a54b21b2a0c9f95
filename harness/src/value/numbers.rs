//! Finds the numbers in a line of text. The test has the same rules as a pattern, which takes
//! several times as long over a million short lines.

use std::ops::Range;

/// Where each number is. The digits of names, addresses and dotted versions are not numbers.
pub(super) fn places(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut rest = Rest(text.as_bytes());
    std::iter::from_fn(move || {
        loop {
            let (start, next) = (text.len() - rest.0.len(), rest.one(|_| true)?);
            let (after, is_number) = rest.token().unwrap_or((next, false));
            rest = after;
            if is_number {
                return Some(start..text.len() - rest.0.len());
            }
        }
    })
}

/// What is left of a line. Each method gives what is left after the thing that it names.
#[derive(Clone, Copy)]
struct Rest<'a>(&'a [u8]);

fn is_of_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

impl Rest<'_> {
    /// With whether it is a number.
    fn token(self) -> Option<(Self, bool)> {
        let unsigned = self.sign();
        // Most are plain, and then nothing else could begin here.
        let plain =
            unsigned.decimal().filter(|rest| rest.one(|byte| b".xX".contains(byte)).is_none());
        if let Some(rest) = plain {
            return Some((rest, true));
        }
        let special = unsigned.hex_float().or_else(|| unsigned.non_finite());
        let other = || self.address().or_else(|| self.name()).or_else(|| self.version());
        (special.map(|rest| (rest, true)))
            .or_else(|| Some((other()?, false)))
            .or_else(|| Some((unsigned.decimal()?, true)))
    }

    fn one(self, is: impl Fn(&u8) -> bool) -> Option<Self> {
        self.0.split_first().filter(|(first, _)| is(first)).map(|(_, rest)| Rest(rest))
    }

    fn any(self, is: impl Fn(&u8) -> bool) -> Self {
        Rest(&self.0[self.0.iter().take_while(|byte| is(byte)).count()..])
    }

    fn digits(self) -> Option<Self> {
        Some(self.one(u8::is_ascii_digit)?.any(u8::is_ascii_digit))
    }

    /// In either case.
    fn text(self, text: &str) -> Option<Self> {
        let (start, rest) = self.0.split_at_checked(text.len())?;
        start.eq_ignore_ascii_case(text.as_bytes()).then_some(Rest(rest))
    }

    fn sign(self) -> Self {
        self.one(|byte| matches!(byte, b'-' | b'+')).unwrap_or(self)
    }

    fn exponent(self, letter: &str) -> Option<Self> {
        self.text(letter)?.sign().digits()
    }

    fn point_and_digits(self) -> Option<Self> {
        self.text(".")?.digits()
    }

    fn dotted_parts(self) -> Self {
        std::iter::successors(Some(self), |rest| rest.point_and_digits()).last().unwrap_or(self)
    }

    fn address(self) -> Option<Self> {
        Some(self.text("0x")?.one(u8::is_ascii_hexdigit)?.any(u8::is_ascii_hexdigit))
    }

    fn hex_float(self) -> Option<Self> {
        let whole = self.address()?;
        whole.text(".").unwrap_or(whole).any(u8::is_ascii_hexdigit).exponent("p")
    }

    fn non_finite(self) -> Option<Self> {
        let mut words = ["nan", "inf", "infinity"].into_iter().filter_map(|word| self.text(word));
        words.find(|rest| rest.one(is_of_word).is_none())
    }

    fn name(self) -> Option<Self> {
        let rest = self.one(|byte| is_of_word(byte) && !byte.is_ascii_digit())?;
        Some(rest.any(is_of_word).dotted_parts())
    }

    fn version(self) -> Option<Self> {
        Some(self.digits()?.point_and_digits()?.point_and_digits()?.dotted_parts())
    }

    fn decimal(self) -> Option<Self> {
        let rest = match self.digits() {
            Some(whole) => whole.text(".").unwrap_or(whole).any(u8::is_ascii_digit),
            None => self.point_and_digits()?,
        };
        Some(rest.exponent("e").unwrap_or(rest))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use regex::Regex;

    /// Its groups are the numbers.
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let hex_float = r"0x[0-9a-f]+\.?[0-9a-f]*p[-+]?[0-9]+";
        let decimal = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?";
        crate::text::pattern(&format!(
            r"(?i-u)([-+]?(?:{hex_float}|(?:nan|inf|infinity)\b))|0x[0-9a-f]+|[a-z_]\w*(?:\.[0-9]+)*|[0-9]+(?:\.[0-9]+){{2,}}|([-+]?{decimal})"
        ))
    });

    const PIECES: &[&str] = &[
        "0", "12", ".", ".5", "1.2.3", "-", "+", "e", "E-7", "0x", "0X1f", "a", "p", "P+3", "nan",
        "INF", "inity", "_", "z", " ", "é",
    ];

    proptest! {
        #![proptest_config(crate::testing::seeded(3000))]

        #[test]
        fn numbers_are_where_the_pattern_finds_them(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..12),
        ) {
            let line = pieces.concat();
            let found = TOKEN.captures_iter(&line).filter_map(|token| token.get(1).or(token.get(2)));
            prop_assert!(super::places(&line).eq(found.map(|number| number.range())), "{line}");
        }
    }
}
