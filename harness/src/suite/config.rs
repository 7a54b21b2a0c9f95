//! `warpdiff.toml`.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use super::reader::{File, Node, Table};
use super::{Arch, Profile, Release};
use crate::error::Result;
use crate::files;

/// One entry of a list of toolchains.
#[derive(Debug, Clone, PartialEq)]
pub enum ToolchainChoice {
    /// Every toolchain on this machine.
    All,
    Release(Release),
    /// An nvcc, or the folder of a CUDA toolkit.
    Path(PathBuf),
}

impl ToolchainChoice {
    /// Whether it asks for `release` by number. A path does not say which release it is.
    pub fn includes(&self, release: Release) -> bool {
        match self {
            ToolchainChoice::All => true,
            ToolchainChoice::Release(named) => named.includes(release),
            ToolchainChoice::Path(_) => false,
        }
    }
}

impl FromStr for ToolchainChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<ToolchainChoice, String> {
        match text.trim() {
            "all" => Ok(ToolchainChoice::All),
            path if path.contains('/') => Ok(ToolchainChoice::Path(path.into())),
            release => release
                .parse()
                .map(ToolchainChoice::Release)
                .map_err(|why| format!("{why}, `all`, or the path of an nvcc")),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Config {
    pub cases: PathBuf,
    pub snapshots: PathBuf,
    pub toolchains: Vec<ToolchainChoice>,
    /// Whether to install the releases in `toolchains` that are missing.
    pub install: bool,
    /// What to add to the toolchains that are installed.
    pub libraries: Vec<super::Library>,
    /// The built-in profiles, then the user's.
    pub known_profiles: Vec<Profile>,
    /// The profiles that run when none is chosen.
    pub profiles: Vec<Profile>,
    /// Empty for the GPU's.
    pub archs: Vec<Arch>,
    /// For cases that state none.
    pub timeout: Option<Duration>,
    pub compile_timeout: Duration,
}

const KEYS: &[&str] = &[
    "toolchains",
    "install",
    "libraries",
    "profiles",
    "profile",
    "archs",
    "cases",
    "snapshots",
    "timeout",
    "compile_timeout",
];

impl Config {
    /// The defaults, for a suite in `root`.
    pub fn at(root: &Path) -> Config {
        let known_profiles = Profile::built_in();
        Config {
            cases: root.join("cases"),
            snapshots: root.join("snapshots"),
            toolchains: vec![ToolchainChoice::All],
            install: false,
            libraries: Vec::new(),
            profiles: known_profiles[..Profile::DEFAULT_COUNT].to_vec(),
            known_profiles,
            archs: Vec::new(),
            timeout: None,
            compile_timeout: Duration::from_secs(600),
        }
    }

    pub fn load(path: &Path) -> Result<Config> {
        File::open(path)?.read(KEYS, |table| Config::read(table, files::folder_of(path)))
    }

    fn read(table: &Table, root: &Path) -> Result<Config> {
        let mut config = Config::at(root);
        for (name, node) in table.named("profile")? {
            let flags = node.table(&["flags"])?.need("flags")?;
            let profile = flags.check(Profile::new(name, read_flags(flags)?))?;
            config.known_profiles.push(profile.clone());
            config.profiles.push(profile);
        }
        if let Some(node) = ["toolchains", "profiles"]
            .iter()
            .filter_map(|key| table.get(key))
            .find(|node| node.items().is_empty())
        {
            return Err(node.error("an empty list would run nothing"));
        }
        if table.get("profiles").is_some() {
            let find = |node: Node| {
                node.check(Profile::find(node.literal()?, &config.known_profiles).cloned())
            };
            config.profiles = table.list("profiles", find)?;
        }
        if table.get("toolchains").is_some() {
            config.toolchains = table.list("toolchains", |node| match node.parsed()? {
                ToolchainChoice::Path(path) => Ok(ToolchainChoice::Path(root.join(path))),
                choice => Ok(choice),
            })?;
        }
        Ok(Config {
            cases: table.optional("cases", Node::path)?.map_or(config.cases, |(_, path)| path),
            snapshots: table
                .optional("snapshots", Node::string)?
                .map_or(config.snapshots, |path| root.join(path)),
            install: table.flag("install")?,
            libraries: table.list("libraries", Node::one_of)?,
            archs: table.list("archs", Node::parsed)?,
            timeout: table.optional("timeout", Node::seconds)?,
            compile_timeout: table
                .optional("compile_timeout", Node::seconds)?
                .unwrap_or(config.compile_timeout),
            ..config
        })
    }
}

/// Reads flags written as one string or as a list; either way, they are split as a shell would.
pub(super) fn read_flags(node: Node) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    for item in node.items() {
        flags.extend(
            shlex::split(&item.string()?).ok_or_else(|| item.error("a quote is not closed"))?,
        );
    }
    Ok(flags)
}
