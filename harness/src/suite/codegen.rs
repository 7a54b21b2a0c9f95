//! What a cell's code must and must not contain, so that a case cannot be optimised into testing nothing.

use serde::{Deserialize, Serialize};

use super::reader::{Node, unknown};
use super::{Arch, Config, Kernel, Pattern, Shape, case_file};
use crate::error::Result;
use crate::value::FloatMode;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Codegen {
    pub ptx: Patterns,
    pub sass: Patterns,
    /// The most that ptxas may report for any function.
    pub limits: Vec<(Resource, u32)>,
    /// These say which cells it is for. Empty is all.
    profiles: Vec<String>,
    float_modes: Vec<FloatMode>,
    variants: Vec<String>,
    archs: Vec<Arch>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Patterns {
    pub required: Vec<Pattern>,
    pub forbidden: Vec<Pattern>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Resource {
    Registers,
    StackBytes,
    SpillBytes,
}

impl Codegen {
    pub fn is_for(&self, variant: &str, profile: &str, mode: FloatMode, arch: Arch) -> bool {
        fn admits<T: PartialEq<U>, U: ?Sized>(list: &[T], item: &U) -> bool {
            list.is_empty() || list.iter().any(|listed| listed == item)
        }
        admits(&self.variants, variant)
            && admits(&self.profiles, profile)
            && admits(&self.float_modes, &mode)
            && admits(&self.archs, &arch)
    }

    /// The check that a generated shape survived, if anything in the PTX shows it.
    pub(super) fn for_shape(shape: Shape) -> Option<Codegen> {
        let pattern = match shape {
            Shape::Noinline | Shape::Separate => r"\bcall(\.uni)?\s[^;]*warpdiff_call",
            Shape::Pointer | Shape::Virtual => r"\.callprototype|\.calltargets",
            Shape::Printf => r"\bvprintf\b",
            Shape::Inline | Shape::Constant | Shape::Divergent => return None,
        };
        let ptx = Patterns {
            required: vec![pattern.parse().expect("a valid pattern")],
            forbidden: Vec::new(),
        };
        Some(Codegen { ptx, variants: vec![shape.to_string()], ..Codegen::default() })
    }
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.required.is_empty() && self.forbidden.is_empty()
    }
}

const LIMITS: [(&str, Resource); 3] = [
    ("max_registers", Resource::Registers),
    ("max_stack", Resource::StackBytes),
    ("max_spills", Resource::SpillBytes),
];

pub(super) fn read(node: Node, kernel: &Kernel, config: &Config) -> Result<Codegen> {
    let keys = ["ptx", "no_ptx", "sass", "no_sass", "profiles", "float_modes", "variants", "archs"];
    let table = node.table(&[&keys[..], &LIMITS.map(|(key, _)| key)].concat())?;
    let patterns = |required, forbidden| -> Result<_> {
        Ok(Patterns {
            required: table.list(required, Node::parsed)?,
            forbidden: table.list(forbidden, Node::parsed)?,
        })
    };
    let mut limits = Vec::new();
    for (key, resource) in LIMITS {
        limits.extend(table.optional(key, Node::integer)?.map(|most| (resource, most)));
    }
    let known = kernel.variant_names();
    let variant = |node: Node| match node.literal()? {
        name if known.contains(&name) => Ok(name.to_owned()),
        name => Err(node.error(unknown("variant", name, known.iter().copied()))),
    };
    let check = Codegen {
        ptx: patterns("ptx", "no_ptx")?,
        sass: patterns("sass", "no_sass")?,
        limits,
        profiles: case_file::read_profiles(&table, config)?,
        float_modes: table.list("float_modes", Node::one_of)?,
        variants: table.list("variants", variant)?,
        archs: table.list("archs", Node::parsed)?,
    };
    if check.ptx.is_empty() && check.sass.is_empty() && check.limits.is_empty() {
        return Err(node.error("this checks nothing; give it a pattern or a limit"));
    }
    Ok(check)
}
