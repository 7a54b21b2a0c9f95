//! A CPU program that performs a case's launches, from the same source.

use std::path::PathBuf;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use regex::Regex;

use crate::error::Result;
use crate::suite::{Argument, Case, Kernel, Launch};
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
    text.extend(
        dynamic_shared_names(case).iter().map(|name| format!("WARPDIFF_DYNAMIC_SHARED({name});\n")),
    );
    text += &format!("#undef main\n\nint main() {{\n  warpdiff::load({});\n", kernel.buffers.len());
    text.extend(kernel.launches.iter().map(launch));
    super::keep("host.cpp", &(text + "  warpdiff::store();\n}\n"))
}

fn dynamic_shared_names(case: &Case) -> std::collections::BTreeSet<String> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"extern\s+(?:\w+\s+)?__shared__[^;\[]*\b(\w+)\s*\[\s*\]")
            .expect("a valid pattern")
    });
    let texts: Vec<String> =
        case.sources.iter().map(|source| super::text_of(case, source)).collect();
    texts
        .iter()
        .flat_map(|text| DECLARATION.captures_iter(text))
        .map(|found| found[1].to_owned())
        .collect()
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
