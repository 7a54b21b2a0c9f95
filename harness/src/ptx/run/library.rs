//! The functions that the driver provides: `vprintf`, `__assertfail`, `malloc` and `free`.

use super::super::address::Slot;
use super::super::lanes::{self, Lanes, WARP};
use super::super::op::{Call, Manner};
use super::super::program::{Code, Function};
use super::format::{self, Arguments};
use super::history::Stamp;
use super::machine::Machine;
use super::memory::{Allocation, Role};
use super::taint::{Cause, Taint, Value};
use super::{Halt, Run};

/// The driver's default sizes.
const HEAP_BYTES: u64 = 8 << 20;
const PRINT_BUFFER_BYTES: usize = 1 << 20;
/// Bounds the memory that an endless loop of prints can take.
const MOST_PRINTED_BYTES: usize = 64 << 20;

/// One thread's arguments to `vprintf`.
struct Cursor<'m, 'a, 'p> {
    machine: &'m mut Machine<'a, 'p>,
    lane: usize,
    address: u64,
    count: u64,
}

impl Arguments for Cursor<'_, '_, '_> {
    type Error = Halt;

    fn next(&mut self, size: usize) -> Run<u64> {
        let address = self.address.wrapping_add(size as u64 - 1) & !(size as u64 - 1);
        (self.address, self.count) = (address.wrapping_add(size as u64), self.count + 1);
        self.machine.peek_to_print(self.lane, address, size)
    }

    fn string(&mut self, address: u64, limit: usize) -> Run<Vec<u8>> {
        self.machine.string(self.lane, address, limit)
    }

    fn may_differ(&mut self) {
        self.machine.grid.printed.inexact = true;
    }
}

impl Machine<'_, '_> {
    pub fn call_library(&mut self, function: &Function, call: &Call, lanes: Lanes) -> Run {
        if let Code::Printf = function.code {
            self.order_prints(lanes);
        }
        for lane in lanes::each(lanes) {
            let values: Vec<Value> = call
                .arguments
                .iter()
                .map(|&argument| self.registers().get(argument, lane))
                .collect();
            let taint = values.iter().fold(Taint::NONE, |all, value| all | value.taint).smeared();
            let bits = match (&function.code, &values[..]) {
                (Code::Printf, [format, arguments]) => {
                    self.grid.printed.inexact |= taint != Taint::NONE;
                    self.print(lane, format.bits, arguments.bits)?
                }
                (Code::AssertFail, [test, file, line, ..]) => {
                    let mut text = |at: &Value| {
                        self.string(lane, at.bits, usize::MAX)
                            .map(|text| String::from_utf8_lossy(&text).into_owned())
                    };
                    let message = format!(
                        "assertion `{}` failed at {}:{}",
                        text(test)?,
                        text(file)?,
                        line.bits as u32
                    );
                    return Err(self.fault(lane, message));
                }
                (Code::Malloc, [size]) => self.malloc(size.bits),
                (Code::Free, [pointer]) => self.free(lane, pointer.bits).map(|()| 0)?,
                _ => return Err(self.unsupported(&format!("call {}", function.name))),
            };
            for &result in &call.results {
                self.registers_mut().set(
                    result,
                    lane,
                    Value { bits, taint },
                    Cause::Register.into(),
                );
            }
        }
        Ok(())
    }

    /// Reads memory for a thread, outside the record of who accessed what.
    pub fn peek(&mut self, lane: usize, address: u64, size: usize) -> Option<Value> {
        let span = self.span(&[address; WARP], 1 << lane, size)?;
        let allocation = span.allocation(&mut self.memory);
        let mut value = allocation.bytes.get(span.offsets[lane], size);
        value.taint |= Taint::whole(false, allocation.doubtful);
        Some(value)
    }

    fn peek_to_print(&mut self, lane: usize, address: u64, size: usize) -> Run<u64> {
        let Some(value) = self.peek(lane, address, size) else {
            return Err(self.access_fault(lane, "out-of-bounds", "read by printf", size, address));
        };
        if value.taint.undefined != 0 {
            return Err(self.fault(lane, "a printed value depends on uninitialised memory"));
        }
        self.grid.printed.inexact |= value.taint.inexact != 0;
        Ok(value.bits)
    }

    fn string(&mut self, lane: usize, address: u64, limit: usize) -> Run<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < limit {
            match self.peek_to_print(lane, address.wrapping_add(text.len() as u64), 1)? {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }

    /// A warp prints in the order of its lanes, but warps and divergent lanes in no fixed order.
    fn order_prints(&mut self, lanes: Lanes) {
        let (last, new) =
            (self.grid.last_print, Stamp { lanes, ..self.stamp(false, 0, Manner::Replace) });
        let continues =
            (last.block, last.warps) == (new.block, new.warps) && last.lanes & lanes != 0;
        let ordered = self.block.order.precedes(&last, self.warp.index, lanes::first(lanes), true);
        self.grid.printed.inexact |= !continues && !ordered || lanes & self.warp.unsure != 0;
        self.grid.last_print = new;
    }

    /// Gives the number of arguments, as the device's `printf` does.
    fn print(&mut self, lane: usize, format: u64, address: u64) -> Run<u64> {
        if format == 0 {
            return Ok(!0);
        }
        let format = self.string(lane, format, usize::MAX)?;
        let mut cursor = Cursor { machine: self, lane, address, count: 0 };
        let text = format::printf(&format, &mut cursor)?;
        let count = cursor.count;
        let printed = &mut self.grid.printed;
        // The hardware overwrites its oldest output when its buffer is full.
        printed.inexact |= printed.text.len() > PRINT_BUFFER_BYTES;
        if printed.text.len() < MOST_PRINTED_BYTES {
            printed.text += &String::from_utf8_lossy(&text);
        }
        Ok(count)
    }

    fn malloc(&mut self, size: u64) -> u64 {
        let device = &mut *self.memory.device;
        if size > HEAP_BYTES - device.heap_bytes {
            return 0;
        }
        device.heap_bytes += size;
        device.add(Allocation::new("malloc".into(), Role::Heap, size as usize, &[], false))
    }

    fn free(&mut self, lane: usize, pointer: u64) -> Run {
        let slot = Slot::of(pointer).filter(|slot| slot.base() == pointer);
        match slot.and_then(|slot| Some((slot.index, self.memory.get(slot)?))) {
            Some((index, block)) if block.role == Role::Heap && !block.freed => {
                self.memory.device.free(index)
            }
            _ if pointer == 0 => {}
            _ => {
                let message = format!("invalid free of {}", self.describe(pointer));
                return Err(self.fault(lane, message));
            }
        }
        Ok(())
    }
}
