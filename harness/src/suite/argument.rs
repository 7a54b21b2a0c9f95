//! Kernel arguments as a case file gives them.

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::Buffer;
use super::buffer::read_element;
use super::reader::{Node, unknown};
use crate::error::Result;
use crate::value::ScalarType;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    /// The address of the case's buffer at this index.
    Buffer(usize),
    Null,
    Scalar(ScalarType, u64),
    /// A literal that takes its type from the kernel's signature.
    Untyped(String),
    Bytes(Vec<u8>),
    /// Fields in order, laid out as C would.
    Struct(Vec<Argument>),
}

impl Argument {
    /// The bytes of an argument that has a type.
    pub fn lay_out(&self) -> Layout {
        let mut layout = Layout::default();
        layout.push(self);
        layout
    }

    pub fn uses(&self, buffer: usize) -> bool {
        match self {
            Argument::Struct(fields) => fields.iter().any(|field| field.uses(buffer)),
            other => *other == Argument::Buffer(buffer),
        }
    }
}

/// An argument as the kernel receives it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub bytes: Vec<u8>,
    /// Offsets in `bytes` that take an address, each with the index of its buffer.
    pub pointers: Vec<(usize, usize)>,
}

impl Layout {
    /// Its bytes, given where the buffers are.
    pub fn resolve(&self, addresses: &[u64]) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for &(offset, buffer) in &self.pointers {
            bytes[offset..offset + 8].copy_from_slice(&addresses[buffer].to_le_bytes());
        }
        bytes
    }

    pub fn pad_to(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }

    fn push(&mut self, argument: &Argument) {
        self.pad_to(alignment(argument));
        match argument {
            Argument::Buffer(index) => {
                self.pointers.push((self.bytes.len(), *index));
                self.bytes.extend([0; 8]);
            }
            Argument::Null => self.bytes.extend([0; 8]),
            Argument::Scalar(ty, bits) => self.bytes.extend(&bits.to_le_bytes()[..ty.size()]),
            Argument::Bytes(bytes) => self.bytes.extend(bytes),
            Argument::Struct(fields) => fields.iter().for_each(|field| self.push(field)),
            Argument::Untyped(_) => unreachable!("given a type before it is laid out"),
        }
        self.pad_to(alignment(argument));
    }
}

fn alignment(argument: &Argument) -> usize {
    match argument {
        Argument::Buffer(_) | Argument::Null => 8,
        Argument::Scalar(ty, _) => ty.size(),
        Argument::Struct(fields) => fields.iter().map(alignment).max().unwrap_or(1),
        Argument::Bytes(_) | Argument::Untyped(_) => 1,
    }
}

pub(super) fn read(node: Node, buffers: &[Buffer]) -> Result<Argument> {
    if node.is_table() {
        return read_typed(node, buffers);
    }
    let word = node.literal()?;
    if !node.is_string() {
        return Ok(Argument::Untyped(word.to_owned()));
    }
    let names = buffers.iter().map(|buffer| buffer.name.as_str());
    match names.clone().position(|name| name == word) {
        Some(index) => Ok(Argument::Buffer(index)),
        None if word == "null" => Ok(Argument::Null),
        None => Err(node.error(unknown("buffer", word, names.chain(["null"])))),
    }
}

fn read_typed(node: Node, buffers: &[Buffer]) -> Result<Argument> {
    let types: Vec<String> = ScalarType::iter().map(|ty| ty.to_string()).collect();
    let keys: Vec<&str> = types.iter().map(String::as_str).chain(["bytes", "struct"]).collect();
    node.table(&keys)?;
    let [(key, value)] = node.entries()?[..] else {
        return Err(node.error("expected one key, as in `{ i32 = 5 }`"));
    };
    if let Ok(ty) = key.parse() {
        return Ok(Argument::Scalar(ty, read_element(value, ty)?));
    }
    let items = value.items().into_iter();
    if key == "bytes" {
        return items.map(Node::integer).collect::<Result<_>>().map(Argument::Bytes);
    }
    let field = |item: Node| match read(item, buffers)? {
        Argument::Untyped(text) => {
            Err(item.error(format!("a field needs its type, as in `{{ i32 = {text} }}`")))
        }
        field => Ok(field),
    };
    items.map(field).collect::<Result<_>>().map(Argument::Struct)
}
