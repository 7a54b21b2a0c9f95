//! Built cells in one file, for a machine that has a GPU and no compiler.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Choices, Part, Subject, Supply};
use crate::build::{Build, Failure, Product, Tree};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::plan::{Baseline, Cell};
use crate::suite::{self, Profile, ToolchainChoice};

const MAGIC: &str = "warpdiff pack ";
const FORMAT: &[u8] = b"2\n";
/// It differs only in that generated inputs are written out.
const FIRST_FORMAT: &[u8] = b"1\n";
/// A pack is held in memory whole.
const MOST_BYTES: u64 = 16 << 30;

#[derive(Serialize, Deserialize)]
pub struct Pack {
    /// Every cell is built.
    pub subjects: Vec<Subject>,
    pub baseline: Baseline,
    /// Those that its cells name, and the others that were known.
    pub profiles: Vec<Profile>,
    pub probes: Probes,
    /// If it holds one shard of the work.
    #[serde(default)]
    pub shard: Option<Part>,
}

/// What `explain` needs besides the cells.
#[derive(Default, Serialize, Deserialize)]
pub struct Probes {
    /// By the names that it gives them.
    pub builds: BTreeMap<String, (Cell, Build)>,
    /// What each case's source says.
    pub signs: BTreeMap<String, BTreeSet<String>>,
}

/// Refuses to let a pack replace a file that is not one, as a slip with `-o` would.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let mut head = Vec::new();
    if path.is_file() {
        File::open(path).and_then(|file| file.take(32).read_to_end(&mut head)).bad_input(path)?;
    }
    let is_pack = head.starts_with(b"warpdiff ") && head.windows(6).any(|word| word == b" pack ");
    if head.is_empty() || is_pack {
        Ok(())
    } else {
        Err("this is no pack, so a pack will not replace it").bad_input(path)
    }
}

/// `magic` names the kind of pack.
pub fn write_pack(pack: &impl Serialize, magic: &str, path: &Path) -> Result<()> {
    let encode = || {
        let mut encoder = zstd::Encoder::new([magic.as_bytes(), FORMAT].concat(), 9)?;
        // Executables repeat a whole static runtime, megabytes apart.
        encoder.long_distance_matching(true)?;
        encoder.window_log(27)?;
        encoder.include_checksum(true)?;
        let mut buffered = std::io::BufWriter::new(&mut encoder);
        ciborium::into_writer(pack, &mut buffered).map_err(std::io::Error::other)?;
        buffered.flush()?;
        drop(buffered);
        encoder.finish()
    };
    files::write_atomically(path, &encode().cannot("write", path)?)
}

pub fn read_pack<T: DeserializeOwned>(magic: &str, path: &Path) -> Result<T> {
    let mut file = File::open(path).bad_input(path)?;
    let mut head = Vec::new();
    Read::take(&mut file, (magic.len() + FORMAT.len()) as u64)
        .read_to_end(&mut head)
        .bad_input(path)?;
    match head.strip_prefix(magic.as_bytes()) {
        Some(FORMAT | FIRST_FORMAT) => {}
        Some(_) => return Err("another version of warpdiff made this pack").bad_input(path),
        None => return Err(format!("this is not a {}", magic.trim_end())).bad_input(path),
    }
    let damaged =
        |cause: &dyn std::fmt::Display| format!("the pack is damaged or cut short: {cause}");
    let body = |file| zstd::Decoder::new(file).bad_input(path);
    // A first pass keeps nothing. It finds the size, and the checksum at the very end.
    let start = file.stream_position().bad_input(path)?;
    let size = io::copy(&mut body(&file)?.take(MOST_BYTES + 1), &mut io::sink());
    if size.map_err(|cause| damaged(&cause)).bad_input(path)? > MOST_BYTES {
        let why = format!("it unpacks to more than {} GiB; pack it in shards", MOST_BYTES >> 30);
        return Err(why).bad_input(path);
    }
    (&file).seek(SeekFrom::Start(start)).bad_input(path)?;
    let pack = ciborium::from_reader(BufReader::new(body(&file)?));
    pack.map_err(|cause| damaged(&cause)).bad_input(path)
}

