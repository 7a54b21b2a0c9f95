//! The answer to "can I move from this release to that?", and the tables behind it.

use super::count;
use super::outline::{Row, Section, outcome, reason, rows};
use crate::build::Cost;
use crate::execute::Executor;
use crate::exit::Exit;
use crate::matrix::{CellResult, Change, Pair, Upgrade};
use crate::text::join;

/// `is_whole` is whether no shard or maths build is missing, and `is_doubted` whether anything else failed.
pub(super) fn answer(
    upgrade: &Upgrade,
    is_whole: bool,
    is_doubted: bool,
) -> (&'static str, String) {
    let number = |change: Change| upgrade.with(|other| *other == change).len();
    let compared = upgrade.with(Change::is_compared);
    let left_out = upgrade.pairs.len() - compared.len();
    let evaluated = compared.iter().filter(|pair| pair.cell().executor != Executor::Gpu).count();
    let on_two_models = |pair: &&&Pair| pair.old.is_some_and(|old| old.gpu != pair.cell().gpu);
    let moved = compared.iter().filter(on_two_models).count();
    // A cell that fails on both, for no known reason, could be hiding a new bug.
    let is_masked = compared.iter().any(|pair| pair.cell().verdict.is_symptom());
    let word = match (number(Change::NewFailure), number(Change::Disagreement)) {
        (1.., _) => "No.",
        (_, far) if far > 0 || is_doubted => "Not before a review.",
        _ if upgrade.exit_status() == Exit::Cannot => "Not known.",
        _ if left_out + evaluated > 0 || is_masked || !is_whole => "As far as was tested.",
        _ => "Yes.",
    };
    let totals = [
        (number(Change::NewFailure), "newly failing"),
        (number(Change::Disagreement), "far apart"),
        (number(Change::Fix), "fixed"),
        (number(Change::StillFailing), "failing on both"),
        (number(Change::Drift), "with numeric drift"),
        (number(Change::Same), "passing with the same results"),
        (left_out, "not compared"),
    ];
    let totals = totals.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}"));
    let mut text = format!("Of {}: {}.", count(upgrade.pairs.len(), "cell"), join(totals));
    if evaluated > 0 {
        text += &format!(" No GPU ran the machine code of {evaluated} of those compared.");
    }
    if moved > 0 {
        text += &format!(
            " For {moved} the model of GPU changed too, which may account for a difference."
        );
    }
    (word, text)
}

pub(super) fn sections<'a>(upgrade: &Upgrade<'a>) -> Vec<Section<'a>> {
    let (from, to) = (format!("On {}", upgrade.from), format!("On {}", upgrade.to));
    let verdicts = |title: &str, change: Change| {
        let entries = upgrade.with(|other| *other == change).into_iter().map(|pair| {
            let sides = [pair.old, pair.new].map(|side| side.map_or("not run".to_owned(), outcome));
            let wrong = pair.old.filter(|_| change == Change::Fix).unwrap_or(pair.cell());
            (pair.cell(), sides.clone(), [&sides[..], &[reason(wrong)]].concat())
        });
        let is_urgent = change != Change::StillFailing;
        Section { is_urgent, ..Section::new(title, &[&from, &to, "First reason"], rows(entries)) }
    };
    let left_out = upgrade.pairs.iter().filter_map(|pair| match &pair.change {
        Change::NotCompared(why) => Some((pair.cell(), why, vec![why.clone()])),
        _ => None,
    });
    let mut all = vec![
        verdicts("New failures", Change::NewFailure),
        Section {
            is_urgent: true,
            ..drift(upgrade, "Far apart, with nothing to say which is right", Change::Disagreement)
        },
        verdicts("Fixes", Change::Fix),
        drift(upgrade, "Numeric drift, largest first", Change::Drift),
        Section::new("Not compared", &["Why"], rows(left_out)),
        verdicts("Failing on both", Change::StillFailing),
        resources(upgrade),
        compile_time(upgrade),
    ];
    all.retain(|section| !section.rows.is_empty() || section.remark.is_some());
    all
}

/// How the outputs of a pair differ, in words.
pub(super) fn drift_text(pair: &Pair) -> String {
    let sizes = pair.drift.iter().take(4).map(|finding| finding.difference.size(&finding.output));
    let more =
        (pair.drift.len() > 4).then(|| format!("and in {} more outputs", pair.drift.len() - 4));
    match sizes.chain(more).collect::<Vec<_>>().join("\n") {
        sizes if sizes.is_empty() => "by an amount that the result does not hold".to_owned(),
        sizes => sizes,
    }
}

