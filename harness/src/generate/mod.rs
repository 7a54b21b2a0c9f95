//! Source that warpdiff writes.

mod copy;
mod function;
mod headers;
mod host;
mod probe;

use std::path::PathBuf;

pub use headers::{Headers, Mark, without_comments};
pub use host::{host_headers, host_program};
pub use probe::{INTRINSICS, intrinsic_header, promiseless_header};

use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::files;
use crate::suite::Case;

/// Linked into every program, to report the CUDA errors that the program ignores.
pub const WATCH_SOURCE: &str = include_str!("watch.cpp");
/// Does the same for a project, in each of its CUDA files.
pub const WATCH_HEADER: &str = include_str!("watch.h");
/// Names the file that [`WATCH_SOURCE`] writes to.
pub const WATCH_VARIABLE: &str = "WARPDIFF_CUDA_ERRORS";

/// Sends the calls that [`WATCH_SOURCE`] stands in for through it.
pub fn watch_link_flag() -> String {
    static STAND_IN: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| crate::text::pattern(r"(?m)(?: __wrap_|^WATCH\w*\()(\w+)"));
    let names = STAND_IN.captures_iter(WATCH_SOURCE).map(|found| format!("--wrap={}", &found[1]));
    format!("-Xlinker={}", Vec::from_iter(names).join(","))
}

/// The device variable that holds the address of the template kernel of launch number `launch`.
/// Its initialiser in the PTX gives the mangled name, however the case spells the arguments.
pub fn instance_variable(launch: usize) -> String {
    format!("warpdiff_kernel_{launch}")
}

/// Where generated files are kept. Their folders are named by content, so none ever changes.
pub fn folder() -> Result<PathBuf> {
    Ok(files::cache()?.join("generated"))
}

/// Writes a generated file where it can be read later, and returns its path.
pub fn keep(name: &str, text: &str) -> Result<String> {
    let path = folder()?.join(Digest::of(&text).short()).join(name);
    files::keep(&path, text.as_bytes())?;
    crate::suite::check_nvcc_path(&path).map(str::to_owned).cannot("use", &path)
}

/// `#include` lines for a case's sources.
fn includes(case: &Case) -> String {
    case.sources.iter().map(|source| include(case, source)).collect()
}

fn include(case: &Case, source: &str) -> String {
    format!("#include \"{}\"\n", case.folder.join(source).display())
}

/// A source's text. One that has gone is the compiler's to report.
fn text_of(case: &Case, source: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(case.folder.join(source)).unwrap_or_default())
        .into_owned()
}

/// The files to compile for a variant of a case.
pub fn sources(case: &Case, variant: &str) -> Result<Vec<String>> {
    match case.variant(variant) {
        Some((function, variant)) => function::files(case, function, variant)
            .iter()
            .map(|(name, text)| keep(name, text))
            .collect(),
        None => instantiated(case),
    }
}

/// How many files [`sources`] gives.
pub fn source_count(case: &Case, variant: &str) -> usize {
    case.variant(variant).map_or(case.sources.len(), |(_, variant)| {
        1 + usize::from(variant.shape == crate::suite::Shape::Separate)
    })
}

/// A case's sources, with one wrapped if a launch names a template that it must be made to instantiate.
fn instantiated(case: &Case) -> Result<Vec<String>> {
    let mut sources = case.sources.clone();
    let launches = case.kernel().map_or(&[][..], |kernel| &kernel.launches);
    let mut instances = vec![String::new(); sources.len()];
    for (index, launch) in launches.iter().enumerate() {
        let Some((template, _)) = launch.kernel.split_once('<') else { continue };
        let name = template.rsplit("::").next().unwrap_or(template).trim();
        let mention =
            regex::Regex::new(&format!(r"\b{}\s*[(<]", regex::escape(name))).expect("escaped");
        let cuda = || (0..sources.len()).filter(|&source| sources[source].ends_with(".cu"));
        let mentions = |source: &usize| mention.is_match(&text_of(case, &sources[*source]));
        if let Some(source) = cuda().find(mentions).or(cuda().next()) {
            instances[source] += &format!(
                "__device__ void* {} = (void*){};\n",
                instance_variable(index),
                launch.kernel
            );
        }
    }
    for (source, instances) in
        sources.iter_mut().zip(instances).filter(|(_, text)| !text.is_empty())
    {
        let name = crate::suite::stem(std::path::Path::new(source)) + "_instances.cu";
        *source = keep(&name, &(include(case, source) + "\n" + &instances))?;
    }
    Ok(sources)
}
