//! Source that warpdiff writes.

use std::path::PathBuf;

use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::files;
use crate::suite::Case;

/// Linked into every program, to report the CUDA errors that the program ignores.
pub const WATCH_SOURCE: &str = include_str!("watch.cpp");
/// Sends these calls through [`WATCH_SOURCE`].
pub const WATCH_LINK_FLAG: &str =
    "-Xlinker=--wrap=main,--wrap=exit,--wrap=cudaGetLastError,--wrap=cudaDeviceReset";
/// Names the file that [`WATCH_SOURCE`] writes to.
pub const WATCH_VARIABLE: &str = "WARPDIFF_CUDA_ERRORS";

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
    let path = folder()?.join(&Digest::of(&text).to_string()[..16]).join(name);
    if !std::fs::read(&path).is_ok_and(|kept| kept == text.as_bytes()) {
        files::write_atomically(&path, text.as_bytes())?;
    }
    crate::suite::check_nvcc_path(&path).map(str::to_owned).cannot("use", &path)
}

/// The files to compile for a case: its sources, with one wrapped if a launch names a template
/// that it must be made to instantiate.
pub fn sources(case: &Case) -> Result<Vec<String>> {
    let mut sources = case.sources.clone();
    let launches = case.kernel().map_or(&[][..], |kernel| &kernel.launches);
    let mut instances = vec![String::new(); sources.len()];
    for (index, launch) in launches.iter().enumerate() {
        let Some((template, _)) = launch.kernel.split_once('<') else { continue };
        let name = template.rsplit("::").next().unwrap_or(template).trim();
        let mention =
            regex::Regex::new(&format!(r"\b{}\s*[(<]", regex::escape(name))).expect("escaped");
        let cuda = || (0..sources.len()).filter(|&source| sources[source].ends_with(".cu"));
        let mentions = |source: &usize| {
            let text = std::fs::read(case.folder.join(&sources[*source])).unwrap_or_default();
            mention.is_match(&String::from_utf8_lossy(&text))
        };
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
        *source = keep(
            "instances.cu",
            &format!("#include \"{}\"\n\n{instances}", case.folder.join(&source).display()),
        )?;
    }
    Ok(sources)
}
