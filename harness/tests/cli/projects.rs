//! Projects with builds of their own. These programs call no CUDA, so that they run anywhere.

use std::os::unix::fs::symlink;

use crate::support::{Project, has_conda, nvcc, path_with_cmake};

const MAKEFILE: &str =
    "app: main.o part.o\n\tnvcc $^ -o $@\n%.o: %.cu\n\tnvcc -O2 -use_fast_math -c $< -o $@\n";
const CHECK: &str = "check --build make --run ./app";

/// A project whose `part()` returns `expression`, and whose `main` does `body` with that as `n`.
fn make_project(expression: &str, body: &str) -> Project {
    let project = Project::new();
    project.write("Makefile", MAKEFILE);
    project.write("part.cu", format!("#ifndef __CUDACC_DEBUG__\n#define __CUDACC_DEBUG__ 0\n#endif\nint part() {{ return {expression}; }}"));
    let headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include <unistd.h>";
    project.write(
        "main.cu",
        format!("{headers}\nint part();\nint main() {{ const int n = part(); {body}; }}"),
    );
    project
}

#[test]
#[ignore = "needs make"]
fn each_release_builds_its_own_copy_and_files_are_compared() {
    nvcc("13.5");
    let table = "FILE* f = fopen(\"t.txt\", \"w\"); for (int i = 0; i < 20; ++i) fprintf(f, \"%d %f\\n\", i, i < 8 ? 1.0 : 1.0 * i * n); puts(\"done\")";
    let project = make_project("12 + __CUDACC_VER_MINOR__ / 5", table);
    // What an earlier build left must not stand in for a compile.
    project.write("part.o", "stale");
    let ran = project.run(&format!("{CHECK} --toolchain 13.5 --baseline 13.0"));
    ran.gives(1, "pass mismatch")
        .says("first: ./t.txt line 9, column 2")
        .says("each fifth: 0, 0, 1.1e1, 1.5e1, 1.9e1");
    assert_eq!(
        (ran.column("profile"), ran.column("float_mode")),
        (vec!["as-built"; 2], vec!["fast"; 2])
    );
    assert!(!project.has("app") && !project.has("t.txt") && project.read("part.o") == "stale");
    project.run(&format!("{CHECK} --toolchain 13.0,13.5 --skip t.txt")).gives(0, "pass pass");
    project
        .run(&format!("{CHECK} --toolchain 13.0,13.5 --norm 0.2"))
        .gives(0, "pass within-tolerance");
}

#[test]
#[ignore = "needs make"]
fn a_profile_overrides_the_projects_flags_except_for_a_pinned_file() {
    let project = make_project("__CUDACC_DEBUG__", "printf(\"%d\\n\", n)");
    let check = format!("{CHECK} --toolchain 13.0 --profile strict,debug");
    let ran = project.run(&check);
    assert_eq!(ran.gives(1, "pass pass mismatch").column("float_mode"), ["fast", "strict", "fast"]);
    project.run(&format!("{check} --file-profile 'part.cu=as-built'")).gives(0, "pass pass pass");
}

#[test]
#[ignore = "needs make"]
fn only_an_edited_file_is_compiled_again() {
    let project = make_project("1", "printf(\"%d\\n\", n)");
    let (real, log) = (nvcc("13.0"), project.root.join(".log"));
    project.script(
        ".logging/bin/nvcc",
        &format!(
            "case \"$*\" in *' -c '*) echo \"$*\" >> '{}';; esac\nexec '{}' \"$@\"",
            log.display(),
            real.display()
        ),
    );
    let check = format!("{CHECK} --exit-only --toolchain ./.logging");
    project.run(&check).gives(0, "pass");
    project.write("part.cu", "int part() { return 2; }");
    project.run(&check).gives(0, "pass");
    assert_eq!(
        ["main.cu", "part.cu"].map(|name| project.read(".log").matches(name).count()),
        [1, 2]
    );
}

