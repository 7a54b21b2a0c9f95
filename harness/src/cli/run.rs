//! `run` and `check`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::check_json_destination;
use super::options::{self, Matrix, Running};
use super::work::Work;
use crate::error::{Context, Result};
use crate::exit::Exit;
use crate::matrix::{Engine, ExecutorChoice, Pack, Part, Subject};
use crate::plan::Baseline;
use crate::report::{Terminal, summary_text};
use crate::snapshot::Store;
use crate::text::quote;

fn accept_from(result: &Path) -> String {
    format!("warpdiff accept --from {}", quote([result.to_string_lossy()]))
}

struct Run<'a> {
    engine: Engine,
    executor: ExecutorChoice,
    json: Option<&'a Path>,
    started: Instant,
}

impl<'a> Run<'a> {
    fn start(matrix: &Matrix, running: &'a Running) -> Result<Run<'a>> {
        running.json.as_deref().map(check_json_destination).transpose()?;
        let (started, Running { executor, json, .. }) = (Instant::now(), running);
        let mut engine = Engine::new(*executor, matrix.jobs)?;
        engine.keeps_details = json.is_some();
        Ok(Run { started, engine, executor: *executor, json: json.as_deref() })
    }

    /// `keep` takes the result if it holds proposals and there is no `--json`.
    fn finish(
        self,
        subjects: &[Subject],
        baseline: &Baseline,
        part: Option<Part>,
        store: Option<&Store>,
        mut terminal: Terminal,
        keep: Option<&Path>,
    ) -> Result<Exit> {
        let mut document =
            self.engine.run(subjects, baseline, store, &mut |event| terminal.hear(event))?;
        document.shard = part.map(|part| part.run_by(self.executor));
        document.seconds = self.started.elapsed().as_secs_f64();
        terminal.finish(&format!("\n{}", summary_text(&document)));
        let has_proposals = document.cases.iter().any(|case| case.proposal.is_some());
        self.json
            .or(keep.filter(|_| has_proposals))
            .map(|path| document.write(path))
            .transpose()?;
        Ok(document.exit_status())
    }
}

fn run_work(
    mut work: Work,
    matrix: &Matrix,
    running: &Running,
    mut terminal: Terminal,
) -> Result<Exit> {
    let run = Run::start(matrix, running)?;
    let (subjects, axes, part) = work.plan(matrix, running.shard, &run.engine, &mut terminal)?;
    let store = work.store.as_ref().filter(|_| work.is_writable);
    terminal.accept = match store {
        Some(_) => Some("warpdiff accept".to_owned()),
        None => running.json.as_deref().map(accept_from),
    };
    run.finish(&subjects, &axes.baseline, part, store, terminal, None)
}

pub fn run(options: options::Run) -> Result<Exit> {
    let mut terminal = Terminal::default();
    let Some(path) = &options.pack else {
        return run_work(
            Work::of_suite(&options.filter)?,
            &options.matrix,
            &options.running,
            terminal,
        );
    };
    let run = Run::start(&options.matrix, &options.running)?;
    let mut pack = Pack::read(path)?;
    pack.select(&options.filter, &options.matrix.choices())?;
    run.engine.check_fit(pack.cells().map(|(cell, _)| cell))?;
    let part = match (pack.shard.take(), options.running.shard) {
        (Some(part), Some(_)) => {
            return Err(format!("this pack is shard {} already", part.shard)).bad_input(path);
        }
        (Some(part), None) => Some(part.narrowed(&options.filter, &options.matrix.choices())),
        (None, shard) => shard.map(|shard| Part::of_pack(shard, &mut pack)),
    };
    // Time on a GPU is too dear to lose its proposals for want of an option.
    let number = options.running.shard.map(|shard| format!("{}.", shard.number()));
    let ending = number.unwrap_or_default() + "result.json";
    let keep = PathBuf::from(path.file_name().unwrap_or_default()).with_extension(ending);
    terminal.accept = Some(format!("in the checkout, {}", accept_from(run.json.unwrap_or(&keep))));
    run.finish(&pack.subjects, &pack.baseline, part, None, terminal, Some(&keep))
}

pub fn check(options: options::Check) -> Result<Exit> {
    let mut terminal = Terminal::default();
    let work = Work::of_files(options.file, options.program, true, &mut terminal)?;
    run_work(work, &options.matrix, &options.running, terminal)
}
