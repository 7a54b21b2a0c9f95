//! What moving from one release to another changes, cell by cell. Pure.

use std::collections::{BTreeSet, HashMap};

use super::{CaseResult, CellResult, Details, Document};
use crate::exit::Exit;
use crate::judge::{Finding, Reference};
use crate::suite::{Release, Verdict};
use crate::text::join;
use crate::value::Grade;

pub struct Upgrade<'a> {
    pub from: Release,
    pub to: Release,
    pub pairs: Vec<Pair<'a>>,
}

/// The same cell on both releases. At least one side is there.
pub struct Pair<'a> {
    pub old: Option<&'a CellResult>,
    pub new: Option<&'a CellResult>,
    pub change: Change,
    /// How the new outputs differ from the old. Empty if they do not, or if the size was not kept.
    pub drift: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(tag = "change", content = "reason", rename_all = "kebab-case")]
pub enum Change {
    /// A known bug counts, and so does a failure that the old release was not tried on.
    NewFailure,
    /// They are far apart, and nothing says that the new one is wrong or that the old one was.
    Disagreement,
    Fix,
    StillFailing,
    /// Both pass, with different bits.
    Drift,
    Same,
    /// With the reason.
    NotCompared(String),
}

impl CellResult {
    /// What it did wrong, excused or not.
    pub fn symptom(&self) -> Option<Verdict> {
        let own = Some(self.verdict).filter(|verdict| verdict.is_symptom());
        own.or(self.known_bug.as_ref().map(|bug| bug.symptom))
    }

    /// Whether it was judged by more than its build, and did nothing wrong.
    pub fn is_right(&self) -> bool {
        self.verdict.is_judged() && self.verdict != Verdict::Built && self.symptom().is_none()
    }

    /// Whether the two are one cell but for their releases and GPUs.
    pub fn is_like(&self, other: &CellResult) -> bool {
        (&self.profile, &self.variant, self.arch, self.executor)
            == (&other.profile, &other.variant, other.arch, other.executor)
    }
}

impl Document {
    /// Oldest first.
    pub fn releases(&self) -> Vec<Release> {
        BTreeSet::from_iter(self.cells.iter().map(|cell| cell.toolchain)).into_iter().collect()
    }

    pub fn by_case(&self) -> Vec<(&CaseResult, Vec<&CellResult>)> {
        let mut cells: HashMap<&str, Vec<_>> = HashMap::new();
        self.cells.iter().for_each(|cell| cells.entry(&cell.case).or_default().push(cell));
        let own = |case: &CaseResult| cells.get(&case.name[..]).cloned().unwrap_or_default();
        self.cases.iter().map(|case| (case, own(case))).collect()
    }
}

