//! Turns a failing cell into what a bug report needs, and tries the result as its reader would.

mod answers;
mod case_file;
mod checker;
mod commands;
mod flatten;
mod inspect;
mod job;
mod known_bug;
mod literal;
mod privacy;
mod source;
mod verify;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use commands::SOURCE;
pub use inspect::Difference;
pub use job::check_case;
pub use verify::{Method, Seen, Trial};

use crate::error::Result;
use crate::explain::{Cause, Finding};
use crate::matrix::{CellResult, Engine, Suspect};
use crate::output::{Files, OutputFolder};
use crate::suite::{Kind, Signature, Stage};
use job::{Job, Side};
use privacy::Privacy;

pub const REPORT: &str = "report.md";

/// Checks that `path` can take a bundle.
pub fn claim(path: &Path) -> Result<OutputFolder> {
    OutputFolder::claim(path, "repro")
}

/// A reproducer, and what came of trying it.
pub struct Bundle {
    pub bad: Attempt,
    /// None if no build of the same source passes.
    pub good: Option<Attempt>,
    /// Where the expected values come from.
    pub references: BTreeSet<String>,
    /// The GPU's name and its driver's, if the bad cell ran on one.
    pub gpu: Option<(String, String)>,
    /// How the PTX differs, and how the SASS does. None without a good build.
    pub differences: Option<[Difference; 2]>,
    /// `repro.cu`, then the case file, then that file's own.
    files: Files,
    privacy: Privacy,
}

/// The good or the bad build of the reproducer.
pub struct Attempt {
    /// The cell of the matrix that it stands for.
    pub cell: CellResult,
    pub host_compiler: String,
    pub commands: Vec<String>,
    pub trial: Trial,
}

/// Whether the reproducer does what it should.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Standing {
    Reproduces,
    /// Nothing here could run all of it.
    Untried,
    Contradicted,
}

impl Bundle {
    /// `finding` is what `explain` makes of the bad cell.
    pub fn make(engine: &Engine, suspect: &Suspect, finding: Option<&Finding>) -> Result<Bundle> {
        let job = Job::new(engine, suspect)?;
        let checker = job.runs().then(|| match &job.case.kind {
            Kind::Kernel(kernel) => {
                checker::for_kernel(&job, kernel, job.calls().expect("it was built"))
            }
            Kind::Program(how) => checker::for_program(&job, how),
        });
        let source = source::write(&job, checker.as_ref(), &heading(&job));
        let attempt = |side| attempt(&job, side, &source);
        let (bad, good) =
            engine.in_pool(|| rayon::join(|| attempt(&job.bad), || job.good.as_ref().map(attempt)));
        let ((bad, [bad_ptx, bad_sass]), good) = (bad?, good.transpose()?);
        let (good, listings) = good.unzip();
        let differences = listings.map(|[ptx, sass]| {
            [inspect::difference(&job, ptx, bad_ptx), inspect::difference(&job, sass, bad_sass)]
        });

        let mut files = vec![(PathBuf::from(SOURCE), source.into_bytes())];
        let stage = match finding.map(|finding| (finding.cause, finding.stage)) {
            Some((Cause::SourceBug | Cause::FloatFlag | Cause::MathLibrary, _)) => None,
            Some((_, Some(stage))) => Some(stage),
            _ => Some(likeliest_stage(&job)),
        };
        files.extend(case_file::write(&job, stage)?);
        let checked = job
            .answers
            .iter()
            .filter(|(name, it)| job.runs() && (job.differs(name) || !it.is_idle(job.case, name)));
        let references = checked
            .map(|(_, it)| {
                it.source.as_ref().map_or("a passing build".to_owned(), ToString::to_string)
            })
            .collect();
        let device = engine.device_for(job.case, &job.bad.built.cell)?;
        let gpu = suspect.document.gpu.as_ref().zip(device).map(|(driver, index)| {
            let module = std::fs::read_to_string("/sys/module/nvidia/version");
            let module = module.map(|version| format!("{}, ", version.trim())).unwrap_or_default();
            (driver.devices[index].name.clone(), format!("{module}for CUDA {}", driver.release))
        });
        Ok(Bundle { bad, good, references, gpu, differences, files, privacy: job.privacy })
    }

