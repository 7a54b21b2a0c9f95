//! The report as Markdown: short for a job's summary, or whole as a page.

use super::tables::{self, LEGEND, Table};
use super::{distinct, summary};
use crate::math::Document;
use crate::report::markup::with_code;
use crate::text::join;

/// A job's summary has a limit on its size.
const MOST_ROWS: usize = 40;

fn table(table: &Table, level: &str, most: usize) -> String {
    let line = |cells: &Vec<String>| {
        format!(
            "| {} |\n",
            cells.iter().map(|cell| with_code(cell)).collect::<Vec<_>>().join(" | ")
        )
    };
    let (title, rule) = (table.title, " --- |".repeat(table.head.len()));
    let rows: String = table.rows.iter().take(most).map(line).collect();
    let rest = table.rows.len().saturating_sub(most);
    let rest = if rest > 0 { format!("\nAnd {rest} more.\n") } else { String::new() };
    format!("\n{level} {title}\n\n{}|{rule}\n{rows}{rest}", line(&table.head))
}

/// The findings, the changes and the results past their bounds.
pub fn markdown(documents: &[Document]) -> String {
    let part = |document: &Document| {
        let tables = tables::notable(document);
        let tables: String = tables.iter().map(|it| table(it, "###", MOST_ROWS)).collect();
        format!("## Maths functions\n\n{}\n{tables}\n", with_code(&summary(document)))
    };
    documents.iter().map(part).collect()
}

/// Every function's accuracy too.
pub fn page(document: &Document) -> String {
    let measured = || document.functions.iter().filter(|entry| entry.measurement.is_some());
    let mut releases = distinct(measured().map(|entry| entry.toolchain));
    releases.sort();
    let cards =
        document.gpu.iter().flat_map(|driver| &driver.devices).map(|it| with_code(&it.name));
    let cards = Some(join(distinct(cards))).filter(|cards| !cards.is_empty());
    let tables =
        [tables::accuracy(document), tables::changes(document), tables::past_bounds(document)];
    let tables = tables.iter().filter(|it| !it.rows.is_empty());
    format!(
        "# Accuracy of the maths functions\n\n\
         `warpdiff math --page` wrote this page from a run on {}, with nvcc {}.\n\n\
         Accuracy is that of the newest release. {LEGEND}\n\n\
         Beside their zeros past 8, the true worst in ULPs of `j0f`, `j1f`, `y0f` and `y1f` may be larger.\n{}",
        cards.unwrap_or("no GPU".to_owned()),
        join(releases.iter().map(|release| release.to_string())),
        tables.map(|it| table(it, "##", usize::MAX)).collect::<String>()
    )
}
