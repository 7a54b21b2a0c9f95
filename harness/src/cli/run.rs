//! The commands that build: `run`, `check`, `pack` and `sensitivity`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::options::{self, Matrix, Running};
use super::program::{describe, forbid};
use crate::error::{Context, Error, Result};
use crate::exit::Exit;
use crate::explain::pack_probes;
use crate::files;
use crate::matrix::{Engine, Event, ExecutorChoice, Pack, Part, Probes, Subject};
use crate::plan::{Axes, Baseline, Shard};
use crate::report::{Terminal, pack_text, sensitivity_text, summary_text};
use crate::snapshot::Store;
use crate::suite::{self, Case, Config, Verdict};
use crate::text::quote;

/// Checked cases, and the suite that they belong to.
pub struct Work {
    pub cases: Vec<Case>,
    pub config: Config,
    store: Option<Store>,
    /// Whether proposals may be written to `store`.
    is_writable: bool,
}

impl Work {
    pub fn of_suite(filters: &[String]) -> Result<Work> {
        let suite = super::suite()?;
        let store = Store(suite.config.snapshots.clone());
        let is_writable = !suite.is_builtin && Store::may_propose();
        Ok(Work {
            cases: suite.cases(filters)?,
            store: Some(store),
            is_writable,
            config: suite.config,
        })
    }

    pub fn of_files(
        paths: Vec<PathBuf>,
        program: options::Program,
        with_neighbours: bool,
        terminal: &mut Terminal,
    ) -> Result<Work> {
        let here = files::current_dir()?;
        let config = Config::at(&here);
        let cases = if program.run.is_none()
            && paths.iter().all(|path| suite::is_case_file(path) || path.is_dir())
        {
            forbid(&program)?;
            suite::load_cases(&paths, &config)?
        } else {
            let (case, notes) =
                describe(paths, program, with_neighbours, &config)?.into_case(&here, &config)?;
            notes.iter().for_each(|note| terminal.hear(Event::Note(note)));
            vec![case]
        };
        Ok(Work { cases, config, store: None, is_writable: false })
    }

    fn plan(
        &mut self,
        matrix: &Matrix,
        shard: Option<Shard>,
        engine: &Engine,
        terminal: &mut Terminal,
    ) -> Result<(Vec<Subject>, Axes, Option<Part>)> {
        let axes =
            matrix.choices().settle(&self.config, || engine.default_arch(), &mut |event| {
                terminal.hear(event)
            })?;
        let part = shard.map(|shard| Part::of_cases(shard, &mut self.cases, &axes));
        let subjects = engine.plan(std::mem::take(&mut self.cases), &axes, self.store.as_ref())?;
        Ok((subjects, axes, part))
    }

    fn run(mut self, matrix: &Matrix, running: &Running, mut terminal: Terminal) -> Result<Exit> {
        let run = Run::start(matrix, running)?;
        let (subjects, axes, part) =
            self.plan(matrix, running.shard, &run.engine, &mut terminal)?;
        let store = self.store.as_ref().filter(|_| self.is_writable);
        terminal.accept = match store {
            Some(_) => Some("warpdiff accept".to_owned()),
            None => running.json.as_deref().map(accept_from),
        };
        run.finish(&subjects, &axes.baseline, part, store, terminal, None)
    }
}

fn accept_from(result: &Path) -> String {
    format!("warpdiff accept --from {}", quote([result.to_string_lossy()]))
}

/// Fails now, and not after the work, if `path` has nowhere to go.
pub fn check_destination(path: &Path) -> Result<()> {
    files::folder_of(path).read_dir().bad_input(files::folder_of(path))?;
    if path.is_dir() { Err("this is a folder").bad_input(path) } else { Ok(()) }
}

