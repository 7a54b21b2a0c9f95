//! Reads the files that a program wrote.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::os::unix::MetadataExt;

use crate::build::Failure;
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::process::{Command, OUTPUT_LIMIT};
use crate::suite::{Glob, Reading, Verdict};
use crate::value::{Array, Value};

/// The largest file that is compared by its contents. A larger one is too much to hold for every cell.
const LARGEST: usize = 4 * OUTPUT_LIMIT;
/// The most in all the files of a run that are compared by their contents.
const MOST_BYTES: u64 = 4 << 30;

/// The files under a folder, each with what changes when it is written.
pub(super) struct Listing(HashMap<PathBuf, (u64, i64, i64)>);

impl Listing {
    pub fn of(folder: &Path) -> Result<Listing> {
        // What is tagged as a cache, or is Python's, is no result.
        let is_cache =
            |path: &Path| path.ends_with("__pycache__") || path.join("CACHEDIR.TAG").exists();
        let mut files = HashMap::new();
        for entry in walkdir::WalkDir::new(folder)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| !is_cache(entry.path()))
        {
            let entry = entry.cannot("read", folder)?;
            let file = entry.metadata().cannot("read", entry.path())?;
            let name = entry.path().strip_prefix(folder).expect("walked from there").to_owned();
            files.extend(
                file.is_file().then(|| (name, (file.len(), file.mtime(), file.mtime_nsec()))),
            );
        }
        Ok(Listing(files))
    }

    /// The files that have been made or written since, by the names that they have as outputs.
    pub fn written(
        &self,
        folder: &Path,
        rules: &[(Glob, Reading)],
        timeout: Duration,
    ) -> Result<Result<Vec<(String, Value)>, Failure>> {
        let reading = |path: &Path| {
            rules.iter().find(|(glob, _)| glob.matches(path)).map(|(_, reading)| reading)
        };
        let mut written = Listing::of(folder)?.0;
        written.retain(|path, stamp| self.0.get(path) != Some(stamp));
        let held = written.iter().filter(|(path, _)| reading(path) != Some(&Reading::Skip));
        let sizes = held.map(|(_, (len, ..))| *len).filter(|len| *len <= LARGEST as u64);
        if sizes.sum::<u64>() > MOST_BYTES {
            let gib = MOST_BYTES >> 30;
            let why =
                format!("its files are over the limit of {gib} GiB; `--skip` leaves some out");
            return Ok(Err(Failure::new(Verdict::Fault, why)));
        }
        let mut values = Vec::new();
        for (path, (len, ..)) in written {
            let name = Path::new(".").join(&path).display().to_string();
            let value = match reading(&path) {
                Some(Reading::Skip) => continue,
                Some(Reading::Convert(line)) => convert(line, &name, folder, timeout)?,
                _ if len > LARGEST as u64 => {
                    let digest = Digest::of_file(&folder.join(&path)).cannot("read", &path)?;
                    Ok(Value::Text(format!("{len} bytes, blake3_{digest}\n")))
                }
                reading => decode(fs::read(folder.join(&path)).cannot("read", &path)?, reading),
            };
            match value {
                Ok(value) => values.push((name, value)),
                Err(why) => return Ok(Err(Failure::new(Verdict::Fault, format!("{name}: {why}")))),
            }
        }
        Ok(Ok(values))
    }
}

fn decode(bytes: Vec<u8>, reading: Option<&Reading>) -> Result<Value, String> {
    match reading {
        Some(Reading::Raw(ty)) if !bytes.len().is_multiple_of(ty.size()) => {
            Err(format!("{} bytes are not a whole number of {ty}", bytes.len()))
        }
        Some(Reading::Raw(ty)) => Ok(Value::Array(Array::from_bytes(*ty, bytes))),
        _ => Ok(Array::from_npy(&bytes[..], LARGEST)
            .map_or_else(|_| Value::from_bytes(bytes), Value::Array)),
    }
}

fn convert(
    line: &str,
    name: &str,
    folder: &Path,
    timeout: Duration,
) -> Result<Result<Value, String>> {
    // As a parameter, the name cannot be taken for shell code.
    let finished = Command::new("sh")
        .args(["-c", &format!("{line} \"$1\""), "sh", name])
        .folder(folder)
        .run(timeout)?;
    if finished.succeeded() {
        return Ok(decode(finished.stdout, None));
    }
    Ok(Err(format!(
        "`{line}` {}: {:.300}",
        finished.end,
        String::from_utf8_lossy(&finished.stderr).trim()
    )))
}
