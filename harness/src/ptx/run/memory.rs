//! Buffers and variables, with the taint of each of their bits.

use std::sync::Arc;

use super::super::address::{Slot, Space};
use super::super::lanes::WARP;
use super::super::program::{DYNAMIC_SHARED, Program, Variable};
use super::super::types::ones;
use super::history::History;
use super::taint::{Taint, Value};

/// Spare bytes at the end of each plane, so that any value can be read as a whole word.
const SLACK: usize = 7;

#[derive(Clone)]
pub struct Bytes {
    data: Vec<u8>,
    /// The undefined and the inexact bits, once there are any.
    taints: Option<[Vec<u8>; 2]>,
}

#[inline(always)]
fn read(plane: &[u8], offset: usize) -> u64 {
    plane[offset..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

#[inline(always)]
fn write(plane: &mut [u8], offset: usize, size: usize, value: u64) {
    let bytes = value.to_le_bytes();
    // Copies of a fixed size are single instructions.
    match size {
        4 => plane[offset..][..4].copy_from_slice(&bytes[..4]),
        8 => plane[offset..][..8].copy_from_slice(&bytes),
        2 => plane[offset..][..2].copy_from_slice(&bytes[..2]),
        _ => plane[offset] = bytes[0],
    }
}

impl Bytes {
    fn new(size: usize, initial: &[u8], defined: bool) -> Bytes {
        let mut data = vec![0; size + SLACK];
        data[..initial.len()].copy_from_slice(initial);
        let taints = (!defined).then(|| [vec![0xff; data.len()], vec![0; data.len()]]);
        Bytes { data, taints }
    }

    pub fn is_clean(&self) -> bool {
        self.taints.is_none()
    }

    /// The word at an offset, of which the caller wants the low bytes.
    #[inline(always)]
    pub fn word(&self, offset: usize) -> u64 {
        read(&self.data, offset)
    }

    #[inline(always)]
    pub fn taint(&self, offset: usize, size: usize) -> Taint {
        let Some([undefined, inexact]) = &self.taints else {
            return Taint::NONE;
        };
        let (undefined, inexact) = (read(undefined, offset), read(inexact, offset));
        Taint { undefined, inexact }.map(|bits| bits & ones(8 * size as u32))
    }

    #[inline(always)]
    pub fn get(&self, offset: usize, size: usize) -> Value {
        Value { bits: self.word(offset) & ones(8 * size as u32), taint: self.taint(offset, size) }
    }

    #[inline(always)]
    pub fn set(&mut self, offset: usize, size: usize, value: Value) {
        write(&mut self.data, offset, size, value.bits);
        if self.taints.is_some() || value.taint != Taint::NONE {
            let [undefined, inexact] = self.planes();
            write(undefined, offset, size, value.taint.undefined);
            write(inexact, offset, size, value.taint.inexact);
        }
    }

    #[inline(always)]
    fn planes(&mut self) -> &mut [Vec<u8>; 2] {
        let size = self.data.len();
        self.taints.get_or_insert_with(|| [vec![0; size], vec![0; size]])
    }

    pub fn make_inexact(&mut self, offset: usize, size: usize) {
        self.planes()[1][offset..][..size].fill(0xff);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Allocated by the host, which reads it afterwards.
    Buffer,
    Global,
    Heap,
    Constant,
    Shared,
    /// One copy for each lane of a warp, end to end.
    Local,
}

pub struct Allocation {
    pub(super) name: Arc<str>,
    pub(super) role: Role,
    pub(super) size: usize,
    pub(super) bytes: Bytes,
    pub(super) history: History,
    /// Whether the hardware may have written to places in it that the evaluator did not.
    pub(super) doubtful: bool,
    pub(super) freed: bool,
    written: bool,
    /// Its bytes as the launch found them, once the launch has changed them.
    original: Option<Bytes>,
}

impl Allocation {
    pub fn new(
        name: Arc<str>,
        role: Role,
        size: usize,
        initial: &[u8],
        defined: bool,
    ) -> Allocation {
        let copies = if role == Role::Local { WARP } else { 1 };
        Allocation {
            name,
            role,
            size,
            bytes: Bytes::new(size * copies, initial, defined),
            history: History::new(size, matches!(role, Role::Shared | Role::Heap)),
            doubtful: false,
            freed: false,
            written: false,
            original: None,
        }
    }

    pub(super) fn of(variable: &Variable, role: Role) -> Allocation {
        let defined = matches!(role, Role::Global | Role::Constant);
        Allocation::new(variable.name.clone(), role, variable.bytes, &variable.initial, defined)
    }

    /// The bytes, and whether each is inexact if any is.
    pub fn contents(&self) -> (Vec<u8>, Vec<bool>) {
        let inexact = self.tainted(1).unwrap_or_default().iter().map(|bits| *bits != 0);
        (self.bytes.data[..self.size].to_vec(), inexact.collect())
    }

    pub fn is_as_given(&self) -> bool {
        !self.written && self.bytes.is_clean()
    }

    pub fn is_defined(&self) -> bool {
        self.tainted(0).is_none()
    }

    /// A plane of taints, if any bit of it is set.
    fn tainted(&self, plane: usize) -> Option<&[u8]> {
        let bits = &self.bytes.taints.as_ref()?[plane][..self.size];
        (bits.iter().fold(0, |all, one| all | one) != 0).then_some(bits)
    }

    /// How far apart the lanes' copies are.
    pub(super) fn stride(&self) -> usize {
        if self.role == Role::Local { self.size } else { 0 }
    }

    /// Must come before any change to the bytes, so that the launch can be rolled back.
    pub(super) fn keep_original(&mut self) {
        self.written = true;
        if self.original.is_none() && !matches!(self.role, Role::Shared | Role::Local) {
            self.original = Some(self.bytes.clone());
        }
    }
}

/// The memory that outlives a block.
pub struct Memory {
    pub globals: Vec<Allocation>,
    consts: Vec<Allocation>,
    pub(super) parameters: Vec<Allocation>,
    /// Which globals were there, and not freed, when the launch began.
    alive: Vec<bool>,
    /// How much `malloc` has given out and not got back.
    pub(super) heap_bytes: u64,
}

impl Memory {
    pub fn new(program: &Program) -> Memory {
        let all = |variables: &[Variable], role| {
            variables.iter().map(|v| Allocation::of(v, role)).collect()
        };
        Memory {
            globals: all(&program.globals, Role::Global),
            consts: all(&program.consts, Role::Constant),
            parameters: Vec::new(),
            alive: Vec::new(),
            heap_bytes: 0,
        }
    }

    pub fn add(&mut self, allocation: Allocation) -> u64 {
        self.globals.push(allocation);
        Space::Global.variable(self.globals.len() - 1)
    }

    pub(super) fn begin(&mut self) {
        self.alive = self.globals.iter().map(|global| !global.freed).collect();
    }

    pub(super) fn free(&mut self, index: usize) {
        let block = &mut self.globals[index];
        self.heap_bytes -= block.size as u64;
        // A block from an earlier launch keeps its bytes, in case this one is rolled back.
        if index >= self.alive.len() {
            *block = Allocation::new(block.name.clone(), Role::Heap, 0, &[], true);
        }
        block.freed = true;
    }

    /// Undoes the launch so far.
    pub(super) fn roll_back(&mut self) {
        self.globals.truncate(self.alive.len());
        for (global, &alive) in self.globals.iter_mut().zip(&self.alive) {
            if let Some(original) = global.original.take() {
                global.bytes = original;
            }
            (global.doubtful, global.freed) = (false, !alive);
            global.history.restart();
        }
        let heap = self.globals.iter().filter(|global| global.role == Role::Heap && !global.freed);
        self.heap_bytes = heap.map(|global| global.size as u64).sum();
    }

    pub(super) fn commit(&mut self) {
        for global in &mut self.globals {
            if std::mem::take(&mut global.doubtful) {
                global.bytes.make_inexact(0, global.size);
            }
            global.original = None;
            global.history = History::new(global.size, false);
        }
    }
}

/// All the memory that one warp can reach.
pub struct Reach<'a> {
    pub device: &'a mut Memory,
    pub shared: &'a mut [Option<Allocation>],
    pub shared_variables: &'a [Variable],
    pub dynamic_bytes: usize,
    pub locals: &'a mut Vec<Option<Allocation>>,
}

impl Reach<'_> {
    pub fn get(&mut self, Slot { space, index }: Slot) -> Option<&mut Allocation> {
        match space {
            Space::Generic | Space::Global => self.device.globals.get_mut(index),
            Space::Const => self.device.consts.get_mut(index),
            Space::Param => self.device.parameters.get_mut(index),
            Space::Local => self.locals.get_mut(index)?.as_mut(),
            // Made on first use, since most belong to other kernels.
            Space::Shared => {
                let variable = self.shared_variables.get(index)?;
                let size =
                    if index == DYNAMIC_SHARED { self.dynamic_bytes } else { variable.bytes };
                let make =
                    || Allocation::new(variable.name.clone(), Role::Shared, size, &[], false);
                Some(self.shared[index].get_or_insert_with(make))
            }
        }
    }
}
