//! A program that has a build of its own, and rules for the files that a program writes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::reader::{Node, Table};
use super::{Config, Profile};
use crate::error::Result;
use crate::files::{stays_inside, without_dots};
use crate::value::ScalarType;

/// Both commands go to `sh`, in a private copy of the case's folder.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Project {
    /// None for a program that compiles as it runs.
    pub build: Option<String>,
    pub run: String,
    /// Nothing but the exit status is judged, as for a project's own tests.
    pub exit_only: bool,
    /// Files with device code in them that the build takes as they are.
    pub prebuilt: Vec<Glob>,
    /// Files and folders that a pack must carry, though nothing names them.
    pub data: Vec<PathBuf>,
}

/// A pattern of paths. One with no `/` matches a file's name in any folder.
#[derive(Debug, Clone, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct Glob(glob::Pattern);

impl Glob {
    /// Matches this path and no other.
    pub fn of(path: &Path) -> Glob {
        glob::Pattern::escape(&path.to_string_lossy()).parse().expect("escaped")
    }

    pub fn matches(&self, path: &Path) -> bool {
        let name = path.file_name().filter(|_| !self.0.as_str().contains('/'));
        self.0.matches_path(name.map_or(path.strip_prefix(".").unwrap_or(path), Path::new))
    }
}

impl std::str::FromStr for Glob {
    type Err = glob::PatternError;

    fn from_str(text: &str) -> Result<Glob, Self::Err> {
        text.trim_start_matches("./").parse().map(Glob)
    }
}

impl std::fmt::Display for Glob {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// How to read an output file that is not text or `.npy`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    /// Little-endian elements and nothing else.
    Raw(ScalarType),
    /// What this command prints when the file's path is put after it.
    Convert(String),
    Skip,
}

pub(super) const KEYS: &[&str] = &["project", "build", "run", "exit_only", "prebuilt"];

pub(super) fn read(table: &Table, folder: &Path) -> Result<Option<Project>> {
    if table.get("run").is_none() {
        return table.forbid(KEYS, "needs a `run` command").map(|()| None);
    }
    table.forbid(
        &["sources", "args", "libraries"],
        "is not for a case with its own `run` command",
    )?;
    Ok(Some(Project {
        build: table.optional("build", Node::string)?,
        run: table.need("run")?.string()?,
        exit_only: table.flag("exit_only")?,
        prebuilt: table.list("prebuilt", Node::parsed)?,
        data: table
            .list("data", |node| node.check(data_within(folder, Path::new(&node.string()?))))?,
    }))
}

/// The path of a file or folder that must be in the project's `folder`, relative to that.
pub(super) fn data_within(folder: &Path, path: &Path) -> Result<PathBuf, String> {
    let relative = path.strip_prefix(folder).unwrap_or(path);
    if stays_inside(relative) && folder.join(relative).exists() {
        Ok(without_dots(relative))
    } else {
        Err(format!("{} is not in the project's folder", path.display()))
    }
}

pub(super) fn read_file_rules(table: &Table) -> Result<Vec<(Glob, Reading)>> {
    let rule = |(pattern, node): (&str, Node)| {
        let keys = node.table(&["type", "convert", "compare"])?;
        let reading = match node.entries()?[..] {
            [("type", value)] => Reading::Raw(value.one_of()?),
            [("convert", value)] => Reading::Convert(value.string()?),
            [_] if !keys.flag("compare")? => Reading::Skip,
            _ => return Err(node.error("expected one of `type`, `convert` and `compare = false`")),
        };
        Ok((node.check(pattern.parse())?, reading))
    };
    table.named("files")?.into_iter().map(rule).collect()
}

pub(super) fn read_pins(table: &Table, config: &Config) -> Result<Vec<(Glob, Profile)>> {
    let pin = |(pattern, node): (&str, Node)| {
        let profile = node.check(Profile::find(node.literal()?, &config.known_profiles))?;
        Ok((node.check(pattern.parse())?, profile.clone()))
    };
    table.named("file_profiles")?.into_iter().map(pin).collect()
}