fn drift<'a>(upgrade: &Upgrade<'a>, title: &str, change: Change) -> Section<'a> {
    // What has no measure, such as an integer or a new NaN, is the largest.
    let size = |pair: &Pair| {
        let sizes = pair.drift.iter().map(|finding| {
            let difference = &finding.difference;
            let is_measured = !difference.discrete && difference.non_finite == 0;
            difference
                .max_relative
                .or(difference.max_absolute)
                .filter(|_| is_measured)
                .unwrap_or(f64::INFINITY)
        });
        sizes.reduce(f64::max).unwrap_or(f64::INFINITY)
    };
    let pairs = upgrade.with(|other| *other == change);
    let mut rows =
        rows(pairs.iter().map(|pair| (pair.cell(), drift_text(pair), vec![drift_text(pair)])));
    sort_by_pair(&mut rows, &pairs, |pair| size(pair).to_bits());
    Section::new(title, &["Differs"], rows)
}

/// Largest first, by the pair of each row's first cell.
fn sort_by_pair<K: Ord>(rows: &mut [Row], pairs: &[&Pair], key: impl Fn(&Pair) -> K) {
    rows.sort_by_cached_key(|row| {
        let own = pairs.iter().find(|pair| std::ptr::eq(pair.cell(), row.cells[0]));
        std::cmp::Reverse(own.map(|pair| key(pair)))
    });
}

type Measure = fn(&Cost) -> Option<u32>;

const MEASURES: [(&str, Measure); 3] = [
    ("Registers", |cost| cost.registers),
    ("Spill bytes", |cost| cost.spill_bytes),
    ("Stack bytes", |cost| cost.stack_bytes),
];

/// A figure on the old release and on the new, if both have it.
fn both<T>(pair: &Pair, figure: fn(&Cost) -> Option<T>) -> Option<(T, T)> {
    figure(&pair.old?.cost).zip(figure(&pair.new?.cost))
}

fn resources<'a>(upgrade: &Upgrade<'a>) -> Section<'a> {
    let pairs = upgrade.with(|_| true);
    let totals = MEASURES.map(|(name, measure)| {
        let known: Vec<_> = pairs.iter().filter_map(|pair| both(pair, measure)).collect();
        let up = known.iter().filter(|(old, new)| new > old).count();
        let down = known.iter().filter(|(old, new)| new < old).count();
        match known.len() {
            0 => format!("{name} were not measured on both."),
            known => format!("{name} rose in {up} and fell in {down} of {}.", count(known, "cell")),
        }
    });
    let entries = pairs.iter().filter_map(|pair| {
        let moves =
            MEASURES.map(|(_, measure)| both(pair, measure).filter(|(old, new)| old != new));
        let fields =
            moves.map(|one| one.map(|(old, new)| format!("{old} → {new}")).unwrap_or_default());
        moves.iter().any(Option::is_some).then(|| (pair.cell(), moves, fields.to_vec()))
    });
    let mut rows = rows(entries);
    sort_by_pair(&mut rows, &pairs, |pair| {
        let [registers, spills, stack] = MEASURES.map(|(_, measure)| {
            both(pair, measure).map_or(0, |(old, new)| i64::from(new) - i64::from(old))
        });
        // Nobody ships a `-G` build.
        (pair.cell().profile != "debug", spills.max(0), registers, stack)
    });
    let section =
        Section::new("Registers and spills, worst first", &MEASURES.map(|(name, _)| name), rows);
    Section { remark: Some(totals.join(" ")), ..section }
}

fn compile_time<'a>(upgrade: &Upgrade<'a>) -> Section<'a> {
    // Smaller changes are within the noise of one compile.
    const LEAST_SHARE: f64 = 0.25;
    const LEAST_SECONDS: f64 = 0.1;
    let timed: Vec<(&CellResult, (f64, f64))> = (upgrade.pairs.iter())
        .filter_map(|pair| Some((pair.cell(), both(pair, |cost| cost.compile_seconds)?)))
        .collect();
    let mean = |cells: &[(&CellResult, (f64, f64))]| {
        let (old, new) =
            cells.iter().fold((0.0, 0.0), |sum, (_, one)| (sum.0 + one.0, sum.1 + one.1));
        (old / cells.len() as f64, new / cells.len() as f64)
    };
    let words = |(old, new): (f64, f64)| {
        let percent = (100.0 * (new - old) / old.max(1e-3)).round() as i64;
        format!("{old:.2} s → {new:.2} s ({percent:+}%)")
    };
    let mut cases: Vec<_> =
        timed.chunk_by(|a, b| a.0.case == b.0.case).map(|cells| (mean(cells), cells)).collect();
    cases.retain(|((old, new), _)| (new - old).abs() >= LEAST_SECONDS.max(LEAST_SHARE * old));
    cases.sort_by(|(a, _), (b, _)| (b.1 - b.0).total_cmp(&(a.1 - a.0)));
    let rows = cases.into_iter().map(|(times, cells)| Row {
        cells: cells.iter().map(|(cell, _)| *cell).collect(),
        fields: vec![words(times)],
    });
    let remark = match timed.len() {
        0 => "It was not measured on both.".to_owned(),
        cells => format!(
            "The mean processor time over {}: {}.",
            count(cells, "cell"),
            words(mean(&timed))
        ),
    };
    Section {
        remark: Some(remark),
        ..Section::new("Compile time", &["Mean of a cell"], rows.collect())
    }
}
