//! Kills, full disks and rivals. `WARPDIFF_TEST_KILLS` sets how often each command is killed.

use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::support::{ONE_CELL, Project, Ran, nvcc};

pub fn start(project: &Project, line: &str) -> Child {
    project.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Again and again: `reset`, run `line` and kill it at a random point of its usual time, `check`.
pub fn kill_at_random(project: &Project, line: &str, reset: impl Fn(), check: impl Fn()) {
    let kills = std::env::var("WARPDIFF_TEST_KILLS").map_or(3, |text| text.parse().unwrap());
    reset();
    let started = Instant::now();
    start(project, line).wait().unwrap();
    let (usual, mut dice) = (started.elapsed(), Xoshiro256PlusPlus::seed_from_u64(2027));
    for _ in 0..kills {
        reset();
        let mut child = start(project, line);
        std::thread::sleep(Duration::mul_f64(usual, f64::from(dice.next_u32()) / 2f64.powi(32)));
        child.kill().unwrap();
        child.wait().unwrap();
        check();
    }
}

fn remove(project: &Project, name: &str) {
    let path = project.root.join(name);
    let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
}

/// What a killed run leaves stays in the project.
fn with_own_folders() -> Project {
    let mut project = Project::new();
    project.write("tmp/.keep", "");
    project.env("TMPDIR", project.root.join("tmp"));
    project.env("WARPDIFF_CACHE", project.root.join("cache"));
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    project
}

#[test]
fn a_killed_build_leaves_a_cache_that_gives_the_right_code() {
    let project = with_own_folders();
    let line = "run --toolchain 13.0 --profile O0,O1,release";
    let code = |ran: &Ran| ran.gives(0, "pass pass pass").column("code").join(" ");
    let right = code(&project.run(line));
    kill_at_random(
        &project,
        line,
        || remove(&project, "cache"),
        || assert_eq!(code(&project.run(line)), right),
    );
}

#[test]
fn a_killed_pack_is_whole_or_absent() {
    let project = with_own_folders();
    project.run("run").exits(0);
    kill_at_random(
        &project,
        "pack -o k.pack",
        || remove(&project, "k.pack"),
        || {
            if project.has("k.pack") {
                project.run("run --pack k.pack").gives(0, "pass pass");
            }
        },
    );
}

#[test]
fn a_killed_accept_leaves_each_snapshot_old_or_new() {
    let project = with_own_folders();
    let names = ["a", "b", "c"];
    let propose = |factor: u32| {
        let body = format!("out[t] = t * {factor};");
        names
            .iter()
            .for_each(|name| project.kernel(name, "f32", &body, "profiles = [\"debug\"]", ""));
        project.run("run").exits(1);
    };
    let read = |ending: &str| names.map(|name| project.read(&format!("snapshots/{name}.{ending}")));
    propose(2);
    project.run("accept").exits(0);
    propose(3);
    let (old, proposed) = (read("snap"), read("snap.new"));
    project.run("accept").exits(0);
    let new = read("snap");
    let reset = || {
        for ((name, old), proposed) in names.iter().zip(&old).zip(&proposed) {
            project.write(&format!("snapshots/{name}.snap"), old);
            project.write(&format!("snapshots/{name}.snap.new"), proposed);
        }
    };
    kill_at_random(&project, "accept", reset, || {
        let mut files = read("snap").into_iter().zip(old.iter().zip(&new));
        assert!(files.all(|(file, (old, new))| file == *old || file == *new));
        project.run("accept");
        assert_eq!(read("snap"), new);
    });
}

#[test]
#[ignore = "slow"]
fn a_killed_install_is_never_used() {
    let mut project = with_own_folders();
    let home = project.root.join("home");
    project.env("WARPDIFF_HOME", &home);
    let toolchain = home.join("toolchains/13.0.88");
    kill_at_random(
        &project,
        "toolchain install 13.0",
        || remove(&project, "home/toolchains/13.0.88"),
        || {
            if toolchain.exists() {
                project.run(&format!("run {ONE_CELL}")).gives(0, "pass");
            } else {
                assert!(
                    !project.run("toolchain list").exits(0).text.contains(home.to_str().unwrap())
                );
            }
        },
    );
    project.run("toolchain install 13.0").exits(0);
    project.run(&format!("run {ONE_CELL}")).gives(0, "pass");
    remove(&project, "home");
}

#[test]
fn rivals_share_a_cache_and_a_suite() {
    let project = with_own_folders();
    project.kernel("fresh", "i32", "out[t] = 2 * t;", "", "");
    let rivals = [0, 1, 2].map(|_| start(&project, "run"));
    assert_eq!(rivals.map(|mut rival| rival.wait().unwrap().code()), [Some(1); 3]);
    let rivals = [0, 1].map(|_| start(&project, "accept"));
    assert_eq!(rivals.map(|mut rival| rival.wait().unwrap().code()), [Some(0); 2]);
    project.run("run").gives(0, "pass pass pass pass");
}

#[test]
fn what_a_compiler_does_on_a_full_disk_is_no_finding_and_is_not_kept() {
    let project = with_own_folders();
    let ptxas = nvcc("13.0").with_file_name("ptxas");
    let cut = format!(
        "'{}' \"$@\"; for last; do :; done; truncate -s -8 \"$last\"; exit",
        ptxas.display()
    );
    project.faulty_ptxas(&format!(
        "[ -e ../cut ] && {{ {cut}; }}\n[ -e ../full ] && {{ echo 'ptxas fatal : No space left on device'; exit 1; }}"
    ));
    let line = "run --toolchain ./faulty --profile release";
    for fault in ["cut", "full"] {
        project.write(fault, "");
        project.run(line).exits(3).says("is full");
        remove(&project, fault);
    }
    project.run(line).gives(0, "pass");
}

#[test]
fn a_file_in_a_pack_cannot_leave_its_folder() {
    let project = Project::new();
    project.write("main.cu", "int main() {}");
    project.write("xx/input", "data");
    project.run(&format!("pack main.cu --data xx/input {ONE_CELL} -o k.pack")).exits(0);
    let pack = fs::read(project.root.join("k.pack")).unwrap();
    let (head, body) = pack.split_at(pack.iter().position(|byte| *byte == b'\n').unwrap() + 1);
    let mut decoder = zstd::Decoder::new(body).unwrap();
    let mut body = Vec::new();
    std::io::Read::read_to_end(&mut decoder, &mut body).unwrap();
    let body = regex::bytes::Regex::new("xx/input").unwrap().replace_all(&body, b"../input");
    project.write("k.pack", [head, &zstd::encode_all(&body[..], 1).unwrap()].concat());
    project.run("run --pack k.pack").exits(2).says("would land outside its folder");
}

#[test]
fn a_damaged_copy_of_the_built_in_suite_is_written_again() {
    let (project, elsewhere) = (with_own_folders(), tempfile::tempdir().unwrap());
    // No release builds for it, so cases and snapshots are read and nothing compiles.
    let line = "run acosf_domain --toolchain 13.0 --arch sm_35";
    let run =
        || Ran::of(project.command(line).current_dir(&elsewhere)).exits(3).says("skipped").status;
    run();
    let entries = walkdir::WalkDir::new(project.root.join("cache")).into_iter().flatten();
    let damaged =
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("acosf_domain."));
    assert!(damaged.map(|entry| fs::write(entry.path(), "").unwrap()).count() > 1);
    run();
}
