//! Makes a case of a user's program, and gathers the files that it reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use walkdir::WalkDir;

use super::{
    Case, Config, DataFile, Flags, Kind, Pattern, Program, case_file, check_nvcc_path, is_hidden,
    stem,
};
use crate::error::{Context, Error, Result};
use crate::files::{has_ending, stays_inside, without_dots};
use crate::text::pattern;
use crate::value::Tolerances;

pub(super) const SOURCE_ENDINGS: &[&str] = &["cu", "cpp", "cc", "cxx", "c", "o", "a"];

/// Data is held in memory and written out for every run.
const MAX_DATA: Size = Size { bytes: 1 << 30, entries: 20_000 };
/// A folder no larger than this is cheap enough to give to every run whole.
const SMALL_FOLDER: Size = Size { bytes: 32 << 20, entries: 2_000 };

#[derive(Clone, Copy, Default)]
struct Size {
    bytes: u64,
    entries: usize,
}

/// A program as the command line describes it.
#[derive(Debug, Default)]
pub struct ProgramOptions {
    pub sources: Vec<PathBuf>,
    pub include: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    pub data: Vec<PathBuf>,
    /// Whether files that nothing names may be taken along. A pack leaves the machine, so it takes none.
    pub with_neighbours: bool,
    pub program: Program,
    pub ignore: Vec<Pattern>,
    pub tolerances: Tolerances,
    pub noisy: bool,
    pub repeat: Option<usize>,
    pub timeout: Option<Duration>,
}

impl ProgramOptions {
    /// The case, for a program that is built and run as if in `folder`, and notes for the user.
    pub fn into_case(mut self, folder: &Path, config: &Config) -> Result<(Case, Vec<String>)> {
        check_nvcc_path(folder).map_err(Error::Input)?;
        let name =
            |path: &PathBuf| case_file::source_name(path, SOURCE_ENDINGS).map_err(Error::Input);
        let sources: Vec<String> = self.sources.iter().map(name).collect::<Result<_>>()?;
        let mut flags = Vec::new();
        for path in &self.include {
            folder.join(path).metadata().bad_input(path)?;
            flags.push(include_flag(path).map_err(Error::Input)?);
        }
        flags.extend(
            self.defines.iter().map(|define| define_flag(define)).chain(self.flags.iter().cloned()),
        );
        Flags::new(&flags).check_for_case().map_err(Error::Input)?;
        let (fingerprint, shallow_fingerprint) =
            super::fingerprint::of("", folder, &sources, &flags, Vec::new())?;

        let (data, notes) = if let Some(project) = &mut self.program.project {
            let within = |path: &PathBuf| super::project::data_within(folder, path);
            project.data =
                self.data.iter().map(within).collect::<Result<_, _>>().map_err(Error::Input)?;
            Default::default()
        } else {
            self.gather_data(folder, &sources)?
        };
        let name = stem(self.sources.first().map_or(folder, PathBuf::as_path));
        let args = self.program.args.iter().map(|arg| anchored(arg, folder)).collect();
        let kind = Kind::Program(Program { args, data, ..self.program });
        let case = Case {
            path: name.clone(),
            fingerprint,
            shallow_fingerprint,
            sources,
            flags,
            tolerances: self.tolerances,
            ignore: self.ignore,
            noisy: self.noisy || self.repeat.is_some(),
            repeat: self.repeat.unwrap_or(1),
            timeout: self.timeout.unwrap_or(kind.default_timeout()),
            compile_timeout: kind.compile_timeout(config.compile_timeout),
            kind,
            ..Case::blank(&name, folder, config)
        };
        Ok((case, notes))
    }

    fn gather_data(
        &self,
        folder: &Path,
        sources: &[String],
    ) -> Result<(Vec<DataFile>, Vec<String>)> {
        let mut data = Data::new(folder);
        for path in &self.data {
            data.add(path).map_err(Error::Input)?;
        }
        let sources = sources.iter().map(|source| folder.join(source));
        for path in mentioned(folder, &self.program.args, sources)? {
            data.add(&path).map_err(Error::Input)?;
        }
        let mut notes = Vec::new();
        if !(self.with_neighbours && data.add_within(Path::new("."), SMALL_FOLDER).is_ok()) {
            let names: Vec<String> =
                data.files.keys().take(8).map(|path| path.display().to_string()).collect();
            let more = if data.files.len() > names.len() { ", ..." } else { "" };
            notes.push(format!(
                "each run gets only the files that are named in the arguments, the sources or `--data`: {}{more}",
                if names.is_empty() { "none".to_owned() } else { names.join(", ") },
            ));
        }
        Ok((data.into_files(), notes))
    }
}

