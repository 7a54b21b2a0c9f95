//! Finds the memory that an access names, and checks its bounds and alignment.

use super::super::address::{Slot, Space};
use super::super::lanes::{self, Lanes, Row, WARP, has};
use super::super::op::{Access, Src};
use super::machine::Machine;
use super::memory::{Allocation, Reach};
use super::{Halt, Run};

/// The lanes of an access that fall inside one allocation.
pub struct Span {
    pub slot: Slot,
    pub lanes: Lanes,
    base: u64,
    /// Where each lane's access starts in the allocation's bytes.
    pub offsets: [usize; WARP],
    /// The lanes whose address is inexact.
    pub unsure: Lanes,
}

impl Span {
    pub fn allocation<'a>(&self, memory: &'a mut Reach) -> &'a mut Allocation {
        memory.get(self.slot).expect("a span lies in an allocation")
    }

    pub fn address(&self, offset: usize) -> u64 {
        self.base + offset as u64
    }

    /// Whether other threads can write here.
    pub fn is_common(&self) -> bool {
        matches!(self.slot.space, Space::Global | Space::Shared)
    }
}

pub fn generic_addresses(access: &Access, bases: &Row) -> Row {
    let (mask, window) = access.space.mask_and_window();
    bases.map(|base| base.wrapping_add(access.offset) & mask | window)
}

/// The bytes up to the end of the last element that is present.
pub fn extent<T>(access: &Access, elements: &[Option<T>]) -> usize {
    (elements.iter().rposition(Option::is_some).unwrap_or(0) + 1) * access.ty.bytes()
}

impl Machine<'_, '_> {
    /// The lanes whose `length` bytes lie in the same allocation as the first lane's, if those do.
    pub fn span(&mut self, addresses: &Row, lanes: Lanes, length: usize) -> Option<Span> {
        let slot = Slot::of(addresses[lanes::first(lanes)])?;
        let allocation = self.memory.get(slot).filter(|allocation| !allocation.freed)?;
        let (base, stride) = (slot.base(), allocation.stride());
        let last = allocation.size.checked_sub(length)?;
        let mut offsets = addresses.map(|address| address.wrapping_sub(base) as usize);
        let inside = lanes & lanes::select(lanes::ALL, |lane| offsets[lane] <= last);
        if stride != 0 {
            lanes::for_each(inside, |lane| offsets[lane] += lane * stride);
        }
        has(inside, lanes::first(lanes)).then_some(Span {
            slot,
            lanes: inside,
            base,
            offsets,
            unsure: 0,
        })
    }

    /// Checks an access, and visits each allocation that it falls in.
    #[inline(always)]
    pub fn visit(
        &mut self,
        access: &Access,
        length: usize,
        writes: bool,
        mut visit: impl FnMut(&mut Self, &Span) -> Run,
    ) -> Run {
        let mut left = self.at.lanes;
        let unsure = self.require_defined(access.base, "an address")?.inexact;
        let addresses = generic_addresses(access, self.registers().row(access.base));
        let misaligned = |address: u64| address & (access.bytes() as u64 - 1) != 0;
        let mut all = 0;
        lanes::for_each(left, |lane| all |= addresses[lane]);
        let verb = if writes { "write" } else { "read" };
        if misaligned(all) {
            let lane = lanes::first(lanes::select(left, |lane| misaligned(addresses[lane])));
            return Err(self.access_fault(
                lane,
                "misaligned",
                verb,
                access.bytes(),
                addresses[lane],
            ));
        }
        while left != 0 {
            let lane = lanes::first(left);
            let problem = match self.span(&addresses, left, length) {
                None => "out-of-bounds",
                Some(span) if !access.space.reaches(span.slot.space) => "wrong-state-space",
                Some(span) if writes && matches!(span.slot.space, Space::Const | Space::Param) => {
                    "forbidden"
                }
                Some(ref mut span) => {
                    span.unsure = unsure & span.lanes;
                    visit(self, span)?;
                    left &= !span.lanes;
                    continue;
                }
            };
            return Err(self.access_fault(lane, problem, verb, access.bytes(), addresses[lane]));
        }
        Ok(())
    }

    /// An offset that leaves a pointer's slot may wrap round, in 64 bits or in a small space's 32.
    #[inline(never)]
    pub fn check_offset(&mut self, pointer: Src, bytes: Src) -> Run {
        /// A number that is further than this from an allocation is not taken for a pointer to it.
        const NEAR: u64 = 1 << 31;
        let (registers, lanes) = (self.registers(), self.at.lanes);
        let undefined = (registers.mark(pointer, lanes) | registers.mark(bytes, lanes)).undefined;
        let (pointers, bytes) = (*registers.row(pointer), *registers.row(bytes));
        for lane in lanes::each(lanes & !undefined) {
            let from = pointers[lane];
            let slot = Slot::of(from).filter(|slot| from.abs_diff(slot.base()) < NEAR);
            let Some(slot) = slot.filter(|slot| self.memory.get(*slot).is_some()) else { continue };
            if from.checked_add_signed(bytes[lane] as i64).and_then(Slot::of) != Some(slot) {
                let place = self.describe(from);
                return Err(
                    self.fault(lane, format!("a pointer to {place} is moved far outside it"))
                );
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn check_null_test(&mut self, crossed: Src) -> Run {
        let (registers, lanes) = (self.registers(), self.at.lanes);
        let defined = lanes & !registers.mark(crossed, lanes).undefined;
        let Some(lane) = lanes::each(defined).find(|lane| registers.row(crossed)[*lane] & 1 != 0)
        else {
            return Ok(());
        };
        let problem = "what may be a pointer is moved to or from null, and then compared with null";
        Err(self.fault(lane, problem))
    }

    #[cold]
    pub fn access_fault(
        &mut self,
        lane: usize,
        problem: &str,
        verb: &str,
        size: usize,
        address: u64,
    ) -> Halt {
        let message = format!("{problem} {size}-byte {verb} at {}", self.describe(address));
        self.fault(lane, message)
    }

    pub fn describe(&mut self, address: u64) -> String {
        let slot = Slot::of(address);
        let Some((slot, allocation)) = slot.and_then(|slot| Some((slot, self.memory.get(slot)?)))
        else {
            return format!("address {address:#x}, which is in no buffer or variable");
        };
        let offset = address.wrapping_sub(slot.base()) as i64;
        let size = match allocation.freed {
            true => "freed".to_owned(),
            false => format!("{} bytes", allocation.size),
        };
        format!("offset {offset} of `{}` ({size})", allocation.name)
    }
}
