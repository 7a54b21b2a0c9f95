//! Puts users' text into Markdown so that it shows as it is.

use super::{harmless, one_line};

/// Text for one line, in a table or out of one.
pub(super) fn escaped(text: &str) -> String {
    let text = one_line(text).replace('\t', " ");
    let text = text.trim_start();
    // At the start of a line these would begin a list.
    let digits = text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let is_marker = |at: usize, c: char| {
        let marks = if digits == 0 { "-+" } else { ".)" };
        at == digits && marks.contains(c) && !text[at + 1..].starts_with(char::is_alphanumeric)
    };
    let escape = |(at, c): (usize, char)| {
        if acts(c) || is_marker(at, c) { format!("\\{c}") } else { c.to_string() }
    };
    text.char_indices().map(escape).collect()
}

fn acts(c: char) -> bool {
    r"\`*_[]<>|&~$#@".contains(c)
}

/// The same for the middle of a line or a table's cell, but what is between backticks stays code.
pub(super) fn with_code(text: &str) -> String {
    let text = one_line(text);
    let is_balanced = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    // A backslash in code cannot be escaped, and would take the one that a bar gets.
    if !is_balanced || text.contains("\\|") {
        return escaped(&text);
    }
    let mut is_code = false;
    let escape = |c: char| {
        is_code ^= c == '`';
        let is_escaped = c == '|' || c != '`' && !is_code && acts(c);
        if is_escaped { format!("\\{c}") } else { c.to_string() }
    };
    text.chars().map(escape).collect()
}

/// A code block that nothing in `text` can end.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", harmless(text.trim_end()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    /// How many elements a page has, and the text in them without its spaces.
    fn read(page: &str) -> (usize, String) {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        let (mut elements, mut text) = (0, String::new());
        for event in Parser::new_ext(page, options) {
            match event {
                Event::Text(words) => text += &words,
                Event::Code(words) => text += &format!("`{words}`"),
                _ => elements += 1,
            }
        }
        (elements, text.split_whitespace().collect())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(1000))]

        #[test]
        fn text_adds_no_element_and_loses_nothing(text in "[-+#`*_\\[\\]()<>|&~$!=.;\\\\1a \n\t]{0,9}a") {
            let places: [fn(&str) -> String; 5] = [
                |text| format!("- {}", escaped(text)),
                |text| format!("# {}", escaped(text)),
                |text| format!("| {} |\n| --- |", escaped(text)),
                |text| format!("| {} |\n| --- |", with_code(text)),
                |text| fenced("text", text),
            ];
            for place in places {
                let expected = (read(&place("a")).0, text.split_whitespace().collect());
                prop_assert_eq!(read(&place(&text)), expected, "{}", place(&text));
            }
        }
    }
}
