//! `sensitivity`.

use super::options;
use super::work::Work;
use crate::error::Result;
use crate::exit::Exit;
use crate::matrix::{Engine, ExecutorChoice};
use crate::report::{Terminal, sensitivity_text};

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
