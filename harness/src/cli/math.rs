//! `math`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::options::{Matrix, Running};
use super::{check_destination, check_json_destination};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::files;
use crate::math::{self, Builds, Document, Function, Limit, Snapshot};
use crate::matrix::{Engine, ExecutorChoice};
use crate::plan::Baseline;
use crate::report::{self, Terminal};
use crate::suite::{Config, Flags, Suite};
use crate::text::quote;
use crate::value::ScalarType;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(mut_arg("profile", |arg| arg.help("Profiles, `all`, or a new one as `name=flags` [default: release,fast-math]")))]
#[command(mut_arg("baseline", |arg| arg.hide(true)), mut_arg("shard", |arg| arg.hide(true)))]
pub struct Math {
    /// Functions such as sinf, __expf, asinh or hexp [default: all]
    function: Vec<String>,
    /// Only functions of these types
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(["f16", "bf16", "f32", "f64"]).try_map(|name| name.parse::<ScalarType>()))]
    precision: Vec<ScalarType>,
    /// Only arguments from LOW to HIGH
    #[arg(long, value_name = "LOW..HIGH", allow_hyphen_values = true, value_parser = range, conflicts_with = "pack")]
    range: Option<[f64; 2]>,
    #[command(flatten)]
    running: Running,
    /// Write a pack and measure nothing
    #[arg(short, long, value_name = "PACK", conflicts_with = "pack")]
    output: Option<PathBuf>,
    /// Measure what `warpdiff math -o` built
    #[arg(long, value_name = "PACK")]
    pack: Option<PathBuf>,
    /// Record the results in a file that `--json` wrote as the suite's snapshot
    #[arg(long, value_name = "RESULT.json", exclusive = true)]
    accept: Option<PathBuf>,
    /// Print the results in a file that `--json` wrote as a Markdown page
    #[arg(long, value_name = "RESULT.json", exclusive = true)]
    page: Option<PathBuf>,
    #[command(flatten)]
    matrix: Matrix,
    #[command(flatten)]
    own: Own,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Functions of your own")]
struct Own {
    /// The file that defines them
    #[arg(long, value_name = "FILE", requires_all = ["reference", "function"], conflicts_with = "pack")]
    source: Option<PathBuf>,
    /// The library function that they should equal
    #[arg(long, value_name = "FUNCTION", requires = "source")]
    reference: Option<String>,
    /// The error to allow them, such as `2 ulp`, `abs 1e-6` or `rel 1e-4`
    #[arg(long, requires = "source")]
    bound: Option<Limit>,
    /// Other nvcc flags, for every profile
    #[arg(long, allow_hyphen_values = true, requires = "source")]
    flags: Vec<String>,
}

fn range(text: &str) -> Result<[f64; 2], String> {
    let (low, high) = text.split_once("..").ok_or("expected two numbers with `..` between")?;
    let end = |text| ScalarType::F64.parse(text).map(f64::from_bits);
    let (low, high) = (end(low)?, end(high)?);
    if low <= high { Ok([low, high]) } else { Err("the low end must come first".to_owned()) }
}

pub fn math(options: Math) -> Result<Exit> {
    if let Some(result) = &options.page {
        Terminal::print(report::math::page(&Document::read(result)?).trim_end());
        return Ok(Exit::Clean);
    }
    let here = files::current_dir()?;
    let suite = Suite::nearest_config(&here)?;
    let snapshots = suite.as_ref().map(|config| config.snapshots.clone());
    if let Some(result) = &options.accept {
        return accept(result, snapshots.as_deref());
    }
    let (config, json) = (suite.unwrap_or(Config::at(&here)), options.running.json.as_deref());
    json.map(check_json_destination).transpose()?;
    options.output.as_deref().map(check_destination).transpose()?;
    options.output.as_deref().map(crate::matrix::check_replaceable).transpose()?;
    let executor = options.executor()?;

    let (started, mut terminal) = (Instant::now(), Terminal::default());
    let engine = Engine::new(executor, options.matrix.jobs)?;
    let builds = match &options.pack {
        Some(path) => {
            let mut builds = Builds::read(path)?;
            builds.select(&options.function, &options.precision, &options.matrix.choices())?;
            engine.check_fit(builds.cells())?;
            builds
        }
        None => {
            let snapshot = Snapshot::load(snapshots.as_deref())?;
            options.build(&engine, &config, snapshot, &mut terminal)?
        }
    };
    terminal.wait("measuring");
    let mut document = math::run(&engine, &builds, executor, config.timeout.unwrap_or(TIMEOUT))?;
    document.seconds = started.elapsed().as_secs_f64();
    let name = |path: &Path| quote([path.to_string_lossy()]);
    terminal.finish(&report::math::text(&document, json.map(name).as_deref()));
    json.map(|path| files::write_json(path, &document)).transpose()?;
    match (&options.output, document.exit_status()) {
        (Some(path), Exit::Clean | Exit::Findings) => {
            builds.write(path)?;
            Terminal::print(&format!(
                "next, on the GPU machine: warpdiff math --pack {}",
                name(path)
            ));
            // A build that failed is a finding of the run.
            Ok(Exit::Clean)
        }
        (_, status) => Ok(status),
    }
}

