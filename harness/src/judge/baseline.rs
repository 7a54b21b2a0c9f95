//! Which cell judges an output that has neither `expect` nor a snapshot. Never a vote: in most real
//! bugs the majority is wrong.

use super::Judge;
use crate::value::FloatMode;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// It is held to the cell at this index.
    HeldTo(usize),
    /// Others are held to it.
    Root,
    /// Its baseline gave no outputs that can be trusted.
    Orphan,
}

impl Judge<'_> {
    fn baseline_profile(&self, index: usize) -> String {
        self.baseline.profile_for(self.case).unwrap_or(self.cells[index].cell.profile.clone())
    }

    /// Whether the profile that a cell should be held to gave outputs anywhere.
    pub(super) fn has_baseline(&self, index: usize, sound: &[bool]) -> bool {
        let chosen = self.baseline_profile(index);
        self.cells.iter().zip(sound).any(|(other, sound)| *sound && other.cell.profile == chosen)
    }

    /// `sound` says which cells gave outputs that others can be held to. With `same_mode`, only
    /// cells of one float mode are compared.
    pub(super) fn standing(&self, index: usize, sound: &[bool], same_mode: bool) -> Standing {
        let cell = &self.cells[index].cell;
        let mode: Option<FloatMode> = same_mode.then_some(cell.float_mode);
        let peers = || {
            (0..self.cells.len())
                .filter(|&other| mode.is_none_or(|mode| self.cells[other].cell.float_mode == mode))
        };
        let chosen = self.baseline_profile(index);
        // The baseline may have failed, be of another float mode, or have been thought unnecessary.
        let is_present =
            peers().any(|other| sound[other] && self.cells[other].cell.profile == chosen);
        let stand_in =
            peers().find(|&other| sound[other]).map(|other| &self.cells[other].cell.profile);
        let profile = stand_in.filter(|_| !is_present).unwrap_or(&chosen);

        // Variants are held to the first, unless each is held to itself on a trusted release.
        let is_by_release = self.baseline.profile.is_none()
            && self.baseline.release.is_some_and(|release| !release.includes(cell.release));
        let variant = if is_by_release { &cell.variant } else { &self.cells[0].cell.variant };
        let is_eligible = |&other: &usize| {
            let other = &self.cells[other].cell;
            other.profile == *profile
                && other.variant == *variant
                && self.baseline.release.is_none_or(|release| release.includes(other.release))
        };
        let candidates = || peers().filter(is_eligible).filter(|&other| sound[other]);
        let same_arch = |&other: &usize| self.cells[other].cell.arch == cell.arch;
        // Cells are in order of release, so the first candidate is the oldest.
        let chain = [
            candidates()
                .filter(same_arch)
                .find(|&other| self.cells[other].cell.release == cell.release),
            candidates().find(same_arch),
            candidates().next(),
        ];
        match chain.into_iter().flatten().find(|&other| other != index) {
            Some(other) => Standing::HeldTo(other),
            None if sound[index] && is_eligible(&index) => Standing::Root,
            None => Standing::Orphan,
        }
    }
}
