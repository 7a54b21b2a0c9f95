//! The address space, laid out so that an address tells which buffer or variable it came from.
//!
//! Each buffer or variable sits alone in a slot much larger than itself. A pointer that strays
//! therefore lands in its own slot's empty part, never in a neighbour, and no record of where
//! pointers came from has to follow them through registers and memory.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
    Const,
    /// A kernel's parameters. Their addresses are generic from the start.
    Param,
}

/// Generic addresses come in windows of this many bits: one for each small space, one for
/// functions, and one for each global allocation.
const WINDOW: u32 = 36;
const WINDOWS: [Space; 4] = [Space::Shared, Space::Local, Space::Const, Space::Param];
const FUNCTION_WINDOW: u64 = 5;
const FIRST_GLOBAL_WINDOW: u64 = 16;

/// The distance between variables of a small space. It is no power of two, so that a wild index
/// is unlikely to carry a pointer exactly into another variable.
const STRIDE: u64 = 0x11_3400;
const MARGIN: u64 = 0x4_0000;

/// The largest variable of a small space, which is more than any GPU allows.
pub const LARGEST_VARIABLE: u64 = 0x8_0000;
/// How many variables of a small space have 32-bit addresses.
pub const MOST_VARIABLES: usize = ((1 << 32) / STRIDE) as usize - 1;

/// The slot that a generic address falls in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub space: Space,
    pub index: usize,
}

impl Slot {
    pub fn of(generic: u64) -> Option<Slot> {
        let window = generic >> WINDOW;
        let (space, index) = match window.checked_sub(FIRST_GLOBAL_WINDOW) {
            Some(index) => (Space::Global, index),
            None => (
                *WINDOWS.get((window as usize).checked_sub(1)?)?,
                (generic % (1 << WINDOW) / STRIDE).checked_sub(1)?,
            ),
        };
        let index = index as usize;
        Some(Slot { space, index })
    }

    /// The slot of a value that may be a generic address, a shared one, or neither.
    pub fn of_any(value: u64) -> Option<Slot> {
        let small = u32::try_from(value).is_ok();
        Slot::of(if small { Space::Shared.to_generic(value) } else { value })
    }

    /// The generic address of the slot's first byte.
    pub fn base(self) -> u64 {
        self.space.to_generic(self.space.variable(self.index))
    }
}

impl Space {
    fn window(self) -> u64 {
        let position = WINDOWS.iter().position(|&space| space == self);
        position.map_or(0, |index| (index as u64 + 1) << WINDOW)
    }

    /// The address of a variable, as instructions that name this space expect it.
    pub fn variable(self, index: usize) -> u64 {
        let index = index as u64;
        let small = (index + 1) * STRIDE + MARGIN;
        match self {
            Space::Generic | Space::Global => {
                (FIRST_GLOBAL_WINDOW + index) << WINDOW | 1 << (WINDOW - 1)
            }
            Space::Param => self.window() + small,
            Space::Shared | Space::Local | Space::Const => small,
        }
    }

    /// The bits of an address that count in this space, and the bits that make it generic.
    pub fn mask_and_window(self) -> (u64, u64) {
        match self {
            Space::Generic | Space::Global | Space::Param => (!0, 0),
            Space::Shared | Space::Local | Space::Const => (0xffff_ffff, self.window()),
        }
    }

    pub fn to_generic(self, address: u64) -> u64 {
        let (mask, window) = self.mask_and_window();
        address & mask | window
    }

    /// Whether an instruction that names this space can reach memory of the other.
    pub fn reaches(self, other: Space) -> bool {
        match self {
            Space::Generic => true,
            // Constants and parameters live in global memory once they have generic addresses.
            Space::Global => !matches!(other, Space::Shared | Space::Local),
            // A function's parameter moves to its stack when its address is taken.
            Space::Param => matches!(other, Space::Param | Space::Local),
            _ => self == other,
        }
    }
}

pub fn of_function(index: usize) -> u64 {
    FUNCTION_WINDOW << WINDOW | (index as u64) << 4
}

pub fn function_at(address: u64) -> Option<usize> {
    let index = ((address % (1 << WINDOW)) >> 4) as usize;
    (of_function(index) == address).then_some(index)
}
