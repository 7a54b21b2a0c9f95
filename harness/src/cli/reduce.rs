//! `warpdiff reduce`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::options::Target;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::reduce::{self, End};
use crate::report::{ReduceProgress, Terminal, reduction_text};
use crate::suite::reader;

#[derive(Args)]
pub struct Reduce {
    /// The folder for the result [default: NAME-reduced]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Stop after this long, with the best so far
    #[arg(long, value_name = "N", value_parser = reader::seconds)]
    seconds: Option<Duration>,
    #[command(flatten)]
    target: Target,
}

pub fn reduce(options: Reduce) -> Result<Exit> {
    // What can be refused before the matrix runs is.
    if options.target.program.run.is_some() {
        return Err(Error::Input(reduce::NO_PROJECTS.to_owned()));
    }
    options.output.as_deref().map(reduce::claim).transpose()?;
    let mut terminal = Terminal::default();
    let (engine, suspect) = options.target.suspect(&mut terminal)?;
    terminal.finish("");

    let folder = options.output.unwrap_or(format!("{}-reduced", suspect.case.name).into());
    let mut progress = ReduceProgress::default();
    let listener = &mut |event: reduce::Progress| progress.hear(event);
    let reduction = reduce::reduce(&engine, &suspect, &folder, options.seconds, listener)?;
    drop(progress);
    Terminal::print(&reduction_text(&reduction));
    if reduction.end == End::Interrupted { Err(Error::Interrupted) } else { Ok(Exit::Clean) }
}
