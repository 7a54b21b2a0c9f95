//! Sources that are copied as text, to be compiled in the original's place.

use std::cell::RefCell;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::headers::without_comments;
use super::{Headers, Mark};
use crate::error::{Context, Result};
use crate::text::pattern;

impl Headers<'_> {
    /// As [`Headers::inline`], but it refuses a file whose code would not come through unchanged.
    pub fn copy(&self, forced: &[&str], source: &Path) -> Result<Option<String>> {
        let read = RefCell::new(Vec::new());
        let mark = |mark: Mark| {
            if let Mark::Line(1, path) = mark {
                read.borrow_mut().push(self.folder.join(path));
            }
            (self.mark)(mark)
        };
        let text = Headers { mark: &mark, ..*self }.inline(forced, source)?;
        for path in read.into_inner() {
            if let Some(line) = lost_line(&std::fs::read(&path).bad_input(&path)?) {
                let why = "is not UTF-8, so a copy could be another program; save the file as UTF-8, with escapes such as \\351 for bytes that must stay";
                return Err(format!("line {line} {why}")).bad_input(&path);
            }
        }
        Ok(text)
    }
}

/// The first line with a byte that text cannot hold, outside a comment.
fn lost_line(bytes: &[u8]) -> Option<usize> {
    let text = String::from_utf8_lossy(bytes);
    // What looks like a comment may be part of a raw string.
    static RAW: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\b(u8|[uUL])?R""#));
    let code = if RAW.is_match(&text) { text.into_owned() } else { without_comments(&text) };
    let mut lines = code.split('\n').zip(bytes.split(|byte| *byte == b'\n'));
    let is_lost = |(code, raw): (&str, &[u8])| {
        code.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(raw).is_err()
    };
    lines.position(is_lost).map(|index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_may_lose_a_byte() {
        assert_eq!(lost_line(b"// caf\xe9\n/* \xe9\n */ f(\"\xef\xbf\xbd\", \"ERROR\");"), None);
        assert_eq!(lost_line(b"/*\n*/\nchar c = '\xe9';"), Some(3));
        assert_eq!(lost_line(b"f(\"http://caf\xe9\");"), Some(1));
        assert_eq!(lost_line(b"f(R\"(\n// caf\xe9\n)\");"), Some(2));
    }
}
