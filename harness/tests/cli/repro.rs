//! `warpdiff repro`, where no GPU is needed.

use crate::support::{BY_PROFILE, Project, Ran, TWO_CELLS, nvcc};

fn known(name: &str) -> String {
    format!("'{}/cases/known/{name}.toml' --arch sm_90", env!("CARGO_MANIFEST_DIR"))
}

/// Runs the report's first block of commands in the bundle, as its reader would.
fn follow_report(project: &Project, release: &str) -> Ran {
    let report = project.read("out/report.md");
    let commands = report.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    let script = format!("PATH=$1:$PATH; cd out\n{commands}");
    let bin = nvcc(release).with_file_name("");
    Ran::of(
        project.program("sh").args(["-ec", &script, "sh"]).arg(bin).env("CUDA_VISIBLE_DEVICES", ""),
    )
}

#[test]
fn wrong_ptx_is_confirmed_on_the_executor_and_never_said_to_have_run() {
    let project = Project::new();
    let cells = format!("{TWO_CELLS} --executor ptx");
    project
        .run(&format!("repro {} {cells} -o out", known("shared_byteswap")))
        .exits(0)
        .says("$ nvcc -arch=sm_90 -Xptxas -O3 repro.cu -o repro")
        .says("$ nvcc -arch=sm_90 -G repro.cu -o repro")
        .says("out[2]: expected 4003632120, actual 2710432702")
        .says("NOT run on a GPU");
    let report = project.read("out/report.md");
    let has_nvdisasm = crate::support::nvcc("13.0").with_file_name("nvdisasm").exists();
    let sass = if has_nvdisasm { "PRMT" } else { "nvdisasm" };
    for part in
        ["results disagree", "13.0.88    A      B!", "host compiler | g", "\n+prmt.b32", sass]
    {
        assert!(report.contains(part), "{part:?} is not in:\n{report}");
    }
    assert!(report.contains("**Cause: miscompile.**"));
    follow_report(&project, "13.0").exits(77).says("CANNOT RUN");

    assert!(project.read("out/case/shared_byteswap.toml").contains("stage = \"cicc\""));
    project.run(&format!("check out/case {cells} --arch sm_90")).gives(0, "pass known-bug");
}

#[test]
fn a_crash_is_reproduced_by_the_printed_commands() {
    nvcc("13.3");
    let project = Project::new();
    let cells = "--toolchain 13.3 --profile O0,O1,release --executor ptx";
    let repro = || project.run(&format!("repro {} {cells} -o out", known("mulwide_mulhi")));
    repro().exits(0).says("It reproduces");
    assert_ne!(follow_report(&project, "13.3").says("C7907").status, 0);
    let entry = "releases = [\"13.3\"]\nstage = \"ptxas\"\nlevels = [1, 3]\n";
    assert!(project.read("out/case/mulwide_mulhi.toml").contains(entry));
    project
        .run(&format!("check out/case {cells} --arch sm_90"))
        .gives(0, "pass known-bug known-bug");

    // Its own bundle is replaced, until someone has worked on it.
    repro().exits(0);
    assert!(project.has("out/part1.ptx"));
    project.write("out/report.md", "my notes");
    repro().exits(2).says("report.md has been changed");
    assert_eq!(project.read("out/report.md"), "my notes");
}

#[test]
fn a_bundle_has_the_users_headers_and_nothing_that_names_them() {
    let mut project = Project::new();
    let home = project.root.join("home/jdoe");
    project.env("USER", "jdoe");
    project.env("TOKEN", "hunter2");
    project.write(
        "home/jdoe/include/scale.h",
        "#pragma once\n// By jdoe.\n#define size 3\n#ifdef __CUDACC_DEBUG__\n#define SCALE 1\n#else\n#define SCALE 2\n#endif\n",
    );
    project.write(
        "home/jdoe/k.cu",
        "#include <cstdio>\n#include <scale.h>\n#include \"include/scale.h\"
        struct Span { float* at; int step; };
        namespace { __device__ __noinline__ float scaled(float x) { return x * SCALE; } }
        template <class T> __global__ void k(Span span, T by) {
          span.at[0] = scaled(by) + span.step;
          printf(\"in %s\\n\", __FILE__);
        }
        int main() {}",
    );
    project.write(
        "home/jdoe/k.toml",
        format!(
            "about = \"<img src=x> by jdoe\"\nsources = [\"k.cu\"]\ninclude = [{:?}]\nflags = \"-lineinfo\"
            [[launch]]\nkernel = \"k<float>\"\ngrid = 1\nblock = 1
            args = [{{ struct = [\"out\", {{ i32 = 4 }}] }}, 0.5]
            [buffers.out]\ntype = \"f32\"\nlen = 1",
            home.join("include")
        ),
    );
    let cells = format!("{TWO_CELLS} --executor ptx");
    let ran = project.run(&format!("repro home/jdoe/k.toml {cells} -o out"));
    ran.exits(0).says("out[0]: expected 4.5, actual 5.0").says("shows the failure");

    let toolkit = nvcc("13.0").ancestors().nth(2).unwrap().display().to_string();
    let private = ["jdoe", "hunter2", "-ccbin", " -I", env!("CARGO_TARGET_TMPDIR"), &toolkit];
    for name in ["repro.cu", "report.md", "case/k.toml", "case/k.cu"] {
        let text = project.read(&format!("out/{name}"));
        assert_eq!(private.iter().find(|word| text.contains(**word)), None, "in {name}:\n{text}");
    }
    assert!(project.read("out/report.md").contains(r"\<img src=x\>"));
    std::fs::remove_dir_all(home).unwrap();
    project.run(&format!("check out/case {cells}")).gives(0, "pass known-bug");
}

#[test]
fn a_failure_that_does_not_travel_is_not_claimed() {
    let project = Project::new();
    // The compiler refuses this source only under its own name.
    let body = "static_assert(__BASE_FILE__[0] == 'r', \"at home\"); out[t] = t;";
    project.kernel("k", "i32", body, "", "expect = [0, 1, 2, 3]");
    let ran = project.run("repro k --profile release --executor ptx -o out");
    ran.exits(1).says("it builds").says("does NOT reproduce");
    assert!(project.read("out/report.md").contains("does NOT reproduce"));
}

#[test]
fn what_cannot_be_bundled_is_refused_before_anything_is_written() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    project.run("repro k -o cases").exits(2).says("did not write it");
    project.run("repro --run ./a.out -o out").exits(2).says("a project with its own build");
    project.run("repro k --profile release -o out").exits(2).says("no cell of `k` fails");
    project.kernel("v1.2", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    project.run("repro v1.2 --profile release -o out").exits(2).says("no cell of `v1.2` fails");
    let check = "expect = [0, 1, 2, 3]\n[[codegen]]\nno_ptx = 'ret'";
    project.kernel("k", "i32", "out[t] = t;", "", check);
    project.run("repro k --profile release -o out").exits(2).says("not a build or a run");
    assert!(!project.has("out") && !project.has("cases/repro.cu"));
}

#[test]
#[ignore = "slow"]
fn a_cell_that_passes_with_the_very_same_wrong_bits_is_not_the_good_build() {
    let project = Project::new();
    let loose = "expect = [1, 1, 1, 1]\ntolerance = { fast = { relative = 2 } }";
    project.kernel("k", "f32", BY_PROFILE, "", loose);
    let ran = project.run("repro k --profile debug,release,fast-math --executor ptx -o out");
    ran.exits(0).says("-G repro.cu");
}
