//! A kernel case's buffers, and the ways to fill them.

use serde::{Deserialize, Serialize};

use super::STDOUT;
use super::reader::{Node, Table};
use crate::error::Result;
use crate::value::{Array, ScalarType, Tolerance, Tolerances, Ulps, inputs};

/// The largest buffer. Every distinct result of a case is held in memory at once.
const MAX_BYTES: usize = 1 << 30;
/// The most in all of a case's buffers.
const MAX_TOTAL_BYTES: usize = 16 << 30;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    pub contents: Contents,
    /// Whether it is an output. `None` is an input that counts as one if a launch changes it.
    pub compare: Option<bool>,
    /// The launches may leave elements unwritten.
    pub partial: bool,
    pub tolerances: Tolerances,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Contents {
    Given(Array),
    /// Filled with a pattern that shows what was left unwritten.
    Poison {
        ty: ScalarType,
        len: usize,
    },
}

impl Contents {
    pub fn given(&self) -> Option<&Array> {
        match self {
            Contents::Given(values) => Some(values),
            Contents::Poison { .. } => None,
        }
    }

    pub fn ty(&self) -> ScalarType {
        match self {
            Contents::Given(values) => values.ty(),
            Contents::Poison { ty, .. } => *ty,
        }
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        match self {
            Contents::Given(values) => values.len(),
            Contents::Poison { len, .. } => *len,
        }
    }
}

const SOURCES: [&str; 7] = ["values", "fill", "range", "random", "mixed", "edges", "npy"];
/// Keys that give a buffer a length.
pub(super) const SIZING_KEYS: [&str; 5] = ["len", "values", "edges", "npy", "expect"];

/// How long a buffer says that it is, found without filling it. A list counts as nothing, since the
/// limit on its file bounds it, and so does a mistake, which [`read`] reports.
pub(super) fn stated_len(node: Node, ty: ScalarType) -> usize {
    const NPY_HEADER: u64 = 4096;
    let len = |(key, node): (&str, Node)| match key {
        "len" => read_len(node, ty).ok(),
        "edges" => Some(edges_len(read_repeat(node, ty).ok()?, ty)),
        _ if names_file(&(key, node)) => {
            let bytes = node.path().ok()?.1.metadata().ok()?.len().saturating_sub(NPY_HEADER);
            Some(MAX_BYTES.min(bytes as usize) / ty.size())
        }
        _ => None,
    };
    let mut entries = node.entries().unwrap_or_default();
    entries.sort_by_key(|(key, _)| *key != "len");
    entries.into_iter().find_map(len).unwrap_or(0)
}

/// Refuses buffers of these types and lengths if they are too large, before any is filled.
pub(super) fn check_sizes<'a>(
    buffers: impl Iterator<Item = (Node<'a>, ScalarType, usize)>,
) -> Result<()> {
    let mut total = 0;
    for (node, ty, len) in buffers {
        total += ty.size() * len;
        if ty.size() * len > MAX_BYTES {
            let mib = MAX_BYTES >> 20;
            return Err(node.error(format!("{len} {ty} values are over the limit of {mib} MiB")));
        } else if total > MAX_TOTAL_BYTES {
            let gib = MAX_TOTAL_BYTES >> 30;
            return Err(node.error(format!("the case's buffers are over the limit of {gib} GiB")));
        }
    }
    Ok(())
}

/// Reads a kernel case's buffers, each with its `expect`.
pub(super) fn read_all(nodes: &[(&str, Node)]) -> Result<Vec<(Buffer, Option<Array>)>> {
    check_sizes(nodes.iter().filter_map(|&(_, node)| {
        let (_, ty) = node.entries().ok()?.into_iter().find(|(key, _)| *key == "type")?;
        let ty = ty.literal().ok()?.parse().ok()?;
        Some((node, ty, stated_len(node, ty)))
    }))?;
    nodes.iter().map(|&(name, node)| read(name, node, None)).collect()
}

/// Reads a buffer and its `expect`. A function's signature gives it a type and a default length.
pub(super) fn read(
    name: &str,
    node: Node,
    implied: Option<(ScalarType, usize)>,
) -> Result<(Buffer, Option<Array>)> {
    let table = node.table(
        &[&SOURCES[..], &["type", "len", "expect", "tolerance", "compare", "partial"]].concat(),
    )?;
    if [STDOUT, "null"].contains(&name) {
        return Err(node.error(format!("`{name}` is reserved; give the buffer another name")));
    }
    let ty = match implied {
        Some((ty, _)) => table
            .forbid(&["type", "compare", "partial"], "follows from the function")
            .map(|()| ty)?,
        None => table.need("type")?.one_of()?,
    };
    let expect = table.optional("expect", |node| read_values(node, ty))?;
    let len = table.optional("len", |node| read_len(node, ty))?;
    let contents = read_contents(
        &table,
        ty,
        len.or(expect.as_ref().map(Array::len)),
        implied.map(|(_, len)| len),
    )?;
    for (key, stated) in [("len", len), ("expect", expect.as_ref().map(Array::len))] {
        if let Some(stated) = stated.filter(|&stated| stated != contents.count()) {
            let message =
                format!("`{key}` gives {stated} elements, but the buffer has {}", contents.count());
            return Err(table.need(key)?.error(message));
        }
    }
    if !ty.is_float() {
        table.forbid(&["tolerance"], "is for floats; integers compare exactly")?;
    }
    let compare = table.optional("compare", Node::boolean)?;
    if compare == Some(false) {
        table.forbid(&["expect"], "would never be checked with `compare = false`")?;
    }
    let is_output = expect.is_some() || matches!(contents, Contents::Poison { .. });
    let buffer = Buffer {
        name: name.to_owned(),
        contents,
        compare: compare.or(is_output.then_some(true)),
        partial: table.flag("partial")?,
        tolerances: table.optional("tolerance", read_tolerances)?.unwrap_or_default(),
    };
    Ok((buffer, expect))
}

