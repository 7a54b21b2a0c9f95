//! Writes a draft as a case file, with the right answer as its `expect`. Pure.

use std::collections::BTreeMap;
use std::time::Duration;

use toml::{Table, Value as Toml};

use super::checks::Proof;
use super::draft::Draft;
use crate::process::quote;
use crate::suite::{
    Argument, Buffer, Case, Config, Contents, Kernel, Kind, Program, Reading, STDOUT,
};
use crate::value::{Array, ScalarType, Tolerance, Tolerances, Value};

/// A longer array gets a file of its own.
const LONGEST_LIST: usize = 4096;

/// The files of long arrays, by name.
type Arrays = Vec<(String, Vec<u8>)>;

/// A table without the keys that have no value, or an empty list or table.
fn table<const N: usize>(entries: [(&str, Option<Toml>); N]) -> Table {
    let is_idle = |value: &Toml| value.as_array().is_some_and(Vec::is_empty);
    let kept = |(key, value): (&str, Option<Toml>)| {
        Some((key.to_owned(), value.filter(|at| !is_idle(at))?))
    };
    entries.into_iter().filter_map(kept).collect()
}

fn list(items: impl IntoIterator<Item: Into<Toml>>) -> Option<Toml> {
    Some(Toml::Array(items.into_iter().map(Into::into).collect()))
}

fn switch(is_on: bool) -> Option<Toml> {
    is_on.then_some(true.into())
}

fn seconds(limit: Duration, default: Duration) -> Option<Toml> {
    (limit != default).then(|| limit.as_secs_f64().into())
}

pub fn write(draft: &Draft, proof: &Proof) -> (String, Arrays) {
    let (case, mut arrays) = (draft.placed("".as_ref()), Arrays::new());
    let answers = answers(&case, proof);
    let has_no_output =
        proof.right.iter().flat_map(|right| right.outputs()).all(BTreeMap::is_empty);
    let only_asserts = has_no_output && case.kernel().is_some() && proof.wrong.is_empty();
    let printed = match answers.get(STDOUT) {
        Some(Value::Text(text)) => Some(text.as_str().into()),
        _ => None,
    };
    // An answer that is written out would otherwise have to match to the bit.
    let text_default = Some(Tolerance::relative_for(ScalarType::F32)).filter(|_| printed.is_some());
    let mut file = table([
        ("about", Some(format!("`{}`, reduced.", case.name).into())),
        ("sources", list(case.sources.clone())),
        ("flags", (!case.flags.is_empty()).then(|| quote(&case.flags).into())),
        ("compiler", case.nvrtc.then(|| "nvrtc".into())),
        ("min_arch", case.min_arch.map(|arch| arch.to_string().into())),
        ("timeout", seconds(case.timeout, case.kind.default_timeout())),
        (
            "compile_timeout",
            seconds(case.compile_timeout, Config::at(&case.folder).compile_timeout),
        ),
        ("verdict", only_asserts.then(|| "pass".into())),
        ("noisy", switch(case.noisy)),
        ("integers_follow_float_mode", switch(case.integers_follow_float_mode)),
        ("ignore", list(case.ignore.iter().map(ToString::to_string))),
        ("tolerance", tolerances(case.tolerances, text_default)),
        ("stdout", printed),
    ]);
    file.extend(match &case.kind {
        Kind::Kernel(kernel) => of_kernel(kernel, &answers, &mut arrays),
        Kind::Program(program) => of_program(program),
    });
    (file.to_string(), arrays)
}

/// The exact outputs of the right run, and what it left alone that the bad build did not.
fn answers(case: &Case, proof: &Proof) -> BTreeMap<String, Value> {
    let Some(outputs) = proof.right.as_ref().and_then(|right| right.outputs()) else {
        return BTreeMap::new();
    };
    let untouched = proof.wrong.iter().filter(|name| !outputs.contains_key(*name)).map(|name| {
        let input = case.input(name).cloned().map(Value::Array);
        (name.clone(), input.unwrap_or(Value::Text(String::new())))
    });
    let exact = outputs.iter().filter(|(_, output)| !output.inexact.contains(&true));
    exact
        .map(|(name, output)| (name.clone(), Value::clone(&output.value)))
        .chain(untouched)
        .collect()
}

