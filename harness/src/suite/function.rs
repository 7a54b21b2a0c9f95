//! Function cases: a device function and its inputs, with no kernel and no launch to write.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::reader::{Node, Table, unknown};
use super::{Argument, Buffer, Contents, Kernel, Launch, buffer};
use crate::error::Result;
use crate::text::pattern;
use crate::value::{Array, ScalarType, Tolerances, Value, inputs};

/// The buffer that takes the function's results.
pub const RESULT: &str = "result";
/// The generated kernel.
pub const KERNEL: &str = "warpdiff_apply";
const BLOCK: usize = 128;

/// A way to reach the function.
#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[strum(serialize_all = "lowercase")]
pub enum Shape {
    Inline,
    Noinline,
    Pointer,
    Virtual,
    Separate,
    Constant,
    Printf,
    Divergent,
}

/// The same computation in another shape, or by another formula.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    pub shape: Shape,
    /// The device function that it calls.
    pub callee: String,
}

/// The case's buffers are its parameters in order, and then [`RESULT`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Function {
    /// The C++ type of each buffer, as the case spells it.
    pub types: Vec<String>,
    pub variants: Vec<Variant>,
}

struct Signature<'a> {
    name: &'a str,
    /// Each parameter and then the result: its name, C++ type and element type.
    slots: Vec<(&'a str, &'a str, ScalarType)>,
}

impl<'a> Signature<'a> {
    fn parse(text: &'a str) -> Result<Signature<'a>, String> {
        const SHAPE: &str = "expected a signature such as \"int max3(int x, int y, int z)\"";
        let typed = |name, spelled: &'a str| {
            let complaint = || {
                format!(
                    "`{spelled}` is not a scalar type; for pointers and structs, write a kernel case"
                )
            };
            Ok::<_, String>((name, spelled, ScalarType::from_cpp(spelled).ok_or_else(complaint)?))
        };
        // A template's arguments may hold spaces, and a type's name holds no `<`.
        let split = |declaration: &'a str| {
            let declaration = declaration.trim();
            let end = declaration[..declaration.find('<').unwrap_or(declaration.len())]
                .trim_end()
                .rfind([' ', '*', '&']);
            end.map(|end| (declaration[end + 1..].trim(), declaration[..=end].trim())).ok_or(SHAPE)
        };
        let (head, list) =
            text.trim().strip_suffix(')').and_then(|text| text.split_once('(')).ok_or(SHAPE)?;
        let (name, returns) = split(head)?;
        let mut slots: Vec<(&str, _, _)> = Vec::new();
        for declaration in list.split(',') {
            let (name, spelled) = split(declaration)?;
            let is_word =
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word
                || [RESULT, super::STDOUT].contains(&name)
                || slots.iter().any(|(other, ..)| *other == name)
            {
                return Err(format!("a parameter cannot be called `{name}`"));
            }
            slots.push(typed(name, spelled)?);
        }
        slots.push(typed(RESULT, returns)?);
        Ok(Signature { name, slots })
    }
}