    pub fn standing(&self) -> Standing {
        match (self.bad.trial.seen, self.good.as_ref().map_or(Seen::Right, |good| good.trial.seen))
        {
            (Seen::Right | Seen::Other, _) | (_, Seen::Symptom | Seen::Other) => {
                Standing::Contradicted
            }
            (Seen::Symptom, Seen::Right) => Standing::Reproduces,
            _ => Standing::Untried,
        }
    }

    /// Text for the report, without the user's paths and names.
    pub fn public(&self, text: &str) -> String {
        self.privacy.message(text)
    }

    /// Gives each `known_bug` of the case file a signature.
    pub fn sign(&mut self, signature: &Signature) {
        let (head, text) = (known_bug::HEAD, String::from_utf8_lossy(&self.files[1].1));
        self.files[1].1 =
            text.replace(head, &format!("{head}signature = \"{signature}\"\n")).into();
    }

    pub fn add_file(&mut self, name: &str, bytes: Vec<u8>) {
        self.files.push((name.into(), bytes));
    }

    /// The case file's path within the bundle.
    pub fn case_file(&self) -> &Path {
        &self.files[1].0
    }

    /// The files in which the user's own code or data, which must stay as it is, names them.
    pub fn private_files(&self) -> Vec<&Path> {
        let is_private = |bytes| self.privacy.is_private(&String::from_utf8_lossy(bytes));
        self.files
            .iter()
            .filter(|(_, bytes)| is_private(bytes))
            .map(|(path, _)| path.as_path())
            .collect()
    }

    pub fn write(&self, to: &Path, report: &str) -> Result<()> {
        claim(to)?.write(&[&self.files[..], &[(REPORT.into(), report.into())]].concat())
    }
}

/// A side's PTX and SASS, each of which may be missing for a reason.
type Listings = [Result<String, String>; 2];

fn attempt(job: &Job, side: &Side, source: &str) -> Result<(Attempt, Listings)> {
    let code = inspect::device_code(job, side, source)?;
    let commands = job.commands(side);
    let trial = verify::attempt(job, side, &commands, source, code.as_ref().ok())?;
    let listings = match code {
        Ok(code) => {
            let image = code.image().expect("a kernel's build is an image");
            [Ok(inspect::ptx(image)), inspect::sass(job, side, image)?]
        }
        Err(why) => [Err(why.clone()), Err(why)],
    };
    let host_compiler = match (&side.toolchain.host, &side.host) {
        (Ok(host), named) if named.as_ref().is_none_or(|it| host.path == Path::new(it)) => {
            host.version.clone()
        }
        (_, named) => named.clone().unwrap_or_default(),
    };
    Ok((
        Attempt {
            cell: side.pick.result.clone(),
            host_compiler,
            commands: commands.lines(),
            trial,
        },
        listings,
    ))
}

/// The comment at the top of `repro.cu`, which must do when the file travels alone.
fn heading(job: &Job) -> Vec<String> {
    let mut lines =
        vec![job.privacy.message(
            format!("{}: {}", job.case.name, job.case.about).trim_end_matches([':', ' ']),
        )];
    for (side, verb) in job.sides().zip(["Fails", "Passes"]) {
        lines.extend([String::new(), format!("{verb} with nvcc {}:", side.built.cell.release)]);
        lines.extend(job.commands(side).lines().iter().map(|line| format!("  {line}")));
    }
    lines.push(String::new());
    lines.push(match job.runs() {
        true => {
            "Exit status: 0 if the results are as expected, 1 if they are not, 77 if it cannot run."
                .to_owned()
        }
        false => format!(
            "It is the build that fails ({}). Nothing needs to run.",
            job.bad.pick.result.verdict
        ),
    });
    lines
}

fn likeliest_stage(job: &Job) -> Stage {
    match &job.bad.built.build.product {
        Err(failure) => {
            failure.stage.unwrap_or(if job.case.is_ptx() { Stage::Ptxas } else { Stage::Cicc })
        }
        Ok(_) if verify::on_executor(job, &job.bad.built).0 == Seen::Symptom => Stage::Cicc,
        Ok(_) => Stage::Ptxas,
    }
}
