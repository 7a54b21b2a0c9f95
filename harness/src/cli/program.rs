//! The options that describe a program.

use std::path::PathBuf;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::suite::{
    self, Config, Glob, Pattern, Profile, ProgramOptions, Project, Reading, reader,
};
use crate::value::{Tolerance, Tolerances};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "A program, given by its sources or its own commands")]
pub struct Program {
    /// The shell command that builds the project in this folder
    #[arg(long, value_name = "CMD", requires = "run")]
    pub build: Option<String>,
    /// The shell command that runs it
    #[arg(long, value_name = "CMD", conflicts_with_all = ["args", "library", "library_path"])]
    pub run: Option<String>,
    /// Judge only the exit status, as for a project's own tests
    #[arg(long, requires = "run")]
    pub exit_only: bool,
    /// Build the matching sources under this profile in every cell
    #[arg(long, value_name = "GLOB=PROFILE", value_parser = keyed)]
    pub file_profile: Vec<(Glob, String)>,
    /// Keep the matching files in the project's copy, though they hold device code already
    #[arg(long, value_name = "GLOB", requires = "run")]
    pub prebuilt: Vec<Glob>,
    /// Read the matching output files as raw elements of this type
    #[arg(long, value_name = "GLOB=TYPE", value_parser = keyed)]
    pub raw: Vec<(Glob, String)>,
    /// Compare what this command prints for the matching output files
    #[arg(long, value_name = "GLOB=CMD", value_parser = keyed)]
    pub convert: Vec<(Glob, String)>,
    /// Do not compare the matching output files
    #[arg(long, value_name = "GLOB")]
    pub skip: Vec<Glob>,
    /// Run the baseline this many times, and allow other cells the noise that shows
    #[arg(long, value_name = "N", value_parser = reader::repeats)]
    pub repeat: Option<usize>,
    /// A tolerance as a share of each array's or column's root mean square
    #[arg(long, value_name = "X", value_parser = reader::amount)]
    pub norm: Option<f64>,
    /// A folder to search for headers
    #[arg(short = 'I', long, value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// A macro to define
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    pub define: Vec<String>,
    /// A library to link
    #[arg(short = 'l', long, value_name = "NAME")]
    pub library: Vec<String>,
    /// A folder to search for libraries
    #[arg(short = 'L', long, value_name = "DIR")]
    pub library_path: Vec<String>,
    /// Other nvcc flags, for every profile
    #[arg(long, allow_hyphen_values = true)]
    pub flags: Vec<String>,
    /// A file or folder that the program reads
    #[arg(long, value_name = "PATH")]
    pub data: Vec<PathBuf>,
    /// Text to drop from the output before comparing, such as timings
    #[arg(long, value_name = "REGEX")]
    pub ignore: Vec<Pattern>,
    /// The relative tolerance of floats [default: 1e-4]
    #[arg(long, value_name = "X", value_parser = reader::amount)]
    pub relative: Option<f64>,
    /// An absolute tolerance of floats
    #[arg(long, value_name = "X", value_parser = reader::amount)]
    pub absolute: Option<f64>,
    /// Floats may vary from run to run, within the tolerance
    #[arg(long)]
    pub noisy: bool,
    /// Lines are printed in no fixed order
    #[arg(long)]
    pub sort_lines: bool,
    /// Failing CUDA calls are part of the program's normal work
    #[arg(long)]
    pub cuda_errors: bool,
    /// The exit status of a good run [default: 0]
    #[arg(long, value_name = "STATUS")]
    pub exit: Option<u8>,
    /// How long one run may take [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = reader::seconds)]
    pub timeout: Option<Duration>,
    /// The program's arguments
    #[arg(last = true)]
    pub args: Vec<String>,
}

fn keyed(text: &str) -> Result<(Glob, String), String> {
    let (pattern, value) = text.split_once('=').ok_or("expected a pattern, `=` and a value")?;
    Ok((pattern.parse().map_err(|error| format!("{error}"))?, value.to_owned()))
}

pub fn forbid(program: &Program) -> Result<()> {
    if *program == Program::default() {
        return Ok(());
    }
    Err(Error::Input(
        "options for a program need its sources; a case file states these itself".to_owned(),
    ))
}

/// The words of each `--flags`.
pub fn split_flags(texts: &[String]) -> Result<Vec<String>> {
    let split = |text: &String| {
        shlex::split(text).ok_or_else(|| Error::Input(format!("a quote is not closed in `{text}`")))
    };
    Ok(texts.iter().map(split).collect::<Result<Vec<_>>>()?.concat())
}

pub fn describe(
    sources: Vec<PathBuf>,
    given: Program,
    with_neighbours: bool,
    config: &Config,
) -> Result<ProgramOptions> {
    let mut flags = split_flags(&given.flags)?;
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
        let unknown = |_| Error::Input(format!("`{ty}` is not a type such as f32"));
        files.push((glob, Reading::Raw(ty.parse().map_err(unknown)?)));
    }
    let mut pinned = Vec::new();
    for (glob, name) in given.file_profile {
        let profile = Profile::find(&name, &config.known_profiles).map_err(Error::Input)?;
        pinned.push((glob, profile.clone()));
    }
    let project = given.run.map(|run| Project {
        build: given.build,
        run,
        exit_only: given.exit_only,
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
        program: suite::Program {
            args: given.args,
            exit,
            files,
            pinned,
            project,
            cuda_errors: given.cuda_errors,
            sort_lines: given.sort_lines,
            ..suite::Program::default()
        },
        ignore: given.ignore,
        tolerances: Tolerances { strict: tolerance, contracted: tolerance, fast: tolerance },
        noisy: given.noisy,
        repeat: given.repeat,
        timeout: given.timeout,
    })
}