impl Pack {
    pub fn write(&self, path: &Path) -> Result<()> {
        write_pack(self, MAGIC, path)
    }

    pub fn read(path: &Path) -> Result<Pack> {
        let mut pack: Pack = read_pack(MAGIC, path)?;
        pack.subjects.iter_mut().for_each(Subject::unbatch);
        Ok(pack)
    }

    /// Keeps the cases that match `filters`, and the cells that were chosen with their baselines.
    pub fn select(&mut self, filters: &[String], choices: &Choices) -> Result<()> {
        if choices.baseline != Baseline::default() {
            self.baseline = choices.baseline.clone();
        }
        let names: Vec<_> = self
            .subjects
            .iter()
            .map(|subject| (subject.case.name.as_str(), subject.case.path.clone()))
            .collect();
        let mut is_selected = suite::select(&names, filters)?.into_iter();
        self.subjects.retain(|_| is_selected.next() == Some(true));

        let profiles: Vec<&str> = choices
            .profiles
            .iter()
            .flat_map(|list| list.split(','))
            .filter(|name| *name != "all")
            .collect();
        let holds = |test: &dyn Fn(&Cell) -> bool| self.cells().any(|(cell, _)| test(cell));
        let baseline_release = self.baseline.release.map(ToolchainChoice::Release);
        let is_whole = choices
            .toolchains
            .iter()
            .chain(&baseline_release)
            .all(|choice| holds(&|cell| choice.includes(cell.release)))
            && profiles
                .iter()
                .copied()
                .chain(self.baseline.profile.as_deref())
                .all(|name| holds(&|cell| cell.profile == name))
            && choices.archs.iter().all(|arch| holds(&|cell| cell.arch == *arch));
        if !is_whole {
            return Err(Error::Machine(
                "the pack does not hold every toolchain, profile and architecture that was named"
                    .to_owned(),
            ));
        }
        for subject in &mut self.subjects {
            let baseline = self
                .baseline
                .profile_for(&subject.case)
                .filter(|_| !subject.case.is_fully_expected());
            subject.cells.retain(|(cell, _)| {
                (choices.toolchains.is_empty()
                    || choices
                        .toolchains
                        .iter()
                        .chain(&baseline_release)
                        .any(|choice| choice.includes(cell.release)))
                    && (profiles.is_empty()
                        || profiles.contains(&cell.profile.as_str())
                        || baseline.as_ref() == Some(&cell.profile))
                    && (choices.archs.is_empty() || choices.archs.contains(&cell.arch))
            });
            subject.unbatch();
        }
        Ok(())
    }

    /// Its projects, as built for each cell.
    pub fn trees(&self) -> impl Iterator<Item = &Tree> {
        let builds = self.subjects.iter().flat_map(Subject::builds);
        builds.filter_map(|(_, build)| match &build.product {
            Ok(Product::Project(tree)) => Some(tree),
            _ => None,
        })
    }

    /// Each cell, with its failure if it did not build.
    pub fn cells(&self) -> impl Iterator<Item = (&Cell, Option<&Failure>)> {
        let builds = self.subjects.iter().flat_map(Subject::builds);
        builds.map(|(cell, build)| (cell, build.product.as_ref().err()))
    }
}

impl Subject {
    /// The cells that are built already.
    pub fn builds(&self) -> impl Iterator<Item = (&Cell, &Build)> {
        self.cells.iter().filter_map(|(cell, supply)| match supply {
            Supply::Built(build) => Some((cell, build)),
            Supply::Recipe(_) => None,
        })
    }

    /// To be judged as `check` would, with nothing to excuse a failure.
    pub fn unexcused(self) -> Subject {
        Subject { case: self.case.unexcused(), snapshot: None, ..self }
    }

    fn unbatch(&mut self) {
        self.batches = vec![(0..self.cells.len()).collect()];
    }
}
