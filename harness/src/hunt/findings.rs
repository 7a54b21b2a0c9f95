//! What a hunt found, and the groups that earlier hunts left in a folder.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::examine::Hit;
use super::group::Traits;
use crate::error::{Context, Result};
use crate::execute::Executor;
use crate::exit::Exit;
use crate::plan::Shard;
use crate::suite::{Arch, Release};

/// In each group's folder.
pub const GROUP_FILE: &str = "group.json";

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    pub format: u32,
    pub seed: u64,
    pub shard: Option<Shard>,
    pub seconds: f64,
    pub targets: Vec<Tally>,
    pub unsettled: Vec<Unsettled>,
    pub groups: Vec<Group>,
}

/// A failure that is in no group, and that resembles none.
#[derive(Debug, Serialize)]
pub struct Unsettled {
    pub toolchain: Release,
    pub arch: Arch,
    pub profile: String,
    pub program: u64,
    pub failure: String,
    pub reason: &'static str,
}

impl Unsettled {
    pub const NOT_ALONE: &str = "it did not fail alone";
    pub const NO_TIME: &str = "there was no time to reduce it";

    pub(super) fn of(hit: &Hit, reason: &'static str) -> Unsettled {
        Unsettled {
            toolchain: hit.target.slot.release,
            arch: hit.target.arch,
            profile: hit.profile.name.clone(),
            program: hit.number,
            failure: hit.failing.symptom.failure.message.clone(),
            reason,
        }
    }
}

/// The search of one release for one architecture.
#[derive(Debug, Serialize)]
pub struct Tally {
    pub toolchain: Release,
    pub arch: Arch,
    pub executor: Executor,
    pub programs: u64,
    /// Programs of which no build was judged.
    pub unjudged: u64,
    pub hits: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    New,
    /// It matches a `known_bug` of the suite.
    Known,
    /// An earlier hunt left it in the folder.
    Earlier,
    /// The host reference, or the matrix, did not bear it out.
    Doubted,
}

/// Hits that are taken to have one cause.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub status: Status,
    /// The known bug's case, or the reason for doubt.
    pub note: Option<String>,
    /// As `explain` names it, where that was asked.
    pub cause: Option<String>,
    pub folder: Option<PathBuf>,
    /// How many hits were put down to it unreduced.
    pub resembling: usize,
    /// The first is the one that the folder holds.
    pub reduced: Vec<Reduced>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reduced {
    pub seed: u64,
    /// Its place among the seed's programs.
    pub program: u64,
    #[serde(flatten)]
    pub traits: Traits,
    pub failure: String,
    pub statements: usize,
    pub source: String,
    /// How long into the hunt it was reduced.
    pub seconds: f64,
}

impl Group {
    pub fn hits(&self) -> usize {
        self.reduced.len() + self.resembling
    }

    /// Only the first and the plainest speak for a group, or likeness would chain all into one.
    pub fn admits(&self, traits: &Traits) -> bool {
        let all = || self.reduced.iter().map(|it| &it.traits);
        let plainest = all().min_by_key(|it| it.signature.0.len());
        all().take(1).chain(plainest).any(|it| traits.is_like(it))
    }

    /// Those in the folders within `folder`.
    pub fn earlier(folder: &Path) -> Result<Vec<Group>> {
        let entries = folder.read_dir().bad_input(folder)?.flatten();
        let mut paths: Vec<_> =
            entries.map(|it| it.path().join(GROUP_FILE)).filter(|it| it.is_file()).collect();
        paths.sort();
        let read = |path: &PathBuf| {
            let group: Group =
                serde_json::from_str(&crate::files::read_text(path)?).bad_input(path)?;
            group.reduced.first().ok_or("the group has no program").bad_input(path)?;
            Ok(Group { folder: path.parent().map(Path::to_owned), ..group })
        };
        paths.iter().map(read).collect()
    }
}

impl Findings {
    /// A failure that nothing accounts for is never a pass.
    pub fn exit_status(&self) -> Exit {
        let has = |status| self.groups.iter().any(|group| group.status == status);
        let is_settled = !has(Status::Doubted) && self.unsettled.is_empty();
        let has_judged = self.targets.iter().any(|tally| tally.unjudged < tally.programs);
        Exit::of(has(Status::New), is_settled && has_judged)
    }
}
