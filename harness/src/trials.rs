//! The suite as tests for `cargo test` and nextest: one trial for each case on each toolchain.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use crate::error::{Error, Result};
use crate::matrix::{Choices, Engine, Event, ExecutorChoice, Wanted};
use crate::plan::{Axes, Slot};
use crate::report::{Terminal, case_text, installing_text, operand};
use crate::snapshot::Store;
use crate::suite::{Arch, Case, Suite};
use crate::{execute, files, process};

/// Runs the suite of the crate under test. This is all of a test target with `harness = false`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     warpdiff::test_suite()
/// }
/// ```
pub fn test_suite() -> ExitCode {
    crate::act_if_child();
    let arguments = Arguments::from_args();
    process::stop_children_on_signals();
    match list(&arguments) {
        Ok(trials) => conclude(&arguments, trials),
        Err(error) => {
            Terminal::complain(&error);
            ExitCode::from(error.exit_status())
        }
    }
}

fn is_nextest() -> bool {
    std::env::var_os("NEXTEST").is_some()
}

fn conclude(arguments: &Arguments, trials: Vec<Trial>) -> ExitCode {
    let conclusion = libtest_mimic::run(arguments, trials);
    // Cargo gives a filter to every target, so one that was meant for another may select only skips.
    let is_whole = arguments.filter.is_none() && !arguments.bench && !arguments.ignored;
    // nextest takes status 0 for a pass, even if the test that it listed is ignored or gone by now.
    let is_named = is_nextest() && arguments.exact && !arguments.list && !arguments.bench;
    let ran_none = conclusion.num_passed + conclusion.num_failed == 0;
    if ran_none && (is_named || (is_whole && conclusion.num_ignored > 0)) {
        let error = Error::Machine("every test was ignored, so no cell was judged".to_owned());
        Terminal::complain(&error);
        return ExitCode::from(error.exit_status());
    }
    conclusion.exit_code()
}

/// What every trial shares. nextest lists in every process, so what is costly waits for first use.
struct Context {
    suite: Suite,
    choices: Choices,
    executor: ExecutorChoice,
    releases: Vec<(Wanted, OnceLock<Result<Slot>>)>,
    engine: OnceLock<Result<(Engine, Axes)>>,
}

fn variable<T: FromStr<Err: std::fmt::Display>>(name: &str, separator: &[char]) -> Result<Vec<T>> {
    let text = std::env::var(name).unwrap_or_default();
    let items = text.split(separator).map(str::trim).filter(|item| !item.is_empty());
    items
        .map(|item| item.parse().map_err(|why| Error::Input(format!("{name}={text}: {why}"))))
        .collect()
}

fn list(arguments: &Arguments) -> Result<Vec<Trial>> {
    let root = std::env::var_os("CARGO_MANIFEST_DIR")
        .map(PathBuf::from)
        .map_or_else(files::current_dir, Ok)?;
    let missing =
        || Error::Input(format!("there is no warpdiff.toml in {} or above", root.display()));
    let suite = Suite::nearest(&root)?.ok_or_else(missing)?;
    let choices = Choices {
        toolchains: variable("WARPDIFF_TOOLCHAIN", &[','])?,
        profiles: variable("WARPDIFF_PROFILE", &[])?,
        archs: variable("WARPDIFF_ARCH", &[','])?,
        ..Choices::default()
    };
    let executor = variable("WARPDIFF_EXECUTOR", &[])?.pop().unwrap_or_default();
    let releases = choices
        .releases(&suite.config)?
        .into_iter()
        .map(|wanted| (wanted, OnceLock::new()))
        .collect();
    let context = Arc::new(Context { suite, choices, executor, releases, engine: OnceLock::new() });
    let skips = Skips::new(&context)?;

    let labels: Vec<String> =
        context.releases.iter().map(|(wanted, _)| wanted.label.to_string()).collect();
    let names = |path: &str| {
        let path = path.replace('/', "::");
        labels.iter().map(move |label| format!("{path}::{label}"))
    };
    let is_chosen = |name: String| {
        !arguments.is_filtered_out(&Trial::test(name, || Ok(())).with_ignored_flag(true))
    };
    let suite = &context.suite;
    let needed = suite.files.iter().filter(|(_, file)| names(&suite.path_of(file)).any(is_chosen));
    let trials_of = |case: Case| {
        let case = Arc::new(case);
        let trial = |(index, name): (usize, String)| {
            let skip = skips.is_sure(&case, index);
            let (context, case) = (Arc::clone(&context), Arc::clone(&case));
            Trial::ignorable_test(name, move || context.run(&case, index)).with_ignored_flag(skip)
        };
        names(&case.path).enumerate().map(trial).collect::<Vec<_>>()
    };
    let trials = suite.load(needed.collect(), trials_of)?.into_iter().flatten().collect();
    // Why a toolchain is missing, since the list of ignored tests cannot say.
    for slot in context
        .releases
        .iter()
        .filter_map(|(wanted, _)| wanted.at_hand())
        .filter(|_| !arguments.list)
    {
        slot.toolchain.err().into_iter().for_each(|why| eprintln!("skipping: {why}"));
    }
    Ok(trials)
}

