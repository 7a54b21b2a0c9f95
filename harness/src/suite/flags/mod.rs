//! What a list of nvcc flags means.

mod invocation;
mod options;
mod passed;
mod stages;
mod words;

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

pub use invocation::Invocation;
pub use words::names_options_file;

use crate::text::pattern;
use crate::value::FloatMode;
use options::{Route, identify};

/// How hard ptxas optimises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    /// Plain `-G`.
    Debug,
    Optimised(u8),
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Level::Debug => f.write_str("G"),
            Level::Optimised(level) => level.fmt(f),
        }
    }
}

/// One option with its value.
#[derive(Debug, Clone)]
struct Flag {
    /// The short name; empty for an option that warpdiff does not know.
    name: &'static str,
    value: String,
    route: Route,
    words: Vec<String>,
}

impl Flag {
    /// The items of a list that nvcc reads itself. A comma in quotes or after a backslash parts none.
    fn list(&self) -> Vec<String> {
        static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:\\.|"[^"]*"|[^,])+"#));
        ITEM.find_iter(&self.value).map(|item| item.as_str().replace("\\,", ",")).collect()
    }
}

/// The flags of one nvcc command, in order.
#[derive(Debug, Clone)]
pub struct Flags(Vec<Flag>);

impl Flags {
    pub fn new(words: impl IntoIterator<Item: Into<String>>) -> Flags {
        let mut words = words.into_iter().map(Into::into);
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let (name, takes_value, route, attached) = identify(&word);
            let separate = if takes_value && attached.is_none() { words.next() } else { None };
            let value = attached.map(str::to_owned).or(separate.clone()).unwrap_or_default();
            flags.push(Flag {
                name,
                value,
                route,
                words: [word].into_iter().chain(separate).collect(),
            });
        }
        Flags(flags)
    }

    /// Refuses what no profile or case may say.
    pub fn check(&self) -> Result<(), String> {
        if let Some(word) = self.words().iter().find(|word| word.contains(['$', '`', '\n'])) {
            return Err(format!("nvcc would hand {word:?} to a shell; a flag cannot hold $ or `"));
        }
        // A bare word may be the value of an option that we do not know, or a library.
        let is_stray = |(at, flag): &(usize, &Flag)| {
            let follows_unknown =
                at.checked_sub(1).is_some_and(|before| self.0[before].name.is_empty());
            !flag.words[0].starts_with('-')
                && !follows_unknown
                && ![".a", ".o", ".so"].iter().any(|ending| flag.words[0].contains(ending))
        };
        if let Some((_, flag)) = self.0.iter().enumerate().find(is_stray) {
            return Err(format!("`{}` is neither an option nor the value of one", flag.words[0]));
        }
        match self.0.iter().find(|flag| flag.route == Route::Reserved) {
            Some(Flag { name: "arch" | "code" | "gencode", words, .. }) => {
                Err(format!("choose architectures with `--arch`, not with `{}`", words[0]))
            }
            Some(Flag { name: "optf", .. }) => {
                Err("list the flags themselves, not an options file".to_owned())
            }
            Some(flag) => Err(format!("`{}` is warpdiff's to set", flag.words[0])),
            None => Ok(()),
        }
    }

    /// Refuses flags that would fight every profile.
    pub fn check_for_case(&self) -> Result<(), String> {
        self.check()?;
        let names_level = |item: &&str| {
            (item.starts_with("-O") && !item.starts_with("-Ofc")) || item.starts_with("--opt-level")
        };
        if self.has("G") || self.passed_on("Xptxas").iter().any(names_level) {
            return Err("`-G` and the ptxas level belong to a profile, not to a case".to_owned());
        }
        Ok(())
    }

    pub fn words(&self) -> Vec<String> {
        self.select(|_| true)
    }

    /// The words of each option, with its value.
    pub fn options(&self) -> Vec<Vec<String>> {
        self.0.iter().map(|flag| flag.words.clone()).collect()
    }

    fn select(&self, keep: impl Fn(&Flag) -> bool) -> Vec<String> {
        self.0.iter().filter(|flag| keep(flag)).flat_map(|flag| flag.words.clone()).collect()
    }

    fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |flag| flag.name == name).map(|flag| flag.value.as_str())
    }

    fn has(&self, name: &'static str) -> bool {
        self.values(name).next().is_some()
    }

    fn switch(&self, name: &'static str) -> Option<bool> {
        self.values(name).last().map(|value| value == "true")
    }

    fn sets_level(&self) -> bool {
        self.has("G") || self.stated_level().is_some()
    }

    pub fn level(&self) -> Level {
        if self.has("G") && !self.has("dopt") {
            Level::Debug
        } else {
            Level::Optimised(self.stated_level().unwrap_or(3))
        }
    }

    /// Whether a host `-O` stands where the author may have meant the device level.
    pub fn optimises_host_only(&self) -> bool {
        self.values("O").any(|level| level != "3") && !self.sets_level()
    }

    fn allows_fma(&self) -> bool {
        self.switch("fmad").unwrap_or(true) || self.tells_nvvm("-fma=1")
    }

    /// Whether a multiply and an add may become one instruction.
    pub fn may_fuse(&self) -> bool {
        self.allows_fma() && self.level() != Level::Debug
    }

    /// Whether subnormals are flushed, and whether division and square root are precise.
    pub fn ftz_div_sqrt(&self) -> (bool, bool, bool) {
        let fast = self.has("use_fast_math");
        let or = |name, default| self.switch(name).unwrap_or(default);
        (
            or("ftz", fast) || self.tells_nvvm("-ftz=1"),
            or("prec-div", !fast) && !self.tells_nvvm("-prec-div=0"),
            or("prec-sqrt", !fast) && !self.tells_nvvm("-prec-sqrt=0"),
        )
    }

    pub fn is_fast_math(&self) -> bool {
        self.has("use_fast_math") || self.passed_on("Xcicc").contains(&"-fast-math")
    }

    pub fn float_mode(&self) -> FloatMode {
        if self.is_fast_math() || self.ftz_div_sqrt() != (false, true, true) {
            FloatMode::Fast
        } else if self.may_fuse() {
            FloatMode::Contracted
        } else {
            FloatMode::Strict
        }
    }

    pub fn is_lto(&self) -> bool {
        self.has("dlto")
    }

    pub fn is_relocatable(&self) -> bool {
        self.switch("rdc") == Some(true) || self.is_lto()
    }

    /// The flags that name no header, folder or compiler of this machine.
    pub fn without_paths(&self) -> Flags {
        Flags::new(
            self.select(|flag| !["I", "isystem", "include", "L", "ccbin"].contains(&flag.name)),
        )
    }

    /// Headers that are included before the source.
    pub fn forced_headers(&self) -> Vec<&str> {
        self.values("include").flat_map(|list| list.split(',')).collect()
    }

    /// Each macro that is defined, as a `#define` line.
    pub fn defines(&self) -> impl Iterator<Item = String> {
        let host = self.passed_on("Xcompiler").into_iter().filter_map(|it| it.strip_prefix("-D"));
        let line = |define: &str| define.replacen('=', " ", 1).replace('\\', "");
        self.values("D").chain(host).map(move |define| format!("#define {}", line(define)))
    }

    /// Folders that are searched for headers.
    pub fn include_folders(&self) -> Vec<&str> {
        let options = self.passed_on("Xcompiler");
        let host = (0..options.len()).filter_map(|at| {
            let attached = ["-I", "-iquote", "-isystem", "-idirafter"]
                .iter()
                .find_map(|name| options[at].strip_prefix(name))?;
            if attached.is_empty() { options.get(at + 1).copied() } else { Some(attached) }
        });
        self.values("I")
            .chain(self.values("isystem"))
            .flat_map(|list| list.split(','))
            .chain(host)
            .collect()
    }

    /// Folders that are searched for libraries.
    pub fn library_folders(&self) -> Vec<&str> {
        self.values("L").flat_map(|list| list.split(',')).collect()
    }

    pub fn host_compiler(&self) -> Option<&str> {
        self.values("ccbin").last().map(|name| name.trim_matches('"'))
    }
}

/// nvcc puts paths between double quotes in shell commands, where these characters still act.
pub fn check_nvcc_path(path: &Path) -> Result<&str, String> {
    let safe = path.to_str().filter(|text| !text.contains(['$', '`', '"', '\\', '\n']));
    safe.ok_or_else(|| {
        format!(
            "nvcc hands paths to a shell, so they must be UTF-8 without $ ` \" or \\: {}",
            path.display()
        )
    })
}

#[cfg(test)]
mod tests;
