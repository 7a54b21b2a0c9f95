//! Runs one of warpdiff's faces, and splits the processor time between warpdiff and what it starts.
//!
//! This executable stands in for the command and for a test target, so that each process can note
//! its own use as it ends.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const FACE: &str = "SCALE_FACE";
const LEDGER: &str = "SCALE_LEDGER";

#[derive(Clone, Copy, PartialEq)]
pub enum Face {
    Cli,
    /// The test target, as `cargo test` starts it.
    Trials,
    Nextest,
}

/// Processor seconds, and the peak of resident memory in kB.
fn usage(who: libc::c_int) -> (f64, i64) {
    // SAFETY: this is plain data, which the call only fills.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    (seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss)
}

pub fn stand_in_if_asked() -> Option<ExitCode> {
    let is_cli = std::env::var(FACE).ok()? == "cli";
    let status = if is_cli { warpdiff::cli::main() } else { warpdiff::test_suite() };
    let (seconds, peak) = usage(libc::RUSAGE_SELF);
    let ledger = File::options().append(true).open(std::env::var_os(LEDGER)?);
    ledger.unwrap().write_all(format!("{seconds} {peak}\n").as_bytes()).unwrap();
    Some(status)
}

pub fn print_heading() {
    println!(
        "{:42} {:>8} {:>8} {:>8} {:>6} {:>7} {:>8} {:>7}",
        "", "s", "own s", "all s", "own", "MB", "worker s", "MB"
    );
}

pub struct Bench {
    name: String,
    root: tempfile::TempDir,
}

impl Bench {
    pub fn new(name: &str) -> Bench {
        Bench { name: name.to_owned(), root: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn empty_cache(&self) {
        fs::remove_dir_all(self.path("cache")).unwrap();
    }

    /// Prints the time on the clock, warpdiff's own processor time, that of all processes but the GPU
    /// workers, and warpdiff's peak memory; then the workers' processor time and peak memory.
    pub fn time(&self, face: Face, label: &str, args: &[&str], statuses: &[i32]) {
        let myself = std::env::current_exe().unwrap();
        let mut command = match face {
            Face::Nextest => crate::nextest::command(self, &myself, args),
            _ => Command::new(&myself),
        };
        self.write("ledger", "");
        command
            .args(if face == Face::Nextest { &[] } else { args })
            .current_dir(self.root.path())
            .env("CI", "false")
            .env(FACE, if face == Face::Cli { "cli" } else { "trials" })
            .env(LEDGER, self.path("ledger"))
            .env("CARGO_MANIFEST_DIR", self.root.path())
            .env("WARPDIFF_CACHE", self.path("cache"));
        let (before, is_over) = (usage(libc::RUSAGE_CHILDREN).0, AtomicBool::new(false));
        let (output, seconds, (working, worker)) = std::thread::scope(|threads| {
            let watcher = threads.spawn(|| use_of_workers(&is_over));
            let started = Instant::now();
            let output = command.output();
            let seconds = started.elapsed().as_secs_f64();
            is_over.store(true, Ordering::Relaxed);
            (output.unwrap(), seconds, watcher.join().unwrap())
        });
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let is_expected = output.status.code().is_some_and(|status| statuses.contains(&status));
        assert!(is_expected, "{command:?}: {}\n{said:.3000}", output.status);

        let all = usage(libc::RUSAGE_CHILDREN).0 - before;
        let (mut own, mut peak) = (0.0, 0);
        for line in fs::read_to_string(self.path("ledger")).unwrap().lines() {
            let (seconds, kilobytes) = line.split_once(' ').unwrap();
            own += seconds.parse::<f64>().unwrap();
            peak = kilobytes.parse::<u64>().unwrap().max(peak);
        }
        let (name, share) = (&self.name, 100.0 * own / all);
        let [peak, worker] = [peak, worker].map(|kilobytes| kilobytes * 1024 / 1_000_000);
        println!(
            "{name:19} {label:22} {seconds:8.3} {own:8.2} {all:8.2} {share:5.1}% {peak:7} {working:8.2} {worker:7}"
        );
    }
}

/// The processor seconds that workers were seen to have used, and the most memory of one, in kB.
/// Workers are killed, and note nothing.
fn use_of_workers(is_over: &AtomicBool) -> (f64, u64) {
    let (mut is_worker, mut ticks) = (HashMap::new(), HashMap::new());
    let mut peak = 0;
    while !is_over.load(Ordering::Relaxed) {
        for path in fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()) {
            let has_job = |_: &PathBuf| {
                let variables = fs::read(path.join("environ")).unwrap_or_default();
                variables.split(|byte| *byte == 0).any(|one| one.starts_with(b"WARPDIFF_WORKER="))
            };
            if *is_worker.entry(path.clone()).or_insert_with_key(has_job) {
                let status = fs::read_to_string(path.join("status")).unwrap_or_default();
                let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
                let size = field.and_then(|field| field.split_whitespace().next()?.parse().ok());
                peak = peak.max(size.unwrap_or(0));
                if let Ok(stat) = fs::read_to_string(path.join("stat")) {
                    let times = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
                    ticks.insert(path, times.map(|it| it.parse::<f64>().unwrap()).sum::<f64>());
                }
            }
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    (ticks.values().fold(0.0, |sum, ticks| sum + ticks) / 100.0, peak)
}
