//! Parses the statements of a function.

use std::collections::HashMap;

use super::super::error::Flaw;
use super::tokens::{Token, Tokens};
use super::{Instruction, SourceLine, Statement};

/// What directives have said about the instructions that follow them.
#[derive(Default)]
struct Notes {
    source: Option<[SourceLine; 2]>,
    /// For each position seen, the outermost call that inlined it when it was last seen.
    outermost: HashMap<[u64; 3], SourceLine>,
    used_bytes: Option<u64>,
}

impl<'a> Tokens<'a> {
    pub fn body(&mut self) -> Result<Vec<Statement<'a>>, Flaw> {
        self.block(&mut Notes::default())
    }

    fn block(&mut self, notes: &mut Notes) -> Result<Vec<Statement<'a>>, Flaw> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            match (self.peek(), self.peek_second()) {
                (Token::End, _) => return Err(self.unexpected("`}`")),
                (Token::Mark(";"), _) => self.advance(),
                (Token::Mark("{"), _) => {
                    let inner = self.nested(|tokens| tokens.block(notes))?;
                    statements.push(Statement::Block(inner));
                }
                (Token::Dotted("loc"), _) => self.loc(notes)?,
                (Token::Dotted("pragma"), _) => self.pragma(notes)?,
                (Token::Dotted(_), _) => {
                    let linkage = self.linkage();
                    statements.extend(self.variables(linkage)?.into_iter().map(Statement::Declare));
                }
                (Token::Name(_), Token::Mark(":")) => statements.extend(self.labelled()?),
                _ => statements.push(Statement::Instruction(self.instruction(notes)?)),
            }
        }
        Ok(statements)
    }

    fn labelled(&mut self) -> Result<Option<Statement<'a>>, Flaw> {
        let line = self.line();
        let name = self.name()?;
        self.advance();
        if self.eat_token(Token::Dotted("branchtargets")) {
            return Ok(Some(Statement::Targets(name, self.list(";", Self::name)?)));
        }
        match self.peek() {
            // An indirect call is checked against the function that it reaches instead.
            Token::Dotted("callprototype" | "calltargets") => self.skip_past(";").map(|()| None),
            _ => Ok(Some(Statement::Label(name, line))),
        }
    }

    fn position(&mut self) -> Result<[u64; 3], Flaw> {
        Ok([self.number()?, self.number()?, self.number()?])
    }

    fn loc(&mut self, notes: &mut Notes) -> Result<(), Flaw> {
        let source_line = |[file, line, _]: [u64; 3]| (file, line as u32);
        self.advance();
        let here = self.position()?;
        let mut outermost = source_line(here);
        while self.eat(",") {
            if self.name()? == "inlined_at" {
                let call = self.position()?;
                outermost = *notes.outermost.get(&call).unwrap_or(&source_line(call));
            } else {
                self.operand(false)?;
            }
        }
        notes.outermost.insert(here, outermost);
        // Line 0 marks code that the compiler made up; the last real line is the better guide.
        if here[1] != 0 {
            notes.source = Some([source_line(here), outermost]);
        }
        Ok(())
    }

    fn pragma(&mut self, notes: &mut Notes) -> Result<(), Flaw> {
        self.advance();
        for text in self.list(";", Self::text)? {
            if let Some(mask) = text.strip_prefix("used_bytes_mask") {
                let mask = Tokens::new(mask).and_then(|mut tokens| tokens.number());
                notes.used_bytes = mask.ok();
            }
        }
        Ok(())
    }

    fn instruction(&mut self, notes: &mut Notes) -> Result<Instruction<'a>, Flaw> {
        let line = self.line();
        let guard = self.eat("@").then(|| self.operand(false)).transpose()?;
        let opcode = self.name().map_err(|_| self.unexpected("an instruction"))?;
        let modifiers = std::iter::from_fn(|| self.dotted()).collect();
        Ok(Instruction {
            line,
            source: notes.source,
            guard,
            opcode,
            modifiers,
            operands: self.list(";", |tokens| tokens.operand(opcode == "call"))?,
            used_bytes: notes.used_bytes.take().unwrap_or(!0),
        })
    }
}
