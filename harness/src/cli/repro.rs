//! The `repro` command.

use std::path::PathBuf;

use clap::Args;

use super::options::Target;
use crate::error::Result;
use crate::exit::Exit;
use crate::explain::{Lab, Reach};
use crate::matrix::{Event, Suspect};
use crate::report::{Terminal, repro_page, repro_text};
use crate::repro::{self, Bundle, Standing};

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 the bundle was written and nothing contradicts it, 1 it was tried and does not reproduce."
)]
pub struct Repro {
    /// The folder to write: a new or empty one, or one that this command wrote
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    target: Target,
}

pub fn repro(Repro { output, target }: Repro) -> Result<Exit> {
    repro::claim(&output)?;
    let mut terminal = Terminal::default();
    let (engine, case, axes) = Target { only_named_files: true, ..target }.open(&mut terminal)?;
    repro::check_case(&case)?;
    let suspect = Suspect::find(&engine, case, axes, &mut |event: Event| terminal.hear(event))?;
    let lab = Lab::new(&engine, &suspect.case, &suspect.axes)?;
    let explanation =
        super::explain::conclude(&lab, &suspect.document, &Reach::default(), &mut terminal)?;
    let finding = explanation.of(&suspect.bad.result);
    let bundle = Bundle::make(&engine, &suspect, finding)?;
    bundle.write(&output, &repro_page(&suspect, &bundle, finding))?;
    terminal.finish(&repro_text(&bundle, &output, finding));
    Ok(if bundle.standing() == Standing::Contradicted { Exit::Findings } else { Exit::Clean })
}
