//! What the names inside a function stand for.

use std::collections::HashMap;

use super::super::address::{MOST_VARIABLES, Space};
use super::super::error::Flaw;
use super::super::link::{self, Symbol};
use super::super::op::{Access, Op, Reg, Src};
use super::super::program::Kernel;
use super::super::syntax::{Function, Statement, Storage, Variable};
use super::super::types::{Kind, Type};
use super::Decoder;

const MOST_REGISTERS: u32 = 1 << 20;

/// Consecutive registers: a scalar, a vector, the halves of a `b128`, or a parameter.
#[derive(Clone, Copy)]
pub struct Rows {
    pub first: Reg,
    count: u32,
}

impl Rows {
    pub fn all(self) -> Vec<Reg> {
        let Reg { index, bits } = self.first;
        (index..index + self.count).map(|index| Reg { index, bits }).collect()
    }

    pub fn single(self) -> Option<Reg> {
        (self.count == 1).then_some(self.first)
    }
}

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Register(Rows),
    /// A function's or a call's parameter, kept in registers eight bytes at a time.
    Parameter(Rows),
    Local(usize),
    Symbol(Symbol),
    Label(usize),
    Targets(&'a [&'a str]),
}

#[derive(Default)]
pub struct Scope<'a> {
    names: HashMap<&'a str, Binding<'a>>,
    /// Declarations such as `%r<100>`, whose members get registers when they are first used.
    families: HashMap<&'a str, &'a Variable<'a>>,
}

impl<'a> Scope<'a> {
    fn family_of(&self, name: &str) -> Option<&'a Variable<'a>> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        (stem..name.len()).find_map(|split| {
            let family = *self.families.get(&name[..split])?;
            (name[split..].parse::<u64>().ok()? < family.family?).then_some(family)
        })
    }
}

impl<'a> Decoder<'a> {
    pub fn lookup(&mut self, name: &'a str) -> Option<Binding<'a>> {
        for depth in (0..self.scopes.len()).rev() {
            if let Some(&binding) = self.scopes[depth].names.get(name) {
                return Some(binding);
            } else if let Some(family) = self.scopes[depth].family_of(name) {
                let binding = Binding::Register(self.rows(family).ok()?);
                self.scopes[depth].names.insert(name, binding);
                return Some(binding);
            }
        }
        self.symbols.get(name).copied().map(Binding::Symbol)
    }

    fn bind(&mut self, name: &'a str, binding: Binding<'a>) -> Option<Binding<'a>> {
        self.scopes.last_mut()?.names.insert(name, binding)
    }

