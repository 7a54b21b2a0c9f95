//! Stands in for nvcc in a project's build: this same executable, started by a script of that name.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Private, TRIPWIRE};
use crate::build::step::{Reads, Runner, Step, Tool};
use crate::build::{Builder, Failure, Halt};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::process::{self, Command};
use crate::suite::{Arch, Flags, Glob, Invocation};
use crate::toolchain::{Toolchain, environment_flags};
use crate::value::FloatMode;

/// Holds the path of the shim's [`Orders`].
pub(super) const VARIABLE: &str = "WARPDIFF_SHIM";
pub(super) const ORDERS: &str = "orders.json";
/// The header that reports unchecked CUDA errors. It is found through `CPATH`, since nvcc would
/// mangle a path with `'` or `,` in it.
pub(super) const WATCH: &str = "warpdiff-watch.h";
const LOG: &str = "compiles.jsonl";

#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub toolchain: Arc<Toolchain>,
    /// These override the project's.
    pub flags: Vec<String>,
    /// Sources that get other flags.
    pub pinned: Vec<(Glob, Vec<String>)>,
    /// None leaves the project's.
    pub arch: Option<Arch>,
    pub tree: PathBuf,
    /// The user's folder, of which `tree` is the copy.
    pub origin: PathBuf,
    /// One must be held while a compiler runs.
    pub slots: Vec<String>,
    pub timeout: Duration,
}

/// One compile of device code.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// Its sources, relative to the tree if they are in it.
    pub sources: Vec<PathBuf>,
    pub float_mode: FloatMode,
    pub failure: Option<Failure>,
}

