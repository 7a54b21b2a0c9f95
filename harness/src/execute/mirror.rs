//! A copy of the arena on the device itself. A large buffer that equals its copy need not be read
//! back, and most runs leave what the last one did.

use std::collections::HashMap;
use std::ops::Range;

use super::driver::{Context, Module, Refusal};
use crate::build::Call;
use crate::suite::{Argument, Launch};
use crate::value::Array;

/// It counts what is equal, so a launch that does too little makes buffers differ.
const KERNEL: &str = concat!(include_str!("equal_bytes.ptx"), "\0");

pub(super) struct Mirror {
    module: Module,
    /// Of the arena, and of the copy.
    addresses: [u64; 2],
    /// What the copy holds, by place.
    held: HashMap<Range<usize>, Array>,
}

impl Mirror {
    /// For the arena of `len` bytes at `arena`, whose first bytes it overwrites. None if the device has
    /// little memory to spare, or if the driver's compiler is missing or gets the kernel wrong.
    pub fn new(context: &mut Context, arena: u64, len: usize) -> Option<Mirror> {
        let copy = context.has_spare(4 * len).then(|| context.scratch(len).ok())??;
        let module = context.load(KERNEL.as_bytes()).ok()?;
        let mirror = Mirror { module, addresses: [arena, copy], held: HashMap::new() };
        context.fill(0..3, 0).and_then(|()| context.copy_to_scratch(0..3)).ok()?;
        context.fill(1..2, 0x80).ok()?;
        (mirror.equal_bytes(context, 0..3).ok()? == 2).then_some(mirror)
    }

    pub fn holds(&self, place: &Range<usize>) -> bool {
        self.held.contains_key(place)
    }

    /// Copies a place in the arena, which holds `array`.
    pub fn keep(
        &mut self,
        context: &Context,
        place: &Range<usize>,
        array: &Array,
    ) -> Result<(), Refusal> {
        self.held.remove(place);
        context.copy_to_scratch(place.clone())?;
        self.held.insert(place.clone(), array.clone());
        Ok(())
    }

    /// What a place in the arena holds, if that is what was last kept of it.
    pub fn recall(
        &self,
        context: &mut Context,
        place: &Range<usize>,
    ) -> Result<Option<Array>, Refusal> {
        let Some(array) = self.held.get(place) else { return Ok(None) };
        let equal = self.equal_bytes(context, place.clone())?;
        Ok((equal == place.len() as u64).then(|| array.clone()))
    }

    fn equal_bytes(&self, context: &mut Context, place: Range<usize>) -> Result<u64, Refusal> {
        let ([arena, copy], start) = (self.addresses, place.start as u64);
        let (grid, block) = ([1024, 1, 1], [256, 1, 1]);
        let launch =
            Launch { kernel: String::new(), grid, block, shared_bytes: 0, args: Vec::new() };
        let parameters = (0..4).map(|index| Argument::Buffer(index).lay_out()).collect();
        let call = Call { entry: "equal_bytes".to_owned(), parameters };
        context.count(|counter| {
            let addresses = [arena + start, arena + place.end as u64, copy + start, counter];
            self.module.launch(&launch, &call, &addresses)
        })
    }
}
