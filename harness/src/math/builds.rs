//! Builds the functions under test, many to a file, and the judges that filter their results.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bounds::Mode;
use super::catalogue::{self, Function};
use super::snapshot::Snapshot;
use crate::build::{Failure, Image, Product};
use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::matrix::{Choices, Engine, Setting, read_pack, write_pack};
use crate::plan::{self, Axes, Cell, Slot};
use crate::suite::{Arch, BASE, Case, Config, Flags, Profile, Verdict};
use crate::value::ScalarType;
use crate::{files, generate};

const APPLY: &str = include_str!("kernels/apply.cuh");
const JUDGE: &str = include_str!("kernels/judge.cuh");
const MAGIC: &str = "warpdiff math pack ";

/// Enough to outweigh the parsing of headers, and few enough that one release keeps many cores busy.
const FUNCTIONS_IN_A_FILE: usize = 32;
const JUDGES_IN_A_FILE: usize = 6;

/// All that a run needs, and so also a pack.
#[derive(Serialize, Deserialize)]
pub struct Builds {
    /// Of the kernels' source, whose arguments and layouts the host must agree with.
    protocol: Digest,
    pub functions: Vec<Function>,
    /// By architecture, profile and release.
    pub(super) columns: Vec<Column>,
    /// One for each architecture.
    judges: Vec<Column>,
    pub(super) snapshot: Snapshot,
}

/// What one release, profile and architecture made.
#[derive(Serialize, Deserialize)]
pub(super) struct Column {
    pub cell: Cell,
    pub mode: Mode,
    /// The kernels of each file, and its code.
    parts: Vec<(Vec<String>, Result<Image, Failure>)>,
}

/// A kernel's name, and the line that defines it.
type Line = (String, String);

fn protocol() -> Digest {
    Digest::of(&(APPLY, JUDGE))
}

fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl Function {
    pub(super) fn kernel(&self) -> String {
        format!("warpdiff_apply_{}", identifier(&self.name))
    }

    pub(super) fn judge(&self) -> String {
        format!("warpdiff_judge_{}_{}", identifier(self.formula().name), self.rounding)
    }

    fn kernel_line(&self) -> Line {
        let types = match self.ty {
            ScalarType::F16 => "__half, unsigned short",
            ScalarType::Bf16 => "__nv_bfloat16, unsigned short",
            ScalarType::F32 => "float, unsigned",
            _ => "double, unsigned long long",
        };
        let (kernel, arity, code) = (self.kernel(), self.arity(), &self.code);
        (kernel.clone(), format!("WARPDIFF_APPLY({kernel}, {types}, {arity}, {code})\n"))
    }

    fn judge_line(&self) -> Line {
        let (kernel, rounding, code) = (self.judge(), self.rounding, self.formula().code(""));
        (kernel.clone(), format!("WARPDIFF_JUDGE({kernel}, __double2float_{rounding}, {code})\n"))
    }

    fn preamble(&self) -> String {
        let header = match self.ty {
            ScalarType::F16 => "#include <cuda_fp16.h>\n",
            ScalarType::Bf16 => "#include <cuda_bf16.h>\n",
            _ => "",
        };
        let own = self.own.iter().map(|own| format!("#include \"{}\"\n", own.source.display()));
        header.to_owned() + &own.collect::<String>() + APPLY
    }
}

impl Column {
    pub fn image(&self, kernel: &str) -> Result<&Image, Failure> {
        let part = self.parts.iter().find(|(kernels, _)| kernels.iter().any(|it| it == kernel));
        let missing = || Failure::new(Verdict::Skipped, "this was not built");
        part.ok_or_else(missing)?.1.as_ref().map_err(Failure::clone)
    }

    /// `files` holds each file's preamble and lines.
    fn build(
        engine: &Engine,
        (slot, profile, arch): (&Slot, &Profile, Arch),
        files: Vec<(String, &[Line])>,
        case: &Case,
    ) -> Result<Column> {
        let setting = Setting::new(slot.release, profile, arch);
        let part = |(preamble, lines): (String, &[Line])| {
            let (kernels, lines): (Vec<String>, String) = lines.iter().cloned().unzip();
            let sources = vec![generate::keep("math.cu", &(preamble + &lines))?];
            let built = engine.build_one(&Case { sources, ..case.clone() }, slot, &setting)?;
            let image = built.build.product.map(|product| match product {
                Product::Kernel(image) => image,
                _ => unreachable!("a case's kind decides its product"),
            });
            Ok((kernels, image))
        };
        let parts = files.into_par_iter().with_max_len(1).map(part).collect::<Result<_>>()?;
        let (cell, recipe) = plan::plan_cell(case, BASE, slot, profile, (arch, true));
        let flags = recipe.map_or_else(|_| Flags::new(&profile.flags), |recipe| recipe.flags);
        Ok(Column { cell, mode: Mode::of(&flags), parts })
    }
}