pub(super) fn read_log(private: &Private) -> Vec<Entry> {
    let log = fs::read_to_string(private.part(LOG)).unwrap_or_default();
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Acts as nvcc or ptxas, and never returns, if this process was started as the shim.
pub fn shim_if_asked() {
    let Some(orders) = std::env::var_os(VARIABLE).map(PathBuf::from) else { return };
    // When the build is killed, its compilers must go with it.
    process::keep_children_in_this_group();
    let status = act(&orders).unwrap_or_else(|error| {
        eprintln!("warpdiff: error: {error}");
        1
    });
    std::process::exit(status);
}

fn act(path: &Path) -> Result<i32> {
    let orders: Orders =
        serde_json::from_slice(&fs::read(path).cannot("read", path)?).cannot("read", path)?;
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    let (tool, args): (_, Vec<String>) = (args.next(), args.collect());
    let record = |sources, float_mode, failure| {
        let (log, line) = (
            path.with_file_name(LOG),
            serde_json::json!(Entry { sources, float_mode, failure }).to_string() + "\n",
        );
        fs::File::options()
            .create(true)
            .append(true)
            .open(&log)
            .and_then(|mut file| file.write_all(line.as_bytes()))
            .cannot("write", &log)
    };
    if tool.as_deref() == Some("ptxas") {
        if args.iter().any(|arg| arg.ends_with(".ptx")) {
            record(Vec::new(), FloatMode::Contracted, None)?;
        }
        let ptxas = Command::new(orders.toolchain.nvcc.with_file_name("ptxas"));
        return ptxas.args(&args).args(Flags::new(&orders.flags).for_ptxas()).hand_over();
    }

    let folder = files::current_dir()?;
    // The build may have added to these.
    let [before, after] = environment_flags();
    let words = [before, args, after].concat().into_iter().filter(|word| word != TRIPWIRE);
    // The cache must see every flag, and CMake puts some in files.
    let flags = Flags::new(Flags::with_files_read(words.collect())?).with_files_in(&folder);
    let call = Invocation::new(flags.words());
    if call.is_query() {
        return orders.toolchain.command().args(call.flags().words()).hand_over();
    }
    orders.check_place(&folder.join(call.output().unwrap_or("a.out")))?;
    let flags = orders.flags_for(&call, &folder);
    let outcome = orders.compile(&call, &flags, &folder)?;
    // CMake compiles files of its own to learn what the compiler is.
    let is_probe = ["CompilerId", "CMakeScratch", "CMakeTmp"]
        .iter()
        .any(|mark| folder.to_string_lossy().contains(mark));
    let status = i32::from(outcome.is_some());
    if call.has_device_source() && !is_probe {
        record(orders.sources(&call, &folder), flags.float_mode(), outcome)?;
    }
    Ok(status)
}

impl Orders {
    fn sources(&self, call: &Invocation, folder: &Path) -> Vec<PathBuf> {
        let within = |source: &str| {
            let path = folder.join(source).canonicalize().unwrap_or_default();
            path.strip_prefix(&self.tree).unwrap_or(&path).to_owned()
        };
        call.sources().into_iter().map(within).collect()
    }

    /// A configured Makefile can hold the path of the user's own folder.
    fn check_place(&self, output: &Path) -> Result<()> {
        let place = files::folder_of(output).canonicalize().unwrap_or_default();
        if place.starts_with(&self.origin) && !place.starts_with(files::folder_of(&self.tree)) {
            return Err(Error::Input(format!(
                "the build would write {}, which is not in its copy; it must use relative paths, or configure itself in `--build`",
                output.display()
            )));
        }
        Ok(())
    }

    fn flags_for(&self, call: &Invocation, folder: &Path) -> Flags {
        let sources = self.sources(call, folder);
        let pinned =
            self.pinned.iter().find(|(glob, _)| sources.iter().any(|source| glob.matches(source)));
        let mut own = pinned.map_or(&self.flags, |(_, flags)| flags).clone();
        own.extend(self.arch.map(|arch| format!("-arch={arch}")));
        if call.has_cuda_source() {
            own.extend(["-include".to_owned(), WATCH.to_owned()]);
        }
        let own = Flags::new(own);
        let flags = call.flags().overridden_by(&own);
        // The project's own float flags are left to its own link.
        let again = flags.is_lto().then(|| own.for_lto_link(self.toolchain.release));
        Flags::new(flags.words().into_iter().chain(again.into_iter().flatten()))
    }

    /// Runs nvcc, unless the cache has what it would make. Returns its failure, if it fails.
    fn compile(&self, call: &Invocation, flags: &Flags, folder: &Path) -> Result<Option<Failure>> {
        let builder = Builder::new(0)?;
        let Some(output) = call.only_output() else {
            let _slot = process::take_turn(&self.slots)?;
            let finished = self
                .toolchain
                .command()
                .without_env(VARIABLE)
                .args(flags.words())
                .run(self.timeout)?;
            let _ = std::io::stdout()
                .write_all(&finished.stdout)
                .and(std::io::stderr().write_all(&finished.stderr));
            return Ok((!finished.succeeded())
                .then(|| Failure::of_tool("nvcc", finished.end, &finished.log(), false)));
        };
        let runner = Runner {
            builder: &builder,
            folder,
            timeout: self.timeout,
            reads_ptx: false,
            asks_usage: false,
            toolchain: &self.toolchain,
            flags,
        };
        let step = Step {
            tool: Tool::Nvcc,
            inputs: Vec::new(),
            words: flags.without_outputs(),
            reads: Reads::AllHeaders,
            output: Some("out.o"),
        };
        let made = match runner.cached(&step) {
            Some(made) => Ok(made),
            None => process::take_turn(&self.slots)
                .map_err(Halt::from)
                .and_then(|_slot| runner.run(step)),
        };
        match made {
            Ok(made) => {
                let _ = writeln!(std::io::stderr(), "{}", made.log);
                fs::write(&output, &made.bytes[..]).cannot("write", Path::new(&output))?;
                // Every build is a clean one, so the rule needs only to exist.
                let rule = format!("{}:\n", output.replace(' ', "\\ "));
                call.dependency_file(&output)
                    .map(|path| fs::write(&path, rule).cannot("write", &path))
                    .transpose()?;
                Ok(None)
            }
            Err(Halt::Failed(failure)) => {
                let _ = writeln!(std::io::stderr(), "{}", failure.message);
                Ok(Some(failure))
            }
            Err(Halt::Error(error)) => Err(error),
        }
    }
}