/// The same for a result, which replaces only JSON: `--json` is easily taken for a flag, and a source follows.
pub fn check_json_destination(path: &Path) -> Result<()> {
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

pub fn run(options: options::Run) -> Result<Exit> {
    let mut terminal = Terminal::default();
    let Some(path) = &options.pack else {
        return Work::of_suite(&options.filter)?.run(&options.matrix, &options.running, terminal);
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
    Work::of_files(options.file, options.program, true, &mut terminal)?.run(
        &options.matrix,
        &options.running,
        terminal,
    )
}

pub fn pack(options: options::Pack) -> Result<Exit> {
    check_destination(&options.output)?;
    crate::matrix::check_replaceable(&options.output)?;
    let mut terminal = Terminal::default();
    let is_filter = |word: &String| {
        super::suite()
            .and_then(|suite| suite.matching(std::slice::from_ref(word)).map(drop))
            .is_ok()
    };
    if options.program.run.is_some() && !options.what.is_empty() {
        return Err(Error::Input(
            "`--run` packs the project in this folder, and takes no files".to_owned(),
        ));
    }
    let mut work = if options.program.run.is_some()
        || options.what.iter().any(|word| Path::new(word).exists() && !is_filter(word))
    {
        terminal.hear(Event::Note(
            "a pack of files is judged as `check` would, with no warpdiff.toml and no snapshots",
        ));
        Work::of_files(
            options.what.iter().map(PathBuf::from).collect(),
            options.program,
            false,
            &mut terminal,
        )?
    } else {
        forbid(&options.program)?;
        Work::of_suite(&options.what)?
    };
    let engine = Engine::new(ExecutorChoice::None, options.matrix.jobs)?;
    let (mut subjects, axes, shard) =
        work.plan(&options.matrix, options.shard, &engine, &mut terminal)?;
    engine.build(&mut subjects, &mut |event| terminal.hear(event))?;
    let mut probes = Probes::default();
    for subject in subjects.iter().filter(|_| options.explain) {
        terminal.wait("building what `explain` may need");
        pack_probes(&engine, subject, &axes, &mut probes)?;
    }
    let pack =
        Pack { subjects, baseline: axes.baseline, profiles: axes.known_profiles, probes, shard };
    pack.write(&options.output)?;
    terminal.finish(&pack_text(&pack, &quote([options.output.to_string_lossy()])));
    // A build that failed is a finding of the run, which knows whether it was foreseen.
    let is_empty = pack
        .cells()
        .all(|(_, failure)| failure.is_some_and(|failure| failure.verdict == Verdict::Skipped));
    if pack.subjects.is_empty() {
        Err(Error::Machine("there are fewer cases than shards, so this pack holds none".to_owned()))
    } else if is_empty {
        Err(Error::Machine("every cell was skipped, so the pack tests nothing".to_owned()))
    } else {
        Ok(Exit::Clean)
    }
}

pub fn sensitivity(options: options::Sensitivity) -> Result<Exit> {
    let mut terminal = Terminal::default();
    let work = Work::of_suite(&options.filter)?;
    let engine = Engine::new(ExecutorChoice::None, options.matrix.jobs)?;
    let mut choices = options.matrix.choices();
    if choices.profiles.is_empty() {
        // Where a case excludes `release`, the last of the others stands in.
        choices.profiles.push("debug,O0,fast-math,strict,release".to_owned());
    }
    let mut axes = choices
        .settle(&work.config, || engine.default_arch(), &mut |event| terminal.hear(event))?;
    let newest = axes.toolchains.iter().rposition(|slot| slot.toolchain.is_ok()).unwrap_or(0);
    axes.toolchains = vec![axes.toolchains.swap_remove(newest)];
    let subjects = engine.plan(work.cases, &axes, work.store.as_ref())?;
    let measured = engine.sensitivity(&subjects, options.faults)?;
    terminal.finish(&sensitivity_text(
        &measured,
        if options.filter.is_empty() { 0 } else { usize::MAX },
    ));
    Ok(if measured.iter().any(|case| case.planted.is_ok()) { Exit::Clean } else { Exit::Cannot })
}
