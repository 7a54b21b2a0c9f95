//! A linked and decoded program, which any number of devices can share.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::address;
use super::error::{Error, Place};
use super::flow::Graph;
use super::lanes::Row;
use super::op::{Op, Pc, Reg, Src};
use super::syntax::SourceLine;

/// The variable behind every `.extern .shared` array. Its size comes with the launch.
pub(super) const DYNAMIC_SHARED: usize = 0;
/// The shared memory that the driver sets aside, where cooperative groups keep their scratch.
pub(super) const RESERVED_SHARED: usize = 1;

/// One PTX module.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub text: &'a str,
}

#[derive(Default)]
pub struct Program {
    pub(super) ops: Vec<Op>,
    /// Where each operation came from.
    pub(super) sites: Vec<Site>,
    pub(super) constants: Vec<Row>,
    pub(super) functions: Vec<Function>,
    pub(super) globals: Vec<Variable>,
    pub(super) consts: Vec<Variable>,
    /// Starts with [`DYNAMIC_SHARED`] and [`RESERVED_SHARED`].
    pub(super) shared: Vec<Variable>,
    pub(super) modules: Vec<Module>,
}

pub(super) struct Module {
    pub name: String,
    pub debug: bool,
    pub files: HashMap<u64, String>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub module: usize,
    pub line: u32,
    pub source: Option<[SourceLine; 2]>,
}

#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub name: Arc<str>,
    pub bytes: usize,
    /// The leading bytes; the rest of a global or constant is zero.
    pub initial: Vec<u8>,
}

pub(super) struct Function {
    pub name: String,
    pub site: Site,
    pub code: Code,
}

pub(super) enum Code {
    Body(Box<Body>),
    Printf,
    AssertFail,
    Malloc,
    Free,
    /// Declared, but defined in no module.
    Missing,
}

pub(super) struct Body {
    pub ops: Range<Pc>,
    pub registers: usize,
    pub parameters: Vec<Reg>,
    pub results: Vec<Reg>,
    pub locals: Vec<Variable>,
    pub graph: Graph,
    pub kernel: Option<Kernel>,
}

/// What a kernel asks of its launch.
pub(super) struct Kernel {
    pub parameters: Vec<Variable>,
    pub most_threads: Option<u64>,
    pub block: Option<Vec<u64>>,
}

impl Program {
    /// Parses modules and links them as `nvcc -rdc` would.
    pub fn link(sources: &[Source]) -> Result<Program, Error> {
        super::link::link(sources, false)
    }

    /// The same, but it is a fault to move a pointer far from its object, even with no access there,
    /// or to or from null. PTX allows that and C++ does not, so this is for a debug build.
    pub fn link_watching_offsets(sources: &[Source]) -> Result<Program, Error> {
        super::link::link(sources, true)
    }

    /// The names of the kernels, as PTX spells them.
    #[cfg(test)]
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        let kernels = self.functions.iter().filter(|f| f.as_kernel().is_some());
        kernels.map(|function| function.name.as_str())
    }

    pub(super) fn function_at(&self, address: u64) -> Option<&Function> {
        self.functions.get(address::function_at(address)?)
    }

    pub(super) fn constant(&self, source: Src) -> Option<u64> {
        match source {
            Src::Const(index) => Some(self.constants[index as usize][0]),
            Src::Reg(_) => None,
        }
    }

    /// The place of the first site, given with the calls that led to it. Its source line is the
    /// innermost outside the toolkit's headers, since that is the one a user can change.
    pub(super) fn place(&self, sites: &[Site]) -> Place {
        let mut lines = sites.iter().flat_map(|site| {
            let files = &self.modules[site.module].files;
            let lines = site.source.into_iter().flatten();
            lines.filter_map(move |(file, line)| Some((files.get(&file)?.clone(), line)))
        });
        let innermost = lines.clone().next();
        Place {
            module: self.modules[sites[0].module].name.clone(),
            line: sites[0].line,
            source: lines.find(|line| !is_toolkit_header(&line.0)).or(innermost),
        }
    }
}

fn is_toolkit_header(path: &str) -> bool {
    path.rsplit_once("/include/").is_some_and(|(root, _)| {
        root.contains("/targets/") || root.ends_with("/bin/..") || root.contains("/nvidia/")
    })
}

impl Variable {
    pub fn new(name: &str, bytes: usize) -> Variable {
        Variable { name: name.into(), bytes, initial: Vec::new() }
    }
}

impl Function {
    pub fn as_kernel(&self) -> Option<(&Body, &Kernel)> {
        match &self.code {
            Code::Body(body) => Some((body, body.kernel.as_ref()?)),
            _ => None,
        }
    }
}
