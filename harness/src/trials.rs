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

fn conclude(arguments: &Arguments, trials: Vec<Trial>) -> ExitCode {
    let conclusion = libtest_mimic::run(arguments, trials);
    // Cargo gives a filter to every target, so one that was meant for another may select only skips.
    let is_whole = arguments.filter.is_none() && !arguments.bench && !arguments.ignored;
    if is_whole && conclusion.num_ignored > 0 && conclusion.num_passed + conclusion.num_failed == 0
    {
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

    let name =
        |path: &str, wanted: &Wanted| format!("{}::{}", path.replace('/', "::"), wanted.label);
    let is_chosen = |name: String| {
        !arguments.is_filtered_out(&Trial::test(name, || Ok(())).with_ignored_flag(true))
    };
    let is_needed = |file: &PathBuf| {
        context
            .releases
            .iter()
            .any(|(wanted, _)| is_chosen(name(&context.suite.path_of(file), wanted)))
    };
    let needed: Vec<String> = context
        .suite
        .files
        .iter()
        .filter(|(_, file)| is_needed(file))
        .map(|(name, _)| name.clone())
        .collect();
    let cases = if needed.is_empty() { Vec::new() } else { context.suite.cases(&needed)? };

    let mut trials = Vec::new();
    for case in cases.into_iter().map(Arc::new) {
        for (index, (wanted, _)) in context.releases.iter().enumerate() {
            let skip = context.known_skip(&case, wanted)?;
            let (context, case, name) =
                (Arc::clone(&context), Arc::clone(&case), name(&case.path, wanted));
            trials.push(
                Trial::ignorable_test(name, move || context.run(&case, index))
                    .with_ignored_flag(skip),
            );
        }
    }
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

impl Context {
    /// Whether a trial is sure to judge nothing. nextest can show a skip only if it is known now.
    fn known_skip(&self, case: &Case, wanted: &Wanted) -> Result<bool> {
        let may_have_gpu = self.executor != ExecutorChoice::Ptx && execute::is_driver_present();
        let falls_back =
            !may_have_gpu && matches!(self.executor, ExecutorChoice::Auto | ExecutorChoice::Ptx);
        // Finding the GPU's architecture takes too long for a listing, so any might be it.
        let is_arch_open =
            may_have_gpu && self.choices.archs.is_empty() && self.suite.config.archs.is_empty();
        let mut axes = self.choices.axes(&self.suite.config, || Ok(Arch::DEFAULT))?;
        axes.profiles.retain(|profile| !(falls_back && profile.jit));
        let finds_its_own = case.project().is_some() && self.executor != ExecutorChoice::Ptx;
        let needs_gpu = case.needs_gpu || (case.kernel().is_none() && !finds_its_own);
        Ok(match wanted.at_hand() {
            Some(Slot { toolchain: Err(_), .. }) => !wanted.is_required(),
            _ if axes.profiles_for(case).is_empty() || (falls_back && needs_gpu) => true,
            Some(slot) if !is_arch_open => {
                crate::plan::plan(case, &Axes { toolchains: vec![slot], ..axes }, false)
                    .iter()
                    .all(|(_, recipe)| recipe.is_err())
            }
            _ => false,
        })
    }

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
        if std::env::var_os("NEXTEST").is_some() {
            return Err(format!("no cell was judged: {why}").into());
        }
        Ok(Completion::ignored_with(why.replace('\n', "; ")))
    }
}
