//! A case as it stands at one step of a reduction.

use std::path::Path;
use std::sync::Arc;

use crate::digest::Digest;
use crate::suite::{Case, Launch, Profile};

#[derive(Debug, Clone)]
pub struct Draft {
    pub files: Vec<File>,
    /// Its `sources` are only those that are built already. Drafts that differ only in their text
    /// share it.
    pub case: Arc<Case>,
    /// That of the failing build.
    pub profile: Profile,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct File {
    pub name: String,
    pub text: Arc<str>,
}

/// How much there is of a draft, for people.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Size {
    /// Those that are not blank.
    pub lines: usize,
    pub threads: usize,
    /// In all buffers.
    pub elements: usize,
    pub flags: usize,
}

impl Launch {
    pub(super) fn threads(&self) -> usize {
        self.grid.iter().chain(&self.block).fold(1, |all, size| all.saturating_mul(*size as usize))
    }
}

impl File {
    pub fn is_ptx(&self) -> bool {
        self.name.ends_with(".ptx")
    }
}

impl Draft {
    pub fn launches(&self) -> &[Launch] {
        self.case.kernel().map_or(&[], |kernel| &kernel.launches)
    }

    /// The case, for when its files have been written to `folder`.
    pub fn placed(&self, folder: &Path) -> Case {
        let names = self.files.iter().map(|file| file.name.clone());
        Case {
            folder: folder.to_owned(),
            sources: names.chain(self.case.sources.iter().cloned()).collect(),
            // A GPU worker keeps the last case that it was sent, and knows it by this.
            fingerprint: Digest::of(&(&self.case.kind, self.case.timeout)),
            ..Case::clone(&self.case)
        }
    }

    pub fn size(&self) -> Size {
        let lines = self.files.iter().flat_map(|file| file.text.lines());
        Size {
            lines: lines.filter(|line| !line.trim().is_empty()).count(),
            threads: self.launches().iter().map(Launch::threads).sum(),
            elements: self.case.buffers().iter().map(|buffer| buffer.contents.count()).sum(),
            flags: crate::suite::Flags::new(&self.case.flags).options().len(),
        }
    }
}

#[cfg(test)]
impl Draft {
    /// One file, and a launch of `k(out)`.
    pub fn of(name: &str, text: &str) -> Draft {
        let case = crate::testing::case("[buffers.out]\ntype = \"u32\"\nlen = 4");
        Draft {
            files: vec![File { name: name.to_owned(), text: text.into() }],
            case: Arc::new(Case { sources: Vec::new(), ..case }),
            profile: Profile::built_in().remove(0),
        }
    }
}
