//! Turns a case into first drafts, which depend on none of the user's sources staying as they are.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::draft::{Draft, File};
use crate::error::{Context, Result};
use crate::files;
use crate::generate::{self, Headers};
use crate::matrix::Setting;
use crate::output::free_name;
use crate::suite::{Case, Contents, Flags, Kind, is_prebuilt};
use crate::text::pattern;
use crate::value::Tolerances;

/// A source that its headers would make larger than this keeps them outside.
const MAX_BYTES: usize = 256 << 20;

/// The case with the user's headers copied into its sources, so that they shrink too. The failure
/// may not survive that, so a second draft follows that leaves the headers where they are.
pub fn drafts(original: &Case, bad: &Setting) -> Result<Vec<Draft>> {
    let is_function = original.variant(&bad.variant).is_some();
    let sources = if is_function {
        generate::sources(original, &bad.variant)?
    } else {
        original.sources.clone()
    };
    let (prebuilt, paths): (Vec<PathBuf>, Vec<PathBuf>) = sources
        .iter()
        .map(|source| original.folder.join(source))
        .partition(|path| is_prebuilt(path));
    let mut case = bare(original);
    case.sources = prebuilt.iter().map(|path| path.display().to_string()).collect();

    let flags = Flags::new(&case.flags);
    let headers = Headers {
        folder: &original.folder,
        flags: &flags,
        max_bytes: MAX_BYTES,
        mark: &|_| String::new(),
    };
    let (mut whole, mut plain, mut nearby) = (Vec::<File>::new(), Vec::new(), Vec::new());
    let mut all_fit = true;
    for (index, path) in paths.iter().enumerate() {
        let own = path.file_name().unwrap_or_default().to_string_lossy();
        let name = if is_function { format!("{}.cu", case.name) } else { own.into_owned() };
        let name = free_name(index, &name, |name| whole.iter().any(|file| file.name == name));
        let text: Arc<str> = String::from_utf8_lossy(&std::fs::read(path).bad_input(path)?).into();
        // Forced headers stay among the flags.
        let inlined = headers.copy(&[], path)?;
        all_fit &= inlined.is_some();
        let inlined = inlined.filter(|all| all.lines().ne(text.lines()));
        whole.push(File { name: name.clone(), text: inlined.map_or(text.clone(), Arc::from) });
        plain.push(File { name, text });
        nearby.push(format!("-I{}", files::folder_of(path).display()));
    }
    nearby.dedup();
    let beside = Case { flags: [nearby, case.flags.clone()].concat(), ..case.clone() };
    let draft = |files, case| Draft { files, case: Arc::new(case), profile: bad.profile.clone() };
    let fallback = (!all_fit || plain != whole).then(|| draft(plain, beside));
    Ok(all_fit.then(|| draft(whole, case)).into_iter().chain(fallback).collect())
}

/// The case without what an edit would outdate. A passing build gives the answers instead.
fn bare(original: &Case) -> Case {
    let mut case = Case {
        flags: original.flags.iter().map(|word| anchored(word, &original.folder)).collect(),
        expect: Default::default(),
        reference: None,
        computed: Vec::new(),
        codegen: Vec::new(),
        repeat: 1,
        ..original.clone()
    };
    let Kind::Kernel(kernel) = &mut case.kind else { return case };
    kernel.function = None;
    for buffer in &mut kernel.buffers {
        // Otherwise no store could ever go.
        buffer.partial = matches!(buffer.contents, Contents::Poison { .. });
        buffer.tolerances =
            Tolerances::by_mode(|mode| original.tolerance_of_answer(&buffer.name, mode));
    }
    case
}

/// A word of the flags, with a path in it made to hold from any folder.
fn anchored(word: &str, folder: &Path) -> String {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(-[IL]=?|--?[\w-]*(?:include|isystem|path)=|)([^-].*)$"));
    match PATH.captures(word).filter(|found| folder.join(&found[2]).exists()) {
        Some(found) => format!("{}{}", &found[1], folder.join(&found[2]).display()),
        None => word.to_owned(),
    }
}
