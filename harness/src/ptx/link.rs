//! Gives every variable and function of several modules its address, then has the bodies decoded.

use std::collections::HashMap;

use super::address::{self, LARGEST_VARIABLE, MOST_VARIABLES, Space};
use super::decode::{self, Output};
use super::error::{Error, Flaw};
use super::program::{Code, DYNAMIC_SHARED, Function, Module, Program, Site, Source, Variable};
use super::syntax::{self, Initial, Linkage, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Variable(Space, usize),
    Function(usize),
    /// A texture, or a variable that no module defines.
    Unavailable,
}

impl Symbol {
    pub fn address(self) -> Option<u64> {
        match self {
            Symbol::Variable(space, index) => Some(space.variable(index)),
            Symbol::Function(index) => Some(address::of_function(index)),
            Symbol::Unavailable => None,
        }
    }
}

/// The names that one module can see.
pub type Symbols<'a> = HashMap<&'a str, Symbol>;

/// A module-level declaration or definition.
#[derive(Clone, Copy)]
struct Item<'a> {
    module: usize,
    line: u32,
    name: &'a str,
    linkage: Linkage,
    defined: bool,
    variable: Option<&'a syntax::Variable<'a>>,
    function: Option<&'a syntax::Function<'a>>,
}

fn items<'a>(index: usize, module: &'a syntax::Module<'a>) -> impl Iterator<Item = Item<'a>> {
    let variables = module.variables.iter().map(move |variable| Item {
        module: index,
        line: variable.line,
        name: variable.name,
        linkage: variable.linkage,
        defined: variable.linkage != Linkage::Extern,
        variable: Some(variable),
        function: None,
    });
    variables.chain(module.functions.iter().map(move |function| Item {
        module: index,
        line: function.line,
        name: function.name,
        linkage: function.linkage,
        defined: function.body.is_some(),
        variable: None,
        function: Some(function),
    }))
}

impl<'a> Item<'a> {
    /// Items with equal keys are the same thing.
    fn key(&self) -> (Option<usize>, &'a str) {
        let private = self.linkage == Linkage::Private;
        (private.then_some(self.module), self.name)
    }

    /// Of the items with one key, the strongest counts.
    fn strength(&self) -> u8 {
        u8::from(self.defined) + u8::from(self.defined && self.linkage != Linkage::Weak)
    }
}

pub fn link(sources: &[Source], watches_offsets: bool) -> Result<Program, Error> {
    let modules = sources
        .iter()
        .map(|source| syntax::parse(source.text).map_err(|flaw| flaw.in_module(source.name)))
        .collect::<Result<Vec<_>, _>>()?;
    let blame = |item: &Item, flaw: Flaw| flaw.in_module(sources[item.module].name);
    let all: Vec<Item> = modules.iter().enumerate().flat_map(|(i, m)| items(i, m)).collect();
    let chosen = choose(&all).map_err(|item| {
        let message = format!("`{}` is defined twice", item.name);
        blame(&item, Flaw::new(item.line, message))
    })?;

    let mut output = Output::new(watches_offsets);
    let mut placed = HashMap::new();
    for item in &chosen {
        let symbol = place(&mut output.program, item).map_err(|flaw| blame(item, flaw))?;
        placed.insert(item.key(), symbol);
    }
    let mut symbols = vec![Symbols::new(); modules.len()];
    // Definitions go last, since they decide what a name declared twice in a module means.
    for item in all.iter().filter(|i| !i.defined).chain(all.iter().filter(|i| i.defined)) {
        symbols[item.module].insert(item.name, placed[&item.key()]);
    }
    for ((source, module), symbols) in sources.iter().zip(&modules).zip(&mut symbols) {
        for (alias, function) in &module.aliases {
            symbols.extend(symbols.get(function).map(|&symbol| (*alias, symbol)));
        }
        let files = module.files.iter().map(|(&n, &path)| (n, path.to_owned()));
        output.program.modules.push(Module {
            name: source.name.to_owned(),
            debug: module.debug,
            files: files.collect(),
        });
    }
    for item in &chosen {
        let symbol = placed[&item.key()];
        complete(&mut output, item, symbol, &symbols[item.module])
            .map_err(|flaw| blame(item, flaw))?;
    }
    Ok(output.program)
}

