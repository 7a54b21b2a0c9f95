//! `merge`.

use std::path::PathBuf;

use super::check_json_destination;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::files;
use crate::matrix::Document;
use crate::report::{Terminal, summary_text};

#[derive(clap::Args)]
pub struct Merge {
    /// What `--json` wrote for each shard, GPU or release
    #[arg(required = true, value_name = "RESULT.json")]
    result: Vec<PathBuf>,
    /// The result to write
    #[arg(short, long, visible_alias = "json", value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn merge(Merge { result, output }: Merge) -> Result<Exit> {
    output.as_deref().map(check_json_destination).transpose()?;
    let read = |path: &PathBuf| Ok((files::shown(path), Document::read(path)?));
    let results = result.iter().map(read).collect::<Result<_>>()?;
    let document = Document::merge(results).map_err(Error::Input)?;
    output.map(|path| document.write(&path)).transpose()?;
    Terminal::print(&summary_text(&document));
    Ok(document.exit_status())
}
