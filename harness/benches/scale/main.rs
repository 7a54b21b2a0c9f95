//! Times each interface on small and large work, and says how much of it is warpdiff's own.
//!
//! `cargo bench --bench scale [-- WORK...]`, where WORK is `cases=N`, `nextest=N`, `elements=N`,
//! `cancelling=N`, `numbers=N`, `row=N`, `thrust`, `finding=N`, `math` or `hunt=N`. It needs nvcc 13.0 and `cargo-nextest` on PATH, and for
//! programs and large outputs a GPU.

mod meter;
mod nextest;
mod work;

use std::process::ExitCode;

use meter::{Bench, Face};

const ALL: &[&str] = &[
    "cases=1",
    "cases=200",
    "cases=2000",
    "nextest=1",
    "nextest=200",
    "nextest=2000",
    "elements=32",
    "elements=10000000",
    "elements=100000000",
    "cancelling=100000000",
    "numbers=100000",
    "numbers=1000000",
    "row=1000000",
    "thrust",
    "finding=32",
    "finding=100000",
    "finding=1000000",
    "math",
    "hunt=500",
    "hunt=5000",
];

/// The statuses of a run that passes, and of one with findings or values to propose.
const PASS: &[i32] = &[0];
const FOUND: &[i32] = &[1];
const EITHER: &[i32] = &[0, 1];

/// A first run, which proposes snapshots, and then a run against those.
fn record(bench: &Bench) {
    bench.time(Face::Cli, "run, cold", &["run"], FOUND);
    bench.time(Face::Cli, "accept", &["accept"], PASS);
    bench.time(Face::Cli, "run", &["run"], PASS);
}

fn pass_round(bench: &Bench) {
    bench.time(Face::Cli, "run --json", &["run", "--json", "result.json"], PASS);
    bench.time(Face::Cli, "report", &["report", "result.json", "-o", "report.html"], PASS);
    bench.time(Face::Cli, "pack", &["pack", "-o", "suite.pack"], PASS);
    bench.time(Face::Cli, "run --pack", &["run", "--pack", "suite.pack"], PASS);
    bench.time(Face::Trials, "cargo test", &[], PASS);
}

fn measure(name: &str) {
    let (kind, size) = name.split_once('=').unwrap_or((name, "1"));
    let size: usize = size.parse().expect("a number after `=`");
    let bench = Bench::new(name);
    match kind {
        "cases" => {
            work::cases(&bench, size);
            record(&bench);
            pass_round(&bench);
            bench.time(Face::Cli, "doctor", &["doctor"], PASS);
            bench.time(Face::Cli, "toolchain list", &["toolchain", "list"], PASS);
            bench.time(Face::Cli, "sensitivity, one case", &["sensitivity", "k0"], PASS);
            bench.time(Face::Cli, "merge", &["merge", "result.json", "-o", "all.json"], PASS);
            bench.time(Face::Trials, "cargo test -- --list", &["--list"], PASS);
            bench.time(Face::Nextest, "nextest", &["run"], PASS);
            bench.empty_cache();
            bench.time(Face::Trials, "cargo test, cold", &[], PASS);
        }
        "nextest" => {
            work::cases(&bench, size);
            bench.time(Face::Nextest, "nextest, cold", &["run", "--no-fail-fast"], &[100]);
        }
        "math" => {
            work::configure(&bench, "");
            for label in ["math sinf, cold", "math sinf"] {
                bench.time(Face::Cli, label, &["math", "sinf"], PASS);
            }
            for label in ["math, f32, cold", "math, f32"] {
                bench.time(Face::Cli, label, &["math", "--precision", "f32"], EITHER);
            }
        }
        "hunt" => {
            work::cases(&bench, 1);
            let args = ["hunt", "--seed", "1", "--programs", &size.to_string()];
            bench.time(Face::Cli, "hunt", &args, EITHER);
        }
        "finding" => {
            work::finding(&bench, size);
            bench.time(Face::Cli, "run, cold", &["run"], FOUND);
            bench.time(Face::Cli, "explain", &["explain", "k0"], FOUND);
            bench.time(Face::Cli, "reduce", &["reduce", "k0", "-o", "reduced"], PASS);
            bench.time(Face::Cli, "repro", &["repro", "k0", "-o", "report"], PASS);
        }
        _ => {
            match kind {
                "elements" => work::elements(&bench, size),
                "cancelling" => work::cancelling(&bench, size),
                "numbers" => work::numbers(&bench, size, "\\n"),
                "row" => work::numbers(&bench, size, " "),
                "thrust" => work::thrust(&bench),
                _ => panic!("there is no work called `{kind}`"),
            }
            record(&bench);
            pass_round(&bench);
        }
    }
}

fn main() -> ExitCode {
    if let Some(status) = meter::stand_in_if_asked() {
        return status;
    }
    // `cargo test --benches` runs this too, without `--bench`.
    if std::env::args().any(|arg| arg == "--bench") {
        let mut names: Vec<String> =
            std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
        if names.is_empty() {
            names = ALL.iter().map(|name| name.to_string()).collect();
        }
        meter::print_heading();
        names.iter().for_each(|name| measure(name));
    }
    ExitCode::SUCCESS
}
