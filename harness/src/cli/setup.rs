//! `doctor` and `completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::options::Cli;
use crate::doctor::{Item, examine};
use crate::error::Result;
use crate::exit::Exit;
use crate::files;
use crate::report::{Terminal, doctor_text};
use crate::suite::{Config, Suite};

pub fn doctor() -> Result<Exit> {
    let here = files::current_dir()?;
    // The built-in suite is not unpacked for this, since the cache may be what is wrong.
    let config = Suite::nearest(&here)?.map_or_else(|| Config::at(&here), |suite| suite.config);
    let items = examine(&config)?;
    Terminal::print(&doctor_text(&items));
    Ok(if items.iter().any(Item::is_fatal) { Exit::Cannot } else { Exit::Clean })
}

pub fn completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "warpdiff", &mut script);
    Terminal::print(String::from_utf8_lossy(&script).trim_end());
    Ok(Exit::Clean)
}
