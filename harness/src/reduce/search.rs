//! Finds the edits that keep a failure, in few rounds. Pure: an oracle does all the trying.
//!
//! A round screens many edits of one draft, each by itself, and then those that passed together.
//! Screening is quick and may be wrong, so from time to time the draft is confirmed. If that fails,
//! the steps since the last confirmed draft are bisected for the edit that is to blame.

use std::collections::{HashMap, HashSet};

use super::draft::Draft;
use super::edits::{self, Edit, Phase, Sight};
use crate::digest::Digest;
use crate::error::Result;

pub trait Oracle {
    /// How many edits of this phase are worth screening at once.
    fn width(&self, draft: &Draft, phase: Phase) -> usize;
    /// Whether each candidate, which is `base` edited, seems to fail as the original does.
    fn screen(&mut self, base: &Draft, candidates: &[Draft]) -> Result<Vec<bool>>;
    /// Whether a draft does fail so, by itself and under every check. One that does is the best yet.
    fn confirm(&mut self, draft: &Draft) -> Result<bool>;
    fn wants_to_confirm(&self) -> bool;
    fn is_out_of_time(&self) -> bool;
    fn sight(&self, draft: &Draft) -> Sight<'_>;
}

/// A draft, and the key of the last edit that led to it.
type Step = (Draft, Digest);

struct Search<'a, O> {
    oracle: &'a mut O,
    confirmed: Draft,
    /// What has only been screened since.
    trail: Vec<Step>,
    /// Edits that failed their screening in this sweep.
    tried: HashSet<Digest>,
    /// Edits that passed it and were not confirmed.
    banned: HashSet<Digest>,
    /// Edits of the source go from large to small, or each success would start the large ones over.
    ceiling: usize,
    has_changed: bool,
}

/// Returns whether it went on until no edit was left. `start` must be confirmed.
pub fn search(start: Draft, oracle: &mut impl Oracle) -> Result<bool> {
    let (tried, banned) = Default::default();
    let (trail, ceiling) = (Vec::new(), usize::MAX);
    Search { oracle, confirmed: start, trail, tried, banned, ceiling, has_changed: false }.run()
}

