//! Tells nextest of a test target that is built already, so that no time goes to cargo.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::meter::Bench;

pub fn command(bench: &Bench, executable: &Path, args: &[&str]) -> Command {
    let (root, target) = (bench.path(""), bench.path("target"));
    let id = "suite 0.1.0";
    let library = json!({
        "kind": ["lib"], "crate_types": ["lib"], "name": "suite", "src_path": bench.path("lib.rs"),
    });
    let package = json!({
        "name": "suite", "version": "0.1.0", "id": id, "dependencies": [], "targets": [library],
        "features": {}, "manifest_path": bench.path("Cargo.toml"),
    });
    let workspace = json!({
        "packages": [package], "workspace_members": [id], "target_directory": target,
        "version": 1, "workspace_root": root,
    });
    let binaries = json!({
        "rust-build-meta": {
            "target-directory": target, "base-output-directories": [], "non-test-binaries": {},
            "linked-paths": [],
        },
        "rust-binaries": { "suite": {
            "binary-id": "suite", "binary-name": "suite", "package-id": id, "kind": "test",
            "binary-path": executable, "build-platform": "target",
        } },
    });
    bench.write("Cargo.toml", "");
    bench.write("target/workspace.json", &workspace.to_string());
    bench.write("target/binaries.json", &binaries.to_string());
    let mut command = Command::new("cargo-nextest");
    command.arg("nextest").args(args);
    command.args(["--cargo-metadata", "target/workspace.json"]);
    command.args(["--binaries-metadata", "target/binaries.json"]);
    command
}