    /// Starts a block, whose labels can be named before they appear.
    pub fn open_scope(&mut self, statements: &'a [Statement<'a>]) -> Result<(), Flaw> {
        self.scopes.push(Scope::default());
        for statement in statements {
            if let Statement::Targets(name, labels) = statement {
                self.bind(name, Binding::Targets(labels));
            } else if let Statement::Label(name, line) = statement {
                let label = Binding::Label(self.new_label());
                if self.bind(name, label).is_some() {
                    return Err(Flaw::new(*line, format!("label `{name}` is defined twice")));
                }
            }
        }
        Ok(())
    }

    fn rows(&mut self, variable: &Variable) -> Result<Rows, Flaw> {
        let bytes = link::describe(variable)?.bytes as u32;
        let (bits, count) = match variable.storage {
            Storage::Register if variable.ty.width() <= 64 => {
                (variable.ty.width(), variable.elements as u32)
            }
            _ => (8 * bytes.clamp(1, 8), bytes.div_ceil(8)),
        };
        if self.registers + count > MOST_REGISTERS {
            return Err(Flaw::new(variable.line, "too many registers"));
        }
        let index = self.registers;
        self.registers += count;
        let first = Reg { index, bits };
        Ok(Rows { first, count })
    }

    fn local(&mut self, variable: &Variable) -> Result<usize, Flaw> {
        self.locals.push(link::describe(variable)?);
        Ok(self.locals.len() - 1)
    }

    pub fn declare(&mut self, variable: &'a Variable<'a>) -> Result<(), Flaw> {
        let binding = match (variable.storage, self.scopes.last_mut()) {
            (Storage::Register, Some(scope)) if variable.family.is_some() => {
                scope.families.insert(variable.name, variable);
                return Ok(());
            }
            (Storage::Register, _) => Binding::Register(self.rows(variable)?),
            (Storage::Memory(Space::Param), _) => Binding::Parameter(self.rows(variable)?),
            (Storage::Memory(Space::Local), _) => Binding::Local(self.local(variable)?),
            _ => {
                let program = &mut self.output.program;
                let symbol = link::place_variable(program, variable)?;
                link::initialise(program, variable, symbol, self.symbols)?;
                Binding::Symbol(symbol)
            }
        };
        if let Some(Binding::Label(_)) = self.bind(variable.name, binding) {
            let message = format!("`{}` is also a label", variable.name);
            return Err(Flaw::new(variable.line, message));
        }
        Ok(())
    }

    pub fn kernel(&mut self, function: &'a Function<'a>) -> Result<Kernel, Flaw> {
        if function.parameters.len() > MOST_VARIABLES {
            return Err(Flaw::new(function.line, "too many parameters"));
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            self.bind(parameter.name, Binding::Symbol(Symbol::Variable(Space::Param, index)));
        }
        let parameters = function.parameters.iter().map(link::describe);
        let mut kernel = Kernel {
            parameters: parameters.collect::<Result<_, _>>()?,
            most_threads: None,
            block: None,
        };
        for (name, numbers) in &function.directives {
            match *name {
                "maxntid" => {
                    kernel.most_threads = numbers.iter().copied().reduce(u64::saturating_mul)
                }
                "reqntid" => kernel.block = Some(numbers.clone()),
                "reqnctapercluster" | "explicitcluster" | "blocksareclusters" => {
                    self.emit(Op::Unsupported(format!(".{name}")));
                }
                _ => {}
            }
        }
        Ok(kernel)
    }

    /// Declares a function's parameters and results, and gives the registers of each.
    pub fn signature(&mut self, function: &'a Function<'a>) -> Result<(Vec<Reg>, Vec<Reg>), Flaw> {
        let (mut parameters, mut results) = (Vec::new(), Vec::new());
        for variable in &function.results {
            results.extend(self.formal(variable)?.all());
        }
        for variable in &function.parameters {
            let rows = self.formal(variable)?;
            parameters.extend(rows.all());
            if variable.storage != Storage::Register && self.mentioned.contains(variable.name) {
                self.spill(variable, rows)?;
            }
        }
        Ok((parameters, results))
    }

    fn formal(&mut self, variable: &'a Variable<'a>) -> Result<Rows, Flaw> {
        let rows = self.rows(variable)?;
        let in_register = variable.storage == Storage::Register;
        let binding = if in_register { Binding::Register } else { Binding::Parameter };
        self.bind(variable.name, binding(rows));
        Ok(rows)
    }

    /// Moves a parameter whose address is taken to the stack.
    fn spill(&mut self, variable: &'a Variable<'a>, rows: Rows) -> Result<(), Flaw> {
        let local = self.local(variable)?;
        self.locals[local].bytes = 8 * rows.count as usize;
        self.bind(variable.name, Binding::Local(local));
        let base = self.local_address(local);
        for (offset, row) in (0..).step_by(8).zip(rows.all()) {
            let access = Access::new(Space::Local, base, offset, Type::new(Kind::Bits, 64), 1);
            self.emit(Op::Store(access, vec![Some(Src::Reg(row))]));
        }
        Ok(())
    }

    pub fn local_address(&mut self, local: usize) -> Src {
        let address = self.temporary(64);
        self.emit(Op::Local(address, local));
        Src::Reg(address)
    }
}