/// The files and folders in `folder` that a program's arguments or its sources' string literals name.
pub fn mentioned(
    folder: &Path,
    args: &[String],
    sources: impl Iterator<Item = PathBuf>,
) -> Result<Vec<PathBuf>> {
    let mut mentions: Vec<String> = args.iter().map(|arg| path_in(arg).to_owned()).collect();
    for path in sources {
        let text = std::fs::read(&path).bad_input(&path)?;
        mentions.extend(string_literals(&String::from_utf8_lossy(&text)));
    }
    let found = mentions.iter().filter_map(|mention| {
        // `out/step%d.txt` names no file, but it needs its folder.
        let mut candidates =
            Path::new(mention).ancestors().take_while(|path| path.file_name().is_some());
        let path = candidates.find(|path| stays_inside(path) && folder.join(path).exists())?;
        Some(without_dots(path))
    });
    Ok(found.collect())
}

/// The value of `--option=value`, or else the whole argument.
fn path_in(arg: &str) -> &str {
    arg.split_once('=').filter(|_| arg.starts_with('-')).map_or(arg, |(_, value)| value)
}

/// Runs happen in another folder, so a path that climbs out of this one must say where it starts.
fn anchored(arg: &str, folder: &Path) -> String {
    let path = path_in(arg);
    if path.starts_with("../") && folder.join(path).exists() {
        format!("{}{}", &arg[..arg.len() - path.len()], folder.join(path).display())
    } else {
        arg.to_owned()
    }
}

fn string_literals(source: &str) -> Vec<String> {
    static LITERAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"#\s*include.*|"((?:[^"\\\n]|\\.)*)""#));
    LITERAL
        .captures_iter(source)
        .filter_map(|found| Some(found.get(1)?.as_str().to_owned()))
        .collect()
}

/// Whether a source is an object or a library, which is linked as it is.
pub fn is_prebuilt(source: impl AsRef<Path>) -> bool {
    has_ending(source.as_ref(), &["o", "a"])
}

pub(super) fn include_flag(folder: &Path) -> Result<String, String> {
    match check_nvcc_path(folder)? {
        name if name.contains(',') => Err(format!("nvcc splits include paths at commas: {name}")),
        name if name.contains('\'') => Err(format!("nvcc garbles a ' in an include path: {name}")),
        name => Ok(format!("-I{name}")),
    }
}

/// nvcc would split the value at its commas.
pub(super) fn define_flag(define: &str) -> String {
    format!("-D{}", define.replace(',', "\\,"))
}

/// The files that a program finds in its working folder.
pub(super) struct Data<'a> {
    folder: &'a Path,
    files: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl<'a> Data<'a> {
    pub fn new(folder: &'a Path) -> Data<'a> {
        Data { folder, files: BTreeMap::new() }
    }

    /// Adds a file, or a folder with all that is not hidden in it. One from outside the
    /// case's folder goes by its own name.
    pub fn add(&mut self, path: &Path) -> Result<(), String> {
        self.add_within(path, MAX_DATA)
    }

    /// Adds nothing if it fails.
    fn add_within(&mut self, path: &Path, limit: Size) -> Result<(), String> {
        let root = self.folder.join(path);
        let place =
            if stays_inside(path) { path } else { Path::new(path.file_name().unwrap_or_default()) };
        let walk = WalkDir::new(&root).follow_links(true).into_iter();
        let (mut size, mut entries) = (Size::default(), Vec::new());
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
            let entry = entry.map_err(|cause| cause.to_string())?;
            size.bytes += entry.metadata().map_err(|cause| cause.to_string())?.len();
            size.entries += 1;
            if size.bytes > limit.bytes || size.entries > limit.entries {
                let (name, mib, entries) = (path.display(), limit.bytes >> 20, limit.entries);
                return Err(format!(
                    "{name} is over the limit of {mib} MiB and {entries} files; pass its absolute path"
                ));
            }
            entries.extend(
                (entry.file_type().is_file() || entry.file_type().is_dir()).then_some(entry),
            );
        }
        let mut files = Vec::new();
        for entry in entries {
            let contents =
                entry.file_type().is_file().then(|| std::fs::read(entry.path())).transpose();
            let within = place.join(entry.path().strip_prefix(&root).unwrap_or(entry.path()));
            let name = without_dots(&within);
            files.push((
                name,
                contents.map_err(|cause| format!("{}: {cause}", entry.path().display()))?,
            ));
        }
        self.files.extend(
            files
                .into_iter()
                .filter(|(name, _)| name.to_str().is_some_and(|name| !name.is_empty())),
        );
        Ok(())
    }

    pub fn into_files(self) -> Vec<DataFile> {
        self.files
            .into_iter()
            .map(|(path, contents)| DataFile {
                path,
                contents: contents.map(Into::into),
                executable: false,
            })
            .collect()
    }
}
