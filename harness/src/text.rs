//! Small helpers for reading and writing source text. Pure.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// [`str::replace`], for long text that seldom holds `from`.
pub fn replaced<'a>(text: impl Into<Cow<'a, str>>, from: &str, to: &str) -> Cow<'a, str> {
    let text = text.into();
    match memchr::memmem::find(text.as_bytes(), from.as_bytes()) {
        Some(_) => text.replace(from, to).into(),
        None => text,
    }
}

/// The last line of a snapshot. One that is cut short at the right place would otherwise still parse.
pub const END: &str = "# end";

pub fn check_end(text: &str) -> Result<(), String> {
    match text.trim_end().lines().next_back() {
        Some(END) => Ok(()),
        _ => Err(format!("the snapshot is cut short: its last line should be `{END}`")),
    }
}

/// A comment or a string in C++ or PTX. Character literals are here so that `'"'` starts no string.
pub const COMMENT_OR_STRING: &str = r#"//.*|(?s:/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'"#;

/// A regular expression that warpdiff wrote itself.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

pub fn join(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// Names and messages come from users' files and programs. They must not steer the terminal, break
/// XML, or turn the direction of the text that follows them.
pub fn harmless(text: &str) -> String {
    let is_unfit = |c: char| match c {
        '\n' | '\t' => false,
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    };
    text.replace("\r\n", "\n").replace(is_unfit, "\u{fffd}")
}

/// Words as a shell must be given them.
pub fn quote(words: impl IntoIterator<Item: AsRef<str>>) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_=+.,/:@%".contains(c);
    let quoted = words.into_iter().map(|word| match word.as_ref() {
        word if !word.is_empty() && word.chars().all(plain) => word.to_owned(),
        word => format!("'{}'", word.replace('\'', r"'\''")),
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// A name as a key, with quotes if it needs them.
pub fn toml_key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.to_owned() } else { toml_string(name) }
}

/// Always on one line. JSON's escapes are TOML's too, but TOML also wants DEL escaped.
pub fn toml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

/// The lines of a long list, in C++ or TOML.
pub fn rows(items: impl Iterator<Item = String>) -> String {
    let (mut text, mut width) = (String::new(), usize::MAX / 2);
    for item in items {
        if width + item.len() + 2 > 100 {
            text += "\n ";
            width = 1;
        }
        text += &format!(" {item},");
        width += item.len() + 2;
    }
    text + "\n"
}

/// A listing without what differs whether or not the code does: comments, addresses and debug data.
pub fn bare_code(listing: &str) -> String {
    static IDLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?m)//.*|/\*.*?\*/|^\s*\.(file|loc)\b.*|\.section\s+\.debug\w+\s*\{[^}]*\}|^\$L__(tmp|func_)\w+:",
        )
    });
    let bare = IDLE.replace_all(listing, "");
    let lines = bare.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).map(|line| line + "\n").collect()
}
