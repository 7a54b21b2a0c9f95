//! Writes a case as a file that `case_file` reads back. Pure.

use std::path::{Path, PathBuf};
use std::time::Duration;

use strum::IntoEnumIterator;

use super::{
    Argument, Buffer, Case, Config, Contents, Function, Glob, Kernel, Kind, Launch, Program,
    Reading, STDOUT, Variant,
};
use crate::output::Files;
use crate::text::{join, quote, rows, toml_key};
use crate::value::{Array, FloatMode, ScalarType, Tolerance, Tolerances, Value};

/// A longer array gets a file of its own.
const LONGEST_LIST: usize = 4096;
/// A list with more characters starts on a line of its own.
const WIDEST_LIST: usize = 80;

/// The time limits to write even where they are the defaults, so that no suite's own replace them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Stated {
    pub timeout: bool,
    pub compile_timeout: bool,
}

impl Case {
    pub fn file_name(&self) -> PathBuf {
        format!("{}.toml", self.name).into()
    }

    /// The case file, and the arrays and data that go beside it and the sources. Every answer becomes
    /// an `expect`. References, codegen checks, known bugs, `file_profiles` and projects are left out.
    pub fn to_toml(&self, stated: Stated) -> (String, Files) {
        let mut beside = Files::new();
        let own = match &self.kind {
            Kind::Kernel(kernel) => kernel_keys(self, kernel, &mut beside),
            Kind::Program(how) => {
                beside = data_files(self, how);
                program_keys(how)
            }
        };
        (common_keys(self, stated) + &own, beside)
    }
}

fn string(text: impl ToString) -> String {
    toml::Value::from(text.to_string()).to_string()
}

fn key(name: &str, value: Option<String>) -> String {
    value.map_or(String::new(), |value| format!("{name} = {value}\n"))
}

fn list(name: &str, items: impl IntoIterator<Item: ToString>) -> String {
    let items = join(items.into_iter().map(string));
    key(name, (!items.is_empty()).then(|| format!("[{items}]")))
}

fn switch(name: &str, is_on: bool) -> String {
    key(name, is_on.then(|| "true".to_owned()))
}

fn table(entries: impl IntoIterator<Item = String>) -> Option<String> {
    let entries = join(entries);
    (!entries.is_empty()).then(|| format!("{{ {entries} }}"))
}

fn common_keys(case: &Case, stated: Stated) -> String {
    let seconds = |limit: Duration, default, is_stated: bool| {
        (is_stated || limit != default).then(|| limit.as_secs_f64().to_string())
    };
    let usual = Config::at(&case.folder).compile_timeout;
    let printed = match case.expect.get(STDOUT) {
        Some(Value::Text(text)) => Some(string(text)),
        _ => None,
    };
    [
        key("about", (!case.about.is_empty()).then(|| string(&case.about))),
        list("sources", &case.sources),
        key("flags", (!case.flags.is_empty()).then(|| string(quote(&case.flags)))),
        key("compiler", case.nvrtc.then(|| string("nvrtc"))),
        key("stdout", printed),
        list("ignore", &case.ignore),
        key("tolerance", tolerances(case.tolerances)),
        switch("noisy", case.noisy),
        key("repeat", (case.repeat > 1).then(|| case.repeat.to_string())),
        switch("integers_follow_float_mode", case.integers_follow_float_mode),
        key("verdict", case.verdict.map(string)),
        key("timeout", seconds(case.timeout, case.kind.default_timeout(), stated.timeout)),
        key("compile_timeout", seconds(case.compile_timeout, usual, stated.compile_timeout)),
        key("min_arch", case.min_arch.map(string)),
        switch("needs_gpu", case.needs_gpu),
        list("profiles", &case.profiles),
        list("float_modes", &case.float_modes),
    ]
    .concat()
}

fn tolerances(all: Tolerances) -> Option<String> {
    let limits = |Tolerance { ulp, relative, absolute, norm }| {
        let ulp = ulp.map(|steps| format!("ulp = {}", i64::try_from(steps.0).unwrap_or(i64::MAX)));
        let amounts = [("relative", relative), ("absolute", absolute), ("norm", norm)];
        let amounts =
            amounts.into_iter().filter_map(|(name, it)| Some(format!("{name} = {:?}", it?)));
        table(ulp.into_iter().chain(amounts)).unwrap_or("{}".to_owned())
    };
    if FloatMode::iter().all(|mode| all.for_mode(mode) == all.strict) {
        return all.strict.map(limits);
    }
    table(
        FloatMode::iter()
            .filter_map(|mode| Some(format!("{mode} = {}", limits(all.for_mode(mode)?)))),
    )
}

