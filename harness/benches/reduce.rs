//! Times `warpdiff reduce` against C-Vise on real bugs that are buried in 200 lines of other code.
//! It needs no GPU: `cargo bench --bench reduce`. After `--`:
//!
//! - `--cap SECONDS` stops each C-Vise run then, which makes its time a lower bound; 0 skips it.
//! - `--keep DIR` works there, and leaves the cases and results.
//! - A bug's name selects it.

mod burial;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use clap::Parser;
use regex::Regex;
use rustix::process::{Pid, Signal, kill_process_group};

const WARPDIFF: &str = env!("CARGO_BIN_EXE_warpdiff");

#[derive(Parser)]
struct Options {
    bug: Option<String>,
    #[arg(long)]
    cap: Option<u64>,
    #[arg(long)]
    keep: Option<PathBuf>,
    #[arg(long)]
    bench: bool,
}

struct Bug {
    name: &'static str,
    file: &'static str,
    /// Its name for C-Vise, whose passes on the syntax tree refuse a `.cu` file.
    alias: &'static str,
    text: String,
    release: &'static str,
    /// The passing profile and the failing one.
    profiles: &'static str,
    /// What `reduce` holds candidates to, as C-Vise's test. The likeliest rejection comes first, and
    /// each `check` reuses the builds of the last.
    test: &'static str,
}

fn bugs() -> [Bug; 2] {
    [
        Bug {
            name: "shared_byteswap",
            file: "bug.cu",
            alias: "cvise.cpp",
            text: burial::shared_byteswap(24),
            release: "13.0",
            profiles: "debug,release",
            test: "debug='checked=-G -include warnings.h'
check bug.toml --profile \"$debug\" --baseline checked | grep -x inconclusive
check bug.toml --profile \"$debug\" --profile release --baseline checked | grep -x 'pass mismatch'
check host.toml --profile \"$debug\" | grep -x pass",
        },
        Bug {
            name: "mulwide_mulhi",
            file: "bug.ptx",
            alias: "cvise.ptx",
            text: burial::mulwide_mulhi(24),
            release: "13.3",
            profiles: "O0,release",
            test: "\"${NVCC%/nvcc}/ptxas\" -arch=sm_90 -O3 bug.ptx 2>&1 | grep C7907
check bug.toml --profile O0 | grep -x inconclusive",
        },
    ]
}

/// `check` prints the cells' verdicts. A cell with nothing to be compared with is `inconclusive`
/// if it ran cleanly.
const TEST_HEAD: &str = r#"export WARPDIFF_CACHE=$PWD/cache
cp "$CASES"/*.toml "$CASES"/*.h .
check() {
  "$WARPDIFF" check "$@" --toolchain "$NVCC" --arch sm_90 --executor ptx -j 1 --json r.json >/dev/null || :
  sed -n 's/.*"verdict": "\(.*\)".*/\1/p' r.json | xargs
  rm -f r.json
}
"#;

fn tokens_in(text: &str) -> usize {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|\S").unwrap());
    TOKEN.find_iter(text).count()
}

fn tokens(path: &Path) -> usize {
    tokens_in(&fs::read_to_string(path).unwrap_or_default())
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn main() {
    // `cargo test --benches` runs this too, without `--bench`.
    if !std::env::args().any(|arg| arg == "--bench") {
        return;
    }
    let (options, scratch) = (Options::parse(), tempfile::tempdir().unwrap());
    let root = std::path::absolute(options.keep.as_deref().unwrap_or(scratch.path())).unwrap();
    for bug in bugs().iter().filter(|bug| options.bug.as_ref().is_none_or(|name| name == bug.name))
    {
        let folder = root.join(bug.name);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(bug.file), &bug.text).unwrap();
        fs::write(folder.join("bug.toml"), burial::case_file(bug.file, "")).unwrap();
        let installed = output(Command::new(WARPDIFF).args(["toolchain", "install", bug.release]));
        let nvcc = installed.split_whitespace().nth(1).unwrap();
        let (lines, size) = (bug.text.lines().count(), tokens(&folder.join(bug.file)));
        println!("{}: {lines} lines, {size} tokens", bug.name);

        let started = Instant::now();
        output(
            Command::new(WARPDIFF)
                .args(["reduce", "bug.toml", "-o", "reduced", "--toolchain", nvcc])
                .args(["--profile", bug.profiles, "--arch", "sm_90", "--executor", "ptx"])
                .env("WARPDIFF_CACHE", tempfile::tempdir().unwrap().path())
                .current_dir(&folder),
        );
        let (took, size) = (started.elapsed(), tokens(&folder.join("reduced").join(bug.file)));
        println!("  warpdiff {:7.1} s to {size} tokens", took.as_secs_f64());
        if options.cap != Some(0) {
            race(bug, &folder, nvcc, (took, size), options.cap.map(Duration::from_secs));
        }
    }
}

