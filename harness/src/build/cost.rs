//! What a cell's code uses of the GPU, and how long it took to compile.

use std::sync::Mutex;

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader, Sym};
use serde::{Deserialize, Serialize};

use super::cache::Made;
use crate::suite::Resource;

/// Each amount is the most that any one function uses. None is a figure that was not measured.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub registers: Option<u32>,
    pub spill_bytes: Option<u32>,
    pub stack_bytes: Option<u32>,
    /// The processor time of its steps when they really ran, shared ones included.
    pub compile_seconds: Option<f64>,
}

impl Cost {
    /// With what a cubin can tell: its registers, which a link may have raised, and that it has no stack.
    pub(super) fn with_cubin(self, cubin: &[u8]) -> Cost {
        const FRAME_SIZE: u8 = 0x11;
        const REGISTER_COUNT: u8 = 0x2f;
        // The frames of recursive functions, and of those called through pointers, are not recorded.
        let zero = largest_attribute(cubin, FRAME_SIZE)
            .filter(|bytes| *bytes == 0 && has_only_kernels(cubin).unwrap_or(false));
        Cost {
            registers: largest_attribute(cubin, REGISTER_COUNT).or(self.registers),
            spill_bytes: self.spill_bytes.or(zero),
            stack_bytes: self.stack_bytes.or(zero),
            ..self
        }
    }

    /// With the stack and spills in what `ptxas -v` said.
    pub(super) fn with_report(self, log: &str) -> Cost {
        Cost {
            spill_bytes: reported(log, Resource::SpillBytes),
            stack_bytes: reported(log, Resource::StackBytes),
            ..self
        }
    }
}

/// The steps that went into a cell's code.
#[derive(Default)]
pub(super) struct Ledger(Mutex<Vec<Made>>);

impl Ledger {
    pub fn enter(&self, made: Made) -> Made {
        self.0.lock().unwrap().push(made.clone());
        made
    }

    /// Sums up the steps, and forgets them.
    pub fn close(&self) -> Cost {
        let steps = std::mem::take(&mut *self.0.lock().unwrap());
        let seconds: f64 = steps.iter().map(|made| made.seconds).sum();
        let log: String = steps.iter().map(|made| format!("{}\n", made.log)).collect();
        Cost {
            registers: reported(&log, Resource::Registers),
            compile_seconds: (!steps.is_empty()).then(|| (seconds * 1e3).round() / 1e3),
            ..Cost::default().with_report(&log)
        }
    }
}

pub(super) fn unit(resource: Resource) -> &'static str {
    match resource {
        Resource::Registers => "registers",
        Resource::StackBytes => "bytes stack frame",
        Resource::SpillBytes => "bytes spill stores",
    }
}

fn is_report(line: &str) -> bool {
    line.starts_with("ptxas info") || line.ends_with(" bytes spill loads")
}

/// A log without what `ptxas -v` adds to it.
pub(super) fn without_report(log: &str) -> String {
    log.lines().filter(|line| !is_report(line)).collect::<Vec<_>>().join("\n")
}

/// The most that `ptxas -v` reports for any function.
pub(super) fn reported(log: &str, resource: Resource) -> Option<u32> {
    let amount = |line: &str| {
        line.split_once(unit(resource))?.0.split_whitespace().next_back()?.parse().ok()
    };
    log.lines().filter(|line| is_report(line)).filter_map(amount).max()
}

/// Whether every function is a kernel, or a routine of ptxas's own such as for division.
fn has_only_kernels(cubin: &[u8]) -> object::Result<bool> {
    const ENTRY: u8 = 0x10;
    let sections = FileHeader64::<LittleEndian>::parse(cubin)?.sections(LittleEndian, cubin)?;
    let symbols = sections.symbols(LittleEndian, cubin, object::elf::SHT_SYMTAB)?;
    let mut functions = symbols.iter().filter(|symbol| symbol.st_type() == object::elf::STT_FUNC);
    Ok(functions.all(|symbol| {
        let name = symbols.symbol_name(LittleEndian, symbol).unwrap_or_default();
        symbol.st_other().0 & ENTRY != 0 || String::from_utf8_lossy(name).contains("$__cuda_")
    }))
}

/// `.nv.info` is a list of records: a form, an attribute, and two bytes. In form 4 those are the
/// length of what follows, which for these attributes is a function's symbol and its value.
fn largest_attribute(cubin: &[u8], wanted: u8) -> Option<u32> {
    let sections = FileHeader64::<LittleEndian>::parse(cubin).ok()?.sections(LittleEndian, cubin);
    let (_, section) = sections.ok()?.section_by_name(LittleEndian, b".nv.info")?;
    let (mut rest, mut most) = (section.data(LittleEndian, cubin).ok()?, None);
    while let [form, attribute, low, high, tail @ ..] = rest {
        let len = if *form == 4 { u16::from_le_bytes([*low, *high]).into() } else { 0 };
        let (body, next) = tail.split_at_checked(len)?;
        if *attribute == wanted {
            most = most.max(Some(u32::from_le_bytes(body.get(4..8)?.try_into().ok()?)));
        }
        rest = next;
    }
    most
}
