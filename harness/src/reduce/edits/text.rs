//! Tokens and splices, which are the same for CUDA and PTX.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::{COMMENT_OR_STRING, pattern};

pub type Span = Range<usize>;

/// Replaces one span of one file.
#[derive(Debug, Clone, PartialEq)]
pub struct Splice {
    pub file: usize,
    pub span: Span,
    pub with: String,
}

pub fn replace(span: Span, with: &str) -> Splice {
    Splice { file: 0, span, with: with.to_owned() }
}

pub fn delete(span: Span) -> Splice {
    replace(span, "")
}

/// Leaves only `inner` of `outer`. Edits inside `inner` can go with these.
pub fn hoist(outer: Span, inner: Span) -> Vec<Splice> {
    vec![delete(outer.start..inner.start), delete(inner.end..outer.end)]
}

/// Removes one member of a list with commas between, and one comma.
pub fn delete_member(members: &[Span], index: usize) -> Splice {
    delete(match (index.checked_sub(1), members.get(index + 1)) {
        (_, Some(next)) => members[index].start..next.start,
        (Some(before), None) => members[before].end..members[index].end,
        (None, None) => members[index].clone(),
    })
}

pub fn covers(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Sorts splices and drops those inside what another removes. None if two collide.
pub fn settle(mut splices: Vec<Splice>) -> Option<Vec<Splice>> {
    splices.retain(|splice| !splice.span.is_empty());
    splices.sort_by_key(|splice| (splice.file, splice.span.start, usize::MAX - splice.span.end));
    let mut settled: Vec<Splice> = Vec::new();
    for splice in splices {
        match settled.last().filter(|last| last.file == splice.file) {
            Some(last) if covers(&last.span, &splice.span) => {}
            Some(last) if splice.span.start < last.span.end => return None,
            _ => settled.push(splice),
        }
    }
    Some(settled)
}

/// A constant is lighter than a name, and zero is the lightest.
pub fn weight(text: &str) -> usize {
    let weigh = |byte: u8| match byte {
        b'0' => 1,
        _ if byte.is_ascii_whitespace() => 0,
        _ if byte.is_ascii_alphabetic() => 3,
        _ => 2,
    };
    text.bytes().map(weigh).sum()
}

/// The text after settled splices, indented anew and with no blank lines.
pub fn apply(text: &str, splices: &[Splice]) -> String {
    fn push(spliced: &mut String, next: &str) {
        // What follows a word that has gone would otherwise keep its space.
        let is_open = spliced.ends_with([' ', '(', '<']);
        spliced.push_str(if is_open { next.trim_start_matches(' ') } else { next });
    }
    let (mut spliced, mut from) = (String::new(), 0);
    for Splice { span, with, .. } in splices {
        push(&mut spliced, &text[from..span.start]);
        spliced.push_str(with);
        from = span.end;
    }
    push(&mut spliced, &text[from..]);
    indent(&spliced)
}

fn indent(text: &str) -> String {
    let (mut indented, mut depth, mut last) = (String::new(), 0usize, "");
    for line in text.lines().map(str::trim) {
        // A blank line may be what ends a macro.
        if line.is_empty() && !last.ends_with('\\') {
            continue;
        }
        let is_continued = last.ends_with([',', '(', '=', '\\']) && !line.starts_with([')', '}']);
        let level = depth.saturating_sub(line.starts_with('}').into()) + usize::from(is_continued);
        indented.extend([&"  ".repeat(if line.starts_with('#') { 0 } else { level }), line, "\n"]);
        if line.contains(['{', '}']) {
            let count = |brace| tokens(line).filter(|(_, token)| *token == brace).count();
            depth = (depth + count("{")).saturating_sub(count("}"));
        }
        last = line;
    }
    indented
}

/// Comments, strings, words and single marks. A member or a PTX modifier keeps its `.` or `->`.
pub fn tokens(text: &str) -> impl Iterator<Item = (Span, &str)> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let word_or_mark = r"(?:\.|->)?[0-9A-Za-z_$]+|%[A-Za-z_][0-9A-Za-z_$]*|\S";
        pattern(&format!("{COMMENT_OR_STRING}|{word_or_mark}"))
    });
    TOKEN.find_iter(text).map(|found| (found.range(), found.as_str()))
}

pub fn is_comment(token: &str) -> bool {
    token.starts_with("//") || token.starts_with("/*")
}

pub fn is_word(token: &str) -> bool {
    token != "%" && token.starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c))
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).map(|(_, token)| token).filter(|token| is_word(token))
}

pub fn comments(text: &str) -> impl Iterator<Item = Splice> {
    tokens(text).filter(|(_, token)| is_comment(token)).map(|(span, _)| replace(span, " "))
}
