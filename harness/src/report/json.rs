//! A move between releases as JSON, for scripts.

use serde::Serialize;

use crate::execute::Executor;
use crate::matrix::{Change, Pair, Upgrade};
use crate::suite::{Arch, Release, Verdict};

#[derive(Serialize)]
struct Move<'a> {
    format: u32,
    from: Release,
    to: Release,
    pairs: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    case: &'a str,
    variant: &'a str,
    profile: &'a str,
    arch: Arch,
    executor: Executor,
    old: Option<Verdict>,
    new: Option<Verdict>,
    #[serde(flatten)]
    change: &'a Change,
}

pub fn json_report(Upgrade { from, to, pairs }: &Upgrade) -> String {
    let whole = Move { format: 1, from: *from, to: *to, pairs: pairs.iter().map(entry).collect() };
    serde_json::to_string_pretty(&whole).expect("it has only text for keys") + "\n"
}

fn entry<'a>(pair: &'a Pair) -> Entry<'a> {
    let cell = pair.cell();
    Entry {
        case: &cell.case,
        variant: &cell.variant,
        profile: &cell.profile,
        arch: cell.arch,
        executor: cell.executor,
        old: pair.old.map(|old| old.verdict),
        new: pair.new.map(|new| new.verdict),
        change: &pair.change,
    }
}