fn tolerances(stated: Tolerances, default: Option<Tolerance>) -> Option<Toml> {
    let limits = |Tolerance { ulp, relative, absolute, norm }| {
        let ulp = ulp.map(|steps| i64::try_from(steps.0).unwrap_or(i64::MAX).into());
        let [relative, absolute, norm] = [relative, absolute, norm].map(|at| at.map(Toml::from));
        table([("ulp", ulp), ("relative", relative), ("absolute", absolute), ("norm", norm)]).into()
    };
    let modes =
        [stated.strict, stated.contracted, stated.fast].map(|own| own.or(default).map(limits));
    match modes {
        [strict, contracted, fast] if strict == contracted && strict == fast => strict,
        [strict, contracted, fast] => {
            Some(table([("strict", strict), ("contracted", contracted), ("fast", fast)]).into())
        }
    }
}

fn element(ty: ScalarType, bits: u64) -> Toml {
    match ty.show(bits) {
        _ if ty.is_nan(bits) => format!("bits:{bits:#x}").into(),
        text if ty.is_float() => text.parse::<f64>().map_or_else(|_| text.into(), Toml::from),
        text => text.parse::<i64>().map_or_else(|_| text.into(), Toml::from),
    }
}

fn elements(array: &Array, name: String, arrays: &mut Arrays) -> Toml {
    if array.len() <= LONGEST_LIST {
        return Toml::Array(array.iter().map(|bits| element(array.ty(), bits)).collect());
    }
    arrays.push((name.clone(), array.to_npy()));
    name.into()
}

fn argument(argument: &Argument, buffers: &[Buffer]) -> Toml {
    let typed = |key: &str, value| Toml::Table(Table::from_iter([(key.to_owned(), value)]));
    match argument {
        Argument::Buffer(index) => buffers[*index].name.as_str().into(),
        Argument::Null => "null".into(),
        Argument::Scalar(ty, bits) => typed(&ty.to_string(), element(*ty, *bits)),
        // Only a u64 is past what TOML's integers hold.
        Argument::Untyped(text) => {
            text.parse().unwrap_or_else(|_| typed("u64", text.as_str().into()))
        }
        Argument::Bytes(bytes) => typed("bytes", bytes.clone().into()),
        Argument::Struct(fields) => {
            let fields = fields.iter().map(|field| self::argument(field, buffers));
            typed("struct", Toml::Array(fields.collect()))
        }
    }
}

fn of_kernel(kernel: &Kernel, answers: &BTreeMap<String, Value>, arrays: &mut Arrays) -> Table {
    let sizes =
        |sizes: [u32; 3]| if sizes[1..] == [1, 1] { Some(sizes[0].into()) } else { list(sizes) };
    let launches = kernel.launches.iter().map(|launch| {
        table([
            ("kernel", Some(launch.kernel.as_str().into())),
            ("grid", sizes(launch.grid)),
            ("block", sizes(launch.block)),
            ("shared_bytes", (launch.shared_bytes > 0).then(|| launch.shared_bytes.into())),
            ("args", list(launch.args.iter().map(|arg| argument(arg, &kernel.buffers)))),
        ])
    });
    let mut buffers = Table::new();
    for (index, buffer) in kernel.buffers.iter().enumerate() {
        let ty = buffer.contents.ty();
        let mut array = |array, role| elements(array, format!("{role}{index}.npy"), arrays);
        let expect = match answers.get(&buffer.name) {
            Some(Value::Array(answer)) => Some(array(answer, "expect")),
            _ => None,
        };
        let contents = match &buffer.contents {
            Contents::Given(values) => match array(values, "input") {
                file @ Toml::String(_) => ("npy", Some(file)),
                values => ("values", Some(values)),
            },
            Contents::Poison { len, .. } => ("len", expect.is_none().then(|| (*len as i64).into())),
        };
        let default = expect.as_ref().map(|_| Tolerance::relative_for(ty));
        let keys = table([
            ("type", Some(ty.to_string().into())),
            contents,
            ("expect", expect),
            ("partial", switch(buffer.partial)),
            ("compare", buffer.compare.filter(|compare| !compare).map(Toml::from)),
            ("tolerance", tolerances(buffer.tolerances, default).filter(|_| ty.is_float())),
        ]);
        buffers.insert(buffer.name.clone(), keys.into());
    }
    table([("launch", list(launches)), ("buffers", (!buffers.is_empty()).then(|| buffers.into()))])
}

