//! Decides which reduced hits have one cause, and which of those are known. Pure.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::suite::{Arch, Case, KnownBug, Level, Release, Signature, Stage, Verdict};

/// What is known of one reduced hit's cause.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Traits {
    pub symptom: Verdict,
    pub stage: Stage,
    pub arch: Arch,
    /// The release that it was found on.
    pub toolchain: Release,
    pub profile: String,
    pub bad: BTreeSet<Release>,
    pub good: BTreeSet<Release>,
    pub signature: Signature,
}

impl Traits {
    /// They fail in one way, no release tells them apart, and one's operations hold the other's or
    /// share half of them.
    pub fn is_like(&self, other: &Traits) -> bool {
        let (own, others) = (&self.signature.0, &other.signature.0);
        let (shared, fewer) = (own.intersection(others).count(), own.len().min(others.len()));
        let longer = own.len().max(others.len());
        (self.symptom, self.stage) == (other.symptom, other.stage)
            && self.bad.is_disjoint(&other.good)
            && self.good.is_disjoint(&other.bad)
            && (2 * shared >= longer || shared == fewer && shared > 0)
    }

    /// The length of the longest of a bug's signatures that this one holds. No release can show that
    /// wrong code is not of a bug with an open range, so there it must hold nothing more.
    fn fit(&self, bug: &KnownBug, is_open: bool) -> Option<usize> {
        let own = &self.signature.0;
        let is_strict = is_open && self.symptom != Verdict::CompilerCrash;
        let is_held = |Signature(its): &&Signature| {
            !its.is_empty() && if is_strict { its == own } else { its.is_subset(own) }
        };
        let longest = bug.signatures.iter().filter(is_held).map(|it| it.0.len()).max();
        longest.filter(|_| (bug.symptom, bug.stage) == (self.symptom, self.stage))
    }

    /// The case whose known bugs have all its bad releases, and whose signature it holds. Of several,
    /// the one with the longest signature. What began later than a known bug is another bug.
    pub fn known_in<'a>(&self, cases: &'a [Case], level: Level) -> Option<&'a Case> {
        const FAR_FUTURE: Release = Release::new(u16::MAX, 0);
        let covers = |bug: &KnownBug, release| bug.covers(release, &self.profile, level, self.arch);
        let score = |case: &Case| {
            let on = |release: &Release| {
                let bugs = case.known_bugs.iter().filter(|bug| covers(bug, *release));
                bugs.filter_map(|bug| self.fit(bug, covers(bug, FAR_FUTURE))).max()
            };
            let least = self.bad.iter().map(on).min().flatten();
            let mut before = self.good.iter().filter(|good| Some(*good) < self.bad.first());
            least.filter(|_| before.all(|release| on(release).is_none()))
        };
        let scored = cases.iter().filter_map(|case| Some((score(case)?, case)));
        scored.max_by_key(|(score, _)| *score).map(|(_, case)| case)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn traits(signature: &str, bad: &[u16], good: &[u16]) -> Traits {
        let releases =
            |minors: &[u16]| minors.iter().map(|minor| Release::new(13, *minor)).collect();
        Traits {
            symptom: Verdict::Mismatch,
            stage: Stage::Ptxas,
            arch: Arch::DEFAULT,
            toolchain: Release::new(13, bad[0]),
            profile: "release".to_owned(),
            bad: releases(bad),
            good: releases(good),
            signature: signature.parse().unwrap(),
        }
    }

    #[test]
    fn releases_stages_and_operations_tell_causes_apart() {
        let first = traits("brev mul24", &[0], &[5]);
        assert!(first.is_like(&traits("mul24 mul.hi", &[0, 1], &[])));
        assert!(first.is_like(&traits("brev mul24 neg popc prmt", &[0], &[5])));
        assert!(!first.is_like(&traits("mul24 neg prmt", &[0], &[5])));
        assert!(!first.is_like(&traits("", &[0], &[5])));
        assert!(!first.is_like(&traits("brev mul24", &[0, 5], &[])));
        assert!(!first.is_like(&Traits { stage: Stage::Cicc, ..first.clone() }));
    }

    #[test]
    fn a_known_bug_excuses_only_its_own_operations_releases_and_levels() {
        let cases = [crate::testing::case(
            "[[known_bug]]\nreleases = '13.0..13.3'\nstage = 'ptxas'\nlevels = [3]\n\
             symptom = 'mismatch'\nsignature = ['neg minmax', 'abs']\n\
             [buffers.out]\ntype = 'u8'\nlen = 1",
        )];
        let is_known = |traits: Traits| traits.known_in(&cases, Level::Optimised(3)).is_some();
        assert!(is_known(traits("minmax neg prmt", &[0, 3], &[5])));
        assert!(is_known(traits("abs", &[1], &[])));
        assert!(!is_known(traits("neg", &[0], &[5])));
        assert!(!is_known(traits("minmax neg", &[0, 5], &[])));
        assert!(!is_known(traits("minmax neg", &[2], &[0])));
        assert!(traits("abs", &[0], &[]).known_in(&cases, Level::Optimised(0)).is_none());
    }

    #[test]
    fn wrong_code_with_more_operations_than_an_open_bug_is_another_bug() {
        let bug = |symptom| {
            format!(
                "[[known_bug]]\nreleases = '13.0..'\nstage = 'ptxas'\nsymptom = '{symptom}'\nsignature = 'add.sat'\n"
            )
        };
        let keys = bug("mismatch") + &bug("compiler-crash") + "[buffers.out]\ntype = 'u8'\nlen = 1";
        let cases = [crate::testing::case(&keys)];
        let is_known = |traits: Traits| traits.known_in(&cases, Level::Optimised(3)).is_some();
        assert!(is_known(traits("add.sat", &[0, 5], &[])));
        let more = traits("abs add.sat", &[0, 5], &[]);
        assert!(is_known(Traits { symptom: Verdict::CompilerCrash, ..more.clone() }));
        assert!(!is_known(more));
    }
}
