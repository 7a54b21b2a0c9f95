//! Edits of PTX, by instruction. The executor's parser keeps no offsets and refuses what it cannot
//! run, so this reads only as much of the syntax as removing things needs.

use std::collections::HashMap;

use super::names::{Definition, Item, Names};
use super::text::{self, Span, Splice, delete, delete_member, replace};
use super::{Offers, Wanted};

type Token<'a> = (Span, &'a str);

/// Directives that end with their line.
const LINE_DIRECTIVES: [&str; 5] = [".version", ".target", ".address_size", ".file", ".loc"];
/// Instructions whose first operand is not a result.
const NO_RESULT: [&str; 7] = ["bra", "brx", "call", "bar", "barrier", "nanosleep", "pmevent"];
/// Parts of an opcode which say that it does more than give its result.
const EFFECTS: [&str; 4] = ["atom", "mbarrier", ".cc", ".sync"];

/// Splits tokens into statements. A label, a function's head and a block's brace are each one.
fn statements<'a>(text: &str, tokens: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let (mut found, mut rest) = (Vec::new(), tokens);
    while let Some((start, first)) = rest.first() {
        let until = |mark| rest.iter().position(|(_, token)| *token == mark).map(|at| at + 1);
        let head = rest.iter().position(|(_, token)| ["{", ";"].contains(token));
        let len = match (*first, head) {
            ("{" | "}", _) => Some(1),
            (".section", _) => until("}"),
            _ if LINE_DIRECTIVES.contains(first) => {
                rest.iter().position(|(at, _)| text[start.start..at.start].contains('\n'))
            }
            _ if rest.get(1).is_some_and(|(_, token)| *token == ":") => Some(2),
            (_, Some(end)) if rest[end].1 == "{" && is_function(&rest[..end]) => Some(end),
            _ => until(";"),
        };
        let (statement, others) = rest.split_at(len.unwrap_or(rest.len()));
        found.push(statement);
        rest = others;
    }
    found
}

fn is_function(statement: &[Token]) -> bool {
    statement.iter().any(|(_, token)| [".entry", ".func"].contains(token))
}

fn span_of(tokens: &[Token]) -> Span {
    tokens[0].0.start..tokens[tokens.len() - 1].0.end
}

/// The parts of a list, between the commas that no bracket holds.
fn split<'a>(tokens: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let mut depth = 0;
    let parts = tokens.split(|(_, token)| {
        depth += i32::from(["{", "(", "["].contains(token));
        depth -= i32::from(["}", ")", "]"].contains(token));
        depth == 0 && [",", ";"].contains(token)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

fn words<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = &'a Token<'a>> {
    tokens.iter().filter(|(_, token)| text::is_word(token))
}

struct Instruction<'a> {
    span: Span,
    opcode: &'a [Token<'a>],
    results: Vec<Span>,
    sources: Vec<&'a [Token<'a>]>,
}

impl<'a> Instruction<'a> {
    fn new(statement: &'a [Token<'a>]) -> Option<Instruction<'a>> {
        let guard = match statement {
            [(_, "@"), (_, "!"), ..] => 3,
            [(_, "@"), ..] => 2,
            _ => 0,
        };
        let rest = statement.get(guard..).filter(|rest| !rest.is_empty())?;
        let joined = rest.windows(2).take_while(|pair| pair[0].0.end == pair[1].0.start).count();
        let (opcode, operands) = rest.split_at(joined + 1);
        let mut sources = split(operands);
        let has_result = !NO_RESULT.contains(&opcode[0].1)
            && sources.first().is_some_and(|first| first[0].1 != "[");
        let result = if has_result { sources.remove(0) } else { &[] };
        let results = words(result).map(|(at, _)| at.clone()).collect();
        Some(Instruction { span: span_of(statement), opcode, results, sources })
    }

    /// A constant that can be one of its sources.
    fn constant(&self) -> Option<&'static str> {
        match self.opcode.last()?.1 {
            ".f32" => Some("0f3F800000"),
            ".f64" => Some("0d3FF0000000000000"),
            ty if ty.contains("f16") || ty == ".pred" || self.opcode[0].1 == "bra" => None,
            _ => Some("1"),
        }
    }
}