fn program_keys(how: &Program) -> String {
    let variable =
        |(name, value): (&String, &String)| format!("{} = {}", toml_key(name), string(value));
    let rule = |(glob, reading): &(Glob, Reading)| {
        let rule = match reading {
            Reading::Skip => "compare = false".to_owned(),
            Reading::Raw(ty) => format!("type = \"{ty}\""),
            Reading::Convert(line) => format!("convert = {}", string(line)),
        };
        format!("{} = {{ {rule} }}", string(glob))
    };
    [
        list("args", &how.args),
        key("env", table(how.env.iter().map(variable))),
        list("data", how.data.iter().map(|file| file.path.display())),
        key("exit", (how.exit != 0).then(|| how.exit.to_string())),
        switch("cuda_errors", how.cuda_errors),
        switch("sort_lines", how.sort_lines),
        key("files", table(how.files.iter().map(rule))),
    ]
    .concat()
}

fn data_files(case: &Case, how: &Program) -> Files {
    // A program may name its own source or case file, which are there already.
    let is_there = |path: &Path| {
        path == case.file_name() || case.sources.iter().any(|it| path == Path::new(it))
    };
    let wanted = how.data.iter().filter(|file| !is_there(&file.path));
    wanted
        .map(|file| match &file.contents {
            Some(contents) => (file.path.clone(), contents.to_vec()),
            // A hidden file keeps an empty folder in git, and runs do not get it.
            None => (file.path.join(".keep"), Vec::new()),
        })
        .collect()
}

fn kernel_keys(case: &Case, kernel: &Kernel, arrays: &mut Files) -> String {
    let mut text = match &kernel.function {
        Some(function) => function_keys(function, &kernel.buffers),
        None => kernel.launches.iter().map(|it| launch(it, &kernel.buffers)).collect(),
    };
    text.extend((0..kernel.buffers.len()).map(|index| buffer(case, kernel, index, arrays)));
    text
}

fn function_keys(function: &Function, buffers: &[Buffer]) -> String {
    let (returns, types) = function.types.split_last().expect("a function has a result");
    let parameters = types.iter().zip(buffers).map(|(ty, it)| format!("{ty} {}", it.name));
    let callee = &function.variants[0].callee;
    let (shapes, formulas): (Vec<&Variant>, Vec<_>) =
        function.variants.iter().partition(|it| it.callee == *callee);
    [
        key("function", Some(string(format!("{returns} {callee}({})", join(parameters))))),
        list("variants", shapes.iter().map(|it| it.shape)),
        list("formulas", formulas.iter().map(|it| &it.callee)),
    ]
    .concat()
}

fn launch(launch: &Launch, buffers: &[Buffer]) -> String {
    let sizes = |sizes: [u32; 3]| match sizes {
        [x, 1, 1] => Some(x.to_string()),
        _ => Some(format!("{sizes:?}")),
    };
    let args = join(launch.args.iter().map(|arg| argument(arg, buffers)));
    [
        "\n[[launch]]\n".to_owned(),
        key("kernel", Some(string(&launch.kernel))),
        key("grid", sizes(launch.grid)),
        key("block", sizes(launch.block)),
        key("shared_bytes", (launch.shared_bytes > 0).then(|| launch.shared_bytes.to_string())),
        key("args", (!args.is_empty()).then(|| format!("[{args}]"))),
    ]
    .concat()
}

fn argument(given: &Argument, buffers: &[Buffer]) -> String {
    match given {
        Argument::Buffer(index) => string(&buffers[*index].name),
        Argument::Null => string("null"),
        Argument::Scalar(ty, bits) => format!("{{ {ty} = {} }}", element(*ty, *bits)),
        Argument::Untyped(text) => text.clone(),
        Argument::Bytes(bytes) => format!("{{ bytes = {bytes:?} }}"),
        Argument::Struct(fields) => {
            format!(
                "{{ struct = [{}] }}",
                join(fields.iter().map(|field| argument(field, buffers)))
            )
        }
    }
}

