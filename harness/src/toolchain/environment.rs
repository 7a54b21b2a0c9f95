//! What nvcc takes from around it, besides its command line.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::PROBE_TIMEOUT;
use crate::process::Command;
use crate::suite::{Flags, Release};
use crate::text::pattern;

/// Flags that nvcc would take from the environment. They are put on its command line instead,
/// where they count in cache keys, levels and float modes, and show in commands to paste.
const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
/// The same for single stages, with the option that reaches each. `--dryrun` shows them.
pub const STAGE_VARIABLES: [(&str, &str); 4] = [
    ("NVVM_FLAGS", "-Xcicc"),
    ("OCG_FLAGS", "-Xptxas"),
    ("PTXAS_FLAGS", "-Xptxas"),
    ("NVLINK_FLAGS", "-Xnvlink"),
];

pub(super) fn bare_nvcc(nvcc: &Path) -> Command {
    let names = FLAG_VARIABLES.into_iter().chain(STAGE_VARIABLES.map(|(name, _)| name));
    names.fold(Command::new(nvcc), Command::without_env)
}

/// The flags that nvcc would put before its own, and after them. Their options files are read once.
pub fn environment_flags() -> [Vec<String>; 2] {
    static FLAGS: LazyLock<[Vec<String>; 2]> = LazyLock::new(read_flags);
    FLAGS.clone()
}

fn read_flags() -> [Vec<String>; 2] {
    let words = |variable| Flags::words_in(&std::env::var(variable).unwrap_or_default());
    // An options file that cannot be read stays named, for nvcc to refuse.
    let [before, mut after] =
        FLAG_VARIABLES.map(|name| Flags::with_files_read(words(name)).unwrap_or(words(name)));
    for (variable, option) in STAGE_VARIABLES {
        let items = words(variable).into_iter().map(|item| item.replace(',', "\\,"));
        after.extend(items.map(|item| format!("{option}={item}")));
    }
    [before, after]
}

/// The ptxas beside `nvcc`, if running it directly does what nvcc would.
pub(super) fn own_ptxas(nvcc: &Path, release: Release) -> Option<PathBuf> {
    static ADDS_FLAGS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^\s*(PTXAS|OCG)_FLAGS\s*[+?]?=\+?[ \t]*[^\s+]"));
    let ptxas = Some(nvcc.with_file_name("ptxas")).filter(|ptxas| ptxas.is_file())?;
    let is_alike = match std::fs::read_to_string(nvcc.with_file_name("nvcc.profile")) {
        Ok(profile) => !ADDS_FLAGS.is_match(&profile),
        // This nvcc only starts the real one, and its neighbour may be from any release.
        Err(_) => {
            let answer = Command::new(&ptxas).arg("--version").run(PROBE_TIMEOUT).ok()?.log();
            answer.split_whitespace().any(|word| word == format!("V{release}"))
        }
    };
    is_alike.then_some(ptxas)
}

/// nvcc's wheel asks for no particular release of the wheel with cicc, so in a Python environment the
/// two can differ, and results would bear the wrong release's name.
pub(super) fn check_front_end(root: &Path, release: Release) -> Result<(), String> {
    static WHEEL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^nvidia_nvvm-(\d+\.\d+)\..*dist-info$"));
    let packages = root.parent().filter(|folder| folder.ends_with("nvidia")).and_then(Path::parent);
    let entries = packages.and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let series = |entry: std::fs::DirEntry| {
        WHEEL.captures(entry.file_name().to_str()?)?[1].parse::<Release>().ok()
    };
    match entries.flatten().find_map(series) {
        Some(other) if !other.includes(release) => Err(format!(
            "nvcc {release} has the front end of {other}; `pip install 'nvidia-nvvm=={}.*'` mends that",
            release.series()
        )),
        _ => Ok(()),
    }
}