impl<'a> Upgrade<'a> {
    /// The default is from the oldest release to the newest, and nothing if there is only one.
    pub fn of(
        document: &'a Document,
        from: Option<Release>,
        to: Option<Release>,
    ) -> Result<Option<Upgrade<'a>>, String> {
        let releases = document.releases();
        if releases.len() < 2 && from.or(to).is_none() {
            return Ok(None);
        }
        let held = || join(releases.iter().map(Release::to_string));
        let find = |named: Option<Release>, usual: Option<&Release>| match named {
            Some(named) => (releases.iter().copied().rfind(|release| named.includes(*release)))
                .ok_or_else(|| format!("the results have no cell of {named}, only of: {}", held())),
            None => usual.copied().ok_or("the results have no cells".to_owned()),
        };
        let (from, to) = (find(from, releases.first())?, find(to, releases.last())?);
        if from == to {
            return Err(format!("both ends of the move are {to}; the results have {}", held()));
        }
        let mut upgrade = Upgrade { from, to, pairs: Vec::new() };
        for (case, cells) in document.by_case() {
            let older = format!("{}@", case.name);
            let is_edited = document.cases.iter().any(|other| other.name.starts_with(&older));
            upgrade
                .add(case, &cells, is_edited)
                .map_err(|why| format!("`{}`: {why}", case.name))?;
        }
        Ok(Some(upgrade))
    }

    fn add(
        &mut self,
        case: &CaseResult,
        cells: &[&'a CellResult],
        is_edited: bool,
    ) -> Result<(), String> {
        let on = |release| cells.iter().copied().filter(move |cell| cell.toolchain == release);
        let mut sides: Vec<(Option<&CellResult>, Option<&CellResult>)> = Vec::new();
        for new in on(self.to) {
            let alike = on(self.from).filter(|old| old.is_like(new));
            sides.push((alike.min_by_key(|old| old.gpu != new.gpu), Some(new)));
        }
        for old in on(self.from) {
            if !sides.iter().flat_map(|(taken, _)| taken).any(|taken| std::ptr::eq(*taken, old)) {
                sides.push((Some(old), None));
            }
        }
        let mut details = None;
        for (old, new) in sides {
            let (mut change, mut drift) = (self.by_verdicts(old, new), Vec::new());
            if is_edited && old.is_none() && new.is_some_and(|new| new.known_bug.is_some()) {
                change = Change::NotCompared("the case was edited between the runs".to_owned());
            }
            if let Some(old) = old.filter(|old| change == Change::Fix && self.is_held_to_new(old)) {
                (change, drift) = (Change::Disagreement, old.differences.clone());
            }
            if let (Change::Drift, Some(old), Some(new)) = (&change, old, new) {
                if details.is_none() {
                    details = Some(Details::open(&case.details)?);
                }
                (change, drift) = by_values(case, details.as_ref().expect("opened"), old, new);
            }
            self.pairs.push(Pair { old, new, change, drift });
        }
        Ok(())
    }

    /// Whether all that is wrong with an old cell is that it differs from the new release.
    fn is_held_to_new(&self, old: &CellResult) -> bool {
        let own = format!("{} ", self.to);
        let mut wrong =
            old.differences.iter().filter(|it| it.difference.grade == Grade::Wrong).peekable();
        let is_new = |finding: &Finding| match &finding.against {
            Reference::Baseline(cell) | Reference::Snapshot(Some(cell)) => cell.starts_with(&own),
            _ => false,
        };
        old.verdict == Verdict::Mismatch && wrong.peek().is_some() && wrong.all(is_new)
    }

    /// [`Change::Drift`] stands for any two passing cells with different letters.
    fn by_verdicts(&self, old: Option<&CellResult>, new: Option<&CellResult>) -> Change {
        let lacks = |release: Release, cell: Option<&CellResult>, other: Option<&CellResult>| {
            Change::NotCompared(match (cell, other) {
                (None, Some(other)) => {
                    format!("{release} has no such cell for the `{}` executor", other.executor)
                }
                (Some(CellResult { verdict, reason: Some(why), .. }), _) => {
                    format!("{verdict} on {release}: {}", why.lines().next().unwrap_or_default())
                }
                _ => format!("only built on {release}, and not run"),
            })
        };
        let is_built = |cell: &CellResult| cell.verdict == Verdict::Built;
        match (old, old.and_then(CellResult::symptom), new, new.and_then(CellResult::symptom)) {
            (Some(old), Some(before), Some(new), Some(after)) if before == after => {
                let is_known = old.known_bug.is_some() && new.known_bug.is_some();
                let is_alike = before != Verdict::Mismatch || old.group == new.group;
                if is_known || is_alike { Change::StillFailing } else { Change::NewFailure }
            }
            (.., Some(_)) => Change::NewFailure,
            (_, Some(Verdict::CompileError | Verdict::CompilerCrash), Some(new), _)
                if is_built(new) =>
            {
                Change::Fix
            }
            _ if !new.is_some_and(CellResult::is_right) => lacks(self.to, new, old),
            (_, Some(Verdict::Nondeterministic), ..) => Change::NotCompared(format!(
                "it varied between runs on {}, and one steady run shows no fix",
                self.from
            )),
            (_, Some(_), ..) => Change::Fix,
            (Some(old), _, Some(new), _) if old.is_right() => {
                if old.group == new.group {
                    Change::Same
                } else {
                    Change::Drift
                }
            }
            _ => lacks(self.from, old, new),
        }
    }

    pub fn with(&self, test: impl Fn(&Change) -> bool) -> Vec<&Pair<'a>> {
        self.pairs.iter().filter(|pair| test(&pair.change)).collect()
    }

    /// The move is judged only if some cell was seen to survive it.
    pub fn exit_status(&self) -> Exit {
        let is_well =
            |change: &Change| matches!(change, Change::Same | Change::Drift | Change::Fix);
        Exit::of(!self.with(Change::is_finding).is_empty(), !self.with(is_well).is_empty())
    }
}

impl Change {
    pub fn is_finding(&self) -> bool {
        matches!(self, Change::NewFailure | Change::Disagreement)
    }

    pub fn is_compared(&self) -> bool {
        !matches!(self, Change::NotCompared(_))
    }
}

impl<'a> Pair<'a> {
    /// The new cell, or else the old.
    pub fn cell(&self) -> &'a CellResult {
        self.new.or(self.old).expect("a pair has a side")
    }
}

/// For two passing cells with different letters.
fn by_values(
    case: &CaseResult,
    details: &Details,
    old: &CellResult,
    new: &CellResult,
) -> (Change, Vec<Finding>) {
    let is_one_run = old.run == new.run;
    let groups = case.group_of(old).zip(case.group_of(new));
    let digests = groups.and_then(|(old, new)| old.digest.as_ref().zip(new.digest.as_ref()));
    if digests.is_none() && !is_one_run {
        let why = "a result from an earlier warpdiff has no values to compare with another run's";
        return (Change::NotCompared(why.to_owned()), Vec::new());
    }
    // A run measures each group against its first, on whole outputs.
    let measured = groups.into_iter().flat_map(|(old, new)| [(new, old), (old, new)]).find_map(
        |(one, other)| {
            let against = Reference::Group(other.letter.clone());
            one.differences
                .first()
                .filter(|first| first.against == against)
                .map(|_| one.differences.clone())
        },
    );
    let drift = measured.or_else(|| details.between(digests?.1, digests?.0)).unwrap_or_default();
    let is_near =
        drift.iter().map(|finding| finding.difference.grade).max() == Some(Grade::Tolerated);
    (if is_one_run || is_near { Change::Drift } else { Change::Disagreement }, drift)
}