impl<O: Oracle> Search<'_, O> {
    fn run(&mut self) -> Result<bool> {
        while !self.oracle.is_out_of_time() {
            let base = self.trail.last().map_or(&self.confirmed, |(draft, _)| draft).clone();
            let round = self.next_round(&base);
            if !round.is_empty() {
                self.play(&base, round)?;
                if self.oracle.wants_to_confirm() {
                    self.confirm()?;
                }
            } else if std::mem::take(&mut self.has_changed) {
                // What failed before may pass now that other things have gone.
                self.tried.clear();
            } else if self.trail.is_empty() {
                return Ok(true);
            } else {
                self.confirm()?;
            }
        }
        self.confirm().map(|()| false)
    }

    fn is_open(&self, key: &Digest) -> bool {
        !self.tried.contains(key) && !self.banned.contains(key)
    }

    fn pruning(&self, draft: &Draft) -> Option<(Edit, Digest)> {
        let edit = edits::prune(draft)?;
        let key = edit.key(draft);
        self.is_open(&key).then_some((edit, key))
    }

    /// The next edits to try, all of one phase.
    fn next_round(&mut self, base: &Draft) -> Vec<(Edit, Digest)> {
        // Edits of dead code would pass and gain nothing, so that goes first and alone.
        if let Some(pruning) = self.pruning(base) {
            return vec![pruning];
        }
        // Lines that read alike give their edits one key, so those are numbered.
        let mut twins: HashMap<Digest, usize> = HashMap::new();
        let keyed = edits::propose(base, self.oracle.sight(base)).into_iter().map(|edit| {
            let key = edit.key(base);
            let count = twins.entry(key).and_modify(|count| *count += 1).or_default();
            (edit, Digest::of(&(key, *count)))
        });
        let mut open: Vec<_> = keyed.filter(|(_, key)| self.is_open(key)).collect();
        if open.iter().all(|(edit, _)| edit.phase != Phase::Source || edit.gain > self.ceiling) {
            self.ceiling = usize::MAX;
        }
        open.retain(|(edit, _)| edit.gain <= self.ceiling);
        let Some(&(Edit { phase, gain, .. }, _)) = open.first() else { return open };
        if phase == Phase::Source {
            self.ceiling = gain;
        }
        open.retain(|(edit, _)| edit.phase == phase);
        open.truncate(self.oracle.width(base, phase));
        open
    }

    fn play(&mut self, base: &Draft, round: Vec<(Edit, Digest)>) -> Result<()> {
        let candidates: Vec<Draft> = round.iter().map(|(edit, _)| edit.apply(base)).collect();
        let verdicts = self.oracle.screen(base, &candidates)?;
        let (mut merged, mut steps): (Option<Edit>, Vec<Step>) = (None, Vec::new());
        for ((edit, key), has_passed) in round.into_iter().zip(verdicts) {
            if !has_passed {
                self.tried.insert(key);
            } else if let Some(both) =
                merged.as_ref().map_or(Some(edit.clone()), |all| all.and(&edit, base))
            {
                steps.push((both.apply(base), key));
                merged = Some(both);
            }
        }
        let Some((last, _)) = steps.last() else { return Ok(()) };
        steps.extend(self.pruning(last).map(|(edit, key)| (edit.apply(last), key)));
        let kept = self.longest_passing(base, &steps)?;
        self.trail.extend(steps.into_iter().take(kept));
        self.has_changed = true;
        Ok(())
    }

    /// How many steps to keep. Each adds one edit to the last, and the first is known to pass.
    fn longest_passing(&mut self, base: &Draft, steps: &[Step]) -> Result<usize> {
        let stride = steps.len().div_ceil(self.oracle.width(base, Phase::Source)).max(1);
        let lengths: Vec<usize> = (2..=steps.len()).rev().step_by(stride).collect();
        let candidates: Vec<Draft> = lengths.iter().map(|len| steps[len - 1].0.clone()).collect();
        let verdicts = self.oracle.screen(base, &candidates)?;
        Ok(lengths
            .into_iter()
            .zip(verdicts)
            .find(|(_, has_passed)| *has_passed)
            .map_or(1, |at| at.0))
    }

    fn confirm(&mut self) -> Result<()> {
        let trail = std::mem::take(&mut self.trail);
        // The draft after `good` steps holds, and the one after `bad` does not.
        let (mut good, mut bad, mut next) = (0, trail.len() + 1, trail.len());
        while next > good {
            if self.oracle.confirm(&trail[next - 1].0)? {
                (good, self.confirmed) = (next, trail[next - 1].0.clone());
            } else {
                bad = next;
            }
            next = good.midpoint(bad);
        }
        if let Some((_, culprit)) = trail.get(good) {
            self.banned.insert(*culprit);
            self.has_changed = true;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// Fails while the needed calls are there. Screening overlooks the last of them.
    struct Calls {
        needed: Vec<String>,
        width: usize,
        is_eager: bool,
        rounds_left: usize,
        best: Draft,
    }

    fn has(draft: &Draft, calls: &[String]) -> bool {
        calls.iter().all(|call| draft.files[0].text.contains(call))
    }

    impl Oracle for Calls {
        fn width(&self, _: &Draft, _: Phase) -> usize {
            self.width
        }

        fn screen(&mut self, _: &Draft, candidates: &[Draft]) -> Result<Vec<bool>> {
            self.rounds_left = self.rounds_left.saturating_sub(1);
            let seen = &self.needed[..self.needed.len() - 1];
            Ok(candidates.iter().map(|draft| has(draft, seen)).collect())
        }

        fn confirm(&mut self, draft: &Draft) -> Result<bool> {
            let holds = has(draft, &self.needed);
            if holds {
                self.best = draft.clone();
            }
            Ok(holds)
        }

        fn wants_to_confirm(&self) -> bool {
            self.is_eager
        }

        fn is_out_of_time(&self) -> bool {
            self.rounds_left == 0
        }

        fn sight(&self, _: &Draft) -> Sight<'_> {
            Sight { bounds: true, wrong: None }
        }
    }

    fn reduce(needed: &[usize], width: usize, is_eager: bool, rounds_left: usize) -> (Calls, bool) {
        let call = |index: usize| format!("f{index}();");
        let lines: Vec<String> = (0..16).map(call).collect();
        let (flat, nested) = (lines[..10].join("\n"), lines[10..].join("\n"));
        let text =
            format!("__global__ void k(int* out) {{\n{flat}\nif (*out) {{\n{nested}\n}}\n}}\n");
        let start = Draft::of("k.cu", &text);
        let needed = needed.iter().copied().map(call).collect();
        let mut oracle = Calls { needed, width, is_eager, rounds_left, best: start.clone() };
        let is_done = search(start, &mut oracle).unwrap();
        (oracle, is_done)
    }

    proptest! {
        #![proptest_config(seeded(24))]

        #[test]
        fn only_what_is_needed_stays_though_screening_errs(
            needed in proptest::sample::subsequence(Vec::from_iter(0..16), 1..5),
            width in 1..40usize,
            is_eager: bool,
        ) {
            let (Calls { needed, best, .. }, is_done) = reduce(&needed, width, is_eager, 100_000);
            let smallest = format!("__global__ void k() {{\n  {}\n}}\n", needed.join("\n  "));
            prop_assert!(is_done);
            prop_assert_eq!(&*best.files[0].text, smallest);
            prop_assert_eq!(best.size().elements, 0);
        }
    }

    #[test]
    fn at_the_time_limit_what_was_screened_is_confirmed_and_kept() {
        let (Calls { needed, best, .. }, is_done) = reduce(&[3, 4], 8, false, 4);
        assert!(!is_done && has(&best, &needed));
        assert!(best.size().lines < 20, "{}", best.files[0].text);
    }
}