/// A module's parts, as they are found.
#[derive(Default)]
struct Outline<'a> {
    items: Vec<Item>,
    definitions: Vec<Definition>,
    /// The module's own statements and functions.
    globals: Vec<Span>,
    /// Each function's instructions.
    bodies: Vec<Vec<Instruction<'a>>>,
    offers: Offers,
}

impl<'a> Outline<'a> {
    fn add(&mut self, span: Span, name: Option<&Token>, scope: &Span) {
        self.items.push(Item { span, is_needed: false, has_effect: false });
        let define = |(name, _): &Token| Definition { name: name.clone(), scope: scope.clone() };
        self.definitions.extend(name.map(define));
    }

    fn global(&mut self, statement: &'a [Token<'a>], span: Span, file: &Span) {
        // A function's result is declared in parentheses before its name.
        let keyword = statement.iter().position(|(_, token)| *token == ".func");
        let has_result = keyword.and_then(|at| statement.get(at + 1)).is_some_and(|at| at.1 == "(");
        self.add(span.clone(), words(statement).nth(has_result.into()), file);
        self.globals.push(span);
    }

    /// `parts` are its head and the statements of its body.
    fn function(&mut self, parts: &[&'a [Token<'a>]], file: &Span) {
        let scope = parts[0][0].0.start..span_of(parts[parts.len() - 1]).end;
        self.global(parts[0], scope.clone(), file);
        // A family such as `%r<9>` is used if any of its members is.
        let mut mentions: HashMap<&str, usize> = HashMap::new();
        for (_, word) in parts.iter().flat_map(|part| words(part)) {
            let family = word.trim_end_matches(|c: char| c.is_ascii_digit());
            *mentions.entry(word).or_default() += 1;
            *mentions.entry(family).or_default() += usize::from(family != *word);
        }
        let is_idle = |member: &[Token]| words(member).all(|(_, word)| mentions[word] == 1);
        self.parameters(parts[0], is_idle);
        let define = |name: &Span| Definition { name: name.clone(), scope: scope.clone() };
        for pair in parts[2..].windows(2) {
            if let [[(open, "{")], [(close, "}")]] = pair {
                self.offers.prune.push(delete(open.start..close.end));
            }
        }
        let mut body = Vec::new();
        for &statement in &parts[1..] {
            let span = span_of(statement);
            match statement {
                [(_, "{" | "}")] => {}
                [name, (_, ":")] => self.add(span, Some(name), &scope),
                [(_, ".loc"), ..] => self.offers.prune.push(delete(span)),
                [(_, ".reg"), ..] => {
                    self.definitions.extend(words(statement).map(|(name, _)| define(name)));
                    self.offers.prune.extend(idle_registers(statement, is_idle));
                }
                [(_, first), ..] if first.starts_with('.') => {
                    self.add(span.clone(), words(statement).next(), &scope);
                    self.offers.edits.push(vec![delete(span)]);
                }
                _ => body.extend(Instruction::new(statement)),
            }
        }
        for Instruction { span, opcode, results, .. } in &body {
            let has_effect = opcode.iter().any(|(_, part)| EFFECTS.contains(part));
            self.items.push(Item { span: span.clone(), is_needed: false, has_effect });
            self.definitions.extend(results.iter().map(define));
        }
        self.bodies.push(body);
    }

    fn parameters(&mut self, head: &'a [Token<'a>], is_idle: impl Fn(&[Token]) -> bool) {
        let find = |mark| head.iter().position(|(_, token)| *token == mark);
        let (Some(entry), Some(open), Some(close)) = (find(".entry"), find("("), find(")")) else {
            return;
        };
        let members = split(head.get(open + 1..close).unwrap_or_default());
        let spans: Vec<Span> = members.iter().map(|member| span_of(member)).collect();
        for index in (0..members.len()).filter(|index| is_idle(members[*index])) {
            let name = words(&head[entry..]).next().map_or("", |(_, name)| name).to_owned();
            self.offers.parameters.push((name, index, delete_member(&spans, index)));
        }
    }
}

