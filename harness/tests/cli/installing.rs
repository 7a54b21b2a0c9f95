//! Installs that are killed, raced or starved, with package clients that write slowly.

use std::path::PathBuf;

use crate::crashes::{kill_at_random, start};
use crate::support::Project;

/// Both pip and conda. The nvcc comes first, so a toolchain would be recognised long before it is
/// whole. Like pip, it unpacks in the temporary folder.
const CLIENT: &str = r#"while [ "$1" != --target ] && [ "$1" != --prefix ]; do shift; done
case $1 in
--target) root=$2/nvidia/cu13 target=$root release=13.9.1;;
*) root=$2 target=$2/targets/$TARGET release=12.7.1;;
esac
case $3 in
*nvdisasm*) mkdir -p "$2"; echo half > "$2/nvdisasm"; exit 1;;
*cublas*) parts='lib/libcublas.so lib/libcublasLt.so include/cublas.h';;
*) parts='lib/libcudadevrt.a include/cuda.h'
   mkdir -p "$root/bin"
   printf '#!/bin/sh\necho "release 1, V%s"' $release > "$root/bin/nvcc"
   chmod +x "$root/bin/nvcc";;
esac
mkdir -p "$target/lib" "$target/include"
for part in $parts; do
  echo half | tee "$TMPDIR/unpacked" > "$target/$part"; sleep 0.01
  echo whole > "$target/$part"; rm "$TMPDIR/unpacked"
done"#;

fn with_client(script: &str) -> Project {
    let mut project = Project::new();
    project.write("tmp/.keep", "");
    project.env("TMPDIR", project.root.join("tmp"));
    project.env("WARPDIFF_HOME", project.root.join("home"));
    project
        .env("TARGET", if cfg!(target_arch = "aarch64") { "sbsa-linux" } else { "x86_64-linux" });
    let path = format!("{}:{}", project.root.join("bin").display(), std::env::var("PATH").unwrap());
    project.env("PATH", path);
    ["bin/pip3", "bin/micromamba"].iter().for_each(|client| project.script(client, script));
    project
}

/// The files under `folder` that have contents.
fn files(project: &Project, folder: &str) -> Vec<PathBuf> {
    let walk = walkdir::WalkDir::new(project.root.join(folder)).sort_by_file_name().into_iter();
    let is_filled = |entry: &walkdir::DirEntry| {
        entry.file_type().is_file() && entry.metadata().is_ok_and(|file| file.len() > 0)
    };
    walk.flatten().filter(is_filled).map(|entry| entry.into_path()).collect()
}

/// Asserts that what is listed is whole, and says whether that is `release` with cuBLAS.
fn is_installed(project: &Project, release: &str) -> bool {
    let is_listed = project.run("toolchain list").exits(0).text.contains(release);
    let found = files(project, &format!("home/toolchains/{release}"));
    let has = |name: &str| {
        found.iter().any(|path| path.ends_with(name) && std::fs::read(path).unwrap() == b"whole\n")
    };
    assert_eq!(is_listed, has("libcudadevrt.a") && has("cuda.h"), "{found:?}");
    assert!(!found.iter().any(|path| path.ends_with("nvdisasm")), "its download failed");
    assert!(!has("libcublas.so") || (has("libcublasLt.so") && has("cublas.h")), "{found:?}");
    is_listed && has("libcublas.so")
}

fn assert_no_leftovers(project: &Project, release: &str) {
    let all = [files(project, "home"), files(project, "tmp")].concat();
    assert_eq!(all, files(project, &format!("home/toolchains/{release}")));
}

#[test]
fn a_killed_install_is_whole_or_absent_and_the_next_clears_up() {
    let project = with_client(CLIENT);
    for (series, release) in [("13.9", "13.9.1"), ("12.7", "12.7.1")] {
        let reset = || drop(std::fs::remove_dir_all(project.root.join("home")));
        kill_at_random(
            &project,
            &format!("toolchain install {series} --with cublas"),
            reset,
            || {
                is_installed(&project, release);
                // Under another name than the one that was killed.
                project.run(&format!("toolchain install {release} --with cublas")).exits(0);
                assert!(is_installed(&project, release));
                assert_no_leftovers(&project, release);
            },
        );
    }
}

#[test]
fn rival_installs_do_not_clear_each_other_away() {
    let project = with_client(CLIENT);
    let names = ["13.9", "13.9.1", "latest", "13.9"];
    let rivals =
        names.map(|name| start(&project, &format!("toolchain install {name} --with cublas")));
    assert_eq!(rivals.map(|mut rival| rival.wait().unwrap().code()), [Some(0); 4]);
    assert!(is_installed(&project, "13.9.1"));
    assert_no_leftovers(&project, "13.9.1");
    project.run("toolchain remove 13.9").exits(0);
    assert!(files(&project, "home").is_empty());
}

#[test]
fn a_full_disk_is_not_taken_for_a_failed_download() {
    let project = with_client("cat complaint >&2; exit 1");
    project.write("complaint", "ERROR: no route to host");
    project.run("toolchain --tempfail install 13.9").exits(75);
    project.write("complaint", "ERROR: an OSError: [Errno 28] No space left on device");
    project.run("toolchain --tempfail install 13.9").exits(3).says("is full");
}