/// The item that counts for each name, or one that is defined twice.
fn choose<'a>(all: &[Item<'a>]) -> Result<Vec<Item<'a>>, Item<'a>> {
    let mut chosen: Vec<Item> = Vec::new();
    let mut positions = HashMap::new();
    for &item in all {
        let position = *positions.entry(item.key()).or_insert(chosen.len());
        match chosen.get_mut(position) {
            None => chosen.push(item),
            Some(rival) if rival.strength() + item.strength() == 4 => return Err(item),
            Some(rival) if rival.strength() < item.strength() => *rival = item,
            Some(_) => {}
        }
    }
    Ok(chosen)
}

fn place(program: &mut Program, item: &Item) -> Result<Symbol, Flaw> {
    if let Some(variable) = item.variable {
        return place_variable(program, variable);
    }
    program.functions.push(Function {
        name: item.name.to_owned(),
        site: Site { module: item.module, line: item.line, source: None },
        code: match item.name {
            "vprintf" => Code::Printf,
            "__assertfail" => Code::AssertFail,
            "malloc" => Code::Malloc,
            "free" => Code::Free,
            _ => Code::Missing,
        },
    });
    Ok(Symbol::Function(program.functions.len() - 1))
}

fn complete(
    output: &mut Output,
    item: &Item,
    symbol: Symbol,
    symbols: &Symbols,
) -> Result<(), Flaw> {
    if let Some(variable) = item.variable {
        initialise(&mut output.program, variable, symbol, symbols)?;
    } else if let (Some(function), Symbol::Function(index), true) =
        (item.function, symbol, item.defined)
    {
        let site = output.program.functions[index].site;
        let body = decode::function(output, symbols, function, site)?;
        output.program.functions[index].code = Code::Body(Box::new(body));
    }
    Ok(())
}

/// Checks the size of a variable that is not global, and describes it.
pub fn describe(variable: &syntax::Variable) -> Result<Variable, Flaw> {
    if variable.storage != Storage::Memory(Space::Global) && variable.bytes() > LARGEST_VARIABLE {
        let message = format!("`{}` is too large for its state space", variable.name);
        return Err(Flaw::new(variable.line, message));
    }
    Ok(Variable::new(variable.name, variable.bytes() as usize))
}

/// Reserves the slot of a variable that outlives calls.
pub fn place_variable(program: &mut Program, variable: &syntax::Variable) -> Result<Symbol, Flaw> {
    let (space, table) = match (variable.storage, variable.linkage) {
        (Storage::Memory(Space::Shared), Linkage::Extern) => {
            return Ok(Symbol::Variable(Space::Shared, DYNAMIC_SHARED));
        }
        (_, Linkage::Extern) => return Ok(Symbol::Unavailable),
        (Storage::Memory(space @ Space::Global), _) => (space, &mut program.globals),
        (Storage::Memory(space @ Space::Const), _) => (space, &mut program.consts),
        (Storage::Memory(space @ Space::Shared), _) => (space, &mut program.shared),
        _ => return Ok(Symbol::Unavailable),
    };
    if space != Space::Global && table.len() == MOST_VARIABLES {
        return Ok(Symbol::Unavailable);
    }
    table.push(describe(variable)?);
    Ok(Symbol::Variable(space, table.len() - 1))
}

pub fn initialise(
    program: &mut Program,
    variable: &syntax::Variable,
    symbol: Symbol,
    symbols: &Symbols,
) -> Result<(), Flaw> {
    let bytes = match symbol {
        Symbol::Variable(Space::Global, index) => &mut program.globals[index].initial,
        Symbol::Variable(Space::Const, index) => &mut program.consts[index].initial,
        _ => return Ok(()),
    };
    let size = variable.ty.bytes();
    for (index, initial) in &variable.initial {
        let value = evaluate(initial, variable, symbols).ok_or_else(|| {
            let message = format!("cannot evaluate element {index} of `{}`", variable.name);
            Flaw::new(variable.line, message)
        })?;
        bytes.resize(*index as usize * size, 0);
        bytes.extend(&u128::from(value).to_le_bytes()[..size]);
    }
    Ok(())
}

fn evaluate(initial: &Initial, variable: &syntax::Variable, symbols: &Symbols) -> Option<u64> {
    match *initial {
        Initial::Literal(literal) => literal.bits(variable.ty),
        Initial::Masked(mask, ref inner) => {
            (evaluate(inner, variable, symbols)? & mask).checked_shr(mask.trailing_zeros())
        }
        Initial::Address { name, offset, generic } => {
            let symbol = *symbols.get(name)?;
            let address = symbol.address()?.wrapping_add(offset);
            Some(match symbol {
                Symbol::Variable(space, _) if generic => space.to_generic(address),
                _ => address,
            })
        }
    }
}
