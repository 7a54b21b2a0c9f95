//! Values as C++ spells them.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::suite::Pattern;
use crate::text::{harmless, rows};
use crate::value::{Array, ScalarType, Tolerance};

/// A string literal on one line.
pub fn string(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'\n' => "\\n".to_owned(),
        // A question mark could start a trigraph.
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

/// A string literal with a line of source for each of its own.
pub fn text(bytes: &[u8]) -> String {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').flat_map(|line| line.chunks(90));
    let lines: String = lines.map(|line| format!("\n    {}", string(line))).collect();
    if lines.is_empty() { " \"\"".to_owned() } else { lines }
}

/// Text that cannot leave a `//` comment, or draw the next line into it.
pub fn comment(text: &str) -> String {
    harmless(&text.replace(|c: char| c.is_control() || c == '\\', " ")).replace("??", "? ?")
}

/// Defines `name` as the elements' exact bits.
pub fn array(name: &str, values: &Array) -> String {
    let (size, ty) = (values.ty().size(), values.ty());
    let bits = rows(values.iter().map(|bits| format!("0x{bits:0digits$x}", digits = 2 * size)));
    format!("// The bits of {ty} values.\nstatic const uint{}_t {name}[] = {{{bits}}};\n", 8 * size)
}

/// A `repro::Type`.
pub fn element_type(ty: ScalarType) -> String {
    let (kind, fraction_bits) = match ty {
        ScalarType::F16 => ('f', 10),
        ScalarType::Bf16 => ('f', 7),
        ScalarType::F32 => ('f', 23),
        ScalarType::F64 => ('f', 52),
        _ => (if ty.bounds().0 < 0 { 'i' } else { 'u' }, 0),
    };
    format!("{{'{kind}', {}, {fraction_bits}}}", ty.size())
}

/// A `repro::Tolerance`.
pub fn tolerance(limits: Tolerance) -> String {
    let limits = [limits.ulp.map(|ulp| ulp.0 as f64), limits.relative, limits.absolute];
    let limits = limits.map(|limit| limit.map_or("-1".to_owned(), |limit| format!("{limit:?}")));
    format!("{{{}}}", limits.join(", "))
}

/// A pattern as a string for `regcomp`, which knows neither `\d` nor lazy repetition.
pub fn posix_pattern(pattern: &Pattern) -> String {
    let mut parser = regex_syntax::ParserBuilder::new().multi_line(true).build();
    string(&posix(&parser.parse(pattern.0.as_str()).expect("it was parsed before")))
}

fn posix(tree: &Hir) -> Vec<u8> {
    let group = |inner: Vec<u8>| [b"(", &inner[..], b")"].concat();
    match tree.kind() {
        HirKind::Empty => Vec::new(),
        HirKind::Literal(literal) => {
            let escape = |byte: &u8| br".[\()*+?{|^$".contains(byte).then_some(b'\\');
            literal.0.iter().flat_map(|byte| escape(byte).into_iter().chain([*byte])).collect()
        }
        HirKind::Class(class) => bracket(class),
        HirKind::Look(look) => match look {
            Look::Start | Look::StartLF | Look::StartCRLF => "^",
            Look::End | Look::EndLF | Look::EndCRLF => "$",
            Look::WordAsciiNegate | Look::WordUnicodeNegate => r"\B",
            _ => r"\b",
        }
        .into(),
        HirKind::Repetition(repeated) => {
            let most = repeated.max.map(|most| most.to_string()).unwrap_or_default();
            [group(posix(&repeated.sub)), format!("{{{},{most}}}", repeated.min).into()].concat()
        }
        HirKind::Capture(capture) => group(posix(&capture.sub)),
        HirKind::Concat(parts) => parts.iter().flat_map(posix).collect(),
        HirKind::Alternation(parts) => {
            group(parts.iter().map(posix).collect::<Vec<_>>().join(&b'|'))
        }
    }
}

fn bracket(class: &Class) -> Vec<u8> {
    let ranges: Vec<(u32, u32)> = match class {
        Class::Unicode(set) => set.iter().map(|it| (it.start().into(), it.end().into())).collect(),
        Class::Bytes(set) => set.iter().map(|it| (it.start().into(), it.end().into())).collect(),
    };
    let end = |code: u32| match code as u8 {
        special @ (b'[' | b']' | b'^' | b'-') => vec![b'[', b'.', special, b'.', b']'],
        plain => vec![plain],
    };
    let mut text = vec![b'['];
    for &(first, last) in ranges.iter().filter(|(first, last)| *first < 128 && *last > 0) {
        text.extend([end(first.max(1)), vec![b'-'], end(last.min(127))].concat());
    }
    // A class that says what it is not, such as `.` or `\S`, takes every byte of other scripts.
    if ranges.last().is_some_and(|(_, last)| *last == u32::from(char::MAX)) {
        text.extend(b"\x80-\xff");
    }
    text.push(b']');
    text
}
