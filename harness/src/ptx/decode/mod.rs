//! Lowers a function's instructions to operations.
//!
//! Each family of instructions takes the modifiers and operands that it understands. Anything left
//! over makes the instruction unsupported, so an unknown form is never run as a known one.

mod approximate;
mod atomic;
mod bits;
mod carry;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod memory;
mod mode;
mod moves;
mod offsets;
mod operands;
mod scope;
mod sync;
mod video;

use std::collections::{HashMap, HashSet};

use super::error::Flaw;
use super::flow::{self, Graph};
use super::lanes::WARP;
use super::link::Symbols;
use super::op::{Op, Pc, Reg, Src};
use super::program::{Body, Program, Site, Variable};
use super::rule::Rule;
use super::syntax::{self, Instruction, Operand, Statement};
use super::types::Type;
use scope::{Binding, Scope};

/// The program being built.
pub struct Output {
    pub program: Program,
    constants: HashMap<u64, Src>,
    watches_offsets: bool,
}

impl Output {
    pub fn new(watches_offsets: bool) -> Output {
        let mut program = Program::default();
        program.constants.push([0; WARP]);
        program.shared = vec![
            Variable::new("dynamic shared memory", 0),
            Variable::new("reserved shared memory", 1024),
        ];
        let constants = HashMap::from([(0, Src::ZERO)]);
        Output { program, constants, watches_offsets }
    }
}

enum Problem {
    Malformed(String),
    /// The operands do not suit the instruction, unless it has a modifier that changes them.
    Misfit(&'static str),
    Unsupported,
}

type Decoded<T = ()> = Result<T, Problem>;

/// Refuses a form that the ISA does not have, or that the evaluator lacks.
fn require(condition: bool) -> Decoded {
    condition.then_some(()).ok_or(Problem::Unsupported)
}

struct Decoder<'a> {
    output: &'a mut Output,
    symbols: &'a Symbols<'a>,
    scopes: Vec<Scope<'a>>,
    registers: u32,
    locals: Vec<Variable>,
    /// Where each label is. Branches hold indices into this until the function ends.
    labels: Vec<Pc>,
    /// Names that are operands outside brackets and calls: live labels, and addresses taken.
    mentioned: HashSet<&'a str>,
    /// For a register that holds a scaled index, the same product where it has not wrapped.
    unwrapped: HashMap<Reg, Src>,
    /// For a register, the predicate that says whether sums took its value to or from zero.
    null_flags: HashMap<Reg, Reg>,
    site: Site,
    /// What the current instruction has left to take.
    modifiers: Vec<&'a str>,
    operands: &'a [Operand<'a>],
}

pub fn function<'a>(
    output: &'a mut Output,
    symbols: &'a Symbols<'a>,
    function: &'a syntax::Function<'a>,
    site: Site,
) -> Result<Body, Flaw> {
    let start = output.program.ops.len();
    let statements = function.body.as_deref().unwrap_or_default();
    let mut decoder = Decoder {
        output,
        symbols,
        scopes: vec![Scope::default()],
        registers: Reg::CARRY.index + 1,
        locals: Vec::new(),
        labels: Vec::new(),
        mentioned: HashSet::new(),
        unwrapped: HashMap::new(),
        null_flags: HashMap::new(),
        site,
        modifiers: Vec::new(),
        operands: &[],
    };
    decoder.find_mentions(statements);
    let kernel = function.is_kernel.then(|| decoder.kernel(function)).transpose()?;
    let (parameters, results) = match kernel {
        Some(_) => Default::default(),
        None => decoder.signature(function)?,
    };
    decoder.block(statements)?;
    decoder.emit(Op::Return);
    decoder.resolve_labels(start);

    let program = &mut decoder.output.program;
    let ops = start..program.ops.len();
    let graph = Graph::new(&program.ops, ops.clone());
    flow::annotate(&mut program.ops[ops.clone()], &results);
    Ok(Body {
        ops,
        registers: decoder.registers as usize,
        parameters,
        results,
        locals: decoder.locals,
        graph,
        kernel,
    })
}

