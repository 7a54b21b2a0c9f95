//! Reads kernels' signatures: sizes from the PTX, and types from the mangled name if there is one.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::suite::reader::did_you_mean;
use crate::text::pattern;
use crate::value::ScalarType::{self, *};

pub struct Entry {
    pub name: String,
    /// For people: `k(float const*, int)`.
    pub signature: String,
    /// The C++ name with its namespaces and template arguments.
    pub qualified: String,
    pub slots: Vec<Slot>,
}

/// One parameter.
pub struct Slot {
    pub spelled: String,
    pub size: usize,
    pub alignment: usize,
    pub usage: Use,
    /// Whether `usage` comes from the C++ type.
    pub is_from_source: bool,
}

#[derive(Clone, Copy)]
pub enum Use {
    Scalar(ScalarType),
    /// With the type pointed to, if that is known and a scalar.
    Pointer(Option<ScalarType>),
    IntegerOrPointer,
    /// A struct, or untyped bits: only the size is known.
    Opaque,
}

pub fn read_all(modules: &[Cow<str>]) -> Vec<Entry> {
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)\.entry\s+([\w$%]+)\s*(?:\(((?u:[^)])*)\))?"));
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"//.*|(?s:/\*.*?\*/)|\.file.*"#));
    let mut entries: Vec<Entry> = Vec::new();
    for module in modules {
        for found in ENTRY.captures_iter(&COMMENT.replace_all(module, " ")) {
            // A kernel can be declared before it is defined.
            if entries.iter().all(|entry| entry.name != found[1]) {
                entries.push(Entry::new(&found[1], found.get(2).map_or("", |list| list.as_str())));
            }
        }
    }
    entries
}

/// The symbol whose address a device variable starts with.
pub fn initialiser<'a>(module: &'a str, variable: &str) -> Option<&'a str> {
    let (_, rest) = module.split_once(&format!(" {variable} = "))?;
    Some(rest.split_once(';')?.0.trim_start_matches("generic(").trim_end_matches(')'))
}

/// The kernel with this mangled name, or else the one with this C++ name.
pub fn find<'a>(entries: &'a [Entry], name: &str) -> Result<&'a Entry, String> {
    let squeeze = |text: &str| text.replace(' ', "");
    let wanted = squeeze(name.trim_start_matches("::"));
    let tests: [&dyn Fn(&Entry) -> bool; 3] = [
        &|entry| entry.name == name,
        &|entry| squeeze(&entry.qualified) == wanted || squeeze(&entry.signature) == wanted,
        &|entry| squeeze(&entry.qualified).ends_with(&format!("::{wanted}")),
    ];
    let list = |entries: &[&Entry]| {
        entries.iter().map(|entry| format!("`{}`", entry.signature)).collect::<Vec<_>>().join(", ")
    };
    for test in tests {
        match entries.iter().filter(|entry| test(entry)).collect::<Vec<_>>()[..] {
            [] => {}
            [entry] => return Ok(entry),
            ref several => {
                return Err(format!(
                    "`{name}` could be any of {}; give one of those",
                    list(several)
                ));
            }
        }
    }
    let hint = did_you_mean(name, entries.iter().map(|entry| entry.qualified.as_str()));
    let all = || {
        if entries.is_empty() {
            "; it has none".to_owned()
        } else {
            format!("; it has {}", list(&entries.iter().collect::<Vec<_>>()))
        }
    };
    Err(format!("the code has no kernel `{name}`{}", hint.unwrap_or_else(all)))
}

impl Entry {
    pub fn new(name: &str, parameters: &str) -> Entry {
        let mut slots: Vec<Slot> =
            parameters.split(',').filter(|text| !text.trim().is_empty()).map(Slot::new).collect();
        // With -rdc, a kernel of internal linkage gets a prefix before its mangled name.
        let mangled = name
            .find("_Z")
            .filter(|at| *at == 0 || name.starts_with("__nv_static_"))
            .map(|at| &name[at..]);
        let symbol = mangled.and_then(|mangled| cpp_demangle::Symbol::new(mangled).ok());
        let options = cpp_demangle::DemangleOptions::new().no_return_type();
        let spell = |options| symbol.as_ref()?.demangle_with_options(&options).ok();
        let Some((signature, qualified)) = spell(options).zip(spell(options.no_params())) else {
            let types: Vec<&str> = slots.iter().map(|slot| slot.spelled.as_str()).collect();
            let signature = format!("{name}({})", types.join(", "));
            return Entry { name: name.to_owned(), signature, qualified: name.to_owned(), slots };
        };
        let list = signature
            .strip_prefix(&qualified)
            .and_then(|rest| rest.strip_prefix('(')?.strip_suffix(')'));
        let types = split_outside_brackets(list.unwrap_or_default());
        if types.len() == slots.len() {
            slots.iter_mut().zip(types).for_each(|(slot, ty)| slot.learn(ty));
        }
        Entry { name: name.to_owned(), signature, qualified, slots }
    }
}

fn split_outside_brackets(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = list.split(|c| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        c == ',' && depth == 0
    });
    parts.map(str::trim).collect()
}

impl Slot {
    /// Reads `.param .u64 .ptr .align 1 name` or `.param .align 8 .b8 name[16]`.
    fn new(text: &str) -> Slot {
        static TYPE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?-u)(?:\.align\s+(\d+)\s*)?(\.([usfb])(\d+))\b"));
        static COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\[\s*(\d+)\s*\]"));
        let found = TYPE.captures(text);
        let part = |index| {
            found.as_ref().and_then(|found| found.get(index)).map_or("", |part| part.as_str())
        };
        let width = part(4).parse().unwrap_or(64) / 8;
        let count: Option<usize> = COUNT.captures(text).and_then(|count| count[1].parse().ok());
        let ty = format!("{}{}", part(3).replace('s', "i"), part(4)).parse();
        let usage = match ty {
            _ if count.is_some() => Use::Opaque,
            _ if text.contains(".ptr") => Use::Pointer(None),
            Ok(U64 | I64) => Use::IntegerOrPointer,
            Ok(ty) => Use::Scalar(ty),
            Err(_) => Use::Opaque,
        };
        Slot {
            spelled: format!(
                "{}{}",
                part(2),
                count.map(|count| format!("[{count}]")).unwrap_or_default()
            ),
            size: count.unwrap_or(1).saturating_mul(width),
            alignment: part(1).parse().unwrap_or(width).max(1),
            usage,
            is_from_source: false,
        }
    }

    fn learn(&mut self, ty: &str) {
        let bare = ty.replace(" const", "").replace(" volatile", "").replace(" restrict", "");
        let usage = match bare.strip_suffix(['*', '&']) {
            Some(pointee) => Some(Use::Pointer(ScalarType::from_cpp(pointee))),
            None => ScalarType::from_cpp(&bare).map(Use::Scalar),
        };
        (self.spelled, self.is_from_source, self.usage) =
            (ty.to_owned(), usage.is_some(), usage.unwrap_or(self.usage));
    }
}