#[test]
#[ignore = "needs make"]
fn a_build_that_tests_nothing_is_an_error() {
    let project = make_project("1", "return n");
    let fixed = format!(
        "check --build 'nvcc -c part.cu && {} -c main.cu' --run true --toolchain 13.0",
        nvcc("13.0").display()
    );
    project.run(&fixed).exits(2).says("an nvcc that warpdiff did not choose");
    project
        .run("check --build 'nvcc --version' --run true --toolchain 13.0")
        .exits(2)
        .says("compiled no CUDA");
    project
        .run("check --run true --exit-only --toolchain 13.0")
        .gives(3, "inconclusive")
        .says("tested nothing");
    project
        .run(&format!("{CHECK} --exit-only --toolchain 13.0"))
        .gives(1, "fault")
        .says("exited with status 1");
    project.write("part.cu", "int part() { return oops; }");
    project
        .run(&format!("{CHECK} --toolchain 13.0"))
        .gives(1, "compile-error")
        .says("\"oops\" is undefined");
}

#[test]
#[ignore = "needs make"]
fn device_code_from_an_earlier_build_is_not_used_unasked() {
    let project = make_project("1", "return n != 1");
    let built = project.program(nvcc("13.0")).args(["-lib", "part.cu", "-o", "libpart.a"]).status();
    assert!(built.unwrap().success());
    let check = "check --build 'nvcc -c main.cu && nvcc main.o -L. -lpart' --run ./a.out --exit-only --toolchain 13.0";
    project.run(check).gives(1, "compile-error").says("`--prebuilt libpart.a`");
    project.run(&format!("{check} --prebuilt libpart.a")).gives(0, "pass");
}

#[test]
#[ignore = "needs make"]
fn a_makefile_may_give_its_variables_the_names_of_nvccs() {
    let project = Project::new();
    project.write("k.cu", "int n = NEEDED;");
    // Make exports what it found in the environment, and `?=` leaves that as it was.
    let variables = "PTXAS_FLAGS = -Xptxas -O2\nNVVM_FLAGS ?= -DNEEDED=1";
    project.write(
        "Makefile",
        format!("{variables}\nall:\n\tnvcc -c $(PTXAS_FLAGS) $(NVVM_FLAGS) k.cu"),
    );
    project.run("check --build make --run true --exit-only --toolchain 13.0").gives(0, "pass");
}

#[test]
fn a_failed_compile_counts_though_the_build_goes_on() {
    let project = Project::new();
    project.write("k.cu", "#ifndef FROM_ENVIRONMENT\n#error not defined\n#endif");
    let check = |build: &str| {
        project.run(&format!(
            "check --build '{build}' --run 'test -e k.d' --exit-only --toolchain 13.0"
        ))
    };
    check("nvcc -ptx k.cu; touch k.d").gives(1, "compile-error").says("not defined");
    check("nvcc -ptx k.cu || NVCC_APPEND_FLAGS=-DFROM_ENVIRONMENT nvcc -MD -ptx k.cu")
        .gives(0, "pass");
}

#[test]
#[ignore = "needs make"]
fn no_path_leads_a_run_to_the_users_files() {
    let (project, outside) = (Project::new(), Project::named("projects-outside"));
    project.write("k.cu", "");
    outside.write("out/x.txt", "the user's own");
    let (here, there) = (&project.root, &outside.root);
    symlink(there.join("out"), here.join("out")).unwrap();
    symlink(there.join("later.txt"), here.join("later.txt")).unwrap();
    symlink(here, there.join("out/up")).unwrap();
    // The build's own path differs for each cell, and is put into the program.
    let build = "nvcc -ptx k.cu && echo \"cksum < $PWD/k.ptx > $PWD/baked.txt\" > app";
    let root = project.root.display();
    let run = format!("sh app; echo 1 | tee out/x.txt later.txt out/up/a.txt {root}/b.txt");
    project
        .run(&format!("check --build '{build}' --run '{run}' --toolchain 13.0 --profile debug"))
        .gives(1, "pass mismatch")
        .says("./baked.txt line 1");
    assert_eq!(outside.read("out/x.txt"), "the user's own");
    assert!(!outside.has("later.txt") && !project.has("a.txt") && !project.has("b.txt"));

    project.write("Makefile", format!("all:\n\tnvcc -ptx k.cu -o {root}/k.ptx\n"));
    project.run("check --build make --run true --toolchain 13.0").says("not in its copy");
    assert!(!project.has("k.ptx"));
}

