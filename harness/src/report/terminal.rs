//! Shows a run as it goes: progress on stderr, and each case on stdout when it is judged.

use std::io::Write;
use std::sync::LazyLock;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use regex::Regex;

use super::{case_text, harmless};
use crate::error::Error;
use crate::matrix::Event;
use crate::text::pattern;
use crate::toolchain::LICENCE;

pub fn installing_text(release: &str) -> String {
    format!("installing nvcc {release}, which is under {LICENCE}")
}

pub struct Terminal {
    bar: ProgressBar,
    /// The command that accepts this run's proposals, if there is one.
    pub accept: Option<String>,
}

impl Default for Terminal {
    fn default() -> Terminal {
        Terminal { bar: ProgressBar::hidden(), accept: None }
    }
}

impl Terminal {
    pub fn hear(&mut self, event: Event) {
        match event {
            Event::Installing(release) => eprintln!("{}", installing_text(release)),
            Event::Note(note) => eprintln!("note: {}", harmless(note)),
            Event::Started { cells } => {
                let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} cells, {elapsed}")
                    .expect("a valid template");
                self.bar = ProgressBar::new(cells as u64)
                    .with_style(style)
                    .with_finish(ProgressFinish::AndClear);
                self.bar.enable_steady_tick(std::time::Duration::from_millis(250));
            }
            Event::CellDone => self.bar.inc(1),
            Event::CaseDone(case, cells) => self
                .bar
                .suspend(|| Terminal::print(&case_text(case, cells, self.accept.as_deref()))),
        }
    }

    /// Shows that work of unknown length is going on.
    pub fn wait(&mut self, what: &'static str) {
        self.clear();
        let style =
            ProgressStyle::with_template("{spinner} {msg}, {elapsed}").expect("a valid template");
        self.bar = ProgressBar::new_spinner().with_style(style).with_message(what);
        self.bar.enable_steady_tick(std::time::Duration::from_millis(250));
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Clears the progress bar and prints the last word.
    pub fn finish(&self, text: &str) {
        self.clear();
        Terminal::print(text);
    }

    /// A reader that has gone, such as `head`, must not stop the run or change its exit status.
    pub fn print(text: &str) {
        let _ = writeln!(std::io::stdout(), "{}", harmless_but_for_colours(text));
    }

    pub fn complain(error: &Error) {
        eprintln!("error: {}", harmless(&error.to_string()));
    }
}

/// Keeps only the escape sequences that reports are painted with.
fn harmless_but_for_colours(text: &str) -> String {
    static STYLE: LazyLock<Regex> = LazyLock::new(|| pattern("\x1b\\[([0-2]|3[1-6])m"));
    if !console::colors_enabled() {
        return harmless(text);
    }
    let styles = STYLE.find_iter(text).map(|style| style.as_str()).chain([""]);
    STYLE.split(text).zip(styles).map(|(plain, style)| harmless(plain) + style).collect()
}
