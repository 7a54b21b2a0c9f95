//! A report as one HTML page that needs nothing else.

mod diff;
mod grid;
mod panel;
mod values;

use std::collections::HashMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use panel::Disassembler;

use super::harmless;
use super::outline::{Outline, Section};
use crate::matrix::CellResult;

/// The page may fetch nothing, whatever is in it.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// Each cell's place in the document, by which links and the script name it.
struct Numbers(HashMap<*const CellResult, usize>);

impl Numbers {
    fn link(&self, cell: &CellResult) -> String {
        format!("#cell-{}", self.0[&std::ptr::from_ref(cell)])
    }
}

pub fn html_report(outline: &Outline, disassemble: Disassembler) -> Result<String, String> {
    let title = outline.title();
    let results = outline.has_cases.then(|| results(outline, disassemble)).transpose()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main {
                    h1 { (title) }
                    @if let Some(results) = results { (results) }
                    (super::math::html(outline.math))
                }
            }
        }
    };
    Ok(harmless(&page.into_string()))
}

fn results(outline: &Outline, disassemble: Disassembler) -> Result<Markup, String> {
    let numbers = Numbers(outline.document.cells.iter().map(std::ptr::from_ref).zip(0..).collect());
    let (word, sentence) = outline.answer();
    let is_bad = ["No.", "Not before a review.", "Failed."].contains(&word);
    // With no `<` in it, nothing in the data can end its element.
    let data = panel::data(outline, disassemble)?.to_string().replace('<', "\\u003c");
    Ok(html! {
        p.answer.bad[is_bad].good[word == "Yes."] { strong { (word) } " " (sentence) }
        ul.facts { @for fact in outline.facts() { li { (fact) } } }
        @for one in outline.sections() { (section(&one, &numbers)) }
        (grid::grid(outline, &numbers))
        aside #panel hidden aria-label="The chosen cell" {
            a #close href="#none" aria-label="Close" { "×" }
            div #blocks {}
        }
        script #data type="application/json" { (PreEscaped(data)) }
        script type="module" { (PreEscaped(include_str!("page.js"))) }
    })
}

fn section(section: &Section, numbers: &Numbers) -> Markup {
    html! {
        details open[section.is_urgent] {
            summary {
                h2 { (section.heading()) }
                @if let Some(remark) = &section.remark { span.remark { (remark) } }
            }
            @if !section.rows.is_empty() {
                table.list {
                    tr { th { "Case" } th { "Cells" } @for column in &section.columns { th { (column) } } }
                    @for row in &section.rows {
                        @let [case, place] = row.names();
                        @let shipped = row.cells.iter().rfind(|cell| cell.profile == "release");
                        tr {
                            td { a href=(numbers.link(shipped.unwrap_or(&row.cells[0]))) { (case) } }
                            td { (place) }
                            @for field in &row.fields { td { (field) } }
                        }
                    }
                }
            }
        }
    }
}
