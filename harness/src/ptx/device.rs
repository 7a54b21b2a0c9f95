//! A simulated GPU: memory, and launches that change it.

use std::time::Instant;

use super::address::{Slot, Space};
use super::error::Stop;
use super::program::Program;
use super::run::{self, Allocation, Memory, Role};

#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The entry's name as PTX spells it.
    pub kernel: &'a str,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// The bytes of each parameter. Pointers are addresses from [`Device::alloc`].
    pub params: &'a [Vec<u8>],
    pub deadline: Instant,
}

/// What a buffer holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub bytes: Vec<u8>,
    /// For each byte, whether a correct GPU may leave another value in it. Empty if none is so.
    pub inexact: Vec<bool>,
}

/// What kernels have printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    pub text: String,
    /// Whether a correct GPU may print other text, or the same lines in another order.
    pub inexact: bool,
}

pub struct Device<'p> {
    program: &'p Program,
    memory: Memory,
    printed: Printed,
    may_fuse: bool,
    created: Instant,
}

impl<'p> Device<'p> {
    /// A device whose globals have their initial values.
    pub fn new(program: &'p Program) -> Device<'p> {
        Device {
            program,
            memory: Memory::new(program),
            printed: Printed::default(),
            may_fuse: true,
            created: Instant::now(),
        }
    }

    /// Says whether ptxas may fuse a multiply and an add that state no rounding mode. It may
    /// unless told otherwise here; it does not under `-G` or `-fmad=false`.
    pub fn may_fuse(&mut self, may_fuse: bool) {
        self.may_fuse = may_fuse;
    }

    /// Makes a buffer and gives its address. One that is not `initialised` holds the bytes all the
    /// same, but a result that depends on them is a fault.
    pub fn alloc(&mut self, name: &str, bytes: &[u8], initialised: bool) -> u64 {
        let buffer = Allocation::new(name.into(), Role::Buffer, bytes.len(), bytes, initialised);
        self.memory.add(buffer)
    }

    /// Runs a kernel. After a [`Stop`], memory holds whatever had been written by then.
    pub fn launch(&mut self, launch: &Launch) -> Result<(), Stop> {
        let halfway = self.created + launch.deadline.saturating_duration_since(self.created) / 2;
        run::launch(
            self.program,
            &mut self.memory,
            launch,
            self.may_fuse,
            &mut self.printed,
            halfway,
        )
    }

    /// The whole buffer that an address from [`alloc`](Self::alloc) belongs to; empty for any other.
    pub fn read(&self, address: u64) -> Contents {
        let (bytes, inexact) = self.buffer(address).map(Allocation::contents).unwrap_or_default();
        Contents { bytes, inexact }
    }

    /// Whether that buffer was initialised, and no launch can have stored to it.
    pub fn is_as_given(&self, address: u64) -> bool {
        self.buffer(address).is_some_and(Allocation::is_as_given)
    }

    /// Whether every bit of that buffer was given or has been computed.
    pub fn is_defined(&self, address: u64) -> bool {
        self.buffer(address).is_some_and(Allocation::is_defined)
    }

    fn buffer(&self, address: u64) -> Option<&Allocation> {
        let slot = Slot::of(address).filter(|slot| slot.space == Space::Global)?;
        self.memory.globals.get(slot.index)
    }

    pub fn printed(&self) -> Printed {
        self.printed.clone()
    }
}
