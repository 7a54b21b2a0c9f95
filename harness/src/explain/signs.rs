//! What the user's own source text says that bears on the evidence.

use std::collections::BTreeSet;
use std::path::PathBuf;

use walkdir::WalkDir;

use super::Lab;
use crate::error::Result;
use crate::files::has_ending;
use crate::generate::{Headers, INTRINSICS};
use crate::suite::{Case, Flags, is_prebuilt};

const MAX_BYTES: usize = 64 << 20;

// Packs hold these patterns as names, so each may only gain alternatives at its end.
/// Builds, or the CPU, may compile different text.
pub(super) const CONDITIONAL: &str = r"__CUDA_ARCH|__CUDACC|__NVCC__|__USE_FAST_MATH__|__OPTIMIZE__|CUDA(RT)?_VERSION|__CUDA_(API_VER|FTZ|PREC)|(CCCL|CUB|THRUST)_\w*VERSION|__NO_INLINE__|__has_\w+\s*\(";
/// Releases may compile different text.
pub(super) const BY_RELEASE: &str =
    r"__CUDACC_VER|CUDA(RT)?_VERSION|__CUDA_API_VER|(CCCL|CUB|THRUST)_\w*VERSION";
/// Promises that a probe can take back.
pub(super) const RESTRICT: &str = "__restrict";
pub(super) const LDG: &str = "__ldg";
/// Promises to the front end that none can.
pub(super) const PROMISE: &str = r"__nv_pure__|__(builtin_)?assume|__builtin_unreachable|\[\[\s*assume|(__attribute__\s*\(\([^;{]*?|gnu::)\b_*(const|pure)_*\b";
/// The result may depend on the order in which threads run.
pub(super) const SCHEDULING: &str =
    r"__activemask|coalesced_threads|([=(\[,]|return)\s*atomic[A-Z]|atomic(Exch|CAS)";

/// Those of the patterns above, and of the intrinsics' names, that a case's sources, headers or flags have.
pub(super) fn of(case: &Case) -> Result<BTreeSet<String>> {
    let flags = Flags::new(&case.flags);
    let headers = Headers {
        folder: &case.folder,
        flags: &flags,
        max_bytes: MAX_BYTES,
        mark: &|_| String::new(),
    };
    // None stands for text that could not be read, and so might have anything.
    let mut texts = vec![Some(case.flags.join(" "))];
    texts.extend(case.kernel().map(|kernel| Some(format!("{:?}", kernel.function))));
    for source in &case.sources {
        if !is_prebuilt(source) && !source.ends_with(".ptx") {
            texts.push(headers.inline(&flags.forced_headers(), &case.folder.join(source))?);
        }
    }
    let files = case.project().map(|_| project_sources(case)).unwrap_or_default();
    texts.extend(files.iter().map(|path| {
        std::fs::read(path).ok().map(|text| String::from_utf8_lossy(&text).into_owned())
    }));
    // Nor was a header read whose name is a macro.
    let by_macro = crate::text::pattern(r"(?m)^\s*#\s*include\s+\w");
    texts.iter_mut().for_each(|text| *text = text.take().filter(|text| !by_macro.is_match(text)));

    let patterns = [CONDITIONAL, BY_RELEASE, RESTRICT, LDG, PROMISE, SCHEDULING]
        .into_iter()
        .chain(INTRINSICS.map(|(name, _)| name));
    let is_there = |pattern: &&str| {
        let pattern = crate::text::pattern(pattern);
        texts.iter().any(|text| text.as_ref().is_none_or(|text| pattern.is_match(text)))
    };
    Ok(patterns.filter(is_there).map(str::to_owned).collect())
}

fn project_sources(case: &Case) -> Vec<PathBuf> {
    let entries = WalkDir::new(&case.folder).into_iter().filter_entry(|entry| {
        entry.depth() == 0
            || !(entry.file_name() == "CMakeFiles"
                || entry.file_name().to_string_lossy().starts_with('.'))
    });
    let is_source = |path: &PathBuf| has_ending(path, &["cu", "cuh", "h", "hpp", "inl"]);
    entries.flatten().map(|entry| entry.into_path()).filter(is_source).collect()
}

impl Lab<'_> {
    /// With a pack that does not say, the source might have anything.
    pub(super) fn may_have(&self, sign: &str) -> bool {
        let is_it = |known: &String| known == sign || sign.starts_with(&format!("{known}|"));
        self.signs.as_ref().is_none_or(|signs| signs.iter().any(is_it))
    }
}
