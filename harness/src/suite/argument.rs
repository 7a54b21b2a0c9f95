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
    pub(super) fn uses(&self, buffer: usize) -> bool {
        match self {
            Argument::Struct(fields) => fields.iter().any(|field| field.uses(buffer)),
            other => *other == Argument::Buffer(buffer),
        }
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
