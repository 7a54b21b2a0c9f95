//! The command line.

mod accept;
mod explain;
mod hunt;
mod init;
mod math;
mod merge;
mod options;
mod pack;
mod program;
mod reduce;
mod report;
mod repro;
mod run;
mod sensitivity;
mod setup;
mod target;
mod toolchain;
mod work;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::error::{Context, Error, Result};
use crate::exit::Exit;
use crate::report::Terminal;
use crate::suite::Suite;
use crate::{files, process};
use options::{Cli, Command};

/// Runs the `warpdiff` command with this process's arguments.
pub fn main() -> ExitCode {
    crate::act_if_child();
    let cli = Cli::parse();
    process::stop_children_on_signals();
    let tells_downloads = matches!(cli.command, Command::Toolchain { tempfail: true, .. });
    let status = match cli.command {
        Command::Run(options) => run::run(options),
        Command::Check(options) => run::check(options),
        Command::Reduce(options) => reduce::reduce(options),
        Command::Pack(options) => pack::pack(options),
        Command::Explain(options) => explain::explain(options),
        Command::Sensitivity(options) => sensitivity::sensitivity(options),
        Command::Report(options) => report::report(options),
        Command::Repro(options) => repro::repro(options),
        Command::Math(options) => math::math(options),
        Command::Hunt(options) => hunt::hunt(options),
        Command::Merge(options) => merge::merge(options),
        Command::Init => init::init(),
        Command::Doctor => setup::doctor(),
        Command::Completions { shell } => setup::completions(shell),
        Command::Accept(options) => accept::accept(options),
        Command::Toolchain { command, .. } => toolchain::toolchain(command),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        Terminal::complain(&error);
        match error {
            Error::Download(_) if tells_downloads => Exit::TryLater,
            _ => error.exit_status(),
        }
    }))
}

/// Why the command line would be refused before anything is read, for the manual's tests.
pub fn check_arguments(words: impl IntoIterator<Item = String>) -> Result<(), clap::Error> {
    Cli::try_parse_from(words).map(drop)
}

/// Fails now, and not after the work, if `path` has nowhere to go.
fn check_destination(path: &Path) -> Result<()> {
    files::folder_of(path).read_dir().bad_input(files::folder_of(path))?;
    if path.is_dir() { Err("this is a folder").bad_input(path) } else { Ok(()) }
}

/// The same for a result, which replaces only JSON: `--json` is easily taken for a flag, and a source follows.
fn check_json_destination(path: &Path) -> Result<()> {
    check_destination(path)?;
    let mut head = Vec::new();
    if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        File::open(path).and_then(|file| file.take(1).read_to_end(&mut head)).bad_input(path)?;
    }
    if head.is_empty() || head == b"{" || files::has_ending(path, &["json"]) {
        Ok(())
    } else {
        Err("this is no result, so a result will not replace it").bad_input(path)
    }
}

/// The suite of the nearest `warpdiff.toml`, else the built-in suite.
fn suite() -> Result<Suite> {
    Suite::nearest(&files::current_dir()?)?.map_or_else(Suite::builtin, Ok)
}
