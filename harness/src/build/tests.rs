//! Staged builds against the plain nvcc command that each cell reports.

use std::time::Duration;

use rayon::prelude::*;

use super::*;
use crate::plan::{Axes, Baseline, Slot, plan};
use crate::process::Command;
use crate::suite::{Arch, Profile, Suite};
use crate::toolchain::{can_install, install};

/// Those of `releases` that this machine has a client for. It must have one for the last.
fn installable(releases: &[&'static str]) -> Vec<&'static str> {
    let can_be_had = |release: &&str| can_install(release.parse().ok()).is_ok();
    assert!(releases.last().is_some_and(can_be_had));
    releases.iter().copied().filter(can_be_had).collect()
}

fn cells(name: &str, release: &str, profiles: Vec<Profile>) -> Vec<(Cell, Build)> {
    let suite = Suite::nearest(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap().unwrap();
    let case = suite.cases(&[name.to_owned()]).unwrap().remove(0);
    let toolchain = install(release.parse().ok(), || {}).unwrap();
    let toolchains = vec![Slot { release: toolchain.release, toolchain: Ok(toolchain) }];
    let axes = Axes {
        toolchains,
        profiles,
        archs: vec![Arch::DEFAULT],
        baseline: Baseline::default(),
        known_profiles: Vec::new(),
        oldest: None,
        profiles_chosen: true,
        archs_chosen: true,
    };
    let builder = Builder::new(1).unwrap();
    let build = |(cell, recipe): crate::plan::Planned| {
        let build = builder.build(&case, &cell, &recipe.unwrap()).unwrap();
        (cell, build)
    };
    plan(&case, &axes, false).into_par_iter().map(build).collect()
}

fn image(build: &Build) -> &Image {
    match &build.product {
        Ok(Product::Kernel(image)) => image,
        other => panic!("{other:?}"),
    }
}

fn assert_same_as_plain(name: &str, release: &str, profiles: Vec<Profile>) {
    cells(name, release, profiles).par_iter().for_each(|(cell, build)| {
        let output = tempfile::NamedTempFile::new().unwrap();
        let line = format!("{} -o {}", build.command.as_ref().unwrap(), output.path().display());
        let finished =
            Command::new("sh").args(["-c", &line]).run(Duration::from_secs(600)).unwrap();
        assert!(finished.succeeded(), "{line}\n{}", finished.log());
        let plain = std::fs::read(output.path()).unwrap();
        match &image(build).cubin {
            Some(cubin) => {
                assert_eq!(code_digest(cubin), code_digest(&plain), "{} {line}", cell.profile)
            }
            None => assert_eq!(image(build).ptx[0].1[..], plain, "{line}"),
        }
    });
}

#[test]
fn staged_builds_give_the_code_of_plain_nvcc_under_every_profile() {
    assert_every_profile_is_plain(&["13.0"]);
}

#[test]
#[ignore = "slow"]
fn so_do_those_of_other_releases() {
    assert_every_profile_is_plain(&["12.9", "13.5"]);
}

fn assert_every_profile_is_plain(releases: &[&'static str]) {
    let own = Profile::new(
        "own",
        ["-lineinfo", "-fmad=false", "-Xptxas=-O1,-v"].map(str::to_owned).into(),
    )
    .unwrap();
    for release in installable(releases) {
        assert_same_as_plain(
            "bessel_i0",
            release,
            [Profile::built_in(), vec![own.clone()]].concat(),
        );
    }
}

#[test]
#[ignore = "slow"]
fn so_do_builds_of_several_files() {
    let profiles = Profile::built_in().into_iter().filter(|profile| !profile.jit).collect();
    assert_same_as_plain("asinh_arc_length", "13.0", profiles);
}

#[test]
fn different_code_has_a_different_digest() {
    let builds = cells("bessel_i0", "13.0", Profile::built_in());
    let code =
        |name: &str| image(&builds.iter().find(|(cell, _)| cell.profile == name).unwrap().1).code;
    let codes: std::collections::HashSet<_> = ["debug", "O0", "release", "strict"].map(code).into();
    assert_eq!(codes.len(), 4);
}

#[test]
fn a_cubin_gives_what_ptxas_reports_or_says_nothing() {
    for (name, stack) in [("many_live_values", Some(0)), ("bounded_recursion", None)] {
        for release in installable(&["12.9", "13.5"]) {
            let profile = Profile::new("own", Vec::new()).unwrap();
            let (_, build) = cells(name, release, vec![profile]).remove(0);
            let line = format!("{} -Xptxas=-v -o /dev/null", build.command.as_ref().unwrap());
            let finished = Command::new("sh").args(["-c", &line]).run(Duration::from_secs(600));
            let log = finished.unwrap().log();
            let registers = cost::reported(&log, crate::suite::Resource::Registers);
            let told = Cost { registers, ..Cost::default() }.with_report(&log);
            assert_eq!(Cost { compile_seconds: None, ..build.cost() }, told, "{log}");
            let read = Cost::default().with_cubin(image(&build).cubin.as_ref().unwrap());
            assert_eq!((read.registers, read.stack_bytes), (Some(registers.unwrap()), stack));
        }
    }
}

#[test]
fn float_flags_survive_link_time_optimisation() {
    let flushes = |flags: &[&str]| {
        let profile =
            Profile::new("own", flags.iter().map(|flag| flag.to_string()).collect()).unwrap();
        let (_, build) = cells("dose_integral", "13.0", vec![profile]).remove(0);
        String::from_utf8_lossy(&image(&build).ptx[0].1).contains("div.rn.ftz.f32")
    };
    assert!(flushes(&["-dlto", "-ftz=true"]) && !flushes(&["-dlto"]));
}
