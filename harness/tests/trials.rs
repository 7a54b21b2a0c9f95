//! The `cargo test` front end. This executable also stands in for a user's three-line test target.

mod support;

use std::process::ExitCode;

use support::{AS_USER, Project, Ran};

fn main() -> ExitCode {
    if std::env::var_os(AS_USER).is_some() {
        return warpdiff::test_suite();
    }
    let mut trials = trials![
        skips_are_decided_while_listing,
        a_failure_shows_its_grid_and_filters_select,
        a_trial_that_judges_nothing_never_passes,
        a_trial_holds_its_baseline_to_the_oldest_release,
        garbage_a_changed_case_and_a_missing_gpu_fail,
        a_choice_that_matches_nothing_is_an_error,
    ];
    let slow = trials![a_program_whose_cuda_calls_all_fail_does_not_pass];
    trials.extend(slow.into_iter().map(|trial| trial.with_ignored_flag(true)));
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}

fn test(project: &Project, args: &[&str], env: &[(&str, &str)]) -> Ran {
    let mut command = project.test_target(args);
    Ran::of(command.env("WARPDIFF_EXECUTOR", "ptx").envs(env.iter().copied()))
}

fn skips_are_decided_while_listing(project: Project) {
    project.write("warpdiff.toml", "toolchains = [\"11.1\", \"13.0\"]");
    project.kernel("k", "i32", "out[t] = t;", "", "");
    project.write("cases/apps/main.cu", "int main() {}");
    project.write("cases/apps/main.toml", "sources = [\"main.cu\"]");
    let listed = |extra: &[&str]| {
        test(&project, &[&["--list", "--format", "terse"], extra].concat(), &[]).text
    };
    assert_eq!(listed(&[]).lines().count(), 4);
    assert_eq!(
        listed(&["--ignored"]),
        "apps::main::11.1: test\napps::main::13.0: test\nk::11.1: test\n"
    );
    test(&project, &["main"], &[])
        .exits(0)
        .says("2 ignored")
        .says("warpdiff toolchain install 11.1");
    for name in ["k::11.1", "gone::13.0"] {
        test(&project, &["--exact", name, "--nocapture"], &[("NEXTEST", "1")]).exits(3);
    }
}

fn a_failure_shows_its_grid_and_filters_select(project: Project) {
    project.kernel("right", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    project.kernel("wrong", "i32", support::BY_PROFILE, "", "expect = [1, 1, 1, 1]");
    test(&project, &[], &[]).exits(101).says("1 passed; 1 failed").says("13.0.88    A      B!");
    test(&project, &["--exact", "right::13.0"], &[]).exits(0).says("1 passed; 0 failed");
    test(&project, &[], &[("WARPDIFF_PROFILE", "debug")]).exits(0).says("2 passed");
    test(&project, &[], &[("WARPDIFF_PROFILE", "debgu")]).exits(2).says("did you mean `debug`?");
    test(&project, &[], &[("WARPDIFF_TOOLCHAIN", "11.1")])
        .exits(101)
        .says("warpdiff toolchain install 11.1");
}

fn a_trial_that_judges_nothing_never_passes(project: Project) {
    project.kernel(
        "k",
        "i32",
        "asm volatile(\"cp.async.bulk.commit_group;\"); out[t] = t;",
        "",
        "expect = [0, 1, 2, 3]",
    );
    test(&project, &[], &[]).exits(3).says("0 passed; 0 failed; 1 ignored");
    test(&project, &["k"], &[]).exits(0).says("1 ignored");
    test(&project, &[], &[("NEXTEST", "1")]).exits(101).says("no cell was judged");
}

fn a_trial_holds_its_baseline_to_the_oldest_release(project: Project) {
    support::nvcc("13.5");
    project.write("warpdiff.toml", "toolchains = [\"13.0\", \"13.5\"]\nprofiles = [\"debug\"]");
    project.kernel("k", "i32", "out[t] = __CUDACC_VER_MINOR__;", "", "");
    test(&project, &["13.5"], &[])
        .exits(101)
        .says("differs from 13.0.88 debug")
        .says("no snapshot is proposed");
}

fn garbage_a_changed_case_and_a_missing_gpu_fail(project: Project) {
    project.kernel("idle", "i32", "", "", "");
    test(&project, &["idle"], &[]).exits(101).says("never written");

    project.kernel("edited", "i32", "out[t] += t;", "", "fill = 1");
    project.run("run edited --executor ptx").exits(1);
    project.run("accept").exits(0);
    test(&project, &["edited"], &[]).exits(0).says("1 passed");
    let no_gpu = [("WARPDIFF_EXECUTOR", "gpu"), ("CUDA_VISIBLE_DEVICES", "")];
    test(&project, &["edited"], &no_gpu).exits(101).says("needs a GPU");
    project.kernel("edited", "i32", "out[t] += t;", "", "fill = 2");
    test(&project, &["edited"], &[]).exits(101).says("differs from the snapshot");
}

fn a_program_whose_cuda_calls_all_fail_does_not_pass(project: Project) {
    project.write("app/main.cu", support::HEEDLESS);
    project.write("cases/app.toml", support::HEEDLESS_CASE);
    let hidden = [("WARPDIFF_EXECUTOR", "auto"), ("CUDA_VISIBLE_DEVICES", ""), ("NEXTEST", "1")];
    test(&project, &["app"], &hidden[..2]).says("0 passed; 0 failed; 1 ignored");
    test(&project, &["app"], &hidden).exits(101).says("no cell was judged");
}

fn a_choice_that_matches_nothing_is_an_error(project: Project) {
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    for name in ["TOOLCHAIN", "PROFILE", "ARCH", "EXECUTOR"] {
        test(&project, &[], &[(&format!("WARPDIFF_{name}"), "zzz")]).exits(2).says("zzz");
    }
}
