//! `ci/nightly.py`, with real toolchains and a pip that stands for the passing of time.

use crate::support::{BINARY, Project, Ran, nvcc};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ci/nightly.py");

/// A suite that has seen the releases up to 13.0.88, with the one case `body`.
fn suite(body: &str) -> Project {
    let project = Project::new();
    nvcc("13.5.79");
    project.kernel("k", "i32", body, "", "expect = [0, 1, 2, 3]");
    project.write("nightly/state/seen.txt", "13.0.88\n");
    project
}

fn night(project: &Project, line: &str) -> Ran {
    let options = "--no-math --hunt-seconds 0 --reduce-seconds 1 --warpdiff";
    let words = line.split_whitespace().chain(options.split(' '));
    Ran::of(project.program(SCRIPT).args(words).arg("./warpdiff"))
}

/// Makes pip list only `releases`, and fail for all else.
fn publish_only(project: &Project, releases: &str) {
    let list = format!(
        "case $3 in *cu12) echo 'Available versions: 12.9.86';; *) echo 'Available versions: {releases}';; esac"
    );
    project.script("bin/pip3", &format!("[ \"$1\" = index ] || exit 1\n{list}"));
    // Not in the script's own environment, where a launcher of Python may put its pip first.
    project.script("warpdiff", &format!("PATH=$PWD/bin:$PATH exec '{BINARY}' \"$@\""));
}

#[test]
#[ignore = "slow"]
fn a_new_failure_is_reported_once_with_a_reproducer() {
    let project = suite("out[t] = t + __CUDACC_VER_MINOR__;");
    publish_only(&project, "13.5.79.post1, 13.0.88");
    night(&project, "--executor ptx").exits(1).says("**No GPU ran this.**");
    let summary = project.read("nightly/work/results/summary.md");
    assert!(summary.starts_with("# nvcc 13.5.79"), "{summary}");
    assert!(summary.contains("new failure: `k`, unknown, reproducer in"), "{summary}");
    for file in ["report.html", "junit.xml", "findings/k/repro/repro.cu"] {
        assert!(project.has(&format!("nightly/work/results/{file}")), "{file}");
    }
    night(&project, "").exits(0).says("no release is new");
    assert!(!project.has("nightly/work/results"));
}

#[test]
fn a_release_that_was_not_tested_stays_new() {
    let mut project = suite("out[t] = t;");
    publish_only(&project, "");
    night(&project, "").exits(75).says("the list of releases could not be had");
    publish_only(&project, "13.4.1, 13.0.88");
    night(&project, "").exits(75).says("could not install 13.4.1");

    publish_only(&project, "13.5.79, 13.4.1, 13.0.88");
    project.env("CUDA_VISIBLE_DEVICES", "");
    night(&project, "--executor gpu").exits(3).says("13.5.79 is untested");
    assert_eq!(project.read("nightly/state/seen.txt"), "13.0.88\n");

    night(&project, "").exits(0).says("13.4.1 could not be installed, and waits");
    assert_eq!(project.read("nightly/state/seen.txt"), "12.9.86\n13.0.88\n13.5.79\n");
}

#[test]
fn a_known_bug_that_arrives_and_a_cell_that_drops_out_are_heard_of() {
    let project = suite("out[t] = t;");
    publish_only(&project, "13.5.79, 13.0.88");
    let known = "expect = [0, 0, 0, 0]\n[[known_bug]]\nreleases = \"13.5..\"\nstage = \"cicc\"\nsymptom = \"mismatch\"";
    project.kernel("other", "i32", "out[t] = __CUDACC_VER_MINOR__;", "", known);
    night(&project, "--executor ptx").exits(1).says("the move from 13.0.88: **findings**");

    let unknown = "#if __CUDACC_VER_MINOR__\n asm volatile(\"cp.async.bulk.commit_group;\");\n#endif\n out[t] = 0;";
    project.kernel("other", "i32", unknown, "", "expect = [0, 0, 0, 0]");
    night(&project, "--executor ptx --release 13.5").exits(3).says("had judged: **could not run**");
}

#[test]
#[ignore = "slow"]
fn only_a_failed_download_of_the_release_before_may_pass() {
    let project = suite("out[t] = t;");
    publish_only(&project, "13.5.79, 13.4.1");
    // The four nearest are wheels. They fail to download, and then download as nothing.
    project.write("nightly/state/seen.txt", "13.4.1\n12.9.86\n13.4.2\n13.4.3\n13.4.4\n");
    night(&project, "prepare").exits(75).says("could not install any of 13.4.4, 13.4.3");
    project.script("bin/pip3", &project.read("bin/pip3").replace("|| exit 1", "|| exit 0"));
    night(&project, "prepare").exits(3).says("could not install any of 13.4.4, 13.4.3");
}

#[test]
fn other_peoples_files_and_lasting_trouble_are_not_passed_over() {
    let project = suite("out[t] = t;");
    project.script("warpdiff", "exit 3");
    project.write("results/mine", "");
    night(&project, "--work .").exits(2).says("not this script's");
    assert!(project.has("results/mine"));
    night(&project, "").exits(3);
}
