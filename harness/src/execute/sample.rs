//! Evaluates one function of the maths library by itself, out of a debug build's PTX.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;

use crate::build::Image;
use crate::ptx;
use crate::value::{Array, ScalarType, inputs};

const SAMPLES: usize = 4096;

/// Under `-G` each is a function of its own, and unlike a user's it is neither visible nor mangled.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)^\.func\s+\(\.param \.b(32|64) func_retval0\)\s+([a-z]\w*)\(([^)]*)\)\s*\{";
    crate::text::pattern(pattern)
});

/// The names of the library functions that a debug build calls.
pub fn library_functions(image: &Image) -> Vec<String> {
    let mut names = Vec::new();
    for (_, text) in &image.ptx {
        names.extend(
            DEFINITION
                .captures_iter(&String::from_utf8_lossy(text))
                .map(|found| found[2].to_owned()),
        );
    }
    names.sort();
    names.dedup();
    names
}

/// Its results on seeded arguments, each of the result's own type. None if it cannot be called so.
pub fn sample_function(image: &Image, name: &str) -> Option<Array> {
    let texts: Vec<_> = image.ptx.iter().map(|(_, text)| String::from_utf8_lossy(text)).collect();
    let (module, found) = texts.iter().enumerate().find_map(|(module, text)| {
        Some((module, DEFINITION.captures_iter(text).find(|found| &found[2] == name)?))
    })?;
    let (bits, count) = (&found[1], found[3].matches(".param").count());
    if count == 0 || found[3].matches(&format!(".b{bits} ")).count() != count {
        return None;
    }
    let ty = if bits == "32" { ScalarType::F32 } else { ScalarType::F64 };
    let caller = format!("{}\n{}", texts[module], entry(name, ty.size(), count));
    let mut sources: Vec<_> =
        image.ptx.iter().zip(&texts).map(|((name, _), text)| ptx::Source { name, text }).collect();
    sources[module].text = &caller;
    let program = ptx::Program::link(&sources).ok()?;

    let mut device = ptx::Device::new(&program);
    device.may_fuse(false);
    let given = device.alloc("arguments", arguments(ty, count).bytes(), true);
    let results = device.alloc("results", &vec![0; SAMPLES * ty.size()], true);
    let launch = ptx::Launch {
        kernel: "warpdiff_sample",
        grid: [SAMPLES as u32, 1, 1],
        block: [1; 3],
        shared_bytes: 0,
        params: &[given, results].map(|address| address.to_le_bytes().to_vec()),
        deadline: Instant::now() + Duration::from_secs(5),
    };
    device.launch(&launch).ok()?;
    Some(Array::from_bytes(ty, device.read(results).bytes))
}

/// Of either sign, and from a few thousandths to a few hundred in size.
fn arguments(ty: ScalarType, count: usize) -> Array {
    let random = inputs::random(ScalarType::F64, SAMPLES * count, 1, Some(("-1", "1")))
        .expect("valid bounds");
    let scaled = random
        .iter()
        .enumerate()
        .map(|(index, bits)| f64::from_bits(bits) * 2f64.powi((index % 13) as i32 - 4));
    Array::from_bits(
        ty,
        scaled
            .map(|x| if ty == ScalarType::F32 { (x as f32).to_bits().into() } else { x.to_bits() }),
    )
}

/// A kernel in which each block calls the function once.
fn entry(name: &str, size: usize, count: usize) -> String {
    let (ty, stride) = (format!("b{}", size * 8), size * count);
    let names: Vec<String> = (0..count).map(|index| format!("argument{index}")).collect();
    let pass = |(index, name): (usize, &String)| {
        format!(
            ".param .{ty} {name}; ld.{ty} value, [from+{}]; st.param.{ty} [{name}], value;\n",
            index * size
        )
    };
    let (passed, names) =
        (names.iter().enumerate().map(pass).collect::<String>(), names.join(", "));
    format!(
        ".visible .entry warpdiff_sample(.param .u64 given, .param .u64 results) {{
          .reg .b32 index; .reg .b64 from, to; .reg .{ty} value;
          mov.u32 index, %ctaid.x;
          ld.param.u64 from, [given]; mad.wide.u32 from, index, {stride}, from;
          ld.param.u64 to, [results]; mad.wide.u32 to, index, {size}, to;
          {{ {passed} .param .{ty} result;
            call (result), {name}, ({names});
            ld.param.{ty} value, [result]; }}
          st.{ty} [to], value;
          ret;
        }}"
    )
}
