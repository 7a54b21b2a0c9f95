//! Parses a module's directives, variables and function headers.

use super::super::address::Space;
use super::super::error::Flaw;
use super::super::types::Type;
use super::tokens::{Token, Tokens};
use super::{Function, Initial, Linkage, Module, Storage, Variable};

const MOST_ELEMENTS: u64 = 1 << 32;

pub fn parse(text: &str) -> Result<Module<'_>, Flaw> {
    let mut tokens = Tokens::new(text)?;
    if tokens.peek() != Token::Dotted("version") {
        return Err(tokens.unexpected("`.version`"));
    }
    let mut module = Module::default();
    while tokens.peek() != Token::End {
        if !tokens.directive(&mut module)? {
            tokens.definition(&mut module)?;
        }
    }
    Ok(module)
}

pub fn storage(word: &str) -> Option<Storage> {
    Some(match word {
        "reg" => Storage::Register,
        "global" => Storage::Memory(Space::Global),
        "shared" => Storage::Memory(Space::Shared),
        "local" => Storage::Memory(Space::Local),
        "const" => Storage::Memory(Space::Const),
        "param" => Storage::Memory(Space::Param),
        "tex" => Storage::Opaque,
        _ => return None,
    })
}

/// What a declaration says before its names.
#[derive(Clone, Copy)]
struct Head {
    linkage: Linkage,
    storage: Storage,
    ty: Type,
    vector: u64,
}

impl<'a> Tokens<'a> {
    /// Parses a directive that defines nothing, if one is next.
    fn directive(&mut self, module: &mut Module<'a>) -> Result<bool, Flaw> {
        let line = self.line();
        let mut is = |word| self.eat_token(Token::Dotted(word));
        if is("version") {
            self.expression()?;
        } else if is("target") {
            loop {
                module.debug |= self.name()? == "debug";
                if !self.eat(",") {
                    break;
                }
            }
        } else if is("address_size") {
            if self.number()? != 64 {
                return Err(Flaw::new(line, "addresses must have 64 bits"));
            }
        } else if is("file") {
            module.files.insert(self.number()?, self.text()?);
            self.skip_line(line);
        } else if is("loc") {
            self.skip_line(line);
        } else if is("section") {
            self.skip_past("}")?;
        } else if is("pragma") {
            self.list(";", Self::text)?;
        } else if is("alias") {
            let [alias, function] = self.list(";", Self::name)?[..] else {
                return Err(Flaw::new(line, "`.alias` takes two names"));
            };
            module.aliases.push((alias, function));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn definition(&mut self, module: &mut Module<'a>) -> Result<(), Flaw> {
        let linkage = self.linkage();
        match self.peek() {
            Token::Dotted("entry" | "func") => module.functions.push(self.function(linkage)?),
            _ => module.variables.extend(self.variables(linkage)?),
        }
        Ok(())
    }

    pub fn linkage(&mut self) -> Linkage {
        let stated = self.take(|token| match token {
            Token::Dotted("visible") => Some(Linkage::Visible),
            Token::Dotted("weak" | "common") => Some(Linkage::Weak),
            Token::Dotted("extern") => Some(Linkage::Extern),
            _ => None,
        });
        stated.unwrap_or(Linkage::Private)
    }

    fn function(&mut self, linkage: Linkage) -> Result<Function<'a>, Flaw> {
        let line = self.line();
        let is_kernel = self.dotted() == Some("entry");
        if self.eat_token(Token::Dotted("attribute")) {
            self.skip_parentheses()?;
        }
        let results = self.parameters()?;
        let name = self.name()?;
        let parameters = self.parameters()?;
        let mut directives = Vec::new();
        while let Some(word) = self.dotted() {
            let mut numbers = Vec::new();
            if word == "pragma" {
                self.list(";", Self::text)?;
            }
            while matches!(self.peek(), Token::Number(_)) {
                numbers.push(self.number()?);
                self.eat(",");
            }
            directives.push((word, numbers));
        }
        let body = if self.eat(";") { None } else { Some(self.body()?) };
        Ok(Function { line, name, linkage, is_kernel, results, parameters, directives, body })
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>, Flaw> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |tokens| {
            let head = tokens.head(Linkage::Private)?;
            tokens.variable(head)
        })
    }

    fn skip_parentheses(&mut self) -> Result<(), Flaw> {
        self.expect("(")?;
        while !self.eat(")") {
            match self.peek() {
                Token::Mark("(") => self.nested(Self::skip_parentheses)?,
                Token::End => return Err(self.unexpected("`)`")),
                _ => self.advance(),
            }
        }
        Ok(())
    }

