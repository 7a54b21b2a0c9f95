//! One run of one compiler.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::cache::{Cache, Made};
use super::cost::without_report;
use super::depends::{Dependencies, INCLUDE_VARIABLES};
use super::{Blob, Failure, Halt};
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::files;
use crate::memo::Memo;
use crate::process::Command;
use crate::suite::{Case, Flags, Verdict, check_nvcc_path, names_options_file};
use crate::toolchain::{Host, Toolchain, stamp};

/// Raised when an entry that was made before could be taken for good by mistake.
const CACHE_FORMAT: u32 = 2;

/// Variables that nvcc or the host compiler reads, besides those about headers.
/// Those that hold flags become flags.
const OTHER_VARIABLES: [&str; 10] = [
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "SOURCE_DATE_EPOCH",
    "NVCC_CCBIN",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "LIBRARIES",
    "CUDAFE_FLAGS",
    "NV_NVVM_VERSION",
];

/// Builds cells. It assumes that sources do not change while it lives, and caches nothing from
/// those that do.
pub struct Builder {
    cache: Cache,
    shared: Memo<Digest, Result<Made, Halt>>,
    /// By the name of a project's case.
    pub(super) inventories: Memo<String, Result<Arc<super::project::Inventory>>>,
    environment: Digest,
    jobs: usize,
    pub(super) is_throwaway: bool,
}

impl Builder {
    /// `jobs` is how many compilers all of its projects' builds may run between them.
    pub fn new(jobs: usize) -> Result<Builder> {
        let values: Vec<_> =
            INCLUDE_VARIABLES.iter().chain(&OTHER_VARIABLES).map(std::env::var_os).collect();
        Ok(Builder {
            cache: Cache::open()?,
            shared: Memo::default(),
            inventories: Memo::default(),
            environment: Digest::of(&values),
            jobs,
            is_throwaway: false,
        })
    }

    /// A builder for code that nobody will build again. It adds nothing to the cache, tries no step
    /// twice, and gives the whole log of a compile error.
    pub fn throwaway() -> Result<Builder> {
        Ok(Builder { is_throwaway: true, ..Builder::new(1)? })
    }

    /// The names of the turns that projects' compilers take.
    pub(super) fn slots(&self) -> Vec<String> {
        (0..self.jobs).map(|slot| format!("{}-job-{slot}", std::process::id())).collect()
    }
}

/// What a step reads besides its `inputs`, and so how the cache can tell that it is still good.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reads {
    Nothing,
    /// What the host compiler includes in its one pass. nvcc's own `-MD` would add a second.
    DeviceHeaders,
    /// What it includes in its passes for the host and for the device.
    AllHeaders,
    /// The user's libraries: such a step is never cached.
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) enum Tool<'a> {
    Nvcc,
    /// Another of the toolchain's programs.
    Other(&'a Path),
    /// The host compiler by itself, which gives the same whatever nvcc it came with.
    Host(&'a Host),
    /// With the folder of its library.
    Nvrtc(&'a Path),
}

/// Runs steps in one folder with one toolchain.
#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub builder: &'a Builder,
    /// Where the compilers run.
    pub folder: &'a Path,
    pub timeout: Duration,
    /// Whether the user wrote PTX, which can be too new for a release.
    pub reads_ptx: bool,
    /// Whether ptxas is to say what the code uses. That changes no code, so it is no part of a key.
    pub asks_usage: bool,
    pub toolchain: &'a Toolchain,
    pub flags: &'a Flags,
}

pub(super) struct Step<'a> {
    pub tool: Tool<'a>,
    /// Files that the step is given by name and contents. They go before `words`.
    pub inputs: Vec<(String, Blob)>,
    pub words: Vec<String>,
    pub reads: Reads,
    /// The name to give `-o`; none for a tool that prints its result.
    pub output: Option<&'static str>,
}

impl Step<'_> {
    /// An options file that is still named could name more files, and folders to search.
    fn is_cacheable(&self) -> bool {
        !self.words.iter().any(|word| names_options_file(word))
    }
}