pub(super) fn read(table: &Table, expect: &mut BTreeMap<String, Value>) -> Result<Kernel> {
    let node = table.need("function")?;
    // A pasted declaration has words that are no part of the function's type.
    static IDLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b(const|static|inline|constexpr|__(device|host|forceinline|noinline)__)\b|;")
    });
    let text = IDLE.replace_all(&node.string()?, "").into_owned();
    let Signature { name, slots } = node.check(Signature::parse(&text))?;
    let names: Vec<&str> = slots.iter().map(|(name, ..)| *name).collect();
    let given = table.optional("buffers", |node| node.table(&names))?;
    let given = |name| given.as_ref().and_then(|given| given.get(name));

    // The longest buffer with a length of its own sets the number of calls, and so every length.
    let lens = slots.iter().filter_map(|&(name, _, ty)| Some(buffer::stated_len(given(name)?, ty)));
    let longest = lens.max().unwrap_or(0);
    buffer::check_sizes(slots.iter().map(|&(_, _, ty)| (node, ty, longest)))?;
    let mut count = None;
    for (name, node, ty) in slots.iter().filter_map(|&(name, _, ty)| Some((name, given(name)?, ty)))
    {
        if node.entries()?.iter().any(|(key, _)| buffer::SIZING_KEYS.contains(key)) {
            count = count.max(Some(buffer::read(name, node, Some((ty, 1)))?.0.contents.count()));
        }
    }
    let count = count.unwrap_or(inputs::MIXED_LEN);

    let mut buffers = Vec::new();
    for (operand, &(name, _, ty)) in slots.iter().enumerate() {
        let unstated = Buffer {
            name: name.to_owned(),
            contents: Contents::Poison { ty, len: count },
            compare: Some(true),
            partial: false,
            tolerances: Tolerances::default(),
        };
        let (mut buffer, answer) = given(name)
            .map_or(Ok((unstated, None)), |node| buffer::read(name, node, Some((ty, count))))?;
        let complain = |why: String| Err(given(name).unwrap_or(node).error(why));
        match (name, &buffer.contents) {
            (RESULT, Contents::Poison { len, .. }) if *len == count => {}
            (RESULT, _) => {
                return complain(format!(
                    "`{RESULT}` takes the {count} results, and nothing else fills it"
                ));
            }
            _ if answer.is_some() => return complain(format!("only `{RESULT}` takes `expect`")),
            (_, contents) => {
                let values = match contents {
                    Contents::Given(values) => Array::from_bits(
                        ty,
                        (0..count).map(|index| values.get(index % values.len())),
                    ),
                    Contents::Poison { .. } => inputs::mixed(ty, count, operand),
                };
                (buffer.contents, buffer.compare) = (Contents::Given(values), None);
            }
        }
        expect.extend(answer.map(|values| (RESULT.to_owned(), Value::Array(values))));
        buffers.push(buffer);
    }

    let scalars = [count as u64, 0].map(|value| Argument::Scalar(ScalarType::U32, value));
    let launch = Launch {
        kernel: KERNEL.to_owned(),
        grid: [count.div_ceil(BLOCK) as u32, 1, 1],
        block: [BLOCK.min(count) as u32, 1, 1],
        shared_bytes: 0,
        args: (0..buffers.len()).map(Argument::Buffer).chain(scalars).collect(),
    };
    let types = slots.iter().map(|(_, spelled, _)| spelled.to_string()).collect();
    let function = Function { types, variants: read_variants(table, name)? };
    Ok(Kernel { launches: vec![launch], buffers, function: Some(function) })
}

fn read_variants(table: &Table, callee: &str) -> Result<Vec<Variant>> {
    let shapes = |node: Node| match node.literal()? {
        "all" => Ok(Shape::iter().collect()),
        _ => node.one_of().map(|shape| vec![shape]),
    };
    let named = table.list("variants", shapes)?.concat();
    let shapes = Shape::iter()
        .filter(|shape| named.contains(shape) || (named.is_empty() && *shape == Shape::Inline));
    let mut variants: Vec<Variant> = shapes
        .map(|shape| Variant { name: shape.to_string(), shape, callee: callee.to_owned() })
        .collect();
    for node in table.get("formulas").map_or(Vec::new(), Node::items) {
        let callee = node.string()?;
        // Snapshots part a cell's name at its spaces.
        let name = callee.replace(' ', "");
        if name.is_empty()
            || name == "on"
            || name == super::BASE
            || variants.iter().any(|variant| variant.name == name)
        {
            return Err(node.error(format!("a formula cannot be called `{name}`")));
        }
        variants.push(Variant { name, shape: Shape::Inline, callee });
    }
    Ok(variants)
}

/// The answers of a correctly rounded function.
pub(super) fn read_reference(node: Node, kernel: &Kernel) -> Result<Value> {
    let name = node.literal()?;
    let (result, parameters) = kernel
        .buffers
        .split_last()
        .filter(|_| kernel.function.is_some())
        .ok_or_else(|| node.error("a kernel case can only have `reference = \"host\"`"))?;
    let inputs: Vec<&Array> =
        parameters.iter().filter_map(|buffer| buffer.contents.given()).collect();
    let complaint =
        || node.error(unknown("reference", name, crate::value::reference::names().chain(["host"])));
    let answers = crate::value::reference::apply(name, result.contents.ty(), &inputs)
        .ok_or_else(complaint)?;
    node.check(answers).map(Value::Array)
}
