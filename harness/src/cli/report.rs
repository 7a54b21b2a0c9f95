//! `report`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use clap::{Args, ValueEnum};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::check_destination;
use crate::build::{Blob, Builder};
use crate::error::{Context, Error, Result};
use crate::exit::Exit;
use crate::files;
use crate::math;
use crate::matrix::{Document, Upgrade};
use crate::report::{
    Outline, Terminal, bugs_page, case_text, html_report, json_report, junit_report,
    markdown_report, summary_text,
};
use crate::suite::Release;
use crate::toolchain::Toolchain;

#[derive(Args)]
pub struct Report {
    /// What `--json` wrote for `run`, `check` or `math`, or what `merge` wrote
    #[arg(required = true, value_name = "RESULT.json")]
    pub result: Vec<PathBuf>,
    /// The release to move from [default: the oldest]
    #[arg(long, value_name = "RELEASE")]
    pub from: Option<Release>,
    /// The release to move to [default: the newest]
    #[arg(long, value_name = "RELEASE")]
    pub to: Option<Release>,
    /// [default: by the ending of `-o`, else text]
    #[arg(long)]
    pub format: Option<Format>,
    /// Write a Markdown page of which release showed which known bug
    #[arg(long, conflicts_with_all = ["from", "to", "format"])]
    pub bugs: bool,
    /// Write to this file
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Markdown,
    Junit,
    Html,
    Json,
}

impl Format {
    fn of(path: &Path) -> Format {
        match &path.extension().unwrap_or_default().to_string_lossy().to_lowercase()[..] {
            "md" | "markdown" => Format::Markdown,
            "xml" => Format::Junit,
            "html" | "htm" => Format::Html,
            "json" => Format::Json,
            _ => Format::Text,
        }
    }
}

/// Enough of a result to tell which command wrote it.
#[derive(Deserialize)]
struct Kind {
    functions: Option<IgnoredAny>,
}

pub fn report(options: Report) -> Result<Exit> {
    if let Some(path) = &options.output {
        check_destination(path)?;
        let real = path.canonicalize().ok();
        if real.is_some() && options.result.iter().any(|input| input.canonicalize().ok() == real) {
            return Err("the report would replace one of its results").bad_input(path);
        }
        console::set_colors_enabled(false);
    }
    let (mut results, mut maths) = (Vec::new(), Vec::new());
    for path in &options.result {
        let json = files::read_text(path)?.into_bytes();
        match serde_json::from_slice(&json).bad_input(path)? {
            Kind { functions: Some(_) } => maths.push(math::Document::read(path)?),
            _ => results.push((files::shown(path), Document::parse(&json).bad_input(path)?)),
        }
    }
    let (text, status) = compose(results, &maths, &options).map_err(Error::Input)?;
    match &options.output {
        Some(path) => std::fs::write(path, text).cannot("write", path)?,
        None => Terminal::print(text.trim_end()),
    }
    Ok(status)
}

/// The report and the exit status.
fn compose(
    results: Vec<(String, Document)>,
    maths: &[math::Document],
    options: &Report,
) -> Result<(String, Exit), String> {
    let is_about_move = options.from.or(options.to).is_some();
    let format =
        options.format.or(options.output.as_deref().map(Format::of)).unwrap_or(Format::Text);
    let is_retold = format == Format::Text && !is_about_move;
    let retold: String =
        results.iter().filter(|_| is_retold).map(|(_, result)| retell(result)).collect();
    let (has_cases, gaps) = (!results.is_empty(), Document::gaps(&results));
    let (document, notes) = Document::join(results);
    if options.bugs {
        if !gaps.is_empty() {
            return Err(format!("the page would be incomplete: {}", gaps.join("; ")));
        }
        return Ok((bugs_page(&document), document.exit_status()));
    }
    let upgrade = Upgrade::of(&document, options.from, options.to)?;
    let outline = Outline {
        document: &document,
        has_cases,
        math: maths,
        upgrade,
        is_about_move,
        gaps,
        notes,
    };
    let text = match format {
        Format::Text => {
            let maths =
                maths.iter().map(|document| crate::report::math::text(document, None) + "\n");
            let parts = [retold, outline.move_text()].into_iter().chain(maths);
            parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
        }
        Format::Markdown => markdown_report(&outline),
        Format::Junit => junit_report(&outline),
        Format::Html => html_report(&outline, &disassemble)?,
        Format::Json => json_report(outline.upgrade.as_ref().ok_or(
            "a report in JSON compares two releases, and the results do not have cells of two",
        )?),
    };
    Ok((text, outline.exit_status()))
}

fn retell(document: &Document) -> String {
    let cases = document.by_case().into_iter().map(|(case, cells)| {
        case_text(case, &cells.into_iter().cloned().collect::<Vec<_>>(), None) + "\n"
    });
    format!("{}\n{}\n", cases.collect::<String>(), summary_text(document))
}

/// With the nvdisasm of the nearest release on this machine that is no older, or else of the newest.
fn disassemble(release: Release, cubin: &Blob) -> Result<String, String> {
    static TOOLS: LazyLock<Result<(Builder, Vec<Arc<Toolchain>>)>> =
        LazyLock::new(|| Ok((Builder::new(1)?, Toolchain::find_all()?)));
    let (builder, toolchains) = TOOLS.as_ref().map_err(Error::to_string)?;
    let able = || toolchains.iter().filter(|toolchain| toolchain.nvdisasm.is_some());
    let later = able().filter(|one| one.release >= release).min_by_key(|one| one.release);
    let toolchain = later.or(able().max_by_key(|one| one.release));
    let toolchain = toolchain.ok_or("the machine that wrote this page has no nvdisasm")?;
    builder.disassemble_with(toolchain, cubin).map_err(|error| error.to_string())?
}
