//! Shows a reduction as it goes, and its result.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{count, distinct, harmless};
use crate::execute::Executor;
use crate::reduce::{End, Probe, Progress, Reduction, Size};
use crate::suite::Profile;
use crate::text::quote;

/// A longer result is left to be read from its files.
const MOST_LINES_SHOWN: usize = 40;

/// One line on stderr that a terminal keeps up to date. A log gets a line for each new size.
pub struct ReduceProgress {
    bar: ProgressBar,
    saved: Option<Size>,
}

impl Default for ReduceProgress {
    fn default() -> ReduceProgress {
        let style = ProgressStyle::with_template("{spinner} {msg}; {pos} tried, {elapsed}");
        let bar = ProgressBar::new_spinner()
            .with_style(style.expect("a valid template"))
            .with_message("choosing the checks")
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
        ReduceProgress { bar, saved: None }
    }
}

impl ReduceProgress {
    pub fn hear(&mut self, progress: Progress) {
        match progress {
            Progress::Note(note) => self.bar.suspend(|| eprintln!("note: {}", harmless(note))),
            Progress::Tried(trials) => self.bar.set_position(trials as u64),
            Progress::Saved(size) => {
                let text = format!("saved {}", size_text(size));
                if self.saved.replace(size) != Some(size) && self.bar.is_hidden() {
                    eprintln!("{text}");
                }
                self.bar.set_message(text);
            }
        }
    }
}

fn size_text(size: Size) -> String {
    let Size { lines, threads, elements, flags } = size;
    let parts =
        [(lines, "line"), (threads, "thread"), (elements, "buffer element"), (flags, "flag")];
    let shown = parts.into_iter().filter(|(number, _)| *number > 0);
    shown.map(|(number, noun)| count(number, noun)).collect::<Vec<_>>().join(", ")
}

pub fn reduction_text(reduction: &Reduction) -> String {
    let Reduction { before, after, trials, took, bad, reason, .. } = reduction;
    let mut text = String::new();
    for file in reduction.files.iter().filter(|_| after.lines <= MOST_LINES_SHOWN) {
        text += &format!("// {}\n{}\n\n", file.name, file.text.trim_end());
    }
    let ending = match reduction.end {
        End::Finished => "",
        End::OutOfTime => "; the time limit stopped it, so it may shrink further",
        End::Interrupted => "; it was interrupted, so it may shrink further",
    };
    text += &format!(
        "reduced {}\n     to {}\n     in {:.1} s and {}{ending}\n{} {}: {reason}\nto see it: {}",
        size_text(*before),
        size_text(*after),
        took.as_secs_f64(),
        count(*trials, "trial"),
        bad.setting.release,
        bad.setting.profile.name,
        command(reduction),
    );
    harmless(&text)
}

/// The `check` that has the failing cell and the passing one.
fn command(reduction: &Reduction) -> String {
    let probes = || reduction.good.iter().chain([&reduction.bad]);
    let list = |item: fn(&Probe) -> String| distinct(probes().map(item)).join(",");
    let toolchain = |probe: &Probe| match &probe.slot.toolchain {
        Ok(toolchain) if !toolchain.managed => toolchain.nvcc.display().to_string(),
        _ => probe.setting.release.to_string(),
    };
    let mut options = vec![("--toolchain", list(toolchain))];
    for profile in distinct(probes().map(|probe| &probe.setting.profile)) {
        let host = profile.host_flags.iter().filter(|_| reduction.is_program);
        let defined = format!("{}={}", profile.name, quote(profile.flags.iter().chain(host)));
        let is_known = Profile::built_in().contains(profile);
        options.push(("--profile", if is_known { profile.name.clone() } else { defined }));
    }
    options.push(("--arch", list(|probe| probe.setting.arch.to_string())));
    if reduction.bad.executor != Executor::Gpu {
        options.push(("--executor", reduction.bad.executor.to_string()));
    }
    let case_file = reduction.case_file.to_string_lossy();
    let case_file = format!("{}{case_file}", if case_file.starts_with('-') { "./" } else { "" });
    let options = options.iter().flat_map(|(name, value)| [*name, value]);
    quote(["warpdiff", "check", &case_file].into_iter().chain(options))
}
