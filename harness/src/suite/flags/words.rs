//! How nvcc reads flags out of a variable or an options file. Neither way is a shell's.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Flags;
use crate::error::{Context, Result};
use crate::text::pattern;

/// Deeper than any build nests options files, and an end to one that names itself.
const MAX_DEPTH: usize = 16;

impl Flags {
    /// The words in a variable such as `NVCC_APPEND_FLAGS`. Double quotes hold a word together, and
    /// stay in it, as backslashes do. Single quotes mean nothing.
    pub fn words_in(text: &str) -> Vec<String> {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?s)(?:\\.|"(?:\\.|[^"\\])*"|\S)+"#));
        WORD.find_iter(text).map(|word| word.as_str().to_owned()).collect()
    }

    /// `words` with the contents of each options file in its place.
    pub fn with_files_read(words: Vec<String>) -> Result<Vec<String>> {
        expand(words, 0)
    }
}

fn expand(words: Vec<String>, depth: usize) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for flag in Flags::new(words).0 {
        if flag.name != "optf" {
            expanded.extend(flag.words);
            continue;
        }
        for path in flag.value.split(',').map(|name| Path::new(name.trim_matches('"'))) {
            if depth == MAX_DEPTH {
                return Err("options files are nested too deeply").bad_input(path);
            }
            let text = std::fs::read_to_string(path).bad_input(path)?;
            let words = Flags::words_in(&text).iter().map(|word| unquoted(word)).collect();
            expanded.extend(expand(words, depth + 1)?);
        }
    }
    Ok(expanded)
}

/// A file's word loses one level of backslashes, and then the quotes that have none.
fn unquoted(word: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\\(.)"));
    static QUOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(\\.)|""#));
    QUOTE.replace_all(&ESCAPE.replace_all(word, "$1"), "$1").into_owned()
}