/// Rewrites a `.reg` statement without the registers that nothing mentions.
fn idle_registers(statement: &[Token], is_idle: impl Fn(&[Token]) -> bool) -> Option<Splice> {
    let members = split(&statement[statement.iter().position(|at| text::is_word(at.1))?..]);
    let spell = |member: &&[Token]| member.iter().map(|(_, token)| *token).collect::<String>();
    let kept: Vec<String> = members.iter().filter(|member| !is_idle(member)).map(spell).collect();
    let list = members[0][0].0.start..span_of(members[members.len() - 1]).end;
    Some(if kept.is_empty() { delete(span_of(statement)) } else { replace(list, &kept.join(", ")) })
}

pub(super) fn offers(text: &str, wanted: &Wanted, with_edits: bool) -> Offers {
    let tokens: Vec<Token> = text::tokens(text).filter(|at| !text::is_comment(at.1)).collect();
    let (all, file) = (statements(text, &tokens), 0..text.len());
    let (mut outline, mut rest) = (Outline::default(), &all[..]);
    while let Some(&statement) = rest.first() {
        let mut len = 1;
        match statement[0].1 {
            ".file" | ".section" => outline.offers.prune.push(delete(span_of(statement))),
            first if LINE_DIRECTIVES.contains(&first) => {}
            _ if is_function(statement) && rest.get(1).is_some_and(|next| next[0].1 == "{") => {
                let mut depth = 0;
                let end = rest[1..].iter().position(|part| {
                    depth += i32::from(part[0].1 == "{") - i32::from(part[0].1 == "}");
                    depth == 0
                });
                len = end.map_or(rest.len(), |end| end + 2);
                outline.function(&rest[..len], &file);
            }
            _ => outline.global(statement, span_of(statement), &file),
        }
        rest = &rest[len..];
    }
    let Outline { items, definitions, globals, bodies, mut offers } = outline;
    let names = Names::new(text, items, &definitions, wanted);
    offers.prune.extend(names.unused().into_iter().chain(text::comments(text)));
    if with_edits {
        offers.edits.extend(names.removals(&globals, |_| None));
        offers.edits.extend(bodies.iter().flat_map(|body| body_edits(body, &names)));
    }
    offers
}

fn body_edits(body: &[Instruction], names: &Names) -> Vec<Vec<Splice>> {
    let (mut edits, mut constants) = (Vec::new(), HashMap::new());
    for instruction in body {
        let Instruction { span, opcode, results, sources } = instruction;
        // Without its guard.
        edits.push(vec![delete(span.start..opcode[0].0.start)]);
        for source in sources {
            if let [(_, "["), (base, _), .., (end, "]")] = source {
                edits.push(vec![delete(base.end..end.start)]);
            }
        }
        for source in sources.iter().filter(|source| !["[", "{", "("].contains(&source[0].1)) {
            if let Some(constant) = instruction.constant() {
                constants.insert(span_of(source), constant);
                edits.push(vec![replace(span_of(source), constant)]);
            }
            // What used its result uses this source.
            if let ([result], [(_, source)]) = (&results[..], source)
                && names.is_defined_once(result)
            {
                let uses = names.uses(result).into_iter().map(|at| replace(at, source));
                edits.push(uses.chain([delete(span.clone())]).collect());
            }
        }
    }
    let spans: Vec<Span> = body.iter().map(|instruction| instruction.span.clone()).collect();
    edits.extend(names.removals(&spans, |_| None));
    edits.extend(names.removals(&spans, |at| constants.get(at).copied()));
    edits
}
