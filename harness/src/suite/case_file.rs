//! Reads a case file.

use std::collections::BTreeMap;
use std::path::Path;

use super::config::read_flags;
use super::reader::{File, Node, Table};
use super::{Buffer, Case, Config, Flags, Kernel, Kind, Launch, Profile, Program, STDOUT, Verdict};
use super::{
    Codegen, HOST, argument, buffer, check_nvcc_path, codegen, fingerprint, function, known_bug,
    program, project, reader,
};
use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::value::Value;

const COMMON_KEYS: &[&str] = &[
    "about",
    "sources",
    "flags",
    "include",
    "defines",
    "launch",
    "function",
    "stdout",
    "ignore",
    "tolerance",
    "noisy",
    "repeat",
    "integers_follow_float_mode",
    "verdict",
    "known_bug",
    "timeout",
    "compile_timeout",
    "min_arch",
    "profiles",
    "float_modes",
];
const KERNEL_KEYS: &[&str] = &["buffers", "reference", "codegen", "compiler", "needs_gpu"];
const FUNCTION_KEYS: &[&str] = &["variants", "formulas"];
const PROGRAM_KEYS: &[&str] = &[
    "args",
    "env",
    "data",
    "libraries",
    "exit",
    "cuda_errors",
    "sort_lines",
    "files",
    "file_profiles",
];

pub(super) fn load(name: &str, path: &Path, config: &Config) -> Result<Case> {
    // No command that is printed for it could be pasted.
    if name.contains(char::is_control) {
        return Err(Error::Input(format!("the name {name:?} has a control character; rename it")));
    }
    let file = File::open(path)?;
    let folder = files::folder_of(path).canonicalize().bad_input(path)?;
    file.read(
        &[COMMON_KEYS, KERNEL_KEYS, FUNCTION_KEYS, PROGRAM_KEYS, project::KEYS].concat(),
        |table| {
            let root =
                table.optional("project", |node| node.check(node.path()?.1.canonicalize()))?;
            let folder = root.unwrap_or(folder);
            check_nvcc_path(&folder).map_err(Error::Input)?;
            let mut expect = BTreeMap::new();
            expect.extend(
                table
                    .optional("stdout", Node::string)?
                    .map(|text| (STDOUT.to_owned(), Value::Text(text))),
            );
            let kind = read_kind(table, &folder, config, &mut expect)?;
            let sources = read_sources(table, &kind)?;
            let (flags, data) = (read_case_flags(table)?, digest_data(table, &kind)?);
            let timeout = table.optional("timeout", Node::seconds)?.or(config.timeout);
            let (fingerprint, shallow_fingerprint) =
                fingerprint::of(&file.text, &folder, &sources, &flags, data)?;
            let mut case = Case {
                name: name.to_owned(),
                path: super::path_within(&config.cases, path),
                about: table.optional("about", Node::string)?.unwrap_or_default(),
                fingerprint,
                shallow_fingerprint,
                flags,
                expect,
                tolerances: table
                    .optional("tolerance", buffer::read_tolerances)?
                    .unwrap_or_default(),
                ignore: table.list("ignore", Node::parsed)?,
                noisy: table.flag("noisy")? || table.get("repeat").is_some(),
                repeat: table
                    .optional("repeat", |node| node.check(reader::repeats(node.literal()?)))?
                    .unwrap_or(1),
                nvrtc: table.optional("compiler", read_compiler)?.unwrap_or(false),
                integers_follow_float_mode: table.flag("integers_follow_float_mode")?,
                verdict: table.optional("verdict", read_verdict)?,
                known_bugs: table.list("known_bug", |node| known_bug::read(node, config))?,
                timeout: timeout.unwrap_or(kind.default_timeout()),
                compile_timeout: table
                    .optional("compile_timeout", Node::seconds)?
                    .unwrap_or(kind.compile_timeout(config.compile_timeout)),
                min_arch: table.optional("min_arch", Node::parsed)?,
                needs_gpu: table.flag("needs_gpu")?,
                profiles: read_profiles(table, config)?,
                float_modes: table.list("float_modes", Node::one_of)?,
                reference: None,
                computed: Vec::new(),
                codegen: Vec::new(),
                folder: folder.clone(),
                sources,
                kind,
            };
            read_checks(table, &mut case, config)?;
            Ok(case)
        },
    )
}

