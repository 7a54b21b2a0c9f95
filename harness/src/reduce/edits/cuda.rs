//! Edits of CUDA and C++, by syntax tree.

use tree_sitter::Node;

use super::names::Names;
use super::outline::{self, ancestors, children, declarators, field, is_primary, operand, spans};
use super::text::{self, Span, Splice, delete, delete_member, hoist, replace};
use super::{Offers, Wanted};

/// Words that code means the same without. `volatile` is not one, since it may be what orders threads.
const IDLE_WORDS: [&str; 9] = [
    "const",
    "constexpr",
    "static",
    "inline",
    "__host__",
    "__inline__",
    "__forceinline__",
    "__noinline__",
    "__restrict__",
];
/// Nodes whose children are values, which a constant can stand in for.
const VALUE_HOLDERS: [&str; 10] = [
    "binary_expression",
    "unary_expression",
    "conditional_expression",
    "parenthesized_expression",
    "argument_list",
    "subscript_argument_list",
    "initializer_list",
    "return_statement",
    "condition_clause",
    "kernel_call_syntax",
];

pub(super) fn offers(text: &str, wanted: &Wanted, with_edits: bool) -> Offers {
    let tree = outline::parse(text);
    let nodes = outline::nodes(&tree);
    let lists: Vec<_> = nodes.iter().map(|node| outline::members(*node)).collect();
    let spans: Vec<Vec<Span>> =
        lists.iter().map(|list| list.iter().map(|item| item.span.clone()).collect()).collect();
    let definitions: Vec<_> =
        nodes.iter().flat_map(|node| outline::definitions(*node, &(0..text.len()))).collect();
    let names = Names::new(text, lists.into_iter().flatten().collect(), &definitions, wanted);
    let prune = names.unused().into_iter().chain(text::comments(text)).collect();
    let offers = Offers { prune, ..Offers::default() };
    if !with_edits {
        return offers;
    }
    let calls = nodes.iter().copied().filter(|node| node.kind() == "call_expression").collect();
    let mut editor = Editor { text, calls, names, wanted, offers };
    for (node, list) in nodes.iter().zip(&spans) {
        editor.offers.edits.extend(editor.names.removals(list, |_| None));
        editor.statement(*node);
        editor.expression(*node);
    }
    let idle = text::tokens(text).filter(|(_, token)| IDLE_WORDS.contains(token));
    editor.offers.edits.extend(idle.map(|(span, _)| vec![delete(span)]));
    editor.offers
}

pub(super) struct Editor<'a> {
    pub text: &'a str,
    pub calls: Vec<Node<'a>>,
    pub names: Names,
    pub wanted: &'a Wanted<'a>,
    pub offers: Offers,
}

/// From the first of a list's members to the last.
fn contents(list: Node) -> Option<Span> {
    let members = outline::members(list);
    Some(members.first()?.span.start..members.last()?.span.end)
}

/// Whether the name at `at`, in the scope of `declaration`, stands where a value cannot.
fn is_target(declaration: Node, at: &Span) -> bool {
    let name =
        declaration.parent().and_then(|scope| scope.descendant_for_byte_range(at.start, at.end));
    name.and_then(|name| name.parent()).is_some_and(|user| match user.kind() {
        "assignment_expression" => field(user, "left") == name,
        "pointer_expression" => field(user, "operator").is_some_and(|mark| mark.kind() == "&"),
        kind => kind == "update_expression",
    })
}

impl<'a> Editor<'a> {
    fn offer(&mut self, splices: Vec<Splice>) {
        self.offers.edits.push(splices);
    }

    fn hoist(&mut self, outer: Node, inner: impl IntoIterator<Item = Node<'a>>) {
        for inner in inner {
            self.offer(hoist(outer.byte_range(), inner.byte_range()));
        }
    }

    /// Puts a statement's body in its place, without braces where they are not needed.
    fn unwrap(&mut self, outer: Node, body: Option<Node<'a>>) {
        let is_in_block = outer.parent().is_some_and(|list| list.kind() == "compound_statement");
        match body.and_then(contents).filter(|_| is_in_block) {
            Some(inner) => self.offer(hoist(outer.byte_range(), inner)),
            None => self.hoist(outer, body),
        }
    }

