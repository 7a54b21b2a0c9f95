//! The commands and their options.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use strum::VariantNames;

pub use super::program::Program;
use crate::matrix::{Choices, ExecutorChoice};
use crate::plan::{Baseline, Shard};
use crate::suite::{Arch, Library, Release, ToolchainChoice};

/// Builds CUDA code with many nvcc releases and flags, runs every build, and says what changed.
#[derive(Parser)]
#[command(name = "warpdiff", version)]
#[command(
    after_help = "Exit status: 0 nothing found, 1 findings, 2 bad usage or input, 3 this machine cannot do it."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the suite of the nearest warpdiff.toml, else the built-in suite
    Run(Run),
    /// Check case files, or the sources of one program, with no suite and no snapshots
    Check(Check),
    /// Shrink a failing case while the same failure stays
    Reduce(super::reduce::Reduce),
    /// Turn proposed snapshots into snapshots
    Accept(Accept),
    /// Build here, to run elsewhere with `warpdiff run --pack`
    Pack(Pack),
    /// Say why a case's cells disagree, with the evidence
    Explain(super::explain::Explain),
    /// Plant faults in each case's PTX, and report the share that it catches
    Sensitivity(Sensitivity),
    /// Show results that `--json` wrote
    Report(super::report::Report),
    /// Join the results of shards, or of different GPUs
    Merge(super::merge::Merge),
    /// Write a standalone reproducer, a bug report and a case file for a failing case
    Repro(super::repro::Repro),
    /// Measure the error of maths functions, and see which results changed
    Math(super::math::Math),
    /// Generate programs, and look for miscompiles that no case holds yet
    Hunt(super::hunt::Hunt),
    /// Start a suite in this folder, with one commented case
    Init,
    /// Install, list and remove nvcc releases
    Toolchain {
        /// Exit with 75, and not 3, if nothing but a download failed
        #[arg(long, global = true)]
        tempfail: bool,
        #[command(subcommand)]
        command: Toolchain,
    },
    /// Say what this machine has, what it lacks, and how to get that
    Doctor,
    /// Print a script of completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Run {
    /// Case names, or parts of their paths
    pub filter: Vec<String>,
    /// Run what `warpdiff pack` built
    #[arg(long, value_name = "PACK")]
    pub pack: Option<PathBuf>,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub matrix: Matrix,
}

#[derive(Args)]
pub struct Check {
    /// Case files or folders of them, or the sources of one program
    #[arg(required_unless_present = "run", conflicts_with = "run")]
    pub file: Vec<PathBuf>,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub matrix: Matrix,
    #[command(flatten)]
    pub program: Program,
}

#[derive(Args)]
pub struct Pack {
    /// Filters, as for `run`, or files, as for `check`
    #[arg(value_name = "FILTER|FILE")]
    pub what: Vec<String>,
    /// The pack to write
    #[arg(short, long, value_name = "PACK")]
    pub output: PathBuf,
    /// Add the builds that `warpdiff explain --pack` may need
    #[arg(long)]
    pub explain: bool,
    /// Pack only part I of N; `warpdiff merge` joins the results
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub matrix: Matrix,
    #[command(flatten)]
    pub program: Program,
}

#[derive(Args)]
pub struct Target {
    /// A name in the suite, a case file, or the sources of one program
    #[arg(conflicts_with = "run")]
    pub case: Vec<String>,
    /// Where cells run: `auto` is the GPU if there is one, else the PTX executor; `none` only builds
    #[arg(long, default_value_t, value_parser = executors())]
    pub executor: ExecutorChoice,
    #[command(flatten)]
    pub matrix: Matrix,
    #[command(flatten)]
    pub program: Program,
    /// Whether a program goes without the files that nothing names, as it must to leave the machine.
    #[arg(skip)]
    pub only_named_files: bool,
}

#[derive(Args)]
pub struct Accept {
    /// Case names, or parts of their paths
    pub filter: Vec<String>,
    /// Take the proposals from the result of a run elsewhere
    #[arg(long, value_name = "RESULT.json")]
    pub from: Option<PathBuf>,
}

#[derive(Args)]
pub struct Sensitivity {
    /// Case names, or parts of their paths; with any, the missed faults are listed
    pub filter: Vec<String>,
    /// The most faults to plant in one case
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub faults: usize,
    #[command(flatten)]
    pub matrix: Matrix,
}

#[derive(Subcommand)]
pub enum Toolchain {
    /// Install releases side by side, without root
    Install {
        /// Releases such as 12.9 or 13.0.88, or `latest` [default: the suite's]
        #[arg(value_delimiter = ',')]
        release: Vec<String>,
        /// Libraries to add [default: the suite's]
        #[arg(long, value_name = "LIBRARY", value_delimiter = ',', value_parser = PossibleValuesParser::new(Library::VARIANTS).try_map(|name| name.parse::<Library>()))]
        with: Vec<Library>,
    },
    /// List the toolchains on this machine
    List {
        /// List the releases that NVIDIA has published instead
        #[arg(long)]
        available: bool,
        /// Also write the list as JSON
        #[arg(long, value_name = "FILE")]
        json: Option<PathBuf>,
    },
    /// Remove releases that warpdiff installed
    Remove {
        #[arg(required = true, value_delimiter = ',')]
        release: Vec<Release>,
    },
}

#[derive(Args)]
pub struct Running {
    /// Where cells run: `auto` is the GPU if there is one, else the PTX executor; `none` only builds
    #[arg(long, default_value_t, value_parser = executors())]
    pub executor: ExecutorChoice,
    /// Also write the result as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Run only part I of N; `warpdiff merge` joins the results
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

#[derive(Args)]
#[command(next_help_heading = "The matrix")]
pub struct Matrix {
    /// Releases, `all`, or the path of an nvcc [default: the suite's, else all]
    #[arg(long, value_delimiter = ',')]
    toolchain: Vec<ToolchainChoice>,
    /// Profiles, `all`, or a new one as `name=flags` [default: debug,O0,O1,O2,release,strict,fast-math]
    #[arg(long)]
    profile: Vec<String>,
    /// Architectures [default: the GPU's, else sm_90]
    #[arg(long, value_delimiter = ',')]
    arch: Vec<Arch>,
    /// What judges outputs with no `expect` or snapshot: a profile, a release, or RELEASE/PROFILE [default: debug]
    #[arg(long)]
    baseline: Option<Baseline>,
    /// Install the releases that are missing
    #[arg(long)]
    install: bool,
    /// How many compilers run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=1024))]
    pub jobs: Option<usize>,
}

impl Matrix {
    pub fn choices(&self) -> Choices {
        Choices {
            toolchains: self.toolchain.clone(),
            profiles: self.profile.clone(),
            archs: self.arch.clone(),
            baseline: self.baseline.clone().unwrap_or_default(),
            install: self.install,
        }
    }
}

pub fn executors() -> impl TypedValueParser<Value = ExecutorChoice> {
    PossibleValuesParser::new(ExecutorChoice::VARIANTS).try_map(|name| name.parse())
}
