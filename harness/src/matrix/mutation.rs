//! Small faults to plant in PTX: a swapped operator, a changed constant, a flipped signedness. Pure.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

const OPPOSITES: [(&str, &str); 9] = [
    ("add", "sub"),
    ("addc", "subc"),
    ("min", "max"),
    ("and", "or"),
    ("xor", "or"),
    ("shl", "shr"),
    ("div", "mul"),
    ("neg", "abs"),
    ("sin", "cos"),
];
const OPPOSITE_MODIFIERS: [(&str, &str); 9] = [
    ("lt", "ge"),
    ("le", "gt"),
    ("ltu", "geu"),
    ("leu", "gtu"),
    ("eq", "ne"),
    ("equ", "neu"),
    ("lo", "hi"),
    ("up", "down"),
    ("all", "any"),
];

#[derive(Debug, PartialEq)]
pub(super) struct Mutant {
    line: usize,
    span: Range<usize>,
    before: String,
    after: String,
}

impl Mutant {
    pub fn apply(&self, ptx: &str) -> String {
        [&ptx[..self.span.start], &self.after, &ptx[self.span.end..]].concat()
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: `{}` became `{}`", self.line, self.before, self.after)
    }
}

struct Instruction<'a> {
    /// The opcode and operands, without the guard.
    span: Range<usize>,
    /// Which function it is in, since each numbers its registers anew.
    function: usize,
    guard: &'a str,
    opcode: Vec<&'a str>,
    operands: Vec<&'a str>,
}

fn instructions(ptx: &str) -> Vec<Instruction<'_>> {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?-u)//(?u:.*)|(\.entry|\.func)\b|\.(?u:[^\n;{(]*)|(@!?[%\w]+\s+)?\b(([a-z][\w.:]*\w)[ \t]+((?u:[^;\n]*)));",
        )
    });
    static OPERAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{[^}]*\}|[^,\s][^,]*"));
    let (mut found, mut function) = (Vec::new(), 0);
    for statement in STATEMENT.captures_iter(ptx) {
        let part = |index| statement.get(index).map_or("", |part| part.as_str());
        function += usize::from(statement[0].contains(".entry") || statement[0].contains(".func"));
        if let Some(whole) = statement.get(3) {
            let operands =
                OPERAND.find_iter(part(5)).map(|operand| operand.as_str().trim()).collect();
            found.push(Instruction {
                span: whole.range(),
                function,
                guard: part(2),
                opcode: part(4).split('.').collect(),
                operands,
            });
        }
    }
    found
}

impl<'a> Instruction<'a> {
    fn is_store(&self) -> bool {
        matches!(self.opcode[0], "st" | "atom" | "red")
    }

    fn registers(&self, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        let function = self.function;
        let names = text.split(|c: char| !(c.is_ascii_alphanumeric() || "%_".contains(c)));
        names
            .filter(|name| name.starts_with(|c: char| !c.is_ascii_digit()))
            .map(move |name| (function, name))
    }

    fn outputs(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        self.registers(
            self.operands
                .first()
                .copied()
                .filter(|first| !first.starts_with('['))
                .unwrap_or_default(),
        )
    }

    /// The registers that its value, or whether it happens, depends on. Addresses do not count.
    fn inputs(&self) -> Vec<(usize, &'a str)> {
        let values =
            self.operands.iter().skip(1).copied().filter(|operand| !operand.starts_with('['));
        values.chain([self.guard]).flat_map(|text| self.registers(text)).collect()
    }

    /// Whether signed and unsigned differ for it.
    fn has_sign(&self) -> bool {
        let has = |words: &[&str]| self.opcode.iter().any(|word| words.contains(word));
        let width = |back: usize| {
            self.opcode.iter().nth_back(back).and_then(|ty| ty.get(1..)?.parse::<u32>().ok())
        };
        let widens =
            self.opcode[0] == "cvt" && (width(0) < width(1) || has(&["f16", "f32", "f64"]));
        widens
            || has(&[
                "shr", "min", "max", "div", "rem", "bfe", "hi", "wide", "lt", "le", "gt", "ge",
            ])
    }

    fn changes(&self) -> Vec<String> {
        let spell = |opcode: &[&str], operands: &[&str]| {
            format!("{} {}", opcode.join("."), operands.join(", "))
        };
        fn with<'t>(words: &[&'t str], at: usize, word: &'t str) -> Vec<&'t str> {
            [&words[..at], &[word], &words[at + 1..]].concat()
        }
        let opposite = |(at, word): (usize, &&str)| {
            let pairs = OPPOSITES.iter().chain(&OPPOSITE_MODIFIERS);
            pairs
                .flat_map(|&(a, b)| [(a, b), (b, a)])
                .find(|(from, _)| from == word)
                .map(|(_, to)| (at, to))
        };
        let mut changes = Vec::new();
        let operator =
            self.opcode.iter().enumerate().find_map(opposite).filter(|(at, _)| {
                *at > 0 || self.opcode[0] != "mul" || self.opcode.contains(&"rn")
            });
        let operator = operator.or(self.opcode.iter().enumerate().skip(1).find_map(opposite));
        // Adding zero and subtracting it are the same.
        let operator = operator.filter(|(_, word)| {
            !(["add", "sub"].contains(word) && self.operands.last() == Some(&"0"))
        });
        let last = self.opcode.len() - 1;
        changes.extend(operator.map(|(at, word)| {
            // A left shift takes only untyped bits.
            let ty = if word == "shl" {
                self.opcode[last].replace(['s', 'u'], "b")
            } else {
                self.opcode[last].to_owned()
            };
            spell(&with(&with(&self.opcode, last, &ty), at, word), &self.operands)
        }));