fn of_program(program: &Program) -> Table {
    let rule = |reading: &Reading| match reading {
        Reading::Raw(ty) => table([("type", Some(ty.to_string().into()))]),
        Reading::Convert(command) => table([("convert", Some(command.as_str().into()))]),
        Reading::Skip => table([("compare", Some(false.into()))]),
    };
    let files: Table = program
        .files
        .iter()
        .map(|(glob, reading)| (glob.to_string(), rule(reading).into()))
        .collect();
    table([
        ("args", list(program.args.clone())),
        ("data", list(program.data.iter().map(|data| data.path.display().to_string()))),
        ("exit", (program.exit != 0).then(|| program.exit.into())),
        ("cuda_errors", switch(program.cuda_errors)),
        ("sort_lines", switch(program.sort_lines)),
        ("env", (!program.env.is_empty()).then(|| program.env.clone().into())),
        ("files", (!files.is_empty()).then(|| files.into())),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reduce::symptom::Symptom;
    use crate::suite::{Verdict, load_cases};

    #[test]
    fn a_written_case_reads_back_the_same() {
        let kernel = r#"sources = ["k.cu"]
            defines = ["TEXT=a b,c"]
            buffers.long = { type = "bf16", len = 5000, random = { seed = 1 } }
            buffers.odd = { type = "f32", edges = true, tolerance = { ulp = 2, fast = { norm = 0.5 } } }
            buffers.half = { type = "f16", edges = true }
            buffers.wide = { type = "u64", edges = true, compare = false }
            buffers.out = { type = "bool", len = 3, partial = true }
            [[launch]]
            kernel = "k<float, 4>"
            grid = [2, 1, 3]
            block = 5
            shared_bytes = 8
            args = ["long", "odd", "half", "null", -3, 0.1, { bytes = [1] }, { struct = ["wide", "out", { i8 = -1 }] }]"#;
        let program = r#"sources = ["k.cu"]
            args = ["-n", "a b"]
            env = { SIZE = "4" }
            exit = 3
            sort_lines = true
            files = { "*.bin" = { type = "f32" }, "*.log" = { compare = false } }"#;
        for text in [kernel, program] {
            let case = Case { sources: Vec::new(), ..crate::testing::load(text).unwrap() };
            let draft = Draft { case: case.into(), ..Draft::of("k.cu", "") };
            let proof = Proof {
                symptom: Symptom::of_run(Verdict::Fault, ""),
                reason: String::new(),
                right: None,
                wrong: Vec::new(),
                is_exact: true,
                took: Default::default(),
            };
            let (written, arrays) = write(&draft, &proof);
            let folder = tempfile::tempdir().unwrap();
            let texts = [("k.toml".to_owned(), written.into()), ("k.cu".to_owned(), Vec::new())];
            for (name, bytes) in arrays.into_iter().chain(texts) {
                std::fs::write(folder.path().join(name), bytes).unwrap();
            }
            let read = load_cases(&[folder.path().join("k.toml")], &Config::at(folder.path()));
            let essence = |case: &Case| format!("{:?}", (&case.kind, &case.flags, case.timeout));
            assert_eq!(essence(&read.unwrap()[0]), essence(&draft.case));
        }
    }
}
