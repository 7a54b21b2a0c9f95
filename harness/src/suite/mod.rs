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

pub use argument::{Argument, Layout};
pub use buffer::{Buffer, Contents};
pub use case::{BASE, Case, DataFile, HOST, Kernel, Kind, Launch, Pattern, Program, STDOUT};
pub use codegen::{Codegen, Patterns, Resource};
pub use config::{Config, ToolchainChoice};
pub use flags::{Flags, Invocation, Level, check_nvcc_path};
pub use function::{Function, KERNEL, Shape, Variant};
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
        load_all(self.matching(filters)?, &self.config)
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
    load_all(&named(files)?, config)
}

fn load_all<'a>(
    files: impl IntoIterator<Item = &'a (String, PathBuf)>,
    config: &Config,
) -> Result<Vec<Case>> {
    let (mut cases, mut problems) = (Vec::new(), Vec::new());
    for (name, path) in files {
        match case_file::load(name, path, config) {
            Ok(case) => cases.push(case),
            Err(problem) => problems.push(problem.to_string()),
        }
    }
    if problems.is_empty() { Ok(cases) } else { Err(Error::Input(problems.join("\n\nerror: "))) }
}

fn case_files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let entry = entry.bad_input(folder)?;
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