#[test]
fn a_jit_compiler_gets_the_cells_ptxas_and_an_empty_cache() {
    let project = Project::new();
    project.write(
        "k.ptx",
        ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n",
    );
    project.script("jit", "mkdir \"$TRITON_CACHE_DIR\" && \"$TRITON_PTXAS_PATH\" -arch=sm_90 k.ptx && \"$TRITON_PTXAS_PATH\" --version | grep -q V13.0");
    project
        .run("check --run ./jit --exit-only --toolchain 13.0 --profile as-built,O1")
        .gives(0, "pass pass");
}

#[test]
#[ignore = "needs make"]
fn raw_and_converted_files_compare_as_numbers() {
    let body = "float x = 1 + n * 1e-6f; fwrite(&x, 4, 1, fopen(\"x.bin\", \"wb\")); fwrite(&x, 4, 1, fopen(\"a b.dat\", \"wb\"))";
    let project = make_project("__CUDACC_DEBUG__", body);
    let check = format!("{CHECK} --toolchain 13.0 --profile debug");
    project.run(&check).gives(1, "pass mismatch");
    project
        .run(&format!("{check} --raw '*.bin=f32' --convert '*.dat=od -An -f'"))
        .gives(0, "pass within-tolerance")
        .says("8 ULP");
    project
        .run(&format!("{check} --raw '*=f64'"))
        .gives(1, "fault fault")
        .says("not a whole number of f64");
}

