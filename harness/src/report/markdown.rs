//! A report as Markdown that fits a GitHub job summary.

use super::case_text;
use super::markup::{escaped, fenced};
use super::outline::{Outline, Section};

/// GitHub drops a step's summary that is over 1 MiB. These leave a job room to add its own.
const SECTION_BYTES: usize = 40 << 10;
const GRID_BYTES: usize = 150 << 10;
const MATH_BYTES: usize = 200 << 10;
const MINOR_ROWS: usize = 50;

pub fn markdown_report(outline: &Outline) -> String {
    let math = super::math::markdown(outline.math);
    let lines = math.split_inclusive('\n').map(str::to_owned);
    let math = within(lines, MATH_BYTES, usize::MAX, "lines");
    if !outline.has_cases {
        return math;
    }
    let (word, sentence) = outline.answer();
    let mut page = format!("# {}\n\n**{word}** {}\n\n", outline.title(), escaped(&sentence));
    let facts = outline.facts().into_iter().map(|fact| format!("- {}\n", escaped(&fact)));
    page += &within(facts, SECTION_BYTES, usize::MAX, "notes");
    page.extend(outline.sections().iter().map(section));

    let mut failing = outline.document.by_case();
    failing.retain(|(_, cells)| {
        cells.iter().any(|cell| cell.verdict.is_symptom() && outline.concerns(cell.toolchain))
    });
    if !failing.is_empty() {
        let grids = failing.into_iter().map(|(case, cells)| {
            let cells: Vec<_> = cells.into_iter().cloned().collect();
            let text = case_text(case, &cells, None);
            let text = console::strip_ansi_codes(&text);
            format!("\n{}\n", fenced("text", &console::truncate_str(&text, 8000, "…")))
        });
        page += "\n## Failing cases\n\nEqual letters are equal bits.\n";
        page += &within(grids, GRID_BYTES, usize::MAX, "cases");
    }
    if math.is_empty() { page } else { format!("{page}\n{math}") }
}

fn section(section: &Section) -> String {
    let mut text = format!("\n## {}\n", section.heading());
    text.extend(section.remark.iter().map(|remark| format!("\n{}\n", escaped(remark))));
    if section.rows.is_empty() {
        return text;
    }
    let rows = section.rows.iter().map(|row| {
        let fields = row.names().into_iter().chain(row.fields.iter().cloned());
        let cell = |field: String| field.lines().map(escaped).collect::<Vec<_>>().join("<br>");
        format!("| {} |\n", fields.map(cell).collect::<Vec<_>>().join(" | "))
    });
    let table = format!(
        "| Case | Cells | {} |\n|{}\n{}",
        section.columns.join(" | "),
        " --- |".repeat(2 + section.columns.len()),
        within(
            rows,
            SECTION_BYTES,
            if section.is_urgent { usize::MAX } else { MINOR_ROWS },
            "rows"
        )
    );
    if section.is_urgent || section.rows.len() <= 10 {
        format!("{text}\n{table}")
    } else {
        format!("{text}\n<details><summary>The table</summary>\n\n{table}\n</details>\n")
    }
}

/// The first parts, up to so many bytes and so many parts, and a line on the rest.
fn within(parts: impl Iterator<Item = String>, bytes: usize, most: usize, noun: &str) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for (index, part) in parts.enumerate() {
        if left_out == 0 && index < most && text.len() + part.len() <= bytes {
            text += &part;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        text += &format!("\nThe HTML report has the other {noun}: {left_out} in all.\n");
    }
    text
}