fn buffer(case: &Case, kernel: &Kernel, index: usize, arrays: &mut Files) -> String {
    let buffer = &kernel.buffers[index];
    let ty = buffer.contents.ty();
    // Files are named for the case, since a suite's folder holds many.
    let mut spell = |array: &Array, role: &str| {
        if array.len() <= LONGEST_LIST {
            return elements(array);
        }
        let name = format!("{}-{role}{index}.npy", case.name);
        arrays.push((PathBuf::from(&name), array.to_npy()));
        string(name)
    };
    let expect = match case.expect.get(&buffer.name) {
        Some(Value::Array(answer)) => Some(spell(answer, "expect")),
        _ => None,
    };
    let is_output = expect.is_some() || buffer.contents.given().is_none();
    [
        format!("\n[buffers.{}]\n", toml_key(&buffer.name)),
        key("type", kernel.function.is_none().then(|| string(ty))),
        key("compare", buffer.compare.filter(|&it| !(it && is_output)).map(|it| it.to_string())),
        switch("partial", buffer.partial),
        key("tolerance", tolerances(buffer.tolerances).filter(|_| ty.is_float())),
        match &buffer.contents {
            Contents::Given(values) => {
                let name = if values.len() > LONGEST_LIST { "npy" } else { "values" };
                key(name, Some(spell(values, "input")))
            }
            Contents::Poison { len, .. } => key("len", expect.is_none().then(|| len.to_string())),
        },
        key("expect", expect),
    ]
    .concat()
}

fn elements(array: &Array) -> String {
    let items = || array.iter().map(|bits| element(array.ty(), bits));
    let line = join(items());
    format!("[{}]", if line.len() <= WIDEST_LIST { line } else { rows(items()) })
}

/// A literal that reads back as the same bits.
fn element(ty: ScalarType, bits: u64) -> String {
    match ty.show(bits) {
        text if ty.parse(&text) != Ok(bits) => format!("\"bits:{bits:#x}\""),
        // TOML's integers end where i64 does.
        text if ty == ScalarType::U64 && i64::try_from(bits).is_err() => string(text),
        text => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::digest::Digest;
    use crate::suite::load_cases;

    #[test]
    fn a_written_case_reads_back_the_same() {
        let kernel = r#"sources = ["k.cu"]
            about = "A \"quoted\" word."
            compiler = "nvrtc"
            needs_gpu = true
            timeout = 2.5
            min_arch = "sm_80"
            profiles = ["debug"]
            float_modes = ["strict"]
            defines = ["TEXT=a b,c"]
            buffers.long = { type = "bf16", len = 5000, random = { seed = 1 } }
            buffers.odd = { type = "f32", edges = true, tolerance = { ulp = 2, fast = { norm = 0.5 } } }
            buffers.half = { type = "f16", edges = true, compare = true, tolerance = {} }
            buffers."a\nb" = { type = "f64", values = ["bits:0xfff0000000000001"], expect = [-0.0] }
            buffers.wide = { type = "u64", edges = true, compare = false }
            buffers.out = { type = "bool", expect = [true, false], partial = true }
            [[launch]]
            kernel = "k<float, 4>"
            grid = [2, 1, 3]
            block = 5
            shared_bytes = 8
            args = ["long", "odd", "half", "a\nb", "null", -3, 0.1, { bytes = [1] }, { struct = ["wide", "out", { i8 = -1 }] }]"#;
        let program = r#"sources = ["k.cu"]
            args = ["-n", "a b"]
            env = { SIZE = "4" }
            stdout = "a\n\"b\"\n"
            ignore = ['\d+ ms']
            data = ["k.ptx"]
            repeat = 3
            compile_timeout = 7
            exit = 3
            sort_lines = true
            files = { "*.bin" = { type = "f32" }, "*.log" = { compare = false } }"#;
        let function = r#"sources = ["k.cu"]
            function = "float f(float x, int n)"
            variants = ["inline", "pointer"]
            formulas = ["g"]
            buffers.x.values = [1.5, inf]"#;
        for text in [kernel, program, function] {
            let case = crate::testing::load(text).unwrap();
            let (written, beside) = case.to_toml(Stated::default());
            let folder = tempfile::tempdir().unwrap();
            let texts = [(case.file_name(), written.into()), ("k.cu".into(), Vec::new())];
            for (name, bytes) in beside.into_iter().chain(texts) {
                std::fs::write(folder.path().join(name), bytes).unwrap();
            }
            let read = load_cases(&[folder.path().join("k.toml")], &Config::at(folder.path()));
            let essence = |case| {
                format!(
                    "{:?}",
                    Case {
                        path: String::new(),
                        folder: PathBuf::new(),
                        fingerprint: Digest::of(&0),
                        shallow_fingerprint: None,
                        ..case
                    }
                )
            };
            assert_eq!(essence(read.unwrap().remove(0)), essence(case));
        }
    }
}
