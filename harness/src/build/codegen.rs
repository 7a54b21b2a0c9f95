//! Holds a cell's PTX, SASS and use of resources to the case's checks.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::step::{Builder, Reads, Runner, Step, Tool};
use super::{Blob, Cost, Failure, Halt, Image, Job, cost};
use crate::error::Result;
use crate::suite::{Case, Level, Patterns, Resource, Verdict};
use crate::text::pattern;
use crate::toolchain::Toolchain;

impl Job<'_> {
    /// The first check that fails; or else one that cannot be made here, as a skip.
    pub(super) fn check_codegen(&self, image: &Image) -> Result<Option<Failure>, Halt> {
        let cell = self.cell;
        let checks =
            self.case.codegen.iter().filter(|check| {
                check.is_for(&cell.variant, &cell.profile, cell.float_mode, cell.arch)
            });
        let mut skip = None;
        for check in checks {
            let ptx = || image.ptx.iter().map(|(_, text)| String::from_utf8_lossy(text)).collect();
            let mut flaw =
                if check.ptx.is_empty() { None } else { search("PTX", &check.ptx, ptx()) };
            // For `jit` there is no machine code until the driver makes it.
            if let Some(cubin) = &image.cubin {
                match &self.recipe.toolchain.nvdisasm {
                    _ if check.sass.is_empty() => {}
                    Some(nvdisasm) => {
                        flaw = flaw.or(search(
                            "SASS",
                            &check.sass,
                            self.runner().disassemble(nvdisasm, cubin)?,
                        ))
                    }
                    None => {
                        skip = Some(format!(
                            "nvcc {} has no nvdisasm for the case's check of its SASS",
                            cell.release
                        ))
                    }
                }
                for &(resource, most) in &check.limits {
                    flaw = flaw.or(over_limit(&self.usage(image)?, resource, most));
                }
            }
            if let Some(flaw) = flaw {
                return Ok(Some(Failure::new(Verdict::Mismatch, format!("codegen: {flaw}"))));
            }
        }
        Ok(skip.map(|why| Failure::new(Verdict::Skipped, why)))
    }

    /// The image's cost. If it may spill and its steps did not say, as a link does not, ptxas is asked.
    pub(super) fn cost_with_spills(&self, image: &Image) -> Result<Cost, Halt> {
        let is_open = |cubin: &Blob| image.cost.with_cubin(cubin).spill_bytes.is_none();
        let is_wanted = !self.builder.is_throwaway && self.cell.level != Level::Debug;
        if !(is_wanted && image.cubin.as_ref().is_some_and(is_open)) {
            return Ok(image.cost);
        }
        match self.usage(image) {
            Ok(log) => Ok(image.cost.with_report(&log)),
            Err(Halt::Failed(_)) => Ok(image.cost),
            Err(error) => Err(error),
        }
    }

    /// What ptxas says of each function when it assembles the cell's PTX again.
    fn usage(&self, image: &Image) -> Result<String, Halt> {
        let flags = self
            .recipe
            .flags
            .for_compile()
            .into_iter()
            .filter(|flag| !["-dlto", "--dlink-time-opt"].contains(&flag.as_str()));
        let words = self.words(&["-cubin", "-Xptxas=-v"], flags.collect());
        let step = |module: &(String, Blob)| Step {
            tool: Tool::Nvcc,
            inputs: vec![module.clone()],
            words: words.clone(),
            reads: Reads::Nothing,
            output: Some("out.cubin"),
        };
        image.ptx.iter().map(|module| Ok(self.runner().shared(step(module))?.log)).collect()
    }
}

impl Runner<'_> {
    fn listing(&self, cubin: &Blob) -> Result<Result<String, String>> {
        let Some(nvdisasm) = &self.toolchain.nvdisasm else {
            return Ok(Err(format!("nvcc {} has no nvdisasm", self.toolchain.release)));
        };
        match self.disassemble(nvdisasm, cubin) {
            Ok(text) => Ok(Ok(text)),
            Err(Halt::Failed(failure)) => Ok(Err(failure.message)),
            Err(Halt::Error(error)) => Err(error),
        }
    }

    fn disassemble(&self, nvdisasm: &Path, cubin: &Blob) -> Result<String, Halt> {
        let (inputs, words) =
            (vec![("cell.cubin".to_owned(), cubin.clone())], vec!["--print-code".to_owned()]);
        let made = self.shared(Step {
            tool: Tool::Other(nvdisasm),
            inputs,
            words,
            reads: Reads::Nothing,
            output: None,
        })?;
        Ok(String::from_utf8_lossy(&made.bytes).into_owned())
    }
}

impl Builder {
    /// A cubin's code as the release's own nvdisasm shows it, or why that cannot be had.
    pub fn disassemble(
        &self,
        case: &Case,
        toolchain: &Toolchain,
        cubin: &Blob,
    ) -> Result<Result<String, String>> {
        Runner::for_case(self, case, toolchain, &toolchain.flags([])).listing(cubin)
    }

    /// The same for a cubin whose case is not at hand.
    pub fn disassemble_with(
        &self,
        toolchain: &Toolchain,
        cubin: &Blob,
    ) -> Result<Result<String, String>> {
        let (folder, timeout, flags) =
            (Path::new("/"), Duration::from_secs(60), &toolchain.flags([]));
        Runner {
            builder: self,
            folder,
            timeout,
            reads_ptx: false,
            asks_usage: false,
            toolchain,
            flags,
        }
        .listing(cubin)
    }
}

fn search(language: &str, patterns: &Patterns, code: String) -> Option<String> {
    // Comments and paths are not code, and must neither satisfy a pattern nor trip one.
    static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"//.*|\.file.*"));
    let code = NOT_CODE.replace_all(&code, "");
    let absent = patterns.required.iter().find(|pattern| !pattern.0.is_match(&code));
    absent.map(|pattern| format!("nothing in the {language} matches `{pattern}`")).or_else(|| {
        let (pattern, found) = patterns
            .forbidden
            .iter()
            .find_map(|pattern| Some((pattern, pattern.0.find(&code)?)))?;
        let line = code[code[..found.start()].rfind('\n').map_or(0, |end| end + 1)..]
            .lines()
            .next()
            .unwrap_or_default();
        Some(format!(
            "the {language} matches `{pattern}`: {}",
            line.split_whitespace().collect::<Vec<_>>().join(" ")
        ))
    })
}

fn over_limit(report: &str, resource: Resource, most: u32) -> Option<String> {
    let unit = cost::unit(resource);
    match cost::reported(report, resource) {
        Some(used) => {
            (used > most).then(|| format!("ptxas reports {used} {unit}, over the limit of {most}"))
        }
        None => Some(format!("ptxas does not report its {unit}")),
    }
}
