//! Edits of a CUDA function together with its calls.

use tree_sitter::Node;

use super::cuda::Editor;
use super::outline::{children, declarators, declared, field, operand, spans};
use super::text::{Splice, delete, delete_member, replace};

/// A call and its arguments.
type Call<'a> = (Node<'a>, Vec<Node<'a>>);

impl<'a> Editor<'a> {
    pub(super) fn function(&mut self, node: Node<'a>) {
        let list = declarators(node).find_map(|declarator| field(declarator, "parameters"));
        let (Some(list), Some(name)) = (list, declared(node).pop()) else { return };
        let (parameters, name) = (children(list), &self.text[name.byte_range()]);
        let of_this = |call: &Node<'a>| {
            let callee = field(*call, "function")?;
            let callee = field(callee, "name").unwrap_or(callee);
            let given = children(field(*call, "arguments")?);
            (&self.text[callee.byte_range()] == name && given.len() == parameters.len())
                .then_some((*call, given))
        };
        let calls: Vec<Call> = self.calls.iter().filter_map(of_this).collect();
        let inlining = self.inlining(node, &parameters, &calls);
        self.offers.edits.extend(inlining);

        for (index, parameter) in parameters.iter().enumerate() {
            let is_used = |name: &Node| !self.names.uses(&name.byte_range()).is_empty();
            if declared(*parameter).iter().any(is_used) {
                continue;
            }
            let removal = delete_member(&spans(&parameters), index);
            if self.wanted.is_root(name) && name != "main" {
                self.offers.parameters.push((name.to_owned(), index, removal));
            } else {
                let given = calls.iter().map(|(_, given)| delete_member(&spans(given), index));
                self.offers.edits.push(given.chain([removal]).collect());
            }
        }
    }

    /// Removes a function that only returns a value, and puts the value in place of each call.
    fn inlining(&self, node: Node, parameters: &[Node], calls: &[Call]) -> Option<Vec<Splice>> {
        let [only] = children(field(node, "body")?)[..] else { return None };
        let value = children(only).pop().filter(|_| only.kind() == "return_statement")?;
        let mut holes = Vec::new();
        for (index, parameter) in parameters.iter().enumerate() {
            let name = declared(*parameter).pop()?.byte_range();
            holes.extend(self.names.uses(&name).into_iter().map(|at| (at, index)));
        }
        holes.retain(|(at, _)| value.byte_range().contains(&at.start));
        holes.sort_by_key(|(at, _)| std::cmp::Reverse(at.start));
        let expand = |(call, given): &Call| {
            let (mut text, start) = (self.text[value.byte_range()].to_owned(), value.start_byte());
            for (at, index) in &holes {
                let argument = operand(given[*index], &self.text[given[*index].byte_range()]);
                text.replace_range(at.start - start..at.end - start, &argument);
            }
            replace(call.byte_range(), &operand(value, &text))
        };
        let removal = delete(node.byte_range());
        (!calls.is_empty()).then(|| calls.iter().map(expand).chain([removal]).collect())
    }
}
