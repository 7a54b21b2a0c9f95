//! Branches, calls, and instructions that leave values alone.

use super::super::op::{Call, Op, Reg, Special, Src};
use super::super::rule::Rule;
use super::super::syntax::Operand;
use super::super::types::Type;
use super::operands::malformed;
use super::scope::Binding;
use super::{Decoded, Decoder, Problem, require};

impl<'a> Decoder<'a> {
    pub fn control(&mut self, opcode: &str) -> Decoded {
        self.flag("uni");
        let op = match opcode {
            "bra" => Op::Jump(self.next().and_then(|target| self.label(name(target)?))?),
            "brx" => self.switch()?,
            "call" => self.call()?,
            "ret" => Op::Return,
            "exit" => Op::Exit,
            "trap" => Op::Trap,
            "nanosleep" => self.word_type().and_then(|ty| self.src(ty)).map(|_| Op::Sleep)?,
            "alloca" => {
                let ty = self.integer_type()?;
                let op = Op::Alloca(self.dst(ty)?, self.src(ty)?);
                // Every variable is aligned more strictly than the last operand can ask.
                self.operands.split_off_first();
                op
            }
            "activemask" => {
                let mask = self.read_special(Special::ActiveMask);
                let result = self.word_type().and_then(|ty| self.dst(ty))?;
                Op::Compute(result, [mask, Src::ZERO, Src::ZERO, Src::ZERO], Rule::copy())
            }
            // Stack is given back when its function returns, and cache policies are not read.
            "stacksave" | "createpolicy" => {
                self.simple(Type::U32, &[], Rule::copy())?;
                return self.ignore();
            }
            // Memory is always consistent, and nothing is cached or runs ahead.
            "stackrestore" | "membar" | "fence" | "prefetch" | "prefetchu" | "applypriority"
            | "pmevent" | "griddepcontrol" => return self.ignore(),
            _ => return Err(Problem::Unsupported),
        };
        self.emit(op);
        Ok(())
    }

    fn ignore(&mut self) -> Decoded {
        self.modifiers.clear();
        self.operands = &[];
        Ok(())
    }

    fn label(&mut self, name: &'a str) -> Decoded<usize> {
        match self.binding(name)? {
            Binding::Label(label) => Ok(label),
            _ => malformed(format!("`{name}` is not a label")),
        }
    }

    fn switch(&mut self) -> Decoded<Op> {
        require(self.flag("idx"))?;
        let index = self.src(Type::U32)?;
        let list = name(self.next()?)?;
        let Binding::Targets(labels) = self.binding(list)? else {
            return malformed(format!("`{list}` is not a list of branch targets"));
        };
        let targets = labels.iter().map(|label| self.label(label));
        Ok(Op::Switch(index, targets.collect::<Decoded<_>>()?))
    }

    fn call(&mut self) -> Decoded<Op> {
        let mut results = Vec::new();
        for operand in self.call_list() {
            results.extend(self.passed(operand)?);
        }
        let callee = self.src(Type::U64)?;
        let mut arguments = Vec::new();
        for operand in self.call_list() {
            match operand {
                Operand::Literal(_) => arguments.push(self.source(operand, Type::U64)?),
                _ => arguments.extend(self.passed(operand)?.into_iter().map(Src::Reg)),
            }
        }
        // The prototype of an indirect call.
        self.operands.split_off_first();
        Ok(Op::Call(Box::new(Call { callee, arguments, results })))
    }

    fn call_list(&mut self) -> &'a [Operand<'a>] {
        let [Operand::List(items), rest @ ..] = self.operands else {
            return &[];
        };
        self.operands = rest;
        items
    }

    /// The registers that hold an argument or a result.
    fn passed(&mut self, operand: &Operand<'a>) -> Decoded<Vec<Reg>> {
        match self.binding(name(operand)?)? {
            Binding::Register(rows) | Binding::Parameter(rows) => Ok(rows.all()),
            _ => Err(Problem::Unsupported),
        }
    }
}

fn name<'a>(operand: &Operand<'a>) -> Decoded<&'a str> {
    match *operand {
        Operand::Name(name, None) => Ok(name),
        _ => malformed("expected a name"),
    }
}
