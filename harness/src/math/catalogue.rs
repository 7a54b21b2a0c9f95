//! The functions that can be measured: the library's, and a user's own.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::bounds::Limit;
use super::formula::{Formula, LIBRARY};
use crate::error::{Context, Error, Result};
use crate::suite::{Arch, Release, check_nvcc_path, reader};
use crate::text::pattern;
use crate::value::ScalarType::{self, Bf16, F16, F32, F64};

/// The bits of the arguments. A function of one argument has it in both places.
pub type Input = [u64; 2];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub ty: ScalarType,
    /// The body of a device function of `x` and `y`.
    pub code: String,
    formula: String,
    pub rounding: Rounding,
    /// The first release that has it.
    since: Option<Release>,
    /// The least and greatest argument; none for every bit pattern.
    pub range: Option<[f64; 2]>,
    pub own: Option<Own>,
}

/// What only a user's function has.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Own {
    pub source: PathBuf,
    pub bound: Option<Limit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Rounding {
    Rn,
    Rz,
    Ru,
    Rd,
}

/// Each name and its formula.
const INTRINSICS: [(&str, &str); 14] = [
    ("__cosf", "cos"),
    ("__exp10f", "exp10"),
    ("__expf", "exp"),
    ("__fdividef", "div"),
    ("__frsqrt_rn", "rsqrt"),
    ("__log10f", "log10"),
    ("__log2f", "log2"),
    ("__logf", "log"),
    ("__powf", "pow"),
    ("__saturatef", "saturate"),
    ("__sinf", "sin"),
    ("__tanf", "tan"),
    ("__tanhf", "tanh"),
    ("fdividef", "div"),
];

/// Each is `h` and this for one value, and `h2` and this for a pair.
const HALVES: &str =
    "ceil cos exp exp10 exp2 floor log log10 log2 rcp rint rsqrt sin sqrt tanh tanh_approx trunc";

impl Function {
    fn new(name: &str, ty: ScalarType, formula: &str, code: Option<String>) -> Function {
        let arity = Formula::named(formula).expect("a formula of the table").arity();
        let is_new = name.contains("tanh") && (ty.size() == 2 || name.starts_with("__"));
        Function {
            name: name.to_owned(),
            ty,
            code: code.unwrap_or(format!("return {name}({})", ["x", "x, y"][arity - 1])),
            formula: formula.to_owned(),
            rounding: Rounding::Rn,
            since: is_new.then_some(Release::new(12, 8)),
            range: None,
            own: None,
        }
    }

