//! The ways in which a draft can be made smaller. Pure.

mod crop;
mod cuda;
mod function;
mod names;
mod outline;
mod ptx;
mod setup;
mod text;

use std::ops::Range;

use setup::Change;
use text::Splice;

use super::draft::Draft;
use crate::digest::Digest;

/// Edits are tried in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Most of a large grid and of its buffers at once.
    Crop,
    /// Whole files, launches, threads and the tails of large buffers, which make every later trial cheaper.
    Launch,
    Source,
    /// Headers, parameters, flags and inputs, once the source needs few of them.
    Data,
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub phase: Phase,
    /// How much lighter it makes the text.
    pub gain: usize,
    /// In order, and apart from each other.
    splices: Vec<Splice>,
    change: Option<Change>,
}

/// What the trials can tell of a draft.
#[derive(Clone, Copy, Default)]
pub struct Sight<'a> {
    /// Without this a stray access would go unnoticed, so buffers keep their sizes.
    pub bounds: bool,
    /// An element that comes out wrong, by its buffer's name and its index.
    pub wrong: Option<(&'a str, usize)>,
}

/// What one language offers for one file.
#[derive(Default)]
struct Offers {
    /// Removes comments and all that nothing uses.
    prune: Vec<Splice>,
    edits: Vec<Vec<Splice>>,
    /// Each removes a kernel's parameter, with the kernel's name and the parameter's place.
    parameters: Vec<(String, usize, Splice)>,
}

/// The names that a file's edits must respect.
struct Wanted<'a> {
    /// The kernels that are launched, and `main`.
    roots: Vec<&'a str>,
    /// What the other files mention.
    elsewhere: std::collections::HashSet<&'a str>,
}

impl Wanted<'_> {
    /// A launch may give a kernel's mangled name, or the plain name of one that PTX has mangled.
    fn is_root(&self, name: &str) -> bool {
        let mangles = |symbol: &str, plain: &str| {
            symbol.starts_with("_Z") && symbol.contains(&format!("{}{plain}", plain.len()))
        };
        self.roots.iter().any(|root| *root == name || mangles(root, name) || mangles(name, root))
    }
}

/// Every edit of a draft, in the order in which to try them.
pub fn propose(draft: &Draft, sight: Sight) -> Vec<Edit> {
    let mut edits: Vec<Edit> = setup::changes(draft, sight)
        .into_iter()
        .map(|change| Edit::of_change(draft, change, Vec::new()))
        .collect();
    for Offers { edits: offered, parameters, .. } in offers(draft, true) {
        edits.extend(offered.into_iter().filter_map(|splices| Edit::of_text(draft, splices)));
        edits.extend(parameters.into_iter().map(|(kernel, index, splice)| {
            Edit::of_change(draft, Change::DropArgument(kernel, index), vec![splice])
        }));
    }
    edits.sort_by_key(|edit| (edit.phase, std::cmp::Reverse(edit.gain)));
    edits
}

/// The edit that removes comments and all that nothing uses, if there is any.
pub fn prune(draft: &Draft) -> Option<Edit> {
    Edit::of_text(draft, offers(draft, false).flat_map(|offers| offers.prune).collect())
}

fn offers(draft: &Draft, with_edits: bool) -> impl Iterator<Item = Offers> {
    draft.files.iter().enumerate().map(move |(index, file)| {
        let launched = draft.launches().iter().flat_map(|launch| text::words(&launch.kernel));
        let others = draft.files.iter().filter(|other| other.name != file.name);
        let wanted = Wanted {
            roots: launched.chain(["main"]).collect(),
            elsewhere: others.flat_map(|other| text::words(&other.text)).collect(),
        };
        let offer = if file.is_ptx() { ptx::offers } else { cuda::offers };
        let mut offers = offer(&file.text, &wanted, with_edits);
        let parameters = offers.parameters.iter_mut().map(|(.., splice)| splice);
        for splice in offers.edits.iter_mut().flatten().chain(&mut offers.prune).chain(parameters) {
            splice.file = index;
        }
        offers
    })
}

/// Ranges that cover `0..len`: the whole, then halves, and so on down to `least` long.
fn halvings(len: usize, least: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::from_iter((len > 0).then_some(0..len));
    let mut next = 0;
    while let Some(range) = ranges.get(next).cloned() {
        let middle = range.start.midpoint(range.end);
        if range.len() > least {
            ranges.extend([range.start..middle, middle..range.end]);
        }
        next += 1;
    }
    ranges
}

impl Edit {
    fn of_change(draft: &Draft, change: Change, splices: Vec<Splice>) -> Edit {
        Edit { phase: change.phase(draft), gain: 0, splices, change: Some(change) }
    }

    /// None unless it makes the text lighter, which is what makes every search end.
    fn of_text(draft: &Draft, splices: Vec<Splice>) -> Option<Edit> {
        let splices = text::settle(splices)?;
        let removed = |splice: &Splice| &draft.files[splice.file].text[splice.span.clone()];
        let weigh = |splice: &Splice| {
            text::weight(removed(splice)) as isize - text::weight(&splice.with) as isize
        };
        let gain = usize::try_from(splices.iter().map(weigh).sum::<isize>()).ok()?;
        // Candidates can share a compiler's run only if they share their headers.
        let has_header = splices.iter().any(|splice| removed(splice).contains("#include"));
        let phase = if has_header { Phase::Data } else { Phase::Source };
        (gain > 0).then_some(Edit { phase, gain, splices, change: None })
    }

    /// Both edits of `draft` as one, if they do not collide and `other` adds anything.
    pub fn and(&self, other: &Edit, draft: &Draft) -> Option<Edit> {
        if self.change.is_some() || other.change.is_some() {
            return None;
        }
        Edit::of_text(draft, [&self.splices[..], &other.splices].concat())
            .filter(|both| both.gain > self.gain)
    }

    pub fn apply(&self, draft: &Draft) -> Draft {
        let mut edited = draft.clone();
        for splices in self.splices.chunk_by(|a, b| a.file == b.file) {
            let file = &mut edited.files[splices[0].file];
            file.text = text::apply(&file.text, splices).into();
        }
        if let Some(change) = &self.change {
            change.apply(&mut edited);
        }
        edited
    }

    /// Stays the same while other lines are edited.
    pub fn key(&self, draft: &Draft) -> Digest {
        let place = |splice: &Splice| {
            let (before, after) = draft.files[splice.file].text.split_at(splice.span.start);
            let (removed, after) = after.split_at(splice.span.len());
            let line = [before.rsplit('\n').next(), Some(removed), after.split('\n').next()];
            (line.map(|part| part.map(str::trim)), splice.with.clone())
        };
        Digest::of(&(self.splices.iter().map(place).collect::<Vec<_>>(), &self.change))
    }
}

#[cfg(test)]
mod tests;
