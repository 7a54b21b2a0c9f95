//! The report for a terminal.

use console::{Alignment, measure_text_width, pad_str, style};

use super::{Span, by_function, coverage, details, figure, setting, steps, summary, tables};
use crate::math::Document;
use crate::report::{harmless, paint};
use crate::suite::Verdict;
use crate::text::quote;

/// With no more functions than this, each is shown in full.
const FEW: usize = 4;

fn row(document: &Document, span: &Span) -> Option<[String; 9]> {
    let (entry, measurement) = (span.last(), span.measurement?);
    let accuracy = measurement.accuracy();
    let bound = match &measurement.bound {
        None => "none",
        Some(bound) if bound.past > 0 => "past",
        Some(_) => "within",
    };
    let cells = [
        entry.function.clone(),
        setting(document, entry),
        span.releases(),
        coverage(measurement),
        figure(accuracy.max_error_ulp),
        steps(accuracy.steps),
        entry.worst_input.clone().unwrap_or_default(),
        bound.to_owned(),
        entry.verdict.to_string(),
    ];
    Some(cells.map(|cell| harmless(&cell)))
}

fn measured(document: &Document) -> String {
    let spans = Span::all(document, &document.functions, true);
    let rows: Vec<_> = spans.iter().filter_map(|span| Some((span, row(document, span)?))).collect();
    let head =
        ["function", "profile", "release", "inputs", "ulp", "steps", "worst input", "bound", ""];
    let head = head.map(str::to_owned);
    let width = |column: usize| {
        let cells = rows.iter().map(|(_, row)| row).chain([&head]);
        cells.map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..head.len() - 1).map(width).collect();
    let line = |row: &[String]| -> String {
        let cells = row.iter().zip(&widths);
        cells.map(|(cell, width)| pad_str(cell, width + 2, Alignment::Left, None)).collect()
    };
    let is_detailed = by_function(document).count() <= FEW;
    let mut text = format!("{}\n", style(line(&head).trim_end()).dim());
    let mut detailed = std::collections::HashSet::new();
    for (span, row) in &rows {
        text += &format!("{}{}\n", line(row), paint(span.last().verdict, &row[8]));
        let shown =
            span.measurement.filter(|_| is_detailed && detailed.insert(span.last().measurement));
        for detail in shown.into_iter().flat_map(|it| details(&span.last().function, it)) {
            text += &format!("    {}\n", harmless(&detail));
        }
    }
    if rows.is_empty() { String::new() } else { text + "\n" }
}

/// `json` names the file that the result went to.
pub fn text(document: &Document, json: Option<&str>) -> String {
    let mut text = measured(document);
    for table in tables::notable(document).iter().rev() {
        text += &format!("{}\n", style(table.title).bold());
        for row in &table.rows {
            let plain = |cell: &String| harmless(cell).replace('`', "").replace('\n', "\n      ");
            let cells: Vec<String> =
                row.iter().filter(|cell| !cell.is_empty()).map(plain).collect();
            let (heading, rest) = cells.split_at(cells.len().min(3));
            text += &format!("  {}\n", heading.join("  "));
            text.extend(rest.iter().map(|cell| format!("      {cell}\n")));
        }
        text += "\n";
    }
    text += &format!("{} It took {:.1} s", harmless(&summary(document)), document.seconds);
    if document.sweep_seconds > 0.0 {
        text += &format!(", and the sweeps {:.1} s", document.sweep_seconds);
    }
    text += ".";
    let drifted = document.functions.iter().find_map(|entry| {
        let change = entry
            .change
            .as_ref()
            .filter(|it| it.compared.is_none() && it.from != entry.toolchain)?;
        Some((quote([&entry.function]), change.from, entry.toolchain))
    });
    if let Some((function, old, new)) = drifted {
        text += &format!(
            "\nto count the changed inputs: warpdiff math {function} --toolchain {old},{new} --install"
        );
    }
    if document.functions.iter().any(|entry| entry.verdict == Verdict::Mismatch) {
        text += &match json {
            Some(json) => format!("\nto record these results: warpdiff math --accept {json}"),
            None => {
                "\nto record these results: run with --json FILE, then warpdiff math --accept FILE"
                    .to_owned()
            }
        };
    }
    text
}