impl Builds {
    /// `flags` go with every profile. Judges are built for the architectures in `swept`.
    pub fn new(
        engine: &Engine,
        functions: Vec<Function>,
        (axes, config): (&Axes, &Config),
        flags: Vec<String>,
        swept: &[Arch],
        snapshot: Snapshot,
    ) -> Result<Builds> {
        // The folder is part of cache keys, and only flags can name anything relative to it.
        let plain = Case::blank("math", Path::new("/"), config);
        let has_paths = |flags: &[String]| Flags::new(flags).without_paths().words() != flags;
        let build = |place @ (slot, profile, arch): (&Slot, &Profile, Arch)| {
            let present = functions.iter().filter(|it| it.lack(slot.release, arch).is_none());
            let present: Vec<&Function> = present.collect();
            let groups = present.chunk_by(|a, b| a.ty == b.ty).map(|group| {
                (group[0].preamble(), group.iter().map(|it| it.kernel_line()).collect::<Vec<_>>())
            });
            let groups: Vec<_> = groups.collect();
            let files = groups.iter().flat_map(|(preamble, lines)| {
                let size = lines.len().div_ceil(lines.len().div_ceil(FUNCTIONS_IN_A_FILE));
                lines.chunks(size).map(|lines| (preamble.clone(), lines))
            });
            let mut case = Case { flags: flags.clone(), ..plain.clone() };
            if !flags.is_empty() || has_paths(&profile.flags) {
                case.folder = files::current_dir()?;
            }
            Column::build(engine, place, files.collect(), &case)
        };
        let mut places = Vec::new();
        for (arch, profile) in
            axes.archs.iter().flat_map(|a| axes.profiles.iter().map(move |p| (a, p)))
        {
            places.extend(axes.toolchains.iter().map(|slot| (slot, profile, *arch)));
        }

        let mut lines: Vec<Line> =
            functions.iter().filter(|it| it.is_swept()).map(Function::judge_line).collect();
        lines.sort();
        lines.dedup();
        let release = Profile::find("release", &axes.known_profiles).expect("it is built in");
        // The oldest release is the least under test, and loads on the most drivers.
        let oldest = |arch: Arch| {
            let can =
                |slot: &&Slot| plan::plan_cell(&plain, BASE, slot, release, (arch, true)).1.is_ok();
            Some((axes.toolchains.iter().find(can)?, release, arch))
        };
        let judge = |place| {
            let files = lines.chunks(JUDGES_IN_A_FILE).map(|lines| (JUDGE.to_owned(), lines));
            Column::build(engine, place, files.collect(), &plain)
        };
        let (judges, columns) = engine.in_pool(|| {
            rayon::join(
                || {
                    swept
                        .par_iter()
                        .filter_map(|arch| oldest(*arch))
                        .map(judge)
                        .collect::<Result<_>>()
                },
                || places.into_par_iter().with_max_len(1).map(build).collect::<Result<_>>(),
            )
        });
        Ok(Builds { protocol: protocol(), functions, columns: columns?, judges: judges?, snapshot })
    }

    pub(super) fn judge(&self, function: &Function, arch: Arch) -> Result<&Image, Failure> {
        let column = self.judges.iter().find(|column| column.cell.arch == arch);
        let missing = || Failure::new(Verdict::Skipped, "no judge was built");
        column.ok_or_else(missing)?.image(&function.judge())
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.columns.iter().map(|column| &column.cell)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_pack(self, MAGIC, path)
    }

    pub fn read(path: &Path) -> Result<Builds> {
        let builds: Builds = read_pack(MAGIC, path)?;
        let is_ours =
            builds.protocol == protocol() && builds.functions.iter().all(Function::has_formula);
        is_ours
            .then_some(builds)
            .ok_or("another version of warpdiff made this pack")
            .bad_input(path)
    }

    /// Keeps the part of a pack that was chosen.
    pub fn select(
        &mut self,
        names: &[String],
        types: &[ScalarType],
        choices: &Choices,
    ) -> Result<()> {
        self.functions = catalogue::select(std::mem::take(&mut self.functions), names, types)?;
        let profiles: Vec<&str> =
            choices.profiles.iter().flat_map(|list| list.split(',')).collect();
        self.keep(&profiles, |name, cell| *name == "all" || cell.profile == *name)?;
        self.keep(&choices.archs, |arch, cell| cell.arch == *arch)?;
        self.keep(&choices.toolchains, |choice, cell| choice.includes(cell.release))
    }

    fn keep<T>(&mut self, chosen: &[T], is: impl Fn(&T, &Cell) -> bool) -> Result<()> {
        if !chosen.iter().all(|choice| self.columns.iter().any(|it| is(choice, &it.cell))) {
            let why = "the pack lacks a toolchain, profile or architecture that was named";
            return Err(Error::Machine(why.to_owned()));
        }
        self.columns
            .retain(|it| chosen.is_empty() || chosen.iter().any(|choice| is(choice, &it.cell)));
        Ok(())
    }
}
