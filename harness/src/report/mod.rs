//! Turns events and results into text. Nothing else prints, apart from the front ends.

mod bugs;
mod case;
mod doctor;
mod explain;
pub mod hunt;
mod json;
mod junit;
mod markdown;
mod markup;
pub mod math;
mod outline;
mod page;
mod repro;
mod reduce;
mod summary;
mod terminal;
mod upgrade;

pub use bugs::bugs_page;
pub use case::case_text;
pub use doctor::doctor_text;
pub use explain::explanation_text;
pub use json::json_report;
pub use junit::junit_report;
pub use markdown::markdown_report;
pub use outline::Outline;
pub use page::html_report;
pub use reduce::{ReduceProgress, reduction_text};
pub use repro::{repro_page, repro_text};
pub use summary::{pack_text, sensitivity_text, summary_text};
pub use terminal::{Terminal, installing_text};

use console::{Style, StyledObject};

use crate::suite::Verdict;
pub use crate::text::harmless;
use crate::text::quote;

/// Colours text by verdict, if the terminal takes colours.
fn paint<T>(verdict: Verdict, text: T) -> StyledObject<T> {
    let style = match verdict {
        Verdict::KnownBug => Style::new().magenta(),
        _ if verdict.is_passing() => Style::new().green(),
        _ if verdict.is_failing() => Style::new().red().bold(),
        _ => Style::new().yellow(),
    };
    style.apply_to(text)
}

/// The distinct items, in the order in which they first come.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// For a place where a second line would pass for one of the report's own.
fn one_line(text: &str) -> String {
    harmless(text.trim_end()).replace('\n', " ")
}

/// A name as the last word of a command, where a shell leaves it alone and it is no option.
pub fn operand(name: &str) -> String {
    quote(name.starts_with('-').then_some("--").into_iter().chain([name]))
}