fn read_len(node: Node, ty: ScalarType) -> Result<usize> {
    let most = MAX_BYTES / ty.size();
    match node.integer()? {
        len if (1..=most).contains(&len) => Ok(len),
        _ => {
            Err(node
                .error(format!("`len` must be from 1 to {most}, which is {} MiB", MAX_BYTES >> 20)))
        }
    }
}

fn read_contents(
    table: &Table,
    ty: ScalarType,
    len: Option<usize>,
    default_len: Option<usize>,
) -> Result<Contents> {
    let need_len = || len.or(default_len).ok_or_else(|| table.node.error("missing key `len`"));
    let Some(first) = SOURCES.iter().position(|key| table.get(key).is_some()) else {
        return Ok(Contents::Poison { ty, len: need_len()? });
    };
    let (key, node) = (SOURCES[first], table.need(SOURCES[first])?);
    table.forbid(&SOURCES[first + 1..], &format!("cannot fill a buffer that has `{key}`"))?;
    let values = match key {
        "values" => read_values(node, ty)?,
        "npy" => read_npy(node, ty)?,
        "fill" => inputs::fill(ty, need_len()?, read_element(node, ty)?),
        "mixed" => inputs::mixed(ty, need_len()?, node.integer::<u8>()?.into()),
        "range" => {
            let range = node.table(&["start", "step"])?;
            let [start, step] = ["start", "step"].map(|key| range.optional(key, Node::literal));
            node.check(inputs::range(ty, need_len()?, start?.unwrap_or("0"), step?.unwrap_or("1")))?
        }
        "random" => {
            let random = node.table(&["seed", "min", "max"])?;
            let bounds = match random.get("min").or(random.get("max")) {
                Some(_) => Some((random.need("min")?.literal()?, random.need("max")?.literal()?)),
                None => None,
            };
            node.check(inputs::random(ty, need_len()?, random.need("seed")?.integer()?, bounds))?
        }
        _ => {
            let repeat = read_repeat(node, ty)?;
            inputs::edges(ty, len.unwrap_or(edges_len(repeat, ty)), repeat)
        }
    };
    Ok(Contents::Given(values))
}

fn read_repeat(edges: Node, ty: ScalarType) -> Result<usize> {
    if edges.is_table() {
        read_len(edges.table(&["repeat"])?.need("repeat")?, ty)
    } else if edges.boolean()? {
        Ok(1)
    } else {
        Err(edges.error("write `edges = true`, or leave the key out"))
    }
}

fn edges_len(repeat: usize, ty: ScalarType) -> usize {
    (repeat * inputs::EDGE_COUNT).min(MAX_BYTES / ty.size())
}

pub(super) fn read_element(node: Node, ty: ScalarType) -> Result<u64> {
    node.check(ty.parse(node.literal()?))
}

/// Whether an entry of a buffer's table is the path of an `.npy` file.
pub(super) fn names_file(&(key, node): &(&str, Node)) -> bool {
    key == "npy" || node.is_string() && node.literal().is_ok_and(|text| text.ends_with(".npy"))
}

/// A list of literals, or the path of an `.npy` file.
fn read_values(node: Node, ty: ScalarType) -> Result<Array> {
    if names_file(&("values", node)) {
        return read_npy(node, ty);
    }
    let elements: Vec<u64> =
        node.items().into_iter().map(|item| read_element(item, ty)).collect::<Result<_>>()?;
    if elements.is_empty() {
        return Err(node.error("a buffer needs at least one element"));
    }
    Ok(Array::from_bits(ty, elements))
}

fn read_npy(node: Node, ty: ScalarType) -> Result<Array> {
    let file = node.check(std::fs::File::open(node.path()?.1))?;
    match node.check(Array::from_npy(std::io::BufReader::new(file), MAX_BYTES))? {
        array if array.is_empty() => Err(node.error("the file holds no elements")),
        array if array.ty() == ty => Ok(array),
        // NumPy has no bf16, so its bits travel as u16.
        array if (array.ty(), ty) == (ScalarType::U16, ScalarType::Bf16) => {
            Ok(Array::from_bits(ty, array.iter()))
        }
        array => {
            Err(node.error(format!("the file holds {}, but the buffer's type is {ty}", array.ty())))
        }
    }
}

const LIMITS: [&str; 4] = ["ulp", "relative", "absolute", "norm"];

/// Limits for every float mode, and tables of limits for single modes.
pub(super) fn read_tolerances(node: Node) -> Result<Tolerances> {
    let table = node.table(&[&LIMITS[..], &["strict", "contracted", "fast"]].concat())?;
    // A table with nothing in it admits nothing.
    let is_empty = node.entries()?.is_empty();
    let general =
        Some(read_limits(&table)?).filter(|limits| is_empty || *limits != Tolerance::EXACT);
    let mode = |key| -> Result<_> {
        Ok(table.optional(key, |node| read_limits(&node.table(&LIMITS)?))?.or(general))
    };
    Ok(Tolerances { strict: mode("strict")?, contracted: mode("contracted")?, fast: mode("fast")? })
}

fn read_limits(table: &Table) -> Result<Tolerance> {
    Ok(Tolerance {
        ulp: table.optional("ulp", Node::integer)?.map(Ulps),
        relative: table.optional("relative", Node::amount)?,
        norm: table.optional("norm", Node::amount)?,
        absolute: table.optional("absolute", Node::amount)?,
    })
}