        let flipped = [("s", "u"), ("u", "s")].iter().find_map(|(from, to)| {
            let width: u32 = self.opcode[last].strip_prefix(from)?.parse().ok()?;
            Some(format!("{to}{width}"))
        });
        changes.extend(
            flipped
                .filter(|_| self.has_sign())
                .map(|ty| spell(&with(&self.opcode, last, &ty), &self.operands)),
        );

        // The last two operands of a shuffle or vote say which lanes take part, not what is computed.
        let masks =
            usize::from(self.opcode.contains(&"sync")) + usize::from(self.opcode[0] == "shfl");
        let constant = self
            .operands
            .iter()
            .enumerate()
            .rev()
            .skip(masks)
            .find_map(|(at, operand)| Some((at, nudged(operand)?)));
        changes.extend(
            constant.map(|(at, text)| spell(&self.opcode, &with(&self.operands, at, &text))),
        );
        changes
    }
}

/// An integer with its lowest bit flipped, or a float with the highest bit of its fraction.
fn nudged(constant: &str) -> Option<String> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    match constant.split_at_checked(2) {
        Some(("0f" | "0F", digits)) => Some(format!("0f{:08X}", hex(digits)? ^ (1 << 22))),
        Some(("0d" | "0D", digits)) => Some(format!("0d{:016X}", hex(digits)? ^ (1 << 51))),
        Some(("0x", digits)) => Some(format!("{:#x}", hex(digits.trim_end_matches('U'))? ^ 1)),
        _ => Some((constant.parse::<i64>().ok()? ^ 1).to_string()),
    }
}

/// Every fault that changes the computation of a stored value: in a store, in what feeds its
/// value, or in what decides a branch.
pub(super) fn mutants(ptx: &str) -> Vec<Mutant> {
    let instructions = instructions(ptx);
    let mut counts: Vec<bool> = instructions
        .iter()
        .map(|instruction| instruction.is_store() || instruction.opcode[0] == "bra")
        .collect();
    let mut needed = HashSet::new();
    loop {
        let known = needed.len();
        for (instruction, counts) in instructions.iter().zip(&mut counts).rev() {
            // An instruction that sets the carry feeds the next, whatever becomes of its result.
            *counts |= instruction.opcode.contains(&"cc")
                || instruction.outputs().any(|register| needed.contains(&register));
            if *counts {
                needed.extend(instruction.inputs());
            }
        }
        if needed.len() == known {
            break;
        }
    }
    let counting = instructions
        .iter()
        .zip(counts)
        .filter(|(_, counts)| *counts)
        .map(|(instruction, _)| instruction);
    let of_one = |instruction: &Instruction| {
        let span = instruction.span.clone();
        let line = 1 + ptx[..span.start].bytes().filter(|byte| *byte == b'\n').count();
        let before = ptx[span.clone()].split_whitespace().collect::<Vec<_>>().join(" ");
        instruction.changes().into_iter().map(move |after| Mutant {
            line,
            span: span.clone(),
            before: before.clone(),
            after,
        })
    };
    counting.flat_map(of_one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faults_go_into_stored_values_and_branches_but_not_addresses() {
        let ptx = ".visible .entry k(.param .u64 p)\n{\n  .reg .b32 %r<5>;\n  // add.s32 %r1, %r1, 1;\n\
                   mul.wide.u32 %rd2, %r9, 4;\n ld.global.u32 %r1, [%rd2];\n shr.s32 %r2, %r1, 3;\n\
                   add.s32 %r3, %r1, %r1;\n setp.eq.s32 %p1, %r1, %r9;\n @%p1 bra $L;\n\
                   st.global.u32 [%rd2], %r2;\n}";
        let found = mutants(ptx);
        let changes: Vec<&str> = found.iter().map(|mutant| mutant.after.as_str()).collect();
        assert_eq!(
            changes,
            [
                "shl.b32 %r2, %r1, 3",
                "shr.u32 %r2, %r1, 3",
                "shr.s32 %r2, %r1, 2",
                "setp.ne.s32 %p1, %r1, %r9"
            ]
        );
        assert_eq!(found[1].apply(ptx), ptx.replace("shr.s32", "shr.u32"));
        assert_eq!(found[1].line, 7);
    }
}