/// Runs C-Vise to its end or to `cap`, and notes when its file is first as small as ours.
fn race(bug: &Bug, folder: &Path, nvcc: &str, ours: (Duration, usize), cap: Option<Duration>) {
    let warnings = "#pragma nv_diag_error 39, 62, 63, 175, 179, 549, 940\n";
    // An endless loop costs C-Vise about what it costs `reduce`.
    let case = |keys: &str| burial::case_file(bug.file, &format!("timeout = 0.1\n{keys}"));
    let test = format!("#!/bin/sh -e\n{TEST_HEAD}cp {} {}\n{}\n", bug.alias, bug.file, bug.test);
    for (name, text) in [
        ("warnings.h", warnings),
        ("bug.toml", &case("")),
        ("host.toml", &case("reference = \"host\"")),
        ("test.sh", &test),
        (bug.alias, &bug.text),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    fs::set_permissions(folder.join("test.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let temporary = tempfile::tempdir().unwrap();
    let cores = std::thread::available_parallelism().unwrap().to_string();
    let log = fs::File::create(folder.join("cvise.log")).unwrap();
    let mut cvise = Command::new("cvise")
        .args(["--n", &cores, "--tidy", "test.sh", bug.alias])
        .args(bug.file.ends_with(".ptx").then_some("--not-c"))
        .envs([("WARPDIFF", WARPDIFF), ("NVCC", nvcc)])
        .envs([("CASES", folder), ("TMPDIR", temporary.path())])
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .process_group(0)
        .spawn()
        .expect("the comparison needs `cvise`; `--cap 0` skips it");
    let (started, mut level) = (Instant::now(), None);
    let has_ended = loop {
        let status = cvise.try_wait().unwrap();
        let is_level = (1..=ours.1).contains(&tokens(&folder.join(bug.alias)));
        level = level.or(is_level.then(|| started.elapsed()));
        if let Some(status) = status {
            assert!(status.success(), "{}", fs::read_to_string(folder.join("cvise.log")).unwrap());
            break true;
        } else if cap.is_some_and(|cap| started.elapsed() >= cap) {
            kill_process_group(Pid::from_child(&cvise), Signal::TERM).unwrap();
            break false;
        }
        std::thread::sleep(Duration::from_millis(100));
    };
    cvise.wait().unwrap();
    let (took, size) = (started.elapsed(), tokens(&folder.join(bug.alias)));
    // It also exits with 0 if the test rejects the original.
    assert!(!has_ended || size < tokens_in(&bug.text), "C-Vise did nothing; see cvise.log");
    let ending = if has_ended { "" } else { ", stopped at the cap" };
    println!("  C-Vise   {:7.1} s to {size} tokens{ending}", took.as_secs_f64());
    let ratio = level.unwrap_or(took).div_duration_f64(ours.0);
    match (level, has_ended) {
        (Some(_), _) => println!("  C-Vise takes {ratio:.1} times as long to get as small"),
        (None, true) => println!("  C-Vise takes {ratio:.1} times as long, and ends larger"),
        (None, false) => println!("  C-Vise takes more than {ratio:.1} times as long"),
    }
}
