//! `warpdiff hunt`.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Duration;

use super::check_json_destination;
use super::options::{Matrix, executors};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::files;
use crate::hunt::{self, Brief};
use crate::matrix::{Choices, Engine, ExecutorChoice, Wanted};
use crate::plan::{Axes, Shard};
use crate::report::Terminal;
use crate::report::hunt::{HuntProgress, hunt_text};
use crate::suite::{Arch, Config, Flags, Profile, reader};
use crate::value::FloatMode;

/// The first is in every batch, and the others take turns.
const PROFILES: [&str; 3] = ["release", "O1", "O0"];
/// From 12.8 on, this has another front end than sm_90.
const NEWER_FRONT_END: Arch = Arch::new(120);

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 nothing new, 1 new groups, 2 bad usage or input, 3 this machine cannot do it, or a failure is in no group.",
    mut_arg("profile", |it| it.help("Profiles: the first for every batch, and the others in turn [default: release,O1,O0]")),
    mut_arg("arch", |it| it.help("Architectures [default: the GPU's, else sm_90 and sm_120]")),
    mut_arg("baseline", |it| it.hide(true))
)]
pub struct Hunt {
    /// How long to search; hits that are in hand by then are still reduced
    #[arg(long, value_name = "N", default_value = "60", value_parser = reader::seconds)]
    seconds: Duration,
    /// Which programs to generate [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after the seed's first N programs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    programs: Option<u64>,
    /// Take part I of N of the seed's programs
    #[arg(long, value_name = "I/N", requires = "seed")]
    shard: Option<Shard>,
    /// Where each new group gets a folder; groups that are there already are not new
    #[arg(short, long, value_name = "DIR", default_value = "hunted")]
    output: PathBuf,
    /// Write folders for the groups that match known bugs too
    #[arg(long)]
    include_known: bool,
    /// Where programs run: `auto` is the GPU if there is one, else the PTX executor; `none` only builds
    #[arg(long, default_value_t, value_parser = executors())]
    executor: ExecutorChoice,
    /// Also write the result as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    matrix: Matrix,
}

pub fn hunt(options: Hunt) -> Result<Exit> {
    let Hunt { executor, json, .. } = options;
    json.as_deref().map(check_json_destination).transpose()?;
    let (suite, mut choices) = (super::suite()?, options.matrix.choices());
    if choices.baseline != Default::default() {
        return Err(Error::Input(
            "`hunt` takes no baseline: it knows each program's answer".to_owned(),
        ));
    }
    if choices.profiles.is_empty() {
        choices.profiles = PROFILES.map(str::to_owned).into();
    }
    let profiles = choices.profiles(&suite.config)?.0;
    if let Some(profile) =
        profiles.iter().find(|it| it.jit || Flags::new(&it.flags).float_mode() == FloatMode::Fast)
    {
        let why = if profile.jit {
            "which tests no release of nvcc"
        } else {
            "under which floats have no one answer"
        };
        return Err(Error::Input(format!(
            "`hunt` cannot use the profile `{}`, {why}",
            profile.name
        )));
    }
    let known = known_cases(&suite)?;

    let (engine, mut terminal) = (Engine::new(executor, options.matrix.jobs)?, Terminal::default());
    let mut searched = choices
        .settle(&suite.config, || engine.default_arch(), &mut |event| terminal.hear(event))?;
    if !searched.archs_chosen && engine.driver()?.is_none() {
        searched.archs = vec![Arch::DEFAULT, NEWER_FRONT_END];
    }
    let brief = Brief {
        // A seed that fits a double survives any reader of the JSON.
        seed: options.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 24),
        shard: options.shard,
        time: options.seconds,
        programs: options.programs,
        executor,
        tried: widened(&searched, &suite.config),
        searched,
        profiles,
        known,
        includes_known: options.include_known,
        folder: options.output,
    };
    let progress = HuntProgress::start(&brief);
    let findings = hunt::hunt(&engine, &brief, &progress);
    progress.clear();
    let findings = findings?;
    Terminal::print(&hunt_text(&findings));
    json.map(|path| files::write_json(&path, &findings)).transpose()?;
    Ok(findings.exit_status())
}

/// The cases with known bugs: the user's, and those that warpdiff comes with.
fn known_cases(suite: &crate::suite::Suite) -> Result<Vec<crate::suite::Case>> {
    let mut cases = suite.cases(&[])?;
    if !suite.is_builtin {
        cases.extend(crate::suite::Suite::builtin()?.cases(&["known/".to_owned()])?);
    }
    cases.retain(|case| !case.known_bugs.is_empty());
    Ok(cases)
}

/// With the default profiles, and those of the suite's releases that are installed.
fn widened(searched: &Axes, config: &Config) -> Axes {
    let wanted = Choices::default().releases(config).unwrap_or_default();
    let mut toolchains = searched.toolchains.clone();
    toolchains.extend(wanted.iter().filter_map(Wanted::at_hand));
    toolchains.retain(|slot| slot.toolchain.as_ref().is_ok_and(|it| it.host.is_ok()));
    toolchains.sort_by_key(|slot| slot.release);
    toolchains.dedup_by_key(|slot| slot.release);
    let profiles = Profile::built_in()[..Profile::DEFAULT_COUNT].to_vec();
    Axes { toolchains, profiles, archs_chosen: true, ..searched.clone() }
}
