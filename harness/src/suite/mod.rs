//! Turns `warpdiff.toml` and case files into checked cases and profiles.

mod argument;
mod blank;
mod buffer;
mod builtin;
mod case;
mod case_file;
mod codegen;
mod config;
mod fingerprint;
mod flags;
mod function;
mod include;
mod known_bug;
mod library;
mod profile;
mod program;
mod project;
pub(crate) mod reader;
mod target;
mod verdict;
mod writer;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use argument::{Argument, Layout};
pub use buffer::{Buffer, Contents};
pub use case::{BASE, Case, DataFile, HOST, Kernel, Kind, Launch, Pattern, Program, STDOUT};
pub use codegen::{Codegen, Patterns, Resource};
pub use config::{Config, ToolchainChoice};
pub use flags::{Flags, Invocation, Level, check_nvcc_path, names_options_file};
pub use function::{Function, KERNEL, Shape, Variant};
pub use include::Include;
pub use known_bug::{KnownBug, Signature, Stage};
pub use library::Library;
pub use profile::Profile;
pub use program::{ProgramOptions, is_prebuilt, mentioned};
pub use project::{Glob, Project, Reading};
pub use target::{Arch, Release};
pub use verdict::Verdict;
pub use writer::Stated;

use crate::error::{Context, Error, Result};
use crate::files;

const CONFIG_FILE: &str = "warpdiff.toml";

/// A folder of cases with its configuration and snapshots.
#[derive(Debug)]
pub struct Suite {
    pub config: Config,
    /// The built-in suite is a copy in the cache, where proposals would be lost.
    pub is_builtin: bool,
    /// Each case's name and file, in order of path.
    pub files: Vec<(String, PathBuf)>,
}

impl Suite {
    /// The suite of the nearest `warpdiff.toml` at or above `folder`, if there is one.
    pub fn nearest(folder: &Path) -> Result<Option<Suite>> {
        Suite::nearest_config(folder)?.map(|config| Suite::new(config, false)).transpose()
    }

    /// Its configuration alone, which needs no cases.
    pub fn nearest_config(folder: &Path) -> Result<Option<Config>> {
        let mut candidates = folder.ancestors().map(|folder| folder.join(CONFIG_FILE));
        candidates.find(|path| path.is_file()).map(|path| Config::load(&path)).transpose()
    }

    /// The suite that ships inside the binary.
    pub fn builtin() -> Result<Suite> {
        Suite::new(Config::at(&builtin::unpack()?), true)
    }

    fn new(config: Config, is_builtin: bool) -> Result<Suite> {
        let files = named(case_files_in(&config.cases)?)?;
        Ok(Suite { config, is_builtin, files })
    }

    /// A case file's place under the cases folder, such as `field/acosf_domain`.
    pub fn path_of(&self, file: &Path) -> String {
        path_within(&self.config.cases, file)
    }

    /// The names and files of the cases that match `filters`.
    pub fn matching(&self, filters: &[String]) -> Result<Vec<&(String, PathBuf)>> {
        let names: Vec<_> =
            self.files.iter().map(|(name, file)| (name.as_str(), self.path_of(file))).collect();
        Ok(self
            .files
            .iter()
            .zip(select(&names, filters)?)
            .filter(|(_, is_selected)| *is_selected)
            .map(|(file, _)| file)
            .collect())
    }

    /// Reads and checks the cases that match `filters`.
    pub fn cases(&self, filters: &[String]) -> Result<Vec<Case>> {
        self.load(self.matching(filters)?, |case| case)
    }

    /// Reads and checks some of its `files`, and gives what `then` makes of each case.
    pub fn load<T: Send>(
        &self,
        files: Vec<&(String, PathBuf)>,
        then: impl Fn(Case) -> T + Sync,
    ) -> Result<Vec<T>> {
        load_all(files, &self.config, then)
    }
}

fn path_within(folder: &Path, file: &Path) -> String {
    file.strip_prefix(folder).unwrap_or(file).with_extension("").display().to_string()
}

/// For each case's name and path, whether a filter is its whole name or, failing any such case,
/// part of its path. No filter selects all.
pub fn select(cases: &[(&str, String)], filters: &[String]) -> Result<Vec<bool>> {
    let mut selected = vec![filters.is_empty(); cases.len()];
    for filter in filters {
        let is_name = cases.iter().any(|(name, _)| name == filter);
        let matches = |&index: &usize| {
            if is_name { cases[index].0 == filter } else { cases[index].1.contains(filter) }
        };
        let found: Vec<usize> = (0..cases.len()).filter(matches).collect();
        if found.is_empty() {
            let hint = reader::did_you_mean(filter, cases.iter().map(|(name, _)| *name))
                .unwrap_or_default();
            return Err(Error::Input(format!("no case matches `{filter}`{hint}")));
        }
        found.into_iter().for_each(|index| selected[index] = true);
    }
    Ok(selected)
}

/// Reads case files, and folders of them, that belong to no suite.
pub fn load_cases(paths: &[PathBuf], config: &Config) -> Result<Vec<Case>> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(if path.is_dir() { case_files_in(path)? } else { vec![path.clone()] });
    }
    load_all(named(files)?.iter().collect(), config, |case| case)
}

fn load_all<T: Send>(
    files: Vec<&(String, PathBuf)>,
    config: &Config,
    then: impl Fn(Case) -> T + Sync,
) -> Result<Vec<T>> {
    let load = |(name, path): &(String, PathBuf)| case_file::load(name, path, config).map(&then);
    // Under nextest each process reads one case, which is not worth starting threads for.
    let loaded: Vec<_> = match files[..] {
        [one] => vec![load(one)],
        _ => files.into_par_iter().map(load).collect(),
    };
    let problems: Vec<String> =
        loaded.iter().filter_map(|case| case.as_ref().err()).map(Error::to_string).collect();
    if problems.is_empty() {
        loaded.into_iter().collect()
    } else {
        Err(Error::Input(problems.join("\n\nerror: ")))
    }
}

fn case_files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let walk = walkdir::WalkDir::new(folder).follow_links(true);
    for entry in walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let entry = entry.or_else(|error| match (error.path(), error.io_error()) {
            (Some(path), Some(cause)) => Err(cause).bad_input(path),
            _ => Err(error).bad_input(folder),
        })?;
        if is_case_file(entry.path())
            && entry.file_name() != CONFIG_FILE
            && entry.file_name() != "Cargo.toml"
        {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() {
        return Err(Error::Input(format!("{} holds no case files (*.toml)", files::shown(folder))));
    }
    // By folder, then name. Comparing the paths themselves would take them apart each time.
    let in_order = |byte: &u8| if *byte == b'/' { 0 } else { *byte };
    files.sort_by_cached_key(|path| {
        Vec::from_iter(path.as_os_str().as_encoded_bytes().iter().map(in_order))
    });
    Ok(files)
}

pub fn is_case_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
}

fn is_hidden(entry: &walkdir::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn named(paths: Vec<PathBuf>) -> Result<Vec<(String, PathBuf)>> {
    let mut seen = HashMap::new();
    for path in &paths {
        if let Some(other) = seen.insert(stem(path), path) {
            let (a, b) = (files::shown(other), files::shown(path));
            return Err(Error::Input(format!("{a} and {b} have the same name; rename one")));
        }
    }
    Ok(paths.into_iter().map(|path| (stem(&path), path)).collect())
}

#[cfg(test)]
mod tests;