/// Tells which trials are sure to judge nothing. nextest can show a skip only if it is known now.
struct Skips<'a> {
    context: &'a Context,
    falls_back: bool,
    /// Finding the GPU's architecture takes too long for a listing, so any might be it.
    is_arch_open: bool,
    axes: Axes,
    slots: Vec<Option<Slot>>,
}

impl Skips<'_> {
    fn new(context: &Context) -> Result<Skips<'_>> {
        let Context { suite, choices, executor, releases, .. } = context;
        let may_have_gpu = *executor != ExecutorChoice::Ptx && execute::is_driver_present();
        let falls_back =
            !may_have_gpu && matches!(executor, ExecutorChoice::Auto | ExecutorChoice::Ptx);
        let mut axes = choices.axes(&suite.config, || Ok(Arch::DEFAULT))?;
        axes.profiles.retain(|profile| !(falls_back && profile.jit));
        let slots = releases.iter().map(|(wanted, _)| wanted.at_hand()).collect();
        let is_arch_open = may_have_gpu && !axes.archs_chosen;
        Ok(Skips { context, falls_back, is_arch_open, axes, slots })
    }

    fn is_sure(&self, case: &Case, release: usize) -> bool {
        let finds_its_own =
            case.project().is_some() && self.context.executor != ExecutorChoice::Ptx;
        let needs_gpu = case.needs_gpu || (case.kernel().is_none() && !finds_its_own);
        match &self.slots[release] {
            Some(Slot { toolchain: Err(_), .. }) => !self.context.releases[release].0.is_required(),
            _ if self.falls_back && needs_gpu => true,
            Some(slot) if !self.is_arch_open => !self.axes.can_build(case, slot),
            _ => self.axes.profiles_for(case).is_empty(),
        }
    }
}

impl Context {
    fn slot(&self, index: usize) -> Result<Slot> {
        let (wanted, slot) = &self.releases[index];
        let mut listener = |event: Event| {
            if let Event::Installing(release) = event {
                // Straight to the terminal: the licence must be named even if the test passes.
                let _ = writeln!(std::io::stderr(), "{}", installing_text(release));
            }
        };
        slot.get_or_init(|| wanted.obtain(&mut listener)).clone()
    }

    fn run(&self, case: &Case, index: usize) -> Result<Completion, Failed> {
        let start = || {
            let engine = match std::env::var("NEXTEST_RUN_ID") {
                Ok(run) => Engine::in_group(self.executor, &run)?,
                Err(_) => Engine::new(self.executor, None)?,
            };
            let axes = self.choices.axes(&self.suite.config, || engine.default_arch())?;
            Ok((engine, axes))
        };
        let slot = self.slot(index)?;
        let (engine, axes) = self.engine.get_or_init(start).as_ref()?;
        // Each release's baseline is held to the oldest's.
        let oldest = (0..index)
            .filter_map(|older| self.slot(older).ok())
            .find(|older| older.toolchain.is_ok());
        let axes = Axes { toolchains: vec![slot.clone()], oldest, ..axes.clone() };
        let store = Store(self.suite.config.snapshots.clone());
        let subjects = engine.plan(vec![case.clone()], &axes, Some(&store))?;
        let writable = Store::may_propose().then_some(&store);
        let document = engine.run(&subjects, &axes.baseline, writable, &mut |_| {})?;

        let own = || document.cells.iter().filter(|cell| cell.toolchain == slot.release);
        let text = document.cases.first().map(|case| {
            case_text(
                case,
                &document.cells,
                writable.map(|_| "cargo insta review, or warpdiff accept"),
            )
        });
        if own().any(|cell| cell.verdict.is_failing()) {
            let next = own()
                .any(|cell| cell.verdict.is_symptom())
                .then(|| format!("\n  next: warpdiff explain {}", operand(&case.name)));
            return Err(text.into_iter().chain(next).collect::<String>().into());
        }
        if own().any(|cell| cell.verdict.is_judged()) {
            return Ok(Completion::Completed);
        }
        let why = own()
            .find_map(|cell| cell.reason.clone())
            .unwrap_or("it runs under none of the chosen profiles".to_owned());
        // nextest would show a trial that is ignored this late as passed.
        if is_nextest() {
            return Err(format!("no cell was judged: {why}").into());
        }
        Ok(Completion::ignored_with(why.replace('\n', "; ")))
    }
}
