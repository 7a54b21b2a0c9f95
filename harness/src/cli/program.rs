//! The options that describe a program.

use std::path::PathBuf;

use super::options;
use crate::error::{Error, Result};
use crate::suite::{Config, Profile, Program, ProgramOptions, Project, Reading};
use crate::value::{Tolerance, Tolerances};

pub fn forbid(program: &options::Program) -> Result<()> {
    if *program == options::Program::default() {
        return Ok(());
    }
    Err(Error::Input(
        "options for a program need its sources; a case file states these itself".to_owned(),
    ))
}

pub fn describe(
    sources: Vec<PathBuf>,
    given: options::Program,
    with_neighbours: bool,
    config: &Config,
) -> Result<ProgramOptions> {
    let mut flags = Vec::new();
    for text in &given.flags {
        flags.extend(
            shlex::split(text)
                .ok_or_else(|| Error::Input(format!("a quote is not closed in `{text}`")))?,
        );
    }
    flags.extend(given.library_path.iter().map(|folder| format!("-L{folder}")));
    flags.extend(given.library.iter().map(|name| format!("-l{name}")));
    // Another tolerance alone adds to the default relative one, as its help says.
    let relative =
        given.relative.or(given.absolute.or(given.norm).map(|_| Tolerance::DEFAULT_RELATIVE));
    let tolerance = relative.map(|_| Tolerance {
        ulp: None,
        relative,
        absolute: given.absolute,
        norm: given.norm,
    });
    let mut files: Vec<_> = given.skip.into_iter().map(|glob| (glob, Reading::Skip)).collect();
    files
        .extend(given.convert.into_iter().map(|(glob, command)| (glob, Reading::Convert(command))));
    for (glob, ty) in given.raw {
        files.push((
            glob,
            Reading::Raw(
                ty.parse()
                    .map_err(|_| Error::Input(format!("`{ty}` is not a type such as f32")))?,
            ),
        ));
    }
    let mut pinned = Vec::new();
    for (glob, name) in given.file_profile {
        pinned.push((
            glob,
            Profile::find(&name, &config.known_profiles).map_err(Error::Input)?.clone(),
        ));
    }
    let project = given.run.map(|run| Project {
        build: given.build,
        run,
        exit_only: given.exit_only,
        pinned,
        prebuilt: given.prebuilt,
        data: Vec::new(),
    });
    let exit = given.exit.unwrap_or(0).into();
    Ok(ProgramOptions {
        sources,
        include: given.include,
        defines: given.define,
        flags,
        data: given.data,
        with_neighbours,
        program: Program {
            args: given.args,
            exit,
            files,
            project,
            cuda_errors: given.cuda_errors,
            sort_lines: given.sort_lines,
            ..Program::default()
        },
        ignore: given.ignore,
        tolerances: Tolerances { strict: tolerance, contracted: tolerance, fast: tolerance },
        noisy: given.noisy,
        repeat: given.repeat,
        timeout: given.timeout,
    })
}