fn read_kind(
    table: &Table,
    folder: &Path,
    config: &Config,
    expect: &mut BTreeMap<String, Value>,
) -> Result<Kind> {
    if table.get("function").is_some() {
        table.forbid(
            &[PROGRAM_KEYS, project::KEYS, &["launch"]].concat(),
            "is not for a case that has a `function`",
        )?;
        return function::read(table, expect).map(Kind::Kernel);
    }
    table.forbid(FUNCTION_KEYS, "needs a `function`")?;
    match table.get("launch") {
        Some(_) => read_kernel(table, expect).map(Kind::Kernel),
        None => read_program(table, folder, config).map(Kind::Program),
    }
}

pub(super) fn read_profiles(table: &Table, config: &Config) -> Result<Vec<String>> {
    table.list("profiles", |node| {
        Ok(node.check(Profile::find(node.literal()?, &config.known_profiles))?.name.clone())
    })
}

/// Adds the reference and the codegen checks, which depend on the rest of the case.
fn read_checks(table: &Table, case: &mut Case, config: &Config) -> Result<()> {
    let Kind::Kernel(kernel) = &case.kind else { return Ok(()) };
    let shapes = kernel.function.iter().flat_map(|function| &function.variants);
    case.codegen = shapes.filter_map(|variant| Codegen::for_shape(variant.shape)).collect();
    case.codegen.extend(table.list("codegen", |node| codegen::read(node, kernel, config))?);
    let Some(node) = table.get("reference") else { return Ok(()) };
    if node.literal()? != HOST {
        let answers = function::read_reference(node, kernel)?;
        case.add_computed(function::RESULT.to_owned(), answers);
    } else if case.sources.iter().any(|source| source.ends_with(".ptx")) {
        return Err(node.error("PTX cannot be compiled for the CPU"));
    }
    case.reference = Some(node.string()?);
    Ok(())
}

/// A program's data files, or the `.npy` files that a kernel's buffers name.
fn digest_data(table: &Table, kind: &Kind) -> Result<Vec<Digest>> {
    if let Kind::Program(program) = kind {
        let contents = program.data.iter().filter_map(|file| file.contents.as_ref());
        return Ok(contents.map(|bytes| fingerprint::of_text(bytes.to_vec())).collect());
    }
    let mut digests = Vec::new();
    for (_, node) in table.named("buffers")? {
        for (_, node) in node.entries()?.into_iter().filter(buffer::names_file) {
            digests.push(node.check(Digest::of_file(&node.path()?.1))?);
        }
    }
    Ok(digests)
}

fn read_sources(table: &Table, kind: &Kind) -> Result<Vec<String>> {
    let endings = match kind {
        Kind::Kernel(Kernel { function: Some(_), .. }) => &["cu", "cuh", "h", "hpp"],
        Kind::Kernel(_) => &["cu", "ptx"][..],
        Kind::Program(_) => program::SOURCE_ENDINGS,
    };
    let sources =
        table.list("sources", |node| node.check(source_name(&node.path()?.0, endings)))?;
    // A function of CUDA's own needs none.
    if sources.is_empty() && table.get("function").or(table.get("run")).is_none() {
        return Err(table.need("sources")?.error("a case needs at least one source"));
    }
    Ok(sources)
}

/// A source's path as a compiler can safely be given it.
pub(super) fn source_name(path: &Path, endings: &[&str]) -> Result<String, String> {
    let name = check_nvcc_path(path)?;
    if !files::has_ending(path, endings) {
        return Err(format!("{name} does not end in .{}", endings.join(" or .")));
    }
    Ok(if name.starts_with('-') { format!("./{name}") } else { name.to_owned() })
}

fn read_case_flags(table: &Table) -> Result<Vec<String>> {
    let checked = |node: Node, flags: Vec<String>| {
        node.check(Flags::new(&flags).check_for_case()).map(|()| flags)
    };
    let one = |node: Node, flag: Result<String, String>| checked(node, vec![node.check(flag)?]);
    let flags = [
        table.list("include", |node| one(node, program::include_flag(&node.path()?.0)))?,
        table.list("defines", |node| one(node, Ok(program::define_flag(&node.string()?))))?,
        table.optional("flags", |node| checked(node, read_flags(node)?))?.into_iter().collect(),
        table.list("libraries", |node| one(node, Ok(format!("-l{}", node.string()?))))?,
    ];
    Ok(flags.concat().concat())
}

