//! A Markdown page of which release showed which known bug.

use super::distinct;
use super::markup::escaped;
use crate::execute::Executor;
use crate::matrix::{CellResult, Document};
use crate::suite::Verdict;

pub fn bugs_page(document: &Document) -> String {
    let cells: Vec<&CellResult> = document.cells.iter().collect();
    let releases = document.releases();
    let cases =
        distinct(cells.iter().filter(|cell| cell.known_bug.is_some()).map(|cell| &cell.case));
    let drivers = document.gpu.iter();
    let cards =
        distinct(drivers.flat_map(|driver| &driver.devices).map(|device| escaped(&device.name)));
    let archs = distinct(cells.iter().map(|cell| cell.arch.to_string()));

    let mut page = format!(
        "# Known bugs\n\n`warpdiff report --bugs` wrote this page from results for {}, run on {}.\n\n\
         An entry names the symptom that a release showed. A dot means that it gave the right answers on\n\
         a GPU, and a question mark that no cell settled it.\n\n",
        archs.join(", "),
        if cards.is_empty() { "no GPU".to_owned() } else { cards.join(", ") },
    );
    let header: Vec<String> = releases.iter().map(|release| release.to_string()).collect();
    page +=
        &format!("| Case | {} |\n| --- |{}\n", header.join(" | "), " :-: |".repeat(releases.len()));
    for case in &cases {
        let entry = |release| {
            entry(
                cells
                    .iter()
                    .copied()
                    .filter(|cell| cell.case == **case && cell.toolchain == release),
            )
        };
        page += &format!(
            "| {} | {} |\n",
            escaped(case),
            releases.iter().copied().map(entry).collect::<Vec<_>>().join(" | ")
        );
    }
    page += "\n| Case | About | Stage | Profiles | Report |\n| --- | --- | --- | --- | --- |\n";
    for case in cases {
        let hits = || {
            cells
                .iter()
                .filter(|cell| cell.case == *case)
                .filter_map(|cell| Some((cell, cell.known_bug.as_ref()?)))
        };
        let about = document.cases.iter().find(|other| other.name == *case);
        let columns = [
            vec![escaped(case)],
            about.map(|case| escaped(&case.about)).into_iter().collect(),
            hits().map(|(_, bug)| bug.stage.to_string()).collect(),
            hits().map(|(cell, _)| escaped(&cell.profile)).collect(),
            hits().map(|(_, bug)| bug.link.as_deref().map_or("none".to_owned(), link)).collect(),
        ];
        page += &format!(
            "| {} |\n",
            columns.map(|items: Vec<String>| distinct(items).join(", ")).join(" | ")
        );
    }
    page
}

fn entry<'a>(cells: impl Iterator<Item = &'a CellResult> + Clone) -> String {
    let symptom = |cell: &CellResult| match cell.symptom()? {
        Verdict::Mismatch => Some("wrong".to_owned()),
        Verdict::CompilerCrash => Some("crash".to_owned()),
        verdict => Some(verdict.to_string()),
    };
    let symptoms = distinct(cells.clone().filter_map(symptom));
    let is_clear = cells
        .into_iter()
        .any(|cell| cell.ran && cell.executor == Executor::Gpu && cell.verdict.is_judged());
    match symptoms.join(", ") {
        symptoms if !symptoms.is_empty() => symptoms,
        _ => if is_clear { "·" } else { "?" }.to_owned(),
    }
}

fn link(text: &str) -> String {
    let is_plain_url = text.starts_with("https://")
        && text.chars().all(|c| c.is_ascii_graphic() && !"<>|".contains(c));
    if is_plain_url { format!("<{text}>") } else { escaped(text) }
}
