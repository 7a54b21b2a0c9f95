//! `warpdiff explain`.

use std::path::PathBuf;

use super::check_json_destination;
use super::options::Target;
use crate::error::{Context, Error, Result};
use crate::exit::Exit;
use crate::explain::{self, Explanation, Lab, Reach};
use crate::files;
use crate::matrix::{CellResult, Document, Engine, Event, Pack};
use crate::report::{Terminal, explanation_text};
use crate::suite::Case;

#[derive(clap::Args)]
pub struct Explain {
    /// Take the case and its builds from what `warpdiff pack --explain` made
    #[arg(long, value_name = "PACK", conflicts_with = "run")]
    pack: Option<PathBuf>,
    /// Count what an earlier run found on other releases
    #[arg(long, value_name = "RESULT.json")]
    from: Vec<PathBuf>,
    /// Also write the explanation as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

pub fn explain(Explain { pack, from, json, target }: Explain) -> Result<Exit> {
    json.as_deref().map(check_json_destination).transpose()?;
    let mut terminal = Terminal::default();
    let install = target.matrix.choices().install;
    let reach =
        |case: &Case| Ok::<_, Error>(Reach { earlier: earlier_cells(&from, case)?, install });
    let (explanation, document) = match pack {
        Some(path) => {
            super::program::forbid(&target.program)?;
            let engine = Engine::new(target.executor, target.matrix.jobs)?;
            let mut pack = Pack::read(&path)?;
            pack.select(&target.case, &target.matrix.choices())?;
            super::target::only_one(pack.subjects.iter().map(|subject| &subject.case))?;
            engine.check_fit(pack.cells().map(|(cell, _)| cell))?;
            pack.subjects = pack.subjects.into_iter().map(|subject| subject.unexcused()).collect();
            let reach = reach(&pack.subjects[0].case)?;
            let document = engine
                .run(&pack.subjects, &pack.baseline, None, &mut |event| terminal.hear(event))?;
            (conclude(&Lab::of_pack(&engine, &pack), &document, &reach, &mut terminal)?, document)
        }
        None => {
            let (engine, case, axes) = target.open(&mut terminal)?;
            let reach = reach(&case)?;
            let subjects = engine.plan(vec![case.unexcused()], &axes, None)?;
            let document =
                engine.run(&subjects, &axes.baseline, None, &mut |event| terminal.hear(event))?;
            (
                conclude(
                    &Lab::new(&engine, &subjects[0].case, &axes)?,
                    &document,
                    &reach,
                    &mut terminal,
                )?,
                document,
            )
        }
    };
    Terminal::print(&explanation_text(&explanation));
    if let Some(path) = json {
        files::write_json(&path, &explanation)?;
    }
    Ok(if explanation.findings.iter().any(|finding| finding.failing) {
        Exit::Findings
    } else {
        document.exit_status()
    })
}

pub fn conclude(
    lab: &Lab,
    document: &Document,
    reach: &Reach,
    terminal: &mut Terminal,
) -> Result<Explanation> {
    terminal.wait("looking for the cause");
    let explanation =
        explain::explain(lab, document, reach, &mut |event: Event| terminal.hear(event));
    terminal.clear();
    explanation
}

fn earlier_cells(paths: &[PathBuf], case: &Case) -> Result<Vec<CellResult>> {
    let mut cells = Vec::new();
    for path in paths {
        let document = Document::read(path)?;
        match document.cases.iter().find(|other| other.name == case.name) {
            Some(other) if case.fingerprints().any(|own| own.short() == other.fingerprint) => {}
            Some(_) => {
                return Err(format!("`{}` has changed since this run", case.name)).bad_input(path);
            }
            None => return Err(format!("this run has no case `{}`", case.name)).bad_input(path),
        }
        cells.extend(document.cells.into_iter().filter(|cell| cell.case == case.name));
    }
    Ok(cells)
}
