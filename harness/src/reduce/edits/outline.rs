//! Reads CUDA with tree-sitter, and finds its lists of statements and its definitions.

use tree_sitter::{Node, Parser, Tree};

use super::names::{Definition, Item};
use super::text::Span;

/// Nodes whose children can each be removed.
const LISTS: [&str; 9] = [
    "translation_unit",
    "declaration_list",
    "field_declaration_list",
    "compound_statement",
    "case_statement",
    "preproc_if",
    "preproc_ifdef",
    "preproc_elif",
    "preproc_else",
];
const SCOPES: [&str; 6] = [
    "compound_statement",
    "for_statement",
    "for_range_loop",
    "function_definition",
    "lambda_expression",
    "field_declaration_list",
];

pub fn parse(text: &str) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).expect("the versions suit each other");
    parser.parse(text, None).expect("nothing cancels the parse")
}

/// Every named node, parents first.
pub fn nodes(tree: &Tree) -> Vec<Node<'_>> {
    let (mut found, mut stack) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = stack.pop() {
        found.push(node);
        stack.extend(children(node).into_iter().rev());
    }
    found
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn field<'a>(node: Node<'a>, name: &str) -> Option<Node<'a>> {
    node.child_by_field_name(name)
}

pub fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

/// The members of a list of declarations or statements; none for any other node.
pub fn members(list: Node) -> Vec<Item> {
    if !LISTS.contains(&list.kind()) {
        return Vec::new();
    }
    let fixed = ["condition", "name", "value", "alternative"].map(|name| field(list, name));
    let is_body = list.parent().is_some_and(|parent| parent.kind() == "function_definition");
    let item = |node: Node| {
        // The grammar leaves the semicolon of `struct S {};` outside the struct.
        let last = node.next_sibling().filter(|next| next.kind() == ";").unwrap_or(node);
        let returns_value = node.kind() == "return_statement" && node.named_child_count() > 0;
        Item {
            span: node.start_byte()..last.end_byte(),
            is_needed: is_body && returns_value,
            has_effect: node.kind().ends_with("_statement"),
        }
    };
    children(list).into_iter().filter(|node| !fixed.contains(&Some(*node))).map(item).collect()
}

/// The declarators from `outer` inwards. The last is the name, if there is one.
pub fn declarators(outer: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(outer), |node| match node.kind() {
        "reference_declarator" | "parenthesized_declarator" => node.named_child(0),
        _ => field(*node, "declarator"),
    })
}

/// The names that a node declares.
pub fn declared(node: Node) -> Vec<Node> {
    let names: Vec<Node> = match node.kind() {
        "declaration" | "function_definition" | "type_definition" | "parameter_declaration" => node
            .children_by_field_name("declarator", &mut node.walk())
            .filter_map(|outer| declarators(outer).last())
            .collect(),
        "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
            field(node, "body").and(field(node, "name")).into_iter().collect()
        }
        "alias_declaration" | "enumerator" | "preproc_def" | "preproc_function_def" => {
            field(node, "name").into_iter().collect()
        }
        _ => Vec::new(),
    };
    names
        .into_iter()
        .filter(|name| ["identifier", "type_identifier"].contains(&name.kind()))
        .collect()
}

/// `file` spans the whole text.
pub fn definitions(node: Node, file: &Span) -> Vec<Definition> {
    let define = |name: Node| {
        let is_parameter = node.kind() == "parameter_declaration";
        let is_scope = |outer: &Node| {
            SCOPES.contains(&outer.kind())
                || (is_parameter && ["declaration", "template_declaration"].contains(&outer.kind()))
        };
        let scope = ancestors(node).find(is_scope).filter(|_| !node.kind().starts_with("preproc"));
        Definition {
            name: name.byte_range(),
            scope: scope.map_or(file.clone(), |scope| scope.byte_range()),
        }
    };
    declared(node).into_iter().map(define).collect()
}

pub fn spans(nodes: &[Node]) -> Vec<Span> {
    nodes.iter().map(Node::byte_range).collect()
}

/// Whether it binds so tightly that it never needs parentheses.
pub fn is_primary(node: Node) -> bool {
    let tight = ["call", "subscript", "field", "parenthesized"];
    node.kind().strip_suffix("_expression").is_none_or(|kind| tight.contains(&kind))
}

/// `text`, which has the shape of `node`, as it can stand anywhere in an expression.
pub fn operand(node: Node, text: &str) -> String {
    if is_primary(node) { text.to_owned() } else { format!("({text})") }
}
