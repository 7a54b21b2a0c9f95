//! Which parts of a file use what the others define. Removing a part with its users gives a
//! candidate that still compiles, and so is worth a compiler's time.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Wanted;
use super::text::{self, Span, Splice, covers, delete};

/// A part that can be removed whole: a function, a statement or an instruction.
pub struct Item {
    pub span: Span,
    /// It goes only with something that holds it.
    pub is_needed: bool,
    /// It matters even if nothing uses what it defines.
    pub has_effect: bool,
}

pub struct Definition {
    /// Where the name is written.
    pub name: Span,
    pub scope: Span,
}

/// One name in one scope.
#[derive(Default)]
struct Symbol {
    definers: Vec<usize>,
    /// Each mention, with the innermost item that holds it.
    uses: Vec<(Span, Option<usize>)>,
    is_wanted: bool,
}

pub struct Names {
    /// Each comes before those that it holds.
    items: Vec<Item>,
    symbols: Vec<Symbol>,
    /// For each item, the symbols that it defines for code outside itself.
    defines: Vec<Vec<usize>>,
    /// The symbol that is defined at each offset.
    defined_at: HashMap<usize, usize>,
}

impl Names {
    pub fn new(
        text: &str,
        mut items: Vec<Item>,
        definitions: &[Definition],
        wanted: &Wanted,
    ) -> Names {
        items.sort_by_key(|item| (item.span.start, usize::MAX - item.span.end));
        let defines = vec![Vec::new(); items.len()];
        let mut names = Names { items, symbols: Vec::new(), defines, defined_at: HashMap::new() };
        let mut scopes: HashMap<&str, Vec<(&Span, usize)>> = HashMap::new();
        for Definition { name: at, scope } in definitions {
            let (name, is_global) = (&text[at.clone()], scope.len() == text.len());
            let known = scopes.entry(name).or_default();
            if known.iter().all(|(other, _)| *other != scope) {
                known.push((scope, names.symbols.len()));
                let is_wanted = is_global && wanted.elsewhere.contains(name);
                names.symbols.push(Symbol { is_wanted, ..Symbol::default() });
            }
            let symbol = known.iter().find(|(other, _)| *other == scope).expect("just added").1;
            names.defined_at.insert(at.start, symbol);
            if let Some(item) = names.holder(at).filter(|at| !covers(&names.items[*at].span, scope))
            {
                names.symbols[symbol].definers.push(item);
                names.defines[item].push(symbol);
            }
            if is_global && wanted.is_root(name) {
                let holders = names.items.iter_mut().filter(|item| covers(&item.span, at));
                holders.for_each(|item| item.is_needed = true);
            }
        }
        for (mut at, token) in text::tokens(text).filter(|(_, token)| text::is_word(token)) {
            // `%x` is a register in PTX, and a remainder in C++.
            at.start += usize::from(token.starts_with('%') && !scopes.contains_key(token));
            let known = scopes.get(&text[at.clone()]).into_iter().flatten();
            let nearest =
                known.filter(|(scope, _)| covers(scope, &at)).min_by_key(|(s, _)| s.len());
            if let Some((_, symbol)) = nearest.filter(|_| !names.defined_at.contains_key(&at.start))
            {
                let holder = names.holder(&at);
                names.symbols[*symbol].uses.push((at, holder));
            }
        }
        names
    }

    /// The innermost item that holds `span`.
    fn holder(&self, span: &Span) -> Option<usize> {
        let started = self.items.partition_point(|item| item.span.start <= span.start);
        self.items[..started].iter().rposition(|item| covers(&item.span, span))
    }

    /// An item and those that it holds.
    fn family(&self, item: usize) -> Span {
        item..self.items.partition_point(|other| other.span.start < self.items[item].span.end)
    }

    /// Where the name that is defined at `name` is used.
    pub fn uses(&self, name: &Span) -> Vec<Span> {
        let symbol = self.defined_at.get(&name.start).map(|symbol| &self.symbols[*symbol]);
        symbol.iter().flat_map(|symbol| &symbol.uses).map(|(at, _)| at.clone()).collect()
    }

    pub fn is_defined_once(&self, name: &Span) -> bool {
        let symbol = self.defined_at.get(&name.start);
        symbol.is_some_and(|symbol| self.symbols[*symbol].definers.len() == 1)
    }

    /// Edits that each remove a run of the items at `spans`: long runs, then shorter. A name that is
    /// left without a definition takes its users along, unless `stand_in` gives a value for it.
    pub fn removals(
        &self,
        spans: &[Span],
        stand_in: impl Fn(&Span) -> Option<&'static str>,
    ) -> Vec<Vec<Splice>> {
        let items = spans.iter().filter_map(|span| self.holder(span));
        let items: Vec<usize> = items.filter(|item| !self.items[*item].is_needed).collect();
        let runs = super::halvings(items.len(), 1).into_iter();
        runs.filter_map(|run| self.removal(&items[run], &stand_in)).collect()
    }

    fn removal(
        &self,
        run: &[usize],
        stand_in: impl Fn(&Span) -> Option<&'static str>,
    ) -> Option<Vec<Splice>> {
        // Without a limit, a long chain of uses would make the work quadratic.
        let limit = 4 * run.len() + 256;
        let (mut gone, mut splices, mut queue) = (HashSet::new(), Vec::new(), run.to_vec());
        while let Some(item) = queue.pop() {
            if gone.contains(&item) {
                continue;
            }
            let Item { span, is_needed, .. } = &self.items[item];
            if *is_needed || splices.len() > limit {
                return None;
            }
            gone.extend(self.family(item));
            splices.push(delete(span.clone()));
            let defined = self.defines[self.family(item)].iter().flatten();
            for symbol in defined.map(|symbol| &self.symbols[*symbol]) {
                if !symbol.definers.iter().all(|definer| gone.contains(definer)) {
                    continue;
                }
                for (at, holder) in &symbol.uses {
                    match stand_in(at) {
                        Some(value) => splices.push(text::replace(at.clone(), value)),
                        None => queue.push((*holder)?),
                    }
                }
            }
        }
        Some(splices)
    }

    /// Removes the items that nothing uses, and those that only they used.
    pub fn unused(&self) -> Vec<Splice> {
        let mut gone = BTreeSet::new();
        loop {
            let before = gone.len();
            // Users follow what they use, so from the end a whole chain goes in one pass.
            for (index, item) in self.items.iter().enumerate().rev() {
                let is_idle = |symbol: &usize| {
                    let Symbol { uses, is_wanted, .. } = &self.symbols[*symbol];
                    let is_void = |(at, holder): &(Span, Option<usize>)| {
                        covers(&item.span, at) || holder.is_some_and(|at| gone.contains(&at))
                    };
                    !is_wanted && uses.iter().all(is_void)
                };
                let defines = &self.defines[index];
                let may_go = !(item.is_needed || item.has_effect || defines.is_empty());
                if may_go && defines.iter().all(is_idle) {
                    gone.extend(self.family(index));
                }
            }
            if gone.len() == before {
                return gone.iter().map(|item| delete(self.items[*item].span.clone())).collect();
            }
        }
    }
}