    /// Every function of the library.
    pub fn all() -> Vec<Function> {
        let library = |ty, suffix: &'static str| {
            LIBRARY.iter().map(move |formula| {
                let (stem, part) = formula.name.split_at(stem(formula.name).len());
                let name = format!("{stem}{suffix}{part}");
                Function::new(&name, ty, formula.name, Some(formula.code(suffix)))
            })
        };
        let mut all: Vec<Function> = library(F32, "f").collect();
        all.extend(INTRINSICS.map(|(name, formula)| Function::new(name, F32, formula, None)));
        for (part, places) in [("cos", "&y, &x"), ("sin", "&x, &y")] {
            let code = format!("__sincosf(x, {places}); return x");
            all.push(Function::new(&format!("__sincosf.{part}"), F32, part, Some(code)));
        }
        for formula in ["rcp", "sqrt"] {
            all.extend([Rounding::Rn, Rounding::Rz, Rounding::Ru, Rounding::Rd].map(|rounding| {
                let name = format!("__f{formula}_{rounding}");
                Function { rounding, ..Function::new(&name, F32, formula, None) }
            }));
        }
        all.extend(library(F64, ""));
        for (ty, mark, pair) in [(F16, "", "__half2"), (Bf16, ".bf16", "__nv_bfloat162")] {
            let named = HALVES.split(' ').map(|name| {
                (format!("h{name}"), format!("h2{name}"), name.trim_end_matches("_approx"))
            });
            let signs = [("abs", "fabs"), ("neg", "negate")]
                .map(|(name, formula)| (format!("__h{name}"), format!("__h{name}2"), formula));
            for (single, paired, formula) in named.chain(signs) {
                let code = format!("return {single}(x)");
                all.push(Function::new(&(single + mark), ty, formula, Some(code)));
                let code = format!("return {paired}({pair}(x, y)).x");
                all.push(Function::new(&(paired + mark), ty, formula, Some(code)));
            }
        }
        all
    }

    /// A device function in `source`, which should compute what the library's `reference` does.
    pub fn own(
        name: &str,
        source: &Path,
        reference: &str,
        ty: Option<ScalarType>,
        bound: Option<Limit>,
    ) -> Result<Function> {
        if !pattern(r"^[A-Za-z_][\w:]*(<[\w:,]+>)?$").is_match(name) {
            return Err(Error::Input(format!("`{name}` is not the name of a function")));
        }
        let all = Function::all();
        let unknown = || {
            Error::Input(reader::unknown("reference", reference, all.iter().map(|it| &it.name[..])))
        };
        let like = all.iter().find(|function| function.name == reference).ok_or_else(unknown)?;
        let text = std::fs::read(source).bad_input(source)?;
        let source = source.canonicalize().bad_input(source)?;
        check_nvcc_path(&source).map_err(Error::Input)?;
        let bare = name.rsplit("::").next().unwrap_or(name);
        let declared = pattern(&format!(r"(\w+)\s+(?:__\w+__\s+)*{}\s*\(", regex::escape(bare)))
            .captures_iter(&String::from_utf8_lossy(&text))
            .find_map(|found| ScalarType::from_cpp(&found[1]).filter(|ty| ty.is_float()));
        let ty = ty.or(declared).ok_or_else(|| {
            let source = source.display();
            Error::Input(format!(
                "{source} does not show which float type `{name}` returns; if it has that function, give `--precision`"
            ))
        })?;
        let mut function = Function::new(name, ty, &like.formula, None);
        let call = function.code.trim_start_matches("return ").to_owned();
        function.code = format!(
            "static_assert(sizeof({call}) == sizeof x, \"{name} does not return {ty}\"); return {call}"
        );
        let rounding = if ty == F32 { like.rounding } else { Rounding::Rn };
        Ok(Function { rounding, since: None, own: Some(Own { source, bound }), ..function })
    }

    pub fn within(self, range: Option<[f64; 2]>) -> Function {
        Function { range, ..self }
    }

    pub fn formula(&self) -> &'static Formula {
        Formula::named(&self.formula).expect("packs are checked as they are read")
    }

    pub fn has_formula(&self) -> bool {
        Formula::named(&self.formula).is_some()
    }

    pub fn arity(&self) -> usize {
        self.formula().arity()
    }

    /// Whether a GPU tries it on every f32. The Bessel functions of high order are too slow.
    pub fn is_swept(&self) -> bool {
        self.ty == F32 && self.arity() == 1 && !["jn", "yn"].contains(&stem(&self.formula))
    }

    /// Why a release cannot build it, if it cannot.
    pub fn lack(&self, release: Release, arch: Arch) -> Option<String> {
        if self.ty == Bf16 && arch.number < 80 {
            return Some("bf16 functions need sm_80 or later".to_owned());
        }
        let since = self.since.filter(|since| release < *since)?;
        Some(format!("nvcc has this function from {since} on"))
    }

    pub fn values(&self, input: Input) -> [f64; 2] {
        input.map(|bits| self.ty.to_f64(bits))
    }

    pub fn show(&self, input: Input) -> String {
        crate::text::join(input[..self.arity()].iter().map(|bits| self.ty.show_hex(*bits)))
    }

    /// The runs of bit patterns that its range holds.
    pub fn spans(&self) -> Vec<RangeInclusive<u64>> {
        let ty = self.ty;
        let Some([low, high]) = self.range else { return std::iter::once(0..=ty.mask()).collect() };
        let side = |sign: u64, least: f64, most: f64| {
            let least = if least > 0.0 { least } else { 0.0 };
            let [from, to] = [least, most.abs()].map(|size| ty.encode_float(size));
            (most >= 0.0).then_some(sign | from..=sign | to)
        };
        [side(0, low, high), side(ty.sign_bit(), -high, -low)].into_iter().flatten().collect()
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || stem(&self.name) == name
    }
}

/// A name without what follows its dot.
pub fn stem(name: &str) -> &str {
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

/// Those that have one of `names` and one of `types`. An empty list allows all.
pub fn select(all: Vec<Function>, names: &[String], types: &[ScalarType]) -> Result<Vec<Function>> {
    let is_typed = |function: &Function| types.is_empty() || types.contains(&function.ty);
    for name in names {
        let mut named = all.iter().filter(|function| function.is_named(name));
        let Some(first) = named.clone().next() else {
            let known = all.iter().map(|function| &function.name[..]);
            return Err(Error::Input(reader::unknown("function", name, known)));
        };
        if !named.any(is_typed) {
            let ty = first.ty;
            return Err(Error::Input(format!(
                "`{name}` is an {ty} function, which `--precision` excludes"
            )));
        }
    }
    let is_named = |it: &Function| names.is_empty() || names.iter().any(|name| it.is_named(name));
    Ok(all.into_iter().filter(|function| is_typed(function) && is_named(function)).collect())
}