impl<'a> Runner<'a> {
    pub fn for_case(
        builder: &'a Builder,
        case: &'a Case,
        toolchain: &'a Toolchain,
        flags: &'a Flags,
    ) -> Runner<'a> {
        let reads_ptx = case.sources.iter().any(|source| source.ends_with(".ptx"));
        Runner {
            builder,
            folder: &case.folder,
            timeout: case.compile_timeout,
            reads_ptx,
            asks_usage: false,
            toolchain,
            flags,
        }
    }

    fn key(&self, step: &Step) -> Digest {
        let inputs: Vec<_> =
            step.inputs.iter().map(|(name, bytes)| (name, Digest::of_bytes(bytes))).collect();
        let folder = (step.reads != Reads::Nothing).then_some(self.folder);
        let host = self.flags.host_compiler().and_then(|name| {
            // A folder stands for the gcc in it.
            let in_folder = Some(self.folder.join(name).join("gcc")).filter(|gcc| gcc.is_file());
            let on_path = || which::which_in(name, std::env::var_os("PATH"), self.folder).ok();
            stamp(&in_folder.or_else(on_path)?)
        });
        let tool = match step.tool {
            Tool::Nvcc => self.toolchain.identity,
            Tool::Other(path) | Tool::Nvrtc(path) => {
                Digest::of(&(self.toolchain.identity, path, stamp(path)))
            }
            Tool::Host(host) => Digest::of(host),
        };
        let version = (env!("CARGO_PKG_VERSION"), CACHE_FORMAT);
        let machine = (version, tool, self.builder.environment, host);
        let key = Digest::of(&(machine, folder, &step.words, inputs, step.output));
        self.side_inputs(step).iter().fold(key, |key, input| Digest::of(&(key, input)))
    }

    /// What a step may read that is neither an input nor a header: the files that its flags name,
    /// and the runtime, which pip can upgrade apart from nvcc.
    fn side_inputs(&self, step: &Step) -> Vec<Digest> {
        let named = self.flags.may_name_files().into_iter().map(|name| self.folder.join(name));
        let named =
            named.filter(|path| path.is_file()).filter_map(|path| Digest::of_file(&path).ok());
        let runtime = (step.output == Some("program")).then(|| {
            let folders = self.toolchain.library_folders().into_iter();
            Digest::of(&Vec::from_iter(folders.map(|at| stamp(&at.join("libcudart_static.a")))))
        });
        named.chain(runtime).collect()
    }

    pub(super) fn cached(&self, step: &Step) -> Option<Made> {
        self.cached_as(self.key(step), step)
    }

    fn cached_as(&self, key: Digest, step: &Step) -> Option<Made> {
        self.builder.cache.get(key).filter(|_| step.is_cacheable())
    }

    /// Runs a step that other cells may want too. Its result stays in memory.
    pub(super) fn shared(&self, step: Step) -> Result<Made, Halt> {
        // A case with a short time-out must not pass its failure on to one with a longer.
        let key = self.key(&step);
        self.builder.shared.get(Digest::of(&(key, self.timeout)), || self.run_as(key, step))
    }

    pub(super) fn run(&self, step: Step) -> Result<Made, Halt> {
        self.run_as(self.key(&step), step)
    }

    fn run_as(&self, key: Digest, step: Step) -> Result<Made, Halt> {
        if let Some(made) = self.cached_as(key, &step) {
            return Ok(made);
        }
        if self.builder.is_throwaway {
            return self.attempt(&step).map(|(made, _)| made);
        }
        let (made, dependencies) = match self.attempt(&step) {
            Err(Halt::Failed(first))
                if matches!(first.verdict, Verdict::CompilerCrash | Verdict::Timeout) =>
            {
                match self.attempt(&step) {
                    // SIGKILL comes from outside: the machine was short of memory.
                    Ok(_) if first.verdict == Verdict::CompilerCrash && !first.was_killed() => {
                        let message = format!("{}; a second try succeeded", first.message);
                        return Err(Failure { message, ..first }.into());
                    }
                    second => second?,
                }
            }
            first => first?,
        };
        if let Some(dependencies) = dependencies {
            self.builder.cache.put(key, dependencies, &made)?;
        }
        Ok(made)
    }

    fn attempt(&self, step: &Step) -> Result<(Made, Option<Dependencies>), Halt> {
        let scratch = files::scratch()?;
        let place = check_nvcc_path(scratch.path()).cannot("build in", scratch.path())?;
        let (output, rule) =
            (step.output.map(|name| scratch.path().join(name)), format!("{place}/dependencies"));
        let mut command = match step.tool {
            Tool::Nvcc => self.toolchain.command(),
            Tool::Other(path) => Command::new(path),
            Tool::Host(host) => Command::new(&host.path),
            Tool::Nvrtc(folder) => Command::myself()
                .env("LD_LIBRARY_PATH", folder)
                .env(super::nvrtc::VARIABLE, self.toolchain.release.to_string()),
        };
        for (name, bytes) in &step.inputs {
            let path = scratch.path().join(name);
            std::fs::write(&path, &bytes[..]).cannot("write", &path)?;
            command = command.arg(path);
        }
        let watch = match step.reads {
            Reads::DeviceHeaders => vec![format!("-Xcompiler=-MD,-MF,\"{rule}\"")],
            Reads::AllHeaders => vec!["-MD".to_owned(), "-MF".to_owned(), rule.clone()],
            Reads::Nothing | Reads::Unknown => Vec::new(),
        };
        let verbose = match (step.tool, step.output) {
            _ if !self.asks_usage => None,
            (Tool::Other(_), Some("out.cubin")) => Some("-v"),
            (Tool::Nvcc, Some("out.cubin" | "out.o")) => Some("-Xptxas=-v"),
            _ => None,
        };
        // A killed nvcc leaves its temporary files, so they go where they are removed anyway.
        let command = command
            .args(&step.words)
            .args(watch)
            .args(verbose)
            .args(output.iter().flat_map(|path| [Path::new("-o"), path]));
        let command = command.folder(self.folder).env("TMPDIR", place).env("LC_ALL", "C");
        let finished = command.run(self.timeout)?;
        let log =
            if output.is_some() || !finished.succeeded() { finished.log() } else { String::new() };
        files::check_room(scratch.path(), &log)?;
        let log = log.replace(&format!("{place}/"), "");
        if !finished.succeeded() {
            let log = without_report(&log);
            let mut failure = Failure::of_tool(&command.name(), finished.end, &log, self.reads_ptx);
            if self.builder.is_throwaway && failure.verdict == Verdict::CompileError {
                failure.message += &format!("\n{log}");
            }
            return Err(failure.with_library_hint(&log, self.toolchain).into());
        }
        let missing = |_| {
            Failure::new(
                Verdict::CompileError,
                format!("{} succeeded but made no file\n{log}", command.name()),
            )
        };
        let seconds = finished.processor_time.as_secs_f64();
        let bytes = output.map_or(Ok(finished.stdout), std::fs::read).map_err(missing)?;
        if step.output == Some("out.cubin") && super::code::is_cut_short(&bytes) {
            return Err(files::full_disk(scratch.path()).into());
        }
        let bytes = Arc::new(bytes.into());
        let dependencies = match step.reads {
            _ if self.builder.is_throwaway || !step.is_cacheable() => None,
            Reads::Nothing => Some(Dependencies::default()),
            Reads::Unknown => None,
            _ if self.flags.hides_headers() => None,
            _ => std::fs::read_to_string(rule).ok().and_then(|rule| self.settled(&rule)),
        };
        Ok((Made { bytes, log, seconds }, dependencies))
    }

    fn settled(&self, rule: &str) -> Option<Dependencies> {
        // nvcc names its own headers by way of `bin/..`; only our own installs own all of the root.
        let bin = files::folder_of(&self.toolchain.nvcc);
        let toolkit = if self.toolchain.managed { files::folder_of(bin) } else { bin };
        self.builder.cache.disk.settled(rule, self.folder, self.flags, toolkit)
    }
}
