//! Splits PTX into tokens, and steps through them.

use std::fmt;

use super::super::error::Flaw;

/// How deep braces and brackets may nest, so that no input can overflow the stack.
const DEEPEST: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    /// A directive, type, modifier or selector, without its dot.
    Dotted(&'a str),
    Number(&'a str),
    Text(&'a str),
    Mark(&'a str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Name(text) | Token::Number(text) | Token::Mark(text) => write!(f, "`{text}`"),
            Token::Dotted(text) => write!(f, "`.{text}`"),
            Token::Text(_) => write!(f, "a string"),
            Token::End => write!(f, "the end of the file"),
        }
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The index of the first byte after the first that fails a test of itself and its predecessor.
fn span(text: &str, test: impl Fn(u8, u8) -> bool) -> usize {
    let mut pairs = text.as_bytes().windows(2);
    let found = pairs.position(|pair| !test(pair[0], pair[1]));
    found.map_or(text.len(), |index| index + 1)
}

fn number_length(text: &str) -> usize {
    let hexadecimal =
        matches!(text.as_bytes(), [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..]);
    span(text, |before, byte| {
        let exponent_sign = matches!((before, byte), (b'e' | b'E', b'+' | b'-'));
        is_word(byte) || !hexadecimal && (byte == b'.' || exponent_sign)
    })
}

/// The token at the start of a text, or none for blanks and comments, and the bytes that it takes.
fn scan(text: &str) -> Result<(Option<Token<'_>>, usize), &'static str> {
    let whole = |length: usize, make: fn(_) -> _| (Some(make(&text[..length])), length);
    Ok(match text.as_bytes() {
        [byte, ..] if byte.is_ascii_whitespace() || *byte == 0 => (None, 1),
        [b'/', b'/', ..] => (None, text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => (None, 4 + text[2..].find("*/").ok_or("unclosed comment")?),
        [b'"', ..] => {
            let end = span(text, |before, byte| byte != b'\n' && (byte != b'"' || before == b'\\'));
            if !text[end..].starts_with('"') {
                return Err("unclosed string");
            }
            (Some(Token::Text(&text[1..end])), end + 1)
        }
        [b'.', next, ..] if is_word(*next) => {
            let end = span(text, |_, byte| is_word(byte) || byte == b':');
            (Some(Token::Dotted(&text[1..end])), end)
        }
        [b'0'..=b'9', ..] => whole(number_length(text), Token::Number),
        [byte, ..] if is_word(*byte) => whole(span(text, |_, byte| is_word(byte)), Token::Name),
        [b'%', next, ..] if is_word(*next) => {
            whole(span(text, |_, byte| is_word(byte)), Token::Name)
        }
        [b'<', b'<', ..] | [b'>', b'>', ..] => whole(2, Token::Mark),
        [byte, ..] if b"{}[]()<>,;:=+-*/%&|^~!@".contains(byte) => whole(1, Token::Mark),
        _ => return Err("unexpected character"),
    })
}

pub struct Tokens<'a> {
    /// Each with its line, and never empty: the last is `End`.
    tokens: Vec<(Token<'a>, u32)>,
    position: usize,
    depth: u32,
}

impl<'a> Tokens<'a> {
    pub fn new(mut text: &'a str) -> Result<Tokens<'a>, Flaw> {
        let mut tokens = Vec::new();
        let mut line = 1;
        while !text.is_empty() {
            let (token, length) = scan(text).map_err(|message| Flaw::new(line, message))?;
            match token {
                Some(token) => tokens.push((token, line)),
                None => line += text.bytes().take(length).filter(|&b| b == b'\n').count() as u32,
            }
            text = &text[length..];
        }
        tokens.push((Token::End, tokens.last().map_or(1, |last| last.1)));
        Ok(Tokens { tokens, position: 0, depth: 0 })
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.position].0
    }

    pub fn peek_second(&self) -> Token<'a> {
        let second = self.tokens.get(self.position + 1);
        second.map_or(Token::End, |token| token.0)
    }

    pub fn line(&self) -> u32 {
        self.tokens[self.position].1
    }

    pub fn advance(&mut self) {
        self.position = (self.position + 1).min(self.tokens.len() - 1);
    }

    /// Takes the next token if it converts.
    pub fn take<T>(&mut self, convert: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        let taken = convert(self.peek())?;
        self.advance();
        Some(taken)
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        self.eat_token(Token::Mark(mark))
    }

    pub fn eat_token(&mut self, wanted: Token) -> bool {
        self.take(|token| (token == wanted).then_some(())).is_some()
    }

    pub fn dotted(&mut self) -> Option<&'a str> {
        self.take(|token| match token {
            Token::Dotted(word) => Some(word),
            _ => None,
        })
    }

    pub fn unexpected(&self, wanted: &str) -> Flaw {
        let message = format!("expected {wanted}, found {}", self.peek());
        Flaw::new(self.line(), message)
    }

    pub fn expect(&mut self, mark: &str) -> Result<(), Flaw> {
        if self.eat(mark) {
            return Ok(());
        }
        let mut flaw = self.unexpected(&format!("`{mark}`"));
        if mark == ";" {
            // A missing terminator belongs to the line before the token that shows it up.
            flaw.line = self.tokens[self.position.saturating_sub(1)].1;
        }
        Err(flaw)
    }

    pub fn name(&mut self) -> Result<&'a str, Flaw> {
        let Token::Name(name) = self.peek() else {
            return Err(self.unexpected("a name"));
        };
        self.advance();
        Ok(name)
    }

    pub fn text(&mut self) -> Result<&'a str, Flaw> {
        let Token::Text(text) = self.peek() else {
            return Err(self.unexpected("a string"));
        };
        self.advance();
        Ok(text)
    }

    /// Passes over the rest of a directive that ends with its line.
    pub fn skip_line(&mut self, line: u32) {
        while self.line() == line && self.peek() != Token::End {
            self.advance();
        }
    }

    /// Passes over everything up to a mark, and the mark.
    pub fn skip_past(&mut self, mark: &str) -> Result<(), Flaw> {
        while self.peek() != Token::Mark(mark) && self.peek() != Token::End {
            self.advance();
        }
        self.expect(mark)
    }

    /// Parses something that can contain itself.
    pub fn nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, Flaw>,
    ) -> Result<T, Flaw> {
        if self.depth == DEEPEST {
            return Err(Flaw::new(self.line(), "nested too deeply"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Parses items with commas between them, and then the closing mark.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Flaw>,
    ) -> Result<Vec<T>, Flaw> {
        let mut items = Vec::new();
        if self.eat(close) {
            return Ok(items);
        }
        loop {
            items.push(self.nested(&mut item)?);
            if !self.eat(",") {
                return self.expect(close).map(|()| items);
            }
        }
    }
}