    fn statement(&mut self, node: Node<'a>) {
        match node.kind() {
            "if_statement" => {
                let alternative = field(node, "alternative");
                self.unwrap(node, field(node, "consequence"));
                self.unwrap(node, alternative.and_then(|clause| children(clause).pop()));
                self.offer(
                    alternative.map(|clause| delete(clause.byte_range())).into_iter().collect(),
                );
            }
            "while_statement" | "do_statement" => self.unwrap(node, field(node, "body")),
            "for_statement" => self.first_turn(node),
            "compound_statement" => {
                match (node.parent().map(|at| at.kind()), &children(node)[..]) {
                    (Some("compound_statement"), [_, ..]) => self.unwrap(node, Some(node)),
                    // As one splice, or another edit could take the only statement away.
                    (
                        Some("if_statement" | "else_clause" | "for_statement" | "while_statement"),
                        [only],
                    ) => {
                        self.offer(vec![replace(node.byte_range(), &self.text[only.byte_range()])])
                    }
                    _ => {}
                }
            }
            "preproc_if" | "preproc_ifdef" => {
                let branches = std::iter::successors(Some(node), |at| field(*at, "alternative"));
                let inner = branches.filter_map(contents);
                self.offers.edits.extend(inner.map(|inner| hoist(node.byte_range(), inner)));
            }
            "declaration" => self.declaration(node),
            "function_definition" => self.function(node),
            "launch_bounds" | "attribute_specifier" | "attribute_declaration" => {
                self.offer(vec![delete(node.byte_range())])
            }
            _ => {}
        }
    }

    /// Turns a loop into one pass through its body.
    fn first_turn(&mut self, node: Node<'a>) {
        let (body, start) = (field(node, "body"), field(node, "initializer"));
        let Some((body, start)) = body.zip(start.filter(|start| start.kind() == "declaration"))
        else {
            return self.unwrap(node, body);
        };
        let [start, body] = [start, body].map(|part| &self.text[part.byte_range()]);
        self.offer(vec![replace(node.byte_range(), &format!("{{\n{start}\n{body}\n}}"))]);
    }

    /// Removes one variable, and puts its value or a constant where it was used.
    fn declaration(&mut self, node: Node<'a>) {
        let all: Vec<Node> = node.children_by_field_name("declarator", &mut node.walk()).collect();
        let is_in_loop = node.parent().is_some_and(|parent| parent.kind() == "for_statement");
        for (index, declarator) in all.iter().enumerate() {
            let Some(name) = declarators(*declarator).last() else { continue };
            let uses = self.names.uses(&name.byte_range());
            if uses.iter().any(|at| is_target(node, at)) {
                continue;
            }
            let removal = match all.len() {
                1 if is_in_loop || uses.is_empty() => continue,
                1 => delete(node.byte_range()),
                _ => delete_member(&spans(&all), index),
            };
            let value = field(*declarator, "value").filter(|at| !at.kind().ends_with("_list"));
            let own = value.map(|value| operand(value, &self.text[value.byte_range()]));
            let is_scalar = value.is_some() && field(*declarator, "declarator") == Some(name);
            let constant = (is_scalar || uses.is_empty()).then(|| "0".to_owned());
            for with in constant.into_iter().chain(own.filter(|_| !uses.is_empty())) {
                let substitutes = uses.iter().map(|at| replace(at.clone(), &with));
                self.offer(substitutes.chain([removal.clone()]).collect());
            }
        }
    }

    fn expression(&mut self, node: Node<'a>) {
        let is_named = ["identifier", "number_literal"].contains(&node.kind());
        if !(is_named || node.kind().ends_with("_expression")) {
            return;
        }
        let Some(parent) = node.parent() else { return };
        // Most edits of a loop's test make it endless, and each of those costs a time-out.
        let is_test = |node: Node| {
            node.parent().is_some_and(|at| {
                at.kind() == "for_statement" && field(at, "condition") == Some(node)
            })
        };
        if is_test(node) || (is_test(parent) && field(parent, "right") != Some(node)) {
            return;
        }
        let is_value = VALUE_HOLDERS.contains(&parent.kind())
            || ["value", "right"].iter().any(|name| field(parent, name) == Some(node));
        match node.kind() {
            "binary_expression" | "comma_expression" => self.hoist(node, children(node)),
            "conditional_expression" => self.hoist(node, children(node).into_iter().skip(1)),
            "cast_expression" | "unary_expression" => self.hoist(node, children(node).pop()),
            "parenthesized_expression" => {
                let is_bound = parent.kind().ends_with("_expression")
                    && !["assignment_expression", "parenthesized_expression"]
                        .contains(&parent.kind());
                let inner = children(node).pop().filter(|inner| !is_bound || is_primary(*inner));
                self.hoist(node, inner);
            }
            "call_expression" if parent.kind() != "expression_statement" => {
                self.hoist(node, field(node, "arguments").map(children).unwrap_or_default())
            }
            "assignment_expression" => {
                let operator = field(node, "operator").map(|at| replace(at.byte_range(), "="));
                self.offer(operator.into_iter().collect());
            }
            _ => {}
        }
        // Parentheses and what they hold would give the same edit twice.
        if is_value && node.kind() != "parenthesized_expression" {
            self.offer(vec![replace(node.byte_range(), "0")]);
            let user = ancestors(node).find(|outer| outer.kind() != "parenthesized_expression");
            let operator = user.and_then(|user| field(user, "operator")).map(|at| at.kind());
            if operator.is_some_and(|operator| ["*", "/", "%", "&", "&&", "="].contains(&operator))
            {
                self.offer(vec![replace(node.byte_range(), "1")]);
            }
        }
    }
}
