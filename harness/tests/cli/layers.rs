//! Holds the source to the rules of `docs/architecture.md`.

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::Path;

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Code that matches a pattern may stand only in files whose paths start so.
const CONFINED: [(&str, &[&str]); 6] = [
    (r"std::process::(\{[^}]*)?\bCommand\b", &["process/"]),
    (r"\bcudarc::(\{|driver)", &["execute/driver.rs"]),
    (r"\bcudarc::(\{|nvrtc)", &["build/nvrtc.rs"]),
    (r"\binsta::", &["snapshot/file.rs"]),
    (r"\blibtest_mimic::", &["trials"]),
    (
        r"\b(e?print(ln)?|dbg)!|\bio::std(out|err)\b|\bindicatif::",
        &["report/", "cli/", "trials", "execute/worker", "build/project/shim.rs", "build/nvrtc.rs"],
    ),
];
const WITHOUT_PROCESSES: [&str; 5] = ["explain", "reduce", "repro", "math", "hunt"];

fn captured<'a>(pattern: &Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str())
}

#[test]
fn the_code_keeps_to_the_architecture() {
    let pattern = |text| Regex::new(text).unwrap();
    let (source, page) = (Path::new(ROOT).join("harness/src"), "docs/architecture.md");
    let page = read_to_string(Path::new(ROOT).join(page)).unwrap();
    let order = Vec::from_iter(captured(&pattern(r"(?m)^\| `(\w+)` \|"), &page));
    let lib = read_to_string(source.join("lib.rs")).unwrap();
    assert_eq!(order, Vec::from_iter(captured(&pattern(r"(?m)^(?:pub )?mod (\w+)"), &lib)));

    let (path_from_root, word) = (pattern(r"\bcrate::(\{[^;]*|\w+)"), pattern(r"(\w+)"));
    let confined = CONFINED.map(|(text, homes)| (pattern(text), homes));
    let mut breaches = BTreeSet::new();
    for entry in walkdir::WalkDir::new(&source) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&source).unwrap().to_str().unwrap();
        let module = name.split(['/', '.']).next().unwrap();
        let place = order.iter().position(|other| *other == module);
        let Some(place) = place.filter(|_| name.ends_with(".rs")) else { continue };
        let code = read_to_string(&path).unwrap();
        for used in captured(&path_from_root, &code).flat_map(|list| captured(&word, list)) {
            let is_below = order[place + 1..].contains(&used) && used != "testing";
            if is_below || used == "process" && WITHOUT_PROCESSES.contains(&module) {
                breaches.insert(format!("{name} uses `{used}`"));
            }
        }
        for (pattern, homes) in &confined {
            let found =
                pattern.find(&code).filter(|_| !homes.iter().any(|it| name.starts_with(it)));
            breaches.extend(found.map(|found| format!("{name} has `{}`", found.as_str())));
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
}
