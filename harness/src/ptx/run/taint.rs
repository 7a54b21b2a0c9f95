//! What is known against a value: which bits are undefined, and which hardware may compute otherwise.

use std::ops::{BitOr, BitOrAssign};

use super::super::lanes::{Lanes, has};
use super::super::op::Pc;

/// Masks of one value's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taint {
    pub undefined: u64,
    pub inexact: u64,
}

impl Taint {
    pub const NONE: Taint = Taint::whole(false, false);
    pub const INEXACT: Taint = Taint::whole(false, true);
    pub const UNDEFINED: Taint = Taint::whole(true, false);

    pub const fn whole(undefined: bool, inexact: bool) -> Taint {
        Taint {
            undefined: (undefined as u64).wrapping_neg(),
            inexact: (inexact as u64).wrapping_neg(),
        }
    }

    pub fn map(self, change: impl Fn(u64) -> u64) -> Taint {
        Taint { undefined: change(self.undefined), inexact: change(self.inexact) }
    }

    /// The taint of a result whose every bit depends on every bit of this.
    pub fn smeared(self) -> Taint {
        Taint::whole(self.undefined != 0, self.inexact != 0)
    }
}

impl BitOr for Taint {
    type Output = Taint;

    fn bitor(self, other: Taint) -> Taint {
        Taint { undefined: self.undefined | other.undefined, inexact: self.inexact | other.inexact }
    }
}

impl BitOrAssign for Taint {
    fn bitor_assign(&mut self, other: Taint) {
        *self = *self | other;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    pub bits: u64,
    pub taint: Taint,
}

/// The taint of a register across a warp, which is all that most instructions need to look at.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub undefined: Lanes,
    pub inexact: Lanes,
    /// The lanes where only some bits are tainted.
    pub partial: Lanes,
    /// The lanes that hold a rounded product, which ptxas may fuse into a sum.
    pub product: Lanes,
}

impl Mark {
    pub fn undefined(undefined: Lanes) -> Mark {
        Mark { undefined, ..Mark::default() }
    }

    pub fn inexact(inexact: Lanes) -> Mark {
        Mark { inexact, ..Mark::default() }
    }

    pub fn tainted(self) -> Lanes {
        self.undefined | self.inexact
    }

    /// A lane's taint, as if all its bits shared it.
    pub fn of(self, lane: usize) -> Taint {
        Taint::whole(has(self.undefined, lane), has(self.inexact, lane))
    }

    /// Without the taint of the partial lanes.
    #[inline(always)]
    pub fn whole_lanes(self) -> Mark {
        Mark { product: self.product, ..self.within(!self.partial) }
    }

    #[inline(always)]
    pub fn within(self, lanes: Lanes) -> Mark {
        Mark {
            undefined: self.undefined & lanes,
            inexact: self.inexact & lanes,
            partial: self.partial & lanes,
            product: self.product & lanes,
        }
    }
}

impl BitOr for Mark {
    type Output = Mark;

    fn bitor(self, other: Mark) -> Mark {
        Mark {
            undefined: self.undefined | other.undefined,
            inexact: self.inexact | other.inexact,
            partial: self.partial | other.partial,
            product: self.product | other.product,
        }
    }
}

/// Where a register's undefined bits came from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub cause: Cause,
    /// Whether they have been through arithmetic. Copies alone may be a struct's padding.
    pub computed: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    Register,
    Carry,
    Memory(Pc),
    Race(Pc),
    AbsentLane(Pc),
}

impl From<Cause> for Origin {
    fn from(cause: Cause) -> Origin {
        let computed = false;
        Origin { cause, computed }
    }
}