#[test]
#[ignore = "needs make"]
fn noise_is_measured_and_what_exceeds_it_is_found() {
    // The noise is a counter for each cell, kept outside the run, so that the test is the same every time.
    let body = "char name[999]; sprintf(name, \"%s%d\", getenv(\"COUNTER\"), n);
        FILE* c = fopen(name, \"a\"); fputc(0, c); const long run = ftell(c) + n;
        printf(\"energy %.3f\\nlevel %.1f\\n\", 1 + run % 3 * 0.01, 5.0 + n * atoi(getenv(\"BUG\")))";
    let mut project = make_project("__CUDACC_DEBUG__", body);
    project.env("COUNTER", project.root.join(".counter"));
    project.env("BUG", "0");
    let check = format!("{CHECK} --toolchain 13.0 --profile debug");
    project
        .run(&check)
        .gives(1, "nondeterministic nondeterministic")
        .says(r"--ignore '^\s*energy\s.*'");
    project
        .run(&format!("{check} --repeat 3"))
        .gives(0, "pass within-tolerance")
        .says("spreads by up to 2.0e-2");
    project.env("BUG", "1");
    project
        .run(&format!("{check} --repeat 3"))
        .gives(1, "pass mismatch")
        .says("stdout line 2, column 1");
}

#[test]
#[ignore = "needs make"]
fn a_project_case_has_a_snapshot_and_travels_in_a_pack() {
    let project = make_project("7", "printf(\"%d %c\\n\", n, fgetc(fopen(\"input\", \"r\")))");
    project.write("input", "q");
    project.write(".env", "SECRET");
    project.write("token.json", "SECRET");
    project.write("extra", "");
    project.script("go", "if [ -n \"$PACKED\" ]; then test ! -e .env -a ! -e token.json -a -e extra || exit 1; fi; ./app");
    project.write(
        "cases/app.toml",
        "project = \"..\"\nbuild = \"make\"\nrun = \"./go\"\ndata = [\"extra\"]",
    );
    project.run("run").gives(1, "new");
    project.run("accept").exits(0);
    assert!(project.read("snapshots/app.snap").contains("7 q"));
    project.run("pack -o app.pack").exits(0).says("made: extra, go, input;").says("libc.so.6");
    let mut elsewhere = Project::named("projects-elsewhere");
    elsewhere.env("PACKED", "yes");
    elsewhere
        .run(&format!("run --pack {}", project.root.join("app.pack").display()))
        .gives(0, "pass");
}

#[test]
#[ignore = "needs make"]
fn the_examples_build_with_make_cmake_and_cargo() {
    let project = Project::new();
    project.run("toolchain install 13.0 --with curand").exits(0);
    for (name, case) in
        [("make-simulation", "simulation.toml"), ("cmake-monte-carlo", "monte_carlo.toml")]
    {
        let mut project = Project::named(name);
        project.env("PATH", path_with_cmake());
        project.example(name);
        project.run(&format!("check {case} --toolchain 13.0 --executor none")).gives(0, "built");
    }
    project.example("cargo-kernel");
    project
        .run("check --build 'cargo test --no-run' --run 'cargo test' --exit-only --toolchain 13.0")
        .gives(0, "pass");
}

#[test]
fn a_missing_library_is_named_and_nvrtc_is_a_front_end() {
    let project = Project::new();
    project.write("fft.cu", "#include <cufft.h>\nint main() {}");
    let ran = project.run("check fft.cu --toolchain 13.0 --profile debug --executor none");
    // A full toolkit has it.
    if ran.status != 0 {
        ran.gives(1, "compile-error").says("warpdiff toolchain install 13.0.88 --with cufft");
    }
    // Libraries come from conda for one of these, and from wheels for the other.
    let (other, verdicts) = if has_conda() {
        ("12.9", "mismatch mismatch skipped pass pass skipped")
    } else {
        ("13.5", "pass pass skipped mismatch mismatch skipped")
    };
    project.run(&format!("toolchain install {other} 13.0 --with nvrtc")).exits(0);
    let body = "#ifdef __CUDACC_RTC__\n out[t] = t + __CUDACC_VER_MINOR__;\n#endif";
    project.kernel("k", "i32", body, "compiler = \"nvrtc\"", "expect = [0, 1, 2, 3]");
    project
        .run(&format!("run --toolchain {other},13.0 --profile debug,fast-math,lto"))
        .gives(1, verdicts);
}

#[test]
fn an_edit_of_a_noisy_project_does_not_hide_between_its_snapshots_samples() {
    let project = Project::new();
    project.write("warpdiff.toml", "toolchains = ['13.0']");
    let case = "project = '..'\nbuild = 'nvcc -c k.cu'\nrun = 'sh run.sh second'\nnoisy = true";
    project.write("cases/sim.toml", format!("{case}\nprofiles = ['as-built', 'strict']"));
    project.write("k.cu", "__global__ void k() {}");
    // The second line is no sample. The third is noise.
    project.write("run.sh", "echo 1.0; cat $1; echo 1.0000$$; yes 1.0 | head -2000; echo 7 > out");
    project.write("second", "1.0\n");
    project.write(".git/HEAD", "");
    project.write(".gitignore", "local");
    project.run("run").gives(1, "new new");
    project.run("accept");

    for name in ["out", "local", "README.md", "k.o", ".idea/state"] {
        project.write(name, "left here");
    }
    project.run("run");
    project.write("result.json", project.read(".result.json"));
    project.run("run").gives(0, "within-tolerance within-tolerance");
    for (name, text) in [(".env", "STEP=2"), ("input.json", r#"{"format": 1, "seed": 7}"#)] {
        project.write(name, text);
        project.run("run").says("the project's files have changed since");
        std::fs::remove_file(project.root.join(name)).unwrap();
    }
    project.write("second", "2.0\n");
    project.run("run").gives(1, "mismatch mismatch").says("the project's files have changed since");
    project.run("pack -o sim.pack");
    project.run("run --pack sim.pack").says("the project's files have changed since");
    project.run("accept");
    project.run("run").gives(0, "within-tolerance within-tolerance");

    project.write(".gitignore", "*");
    project.run("run");
    project.run("accept");
    project.write("second", "3.0\n");
    project.run("run").gives(1, "mismatch mismatch").says("the project's files have changed since");
}