/// Whether it is NVRTC.
fn read_compiler(node: Node) -> Result<bool> {
    match node.literal()? {
        name @ ("nvcc" | "nvrtc") => Ok(name == "nvrtc"),
        name => Err(node.error(reader::unknown("compiler", name, ["nvcc", "nvrtc"].into_iter()))),
    }
}

fn read_verdict(node: Node) -> Result<Verdict> {
    match node.one_of()? {
        verdict if verdict == Verdict::Pass || Verdict::is_symptom(verdict) => Ok(verdict),
        verdict => Err(node.error(format!("a case cannot expect `{verdict}`"))),
    }
}

fn read_program(table: &Table, folder: &Path, config: &Config) -> Result<Program> {
    table.forbid(
        KERNEL_KEYS,
        "needs a [[launch]] or a `function`; a case with neither is a program",
    )?;
    let mut data = program::Data::new(folder);
    let project = project::read(table, folder)?;
    if project.is_none() {
        table.list("data", |node| node.check(data.add(&node.path()?.0)))?;
    }
    let variable = |(name, node): (&str, Node)| Ok((name.to_owned(), node.literal()?.to_owned()));
    Ok(Program {
        args: table.list("args", |node| Ok(node.literal()?.to_owned()))?,
        env: table.named("env")?.into_iter().map(variable).collect::<Result<_>>()?,
        data: data.into_files(),
        exit: table.optional("exit", Node::integer::<u8>)?.unwrap_or(0).into(),
        cuda_errors: table.flag("cuda_errors")?,
        sort_lines: table.flag("sort_lines")?,
        files: project::read_file_rules(table)?,
        pinned: project::read_pins(table, config)?,
        project,
    })
}

fn read_kernel(table: &Table, expect: &mut BTreeMap<String, Value>) -> Result<Kernel> {
    table.forbid(
        &[PROGRAM_KEYS, project::KEYS].concat(),
        "is for programs, and this case has a [[launch]]",
    )?;
    let nodes = table.named("buffers")?;
    let mut buffers = Vec::new();
    for (buffer, answer) in buffer::read_all(&nodes)? {
        expect.extend(answer.map(|values| (buffer.name.clone(), Value::Array(values))));
        buffers.push(buffer);
    }
    let launches = table.list("launch", |node| read_launch(node, &buffers))?;
    if launches.is_empty() {
        return Err(table.need("launch")?.error("a kernel case needs at least one launch"));
    }
    let is_used =
        |index| launches.iter().flat_map(|launch| &launch.args).any(|arg| arg.uses(index));
    match (0..buffers.len()).find(|&index| !is_used(index)) {
        Some(index) => {
            Err(nodes[index].1.error(format!("no launch has `{}` in its `args`", nodes[index].0)))
        }
        None => Ok(Kernel { launches, buffers, function: None }),
    }
}

fn read_launch(node: Node, buffers: &[Buffer]) -> Result<Launch> {
    let table = node.table(&["kernel", "grid", "block", "shared_bytes", "args"])?;
    // The limits of every architecture since sm_50.
    let grid = read_dimensions(table.need("grid")?, [i32::MAX as u32, 65_535, 65_535])?;
    let block = read_dimensions(table.need("block")?, [1024, 1024, 64])?;
    if block.iter().product::<u32>() > 1024 {
        return Err(table.need("block")?.error("a block holds at most 1024 threads"));
    }
    Ok(Launch {
        kernel: table.need("kernel")?.string()?,
        grid,
        block,
        shared_bytes: table.optional("shared_bytes", Node::integer)?.unwrap_or(0),
        args: table.list("args", |node| argument::read(node, buffers))?,
    })
}

fn read_dimensions(node: Node, limits: [u32; 3]) -> Result<[u32; 3]> {
    let items = node.items();
    if !(1..=3).contains(&items.len()) {
        return Err(node.error("expected one to three sizes"));
    }
    let mut sizes = [1; 3];
    for (axis, item) in items.into_iter().enumerate() {
        sizes[axis] = item.integer()?;
        if !(1..=limits[axis]).contains(&sizes[axis]) {
            return Err(item.error(format!("this size must be from 1 to {}", limits[axis])));
        }
    }
    Ok(sizes)
}
