//! A CPU program that performs a case's launches, from the same source.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use regex::Regex;

use crate::error::Result;
use crate::suite::{Argument, Case, Kernel, Launch};
use crate::text::{COMMENT_OR_STRING, pattern};
use crate::value::ScalarType;

/// Headers that stand in for CUDA's on the CPU.
static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/harness/src/generate/include");

/// Writes the headers out, and returns their folder.
pub fn host_headers() -> Result<PathBuf> {
    crate::files::unpack(&[("", &HEADERS)], &super::folder()?)
}

/// Writes the program, and returns its path.
pub fn host_program(case: &Case, kernel: &Kernel) -> Result<String> {
    let mut text =
        "// Written by warpdiff: a case's launches on the CPU.\n#include <warpdiff/host.h>\n\n#define main warpdiff_unused_main\n"
            .to_owned();
    text += &match &kernel.function {
        Some(function) => {
            let inline = crate::suite::Variant {
                shape: crate::suite::Shape::Inline,
                ..function.variants[0].clone()
            };
            super::function::files(case, function, &inline).remove(0).1
        }
        None => super::includes(case),
    };
    let sources: Vec<_> = case.sources.iter().map(|source| super::text_of(case, source)).collect();
    text += &dynamic_shared(&sources);
    text += &format!("#undef main\n\nint main() {{\n  warpdiff::load({});\n", kernel.buffers.len());
    text.extend(kernel.launches.iter().map(launch));
    super::keep("host.cpp", &(text + "  warpdiff::store();\n}\n"))
}

const DYNAMIC_SHARED: &str = r"extern\s+(?:\w+\s+)?__shared__[^;\[]*\b(?<array>\w+)\s*\[\s*\]";
/// What the linker calls an unnamed namespace.
const UNNAMED: &str = "_GLOBAL__N_1";

/// Lines that give each `extern __shared__` array its storage.
fn dynamic_shared(sources: &[String]) -> String {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| pattern(DYNAMIC_SHARED));
    // Under `extern "C"` the plain name is the symbol even in a namespace, so it is always given.
    let plain = sources.iter().flat_map(|text| DECLARATION.captures_iter(text));
    let mut symbols: BTreeSet<String> = plain.map(|found| found["array"].to_owned()).collect();
    symbols.extend(sources.iter().flat_map(|text| namespaced_arrays(text)));
    let mut lines: String =
        symbols.iter().map(|name| format!("WARPDIFF_DYNAMIC_SHARED({name});\n")).collect();
    if symbols.iter().any(|symbol| symbol.contains(UNNAMED)) {
        // For such an array GCC calls the file's initialiser of thread-locals, so there must be one.
        lines += "thread_local void* warpdiff_initialised = [] { void* volatile none{}; return none; }();\n";
    }
    lines
}

/// The mangled names of the arrays that are declared in a namespace. One in a function or a method
/// belongs to the namespace around it.
fn namespaced_arrays(source: &str) -> Vec<String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let namespace = r"\bnamespace\b(?<path>[\w\s:]*)\{";
        pattern(&format!("{COMMENT_OR_STRING}|{namespace}|[{{}}]|{DYNAMIC_SHARED}"))
    });
    let mangled = |name: &str| format!("{}{name}", name.len());
    // Each open brace adds its part of a name, which is empty unless it opens a namespace.
    let (mut scopes, mut symbols) = (Vec::<String>::new(), Vec::new());
    for found in TOKEN.captures_iter(&super::headers::without_comments(source)) {
        match (&found[0], found.name("path"), found.name("array")) {
            ("{", ..) => scopes.push(String::new()),
            ("}", ..) => drop(scopes.pop()),
            (_, Some(path), _) => {
                // The last word, since `inline` may come before it.
                let names = path.as_str().split("::").map(|part| part.split_whitespace().last());
                scopes.push(names.map(|name| mangled(name.unwrap_or(UNNAMED))).collect());
            }
            (_, _, Some(array)) if scopes.iter().any(|scope| !scope.is_empty()) => {
                symbols.push(format!("_ZN{}{}E", scopes.concat(), mangled(array.as_str())));
            }
            _ => {}
        }
    }
    symbols
}

fn launch(launch: &Launch) -> String {
    let dim = |[x, y, z]: [u32; 3]| format!("{{{x}, {y}, {z}}}");
    let args: Vec<String> = launch.args.iter().map(argument).collect();
    format!(
        "  warpdiff::launch({}, {}, {}, {{{}}});\n",
        launch.kernel,
        dim(launch.grid),
        dim(launch.block),
        args.join(", ")
    )
}

fn argument(argument: &Argument) -> String {
    if let Argument::Untyped(text) = argument {
        // Only the compiler knows the parameter's type, so the text is read as each that it could be.
        let integer = ScalarType::I64.parse(text).or(ScalarType::U64.parse(text));
        let [single, double] =
            [ScalarType::F32, ScalarType::F64].map(|ty| ty.parse(text).unwrap_or(0));
        return format!("warpdiff::number({:#x}, {single:#x}, {double:#x})", integer.unwrap_or(0));
    }
    let layout = argument.lay_out();
    let join = |items: Vec<String>| items.join(", ");
    let bytes = join(layout.bytes.iter().map(u8::to_string).collect());
    let pointers = join(
        layout.pointers.iter().map(|(offset, buffer)| format!("{{{offset}, {buffer}}}")).collect(),
    );
    format!("warpdiff::bytes({{{bytes}}}, {{{pointers}}})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_outside_every_namespace_has_only_its_plain_name() {
        let source = r#"namespace a { char open = '{'; auto text = "{"; } // namespace b {
            using namespace a;
            __global__ void k() { extern __shared__ int cells[]; }"#;
        assert_eq!(dynamic_shared(&[source.to_owned()]), "WARPDIFF_DYNAMIC_SHARED(cells);\n");
    }
}