impl<'a> Decoder<'a> {
    fn find_mentions(&mut self, statements: &'a [Statement<'a>]) {
        for statement in statements {
            match statement {
                Statement::Block(inner) => self.find_mentions(inner),
                Statement::Targets(_, labels) => self.mentioned.extend(labels),
                Statement::Instruction(instruction) => {
                    for operand in &instruction.operands {
                        if let Operand::Name(name, _) | Operand::Offset(name, _) = operand {
                            self.mentioned.insert(name);
                        }
                    }
                }
                Statement::Declare(_) | Statement::Label(..) => {}
            }
        }
    }

    fn block(&mut self, statements: &'a [Statement<'a>]) -> Result<(), Flaw> {
        self.open_scope(statements)?;
        for statement in statements {
            match statement {
                Statement::Block(inner) => self.block(inner)?,
                Statement::Declare(variable) => self.declare(variable)?,
                Statement::Label(name, _) if self.mentioned.contains(name) => {
                    if let Some(Binding::Label(label)) = self.lookup(name) {
                        self.place_label(label);
                    }
                }
                Statement::Label(..) | Statement::Targets(..) => {}
                Statement::Instruction(instruction) => self.guarded(instruction)?,
            }
        }
        self.scopes.pop();
        Ok(())
    }

    fn new_label(&mut self) -> usize {
        self.labels.push(0);
        self.labels.len() - 1
    }

    fn place_label(&mut self, label: usize) {
        self.labels[label] = self.output.program.ops.len();
        self.emit(Op::Join);
    }

    fn resolve_labels(&mut self, start: Pc) {
        for op in &mut self.output.program.ops[start..] {
            let targets = match op {
                Op::Jump(target) | Op::Branch(_, _, target) => std::slice::from_mut(target),
                Op::Switch(_, targets) => targets,
                _ => continue,
            };
            targets.iter_mut().for_each(|target| *target = self.labels[*target]);
        }
    }

    /// Turns a guard into a branch around the instruction.
    fn guarded(&mut self, instruction: &'a Instruction<'a>) -> Result<(), Flaw> {
        self.site.line = instruction.line;
        self.site.source = instruction.source;
        let guard = match &instruction.guard {
            None => return self.instruction(instruction),
            Some(guard) => self.condition(guard),
        };
        let Ok((predicate, when)) = guard else {
            return Err(Flaw::new(instruction.line, "a guard must be a declared predicate"));
        };
        let (start, skip) = (self.output.program.ops.len(), self.new_label());
        self.emit(Op::Branch(predicate, !when, skip));
        self.instruction(instruction)?;
        if let [_, Op::Jump(target)] = self.output.program.ops[start..] {
            self.truncate(start);
            self.emit(Op::Branch(predicate, when, target));
        } else {
            self.place_label(skip);
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a Instruction<'a>) -> Result<(), Flaw> {
        let start = self.output.program.ops.len();
        self.modifiers.clone_from(&instruction.modifiers);
        self.operands = &instruction.operands;
        let decoded = self.dispatch(instruction);
        let spelling = || [&[instruction.opcode], &instruction.modifiers[..]].concat().join(".");
        let flaw =
            |message: &str| Flaw::new(instruction.line, format!("`{}`: {message}", spelling()));
        match decoded.and(require(self.modifiers.is_empty() && self.operands.is_empty())) {
            Ok(()) if self.output.watches_offsets => self.watch_offset(instruction),
            Ok(()) => {}
            Err(Problem::Malformed(message)) => return Err(flaw(&message)),
            Err(Problem::Misfit(message)) if self.modifiers.is_empty() => {
                return Err(flaw(message));
            }
            Err(Problem::Unsupported | Problem::Misfit(_)) => {
                self.truncate(start);
                self.emit(Op::Unsupported(spelling()));
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, instruction: &Instruction) -> Decoded {
        let opcode = instruction.opcode;
        let mut types = self.modifiers.iter().filter_map(|name| Type::parse(name));
        let is_float = types.any(|ty| ty.format().is_some());
        match opcode {
            "mov" => self.mov(),
            "selp" | "slct" => self.select(opcode),
            "cvt" => self.convert(),
            "set" | "setp" => self.set(opcode),
            "testp" => self.testp(),
            "ld" | "ldu" => self.load(instruction.used_bytes),
            "st" => self.store(),
            "atom" | "red" => self.atomic(opcode),
            "cvta" | "isspacep" => self.address_space(opcode),
            "bar" | "barrier" => self.barrier(opcode),
            "shfl" | "vote" | "match" | "redux" | "elect" => self.collective(opcode),
            "addc" | "subc" | "madc" => self.carry(opcode),
            "add" | "sub" | "mad" if self.modifiers.contains(&"cc") => self.carry(opcode),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" => self.logic(opcode),
            "shl" | "shr" | "shf" | "prmt" => self.shift(opcode),
            "popc" | "clz" | "bfind" | "brev" | "fns" => self.scan(opcode),
            "bfe" | "bfi" | "bmsk" | "szext" => self.field(opcode),
            "dp2a" | "dp4a" => self.dot_product(opcode),
            _ if opcode.starts_with('v') => self.video(opcode),
            _ if is_float => self.float(opcode),
            "mul" | "mad" | "mul24" | "mad24" => self.multiply(opcode),
            "add" | "sub" | "div" | "rem" | "abs" | "neg" | "min" | "max" | "sad" => {
                self.integer(opcode)
            }
            _ => self.control(opcode),
        }
    }

    fn truncate(&mut self, length: Pc) {
        self.output.program.ops.truncate(length);
        self.output.program.sites.truncate(length);
    }

    fn emit(&mut self, op: Op) {
        self.output.program.ops.push(op);
        self.output.program.sites.push(self.site);
    }

    fn constant(&mut self, value: u64) -> Src {
        let Output { program, constants, .. } = &mut *self.output;
        *constants.entry(value).or_insert_with(|| {
            program.constants.push([value; WARP]);
            Src::Const(program.constants.len() as u32 - 1)
        })
    }

    fn temporary(&mut self, bits: u32) -> Reg {
        let index = self.registers;
        self.registers += 1;
        Reg { index, bits }
    }

    fn compute(&mut self, result: Reg, sources: &[Src], rule: Rule) {
        let sources = std::array::from_fn(|i| sources.get(i).copied().unwrap_or(Src::ZERO));
        self.emit(Op::Compute(result, sources, rule));
    }

    /// Computes into a new register.
    fn derive(&mut self, bits: u32, sources: &[Src], rule: Rule) -> Src {
        let result = self.temporary(bits);
        self.compute(result, sources, rule);
        Src::Reg(result)
    }

    /// Decodes the usual operands, a result and then sources, for one computation.
    fn simple(&mut self, result: Type, sources: &[Type], rule: Rule) -> Decoded {
        let result = self.dst(result)?;
        let sources = self.sources(sources)?;
        self.compute(result, &sources, rule);
        Ok(())
    }
}
