//! What a case says will go wrong: the verdict that it expects, and its known bugs.

use super::{BugLink, Evidence, Judge, Judgement, Proposal};
use crate::build::Failure;
use crate::execute::Executor;
use crate::suite::{KnownBug, Stage, Verdict};

impl Judge<'_> {
    pub(super) fn apply_expected_verdict(
        &self,
        evidence: &Evidence,
        plain: Judgement,
    ) -> Judgement {
        let Some(expected) = self.case.verdict.filter(|verdict| verdict.is_failing()) else {
            return plain;
        };
        let comes_from_building =
            matches!(expected, Verdict::CompileError | Verdict::CompilerCrash);
        // A compiler that hangs, or code that does not load, is not the kernel's time-out or fault.
        let was_launched = evidence
            .runs
            .first()
            .is_some_and(|run| !matches!(run, Err(Failure { stage: Some(_), .. })));
        match plain.verdict {
            verdict if verdict == expected && (comes_from_building || was_launched) => {
                Judgement::new(Verdict::Pass, Some(format!("`{expected}`, as the case expects")))
            }
            Verdict::Built if !comes_from_building => plain,
            Verdict::Skipped | Verdict::Inconclusive => plain,
            verdict if verdict.is_symptom() => Judgement { proposal: Proposal::Refused, ..plain },
            _ => Judgement::new(
                Verdict::Mismatch,
                Some(format!("the case expects `{expected}`, which did not happen")),
            ),
        }
    }

    /// The known bugs that could show in this cell.
    pub(super) fn known_bugs<'a>(
        &'a self,
        evidence: &'a Evidence,
    ) -> impl Iterator<Item = &'a KnownBug> {
        let Evidence { cell, site, .. } = evidence;
        self.case.known_bugs.iter().filter(move |bug| {
            let is_after_ptx = matches!(bug.stage, Stage::Ptxas | Stage::Nvlink);
            let while_building =
                matches!(bug.symptom, Verdict::CompileError | Verdict::CompilerCrash);
            let could_show = match site.executor {
                Executor::Gpu => true,
                Executor::Ptx => while_building || !is_after_ptx,
                Executor::None => while_building,
            };
            let release = if is_after_ptx { evidence.assembler } else { cell.release };
            let is_hang = bug.symptom == Verdict::Timeout && evidence.build.is_err();
            let was_assembled = !(cell.jit && is_after_ptx) || site.executor == Executor::Gpu;
            (could_show || is_hang)
                && was_assembled
                && bug.covers(release, &cell.profile, cell.level, cell.arch)
        })
    }

    pub(super) fn apply_known_bugs(
        &self,
        evidence: &Evidence,
        plain: Judgement,
        stage: Option<Stage>,
    ) -> Judgement {
        let reason = plain.reason.as_deref().unwrap_or_default();
        let link =
            |bug: &KnownBug| bug.link.as_ref().map(|link| format!(": {link}")).unwrap_or_default();
        let excuses = |bug: &&KnownBug| {
            bug.symptom == plain.verdict
                && stage.is_none_or(|stage| stage == bug.stage)
                && bug.matches.as_ref().is_none_or(|pattern| pattern.0.is_match(reason))
        };
        if let Some(bug) = self.known_bugs(evidence).find(excuses) {
            let reason = Some(format!("{reason}\nknown {} bug{}", bug.stage, link(bug)));
            return Judgement {
                verdict: Verdict::KnownBug,
                known_bug: Some(BugLink {
                    stage: bug.stage,
                    symptom: bug.symptom,
                    link: bug.link.clone(),
                }),
                reason,
                proposal: Proposal::Refused,
                ..plain
            };
        }
        // A race that stays away for one run has not been fixed.
        let absent = self.known_bugs(evidence).find(|bug| bug.symptom != Verdict::Nondeterministic);
        match absent.filter(|_| plain.verdict.is_passing() || plain.verdict == Verdict::New) {
            Some(bug) => {
                let reason = format!(
                    "the known `{}` did not happen; narrow its `known_bug`{}",
                    bug.symptom,
                    link(bug)
                );
                Judgement {
                    verdict: Verdict::Fixed,
                    reason: Some(reason),
                    proposal: Proposal::Refused,
                    ..plain
                }
            }
            None => plain,
        }
    }
}