    /// Parses a declaration of one or more variables, with its semicolon.
    pub fn variables(&mut self, linkage: Linkage) -> Result<Vec<Variable<'a>>, Flaw> {
        let head = self.head(linkage)?;
        self.list(";", |tokens| tokens.variable(head))
    }

    fn head(&mut self, linkage: Linkage) -> Result<Head, Flaw> {
        let stated = self.take(|token| match token {
            Token::Dotted(word) => storage(word),
            _ => None,
        });
        let mut storage = stated.ok_or_else(|| self.unexpected("a declaration"))?;
        let (mut ty, mut vector) = (None, 1);
        let line = self.line();
        while let Some(word) = self.dotted() {
            match word {
                "align" => drop(self.number()?),
                "attribute" => self.skip_parentheses()?,
                "v2" => vector = 2,
                "v4" => vector = 4,
                "texref" | "samplerref" | "surfref" => {
                    (storage, ty) = (Storage::Opaque, Some(Type::U64))
                }
                // What a pointer parameter points to.
                "ptr" | "global" | "shared" | "const" | "local" => {}
                _ => {
                    let unknown = || Flaw::new(line, format!("unknown type `.{word}`"));
                    ty = Some(Type::parse(word).ok_or_else(unknown)?);
                }
            }
        }
        Ok(Head { linkage, storage, ty: ty.ok_or_else(|| self.unexpected("a type"))?, vector })
    }

    fn variable(&mut self, head: Head) -> Result<Variable<'a>, Flaw> {
        let line = self.line();
        let name = self.name()?;
        let mut family = None;
        if self.eat("<") {
            family = Some(self.number()?);
            self.expect(">")?;
        }
        let mut extents = Vec::new();
        while self.eat("[") {
            extents.push(self.list("]", Self::number)?.pop().unwrap_or(0));
        }
        extents.extend((head.vector > 1).then_some(head.vector));
        let mut initial = Vec::new();
        let mut elements = product(&extents);
        if self.eat("=") {
            if head.storage == Storage::Opaque {
                self.skip_past("}")?;
            } else {
                self.initialiser(&extents, 0, &mut initial)?;
            }
        }
        let given = initial.last().map_or(0, |last| last.0.saturating_add(1));
        if let [0, inner @ ..] = &extents[..] {
            let row = product(inner).max(1);
            elements = given.div_ceil(row).saturating_mul(row);
        }
        if given > elements {
            return Err(Flaw::new(line, format!("too many values for `{name}`")));
        } else if elements > MOST_ELEMENTS / head.ty.bytes() as u64 {
            return Err(Flaw::new(line, format!("`{name}` is too large")));
        }
        Ok(Variable {
            line,
            name,
            linkage: head.linkage,
            storage: head.storage,
            ty: head.ty,
            elements,
            family,
            initial,
        })
    }

    /// Collects the values of an array of these extents, which starts at element `start`.
    fn initialiser(
        &mut self,
        extents: &[u64],
        start: u64,
        values: &mut Vec<(u64, Initial<'a>)>,
    ) -> Result<(), Flaw> {
        if !self.eat("{") {
            values.push((start, self.initial()?));
            return Ok(());
        }
        let inner = extents.get(1..).unwrap_or_default();
        let mut next = start;
        let item = |tokens: &mut Self| {
            let braced = tokens.peek() == Token::Mark("{");
            tokens.initialiser(inner, next, values)?;
            next = next.saturating_add(if braced { product(inner) } else { 1 });
            Ok(())
        };
        self.list("}", item).map(drop)
    }

    fn initial(&mut self) -> Result<Initial<'a>, Flaw> {
        match (self.peek(), self.peek_second()) {
            (Token::Number(_), Token::Mark("(")) => {
                let mask = self.number()?;
                self.advance();
                let value = self.nested(Self::initial)?;
                self.expect(")")?;
                Ok(Initial::Masked(mask, Box::new(value)))
            }
            (Token::Name(mut name), second) => {
                self.advance();
                let generic = name == "generic" && second == Token::Mark("(");
                if generic {
                    self.advance();
                    name = self.name()?;
                    self.expect(")")?;
                }
                let offset = self.offset()?.unwrap_or(0);
                Ok(Initial::Address { name, offset, generic })
            }
            _ => self.expression().map(Initial::Literal),
        }
    }
}

fn product(extents: &[u64]) -> u64 {
    extents.iter().fold(1, |all, &one| all.saturating_mul(one))
}
