//! The processes that hold a context: who shares them, and when they end.

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{self, Project, eventually, is_gone};

pub fn all() -> Vec<Trial> {
    crate::trials![
        a_killed_run_takes_its_spinning_worker_along,
        nextest_processes_share_a_worker_and_keep_their_own_verdicts,
    ]
}

fn a_killed_run_takes_its_spinning_worker_along(project: Project) {
    project.kernel("k", "i32", support::SPIN, "timeout = 25", "expect = [0, 1, 2, 3]");
    project.run("run --executor none --profile release").exits(0);
    for signal in [Signal::INT, Signal::KILL] {
        let mut child = project
            .command("run --profile release")
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(std::time::Duration::from_secs(3));
        let is_worker = |pid: &String| {
            std::fs::read_to_string(format!("/proc/{pid}/status"))
                .is_ok_and(|status| status.contains(&format!("\nPPid:\t{}\n", child.id())))
        };
        let pids = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned());
        let workers: Vec<String> = pids.filter(is_worker).collect();
        assert_eq!(workers.len(), 1);
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert!(!child.wait().unwrap().success());
        eventually("the worker has gone", || is_gone(&workers[0]));
    }
}

fn nextest_processes_share_a_worker_and_keep_their_own_verdicts(project: Project) {
    let cases = [
        ("right", "out[t] = t;", 0, "1 passed"),
        ("wrong", "out[t] = 1;", 101, "out[0] = 1, expected 0"),
        ("wild", "((int*)nullptr)[t] = t;", 101, "fault"),
        ("spins", support::SPIN, 101, "timeout"),
        ("also_right", "out[3 - t] = 3 - t;", 0, "1 passed"),
    ];
    for (name, body, ..) in cases {
        project.kernel(name, "i32", body, "timeout = 2", "expect = [0, 1, 2, 3]");
    }
    let run = format!("NEXTEST_RUN_ID={}", project.root.display());
    let relays = || {
        let is_relay = |folder: &std::fs::DirEntry| {
            let text = std::fs::read_to_string(folder.path().join("environ")).unwrap_or_default();
            text.contains(&run) && text.contains("WARPDIFF_RELAY") && !text.contains("_WORKER")
        };
        std::fs::read_dir("/proc").unwrap().flatten().filter(is_relay).count()
    };
    std::thread::scope(|threads| {
        for (name, _, status, words) in cases {
            let mut test = project.test_target(&["--exact", &format!("{name}::13.0")]);
            test.env("NEXTEST_RUN_ID", &project.root).env("WARPDIFF_PROFILE", "release");
            threads.spawn(move || {
                support::Ran::of(&mut test).exits(status).says(words);
            });
        }
        eventually("one process holds the workers", || relays() == 1);
    });
    eventually("it has gone", || relays() == 0);
}