fn accept(result: &Path, folder: Option<&Path>) -> Result<Exit> {
    let folder =
        folder.ok_or_else(|| Error::Input("there is no warpdiff.toml here or above".to_owned()))?;
    match Snapshot::accept(folder, &Document::read(result)?)? {
        0 => Err(Error::Input(format!("{} holds no measurements", result.display()))),
        taken => {
            Terminal::print(&format!("accepted {taken} results into {}", files::shown(folder)));
            Ok(Exit::Clean)
        }
    }
}

impl Math {
    fn executor(&self) -> Result<ExecutorChoice> {
        let refuse = |why: &str| Err(Error::Input(why.to_owned()));
        match (self.running.executor, &self.output) {
            _ if self.matrix.choices().baseline != Baseline::default() => {
                refuse("`math` takes no baseline: it holds each release to the one before")
            }
            _ if self.running.shard.is_some() => {
                refuse("`math` has no shards; divide it by `--precision` or by function")
            }
            (executor, None) => Ok(executor),
            (ExecutorChoice::Auto | ExecutorChoice::None, Some(_)) => Ok(ExecutorChoice::None),
            _ => refuse("`-o` writes a pack and runs nothing; `--json` writes results"),
        }
    }

    fn functions(&self) -> Result<Vec<Function>> {
        let functions = match (
            self.own.source.as_ref().zip(self.own.reference.as_ref()),
            &self.precision[..],
        ) {
            (None, types) => math::select(Function::all(), &self.function, types)?,
            (Some(_), [_, _, ..]) => {
                return Err(Error::Input("a function of your own has one precision".to_owned()));
            }
            (Some((source, reference)), types) => {
                let own = |name: &String| {
                    Function::own(
                        name,
                        source,
                        reference,
                        types.first().copied(),
                        self.own.bound.clone(),
                    )
                };
                let names: std::collections::BTreeSet<&String> = self.function.iter().collect();
                names.into_iter().map(own).collect::<Result<_>>()?
            }
        };
        Ok(functions.into_iter().map(|function| function.within(self.range)).collect())
    }

    fn build(
        &self,
        engine: &Engine,
        config: &Config,
        snapshot: Snapshot,
        terminal: &mut Terminal,
    ) -> Result<Builds> {
        let functions = self.functions()?;
        let flags = super::program::split_flags(&self.own.flags)?;
        Flags::new(&flags).check_for_case().map_err(Error::Input)?;
        let mut choices = self.matrix.choices();
        if choices.profiles.is_empty() {
            choices.profiles.push("release,fast-math".to_owned());
        }
        let axes =
            choices.settle(config, || engine.default_arch(), &mut |event| terminal.hear(event))?;
        // Only a GPU needs judges, and a pack is for one.
        let (driver, only_builds) = (engine.driver()?, self.executor()? == ExecutorChoice::None);
        let mut swept = axes.archs.clone();
        swept.retain(|arch| {
            only_builds || driver.is_some_and(|it| it.device_for(*arch, false).is_some())
        });
        terminal.wait("building");
        Builds::new(engine, functions, (&axes, config), flags, &swept, snapshot)
    }
}
