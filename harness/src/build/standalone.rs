//! Runs an nvcc command as someone else would type it: with no cache, and none of our search paths.

use std::path::Path;

use super::Failure;
use super::depends::INCLUDE_VARIABLES;
use crate::error::Result;
use crate::suite::Case;
use crate::toolchain::Toolchain;

/// `host` names the host compiler, where nvcc's own choice will not do.
pub fn run_nvcc(
    case: &Case,
    toolchain: &Toolchain,
    host: Option<&str>,
    words: &[String],
    folder: &Path,
) -> Result<Result<(), Failure>> {
    let command =
        INCLUDE_VARIABLES.iter().fold(toolchain.command(), |it, name| it.without_env(name));
    let command = command.args(host.map(|host| format!("-ccbin={host}"))).args(words);
    let finished = command
        .folder(folder)
        .env("TMPDIR", folder)
        .env("LC_ALL", "C")
        .run(case.compile_timeout)?;
    crate::files::check_room(folder, &finished.log())?;
    Ok(match finished.succeeded() {
        true => Ok(()),
        false => Err(Failure::of_tool("nvcc", finished.end, &finished.log(), false)),
    })
}
