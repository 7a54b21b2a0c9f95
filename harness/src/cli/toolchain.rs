//! `toolchain install`, `list` and `remove`.

use std::path::Path;

use serde_json::{Value, json};

use super::options;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::files;
use crate::report::{Terminal, installing_text};
use crate::suite::{Library, Release, Suite, ToolchainChoice};
use crate::toolchain::{self, Toolchain};

pub fn toolchain(command: options::Toolchain) -> Result<Exit> {
    match command {
        options::Toolchain::Install { release, with } => install(&release, with),
        options::Toolchain::List { available: false, json } => list(json.as_deref()),
        options::Toolchain::List { available: true, json } => list_available(json.as_deref()),
        options::Toolchain::Remove { release } => release.into_iter().try_for_each(remove),
    }
    .map(|()| Exit::Clean)
}

fn install(names: &[String], mut libraries: Vec<Library>) -> Result<()> {
    let parse =
        |name: &String| (name != "latest").then(|| name.parse().map_err(Error::Input)).transpose();
    let mut releases: Vec<Option<Release>> = names.iter().map(parse).collect::<Result<_>>()?;
    if releases.is_empty()
        && let Some(suite) = Suite::nearest(&files::current_dir()?)?
    {
        libraries.extend(suite.config.libraries);
        for choice in suite.config.toolchains {
            if let ToolchainChoice::Release(release) = choice {
                releases.push(Some(release));
            }
        }
    }
    if releases.is_empty() {
        return Err(Error::Input("name a release, such as 13.0 or `latest`".to_owned()));
    }
    // One release that cannot be had should not cost the others.
    let mut failures = Vec::new();
    for release in releases {
        let name = release.map_or("(the latest)".to_owned(), |release| release.to_string());
        let announce = |name: &str| eprintln!("{}", installing_text(name));
        let installed = toolchain::install(release, || announce(&name));
        match installed
            .and_then(|toolchain| toolchain.add_libraries(&libraries, announce).map(|()| toolchain))
        {
            Ok(toolchain) => Terminal::print(&row(&toolchain)),
            Err(error @ (Error::Machine(_) | Error::Download(_))) => failures.push(error),
            Err(error) => return Err(error),
        }
    }
    let may_pass = failures.iter().all(|error| matches!(error, Error::Download(_)));
    let kind = if may_pass { Error::Download } else { Error::Machine };
    let all = Vec::from_iter(failures.iter().map(Error::to_string)).join("\nerror: ");
    if failures.is_empty() { Ok(()) } else { Err(kind(all)) }
}

fn row(toolchain: &Toolchain) -> String {
    let host = toolchain
        .host
        .as_ref()
        .map_or_else(|why| format!("unusable: {why}"), |host| host.version.clone());
    format!("{:9} {}  [{host}]", toolchain.release, toolchain.nvcc.display())
}

fn list(json: Option<&Path>) -> Result<()> {
    let found = Toolchain::find_all()?;
    found.iter().for_each(|toolchain| Terminal::print(&row(toolchain)));
    if found.is_empty() {
        Terminal::print(&Toolchain::why_none()?);
    }
    let Some(path) = json else { return Ok(()) };
    let entries = found.iter().map(|toolchain| {
        let host = toolchain.host.as_ref().ok().map(|host| &host.path);
        json!({ "release": toolchain.release, "nvcc": toolchain.nvcc, "host_compiler": host, "managed": toolchain.managed })
    });
    files::write_json(path, &Value::from_iter(entries))
}

fn list_available(json: Option<&Path>) -> Result<()> {
    let (published, found) = (toolchain::available()?, Toolchain::find_all()?);
    let mut entries = Vec::new();
    for release in published {
        let here = found.iter().find(|toolchain| toolchain.release == release);
        Terminal::print(&here.map_or(release.to_string(), |toolchain| row(toolchain)));
        entries.push(json!({ "release": release, "nvcc": here.map(|toolchain| &toolchain.nvcc) }));
    }
    json.map_or(Ok(()), |path| files::write_json(path, &entries))
}

fn remove(release: Release) -> Result<()> {
    let removed = toolchain::remove(release)?;
    removed.iter().for_each(|release| Terminal::print(&format!("removed {release}")));
    if removed.is_empty() {
        Err(Error::Input(format!("warpdiff has not installed nvcc {release}")))
    } else {
        Ok(())
    }
}
