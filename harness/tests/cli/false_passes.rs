//! What must never pass. `harness/tests/trials.rs` holds the same of `cargo test`.

use crate::support::{HEEDLESS, HEEDLESS_CASE, Project, TWO_CELLS};

#[test]
fn a_kernel_that_writes_nothing_does_not_pass() {
    let project = Project::new();
    for (keys, status, verdicts) in [
        ("", 1, "fault fault"),
        ("expect = [0, 0, 0, 0]", 1, "fault fault"),
        ("partial = true", 1, "fault fault"),
        ("fill = 0", 3, "inconclusive inconclusive"),
        ("fill = 0\ncompare = true", 3, "inconclusive inconclusive"),
        ("compare = false", 3, "inconclusive inconclusive"),
    ] {
        project.kernel("k", "i32", "", "", keys);
        project.run(&format!("check cases {TWO_CELLS}")).gives(status, verdicts);
        project.run("run").gives(status, verdicts);
        project.run("accept").says("nothing is proposed");
    }
}

#[test]
#[ignore = "slow"]
fn a_program_whose_cuda_calls_all_fail_does_not_pass() {
    let mut project = Project::new();
    project.env("CUDA_VISIBLE_DEVICES", "");
    project.write("app/main.cu", HEEDLESS);
    project.write("cases/app.toml", HEEDLESS_CASE);
    let options = "--toolchain 13.0 --profile debug";
    project.run(&format!("check app/main.cu {options}")).gives(3, "skipped");
    for command in ["run", "check cases"] {
        project.run(&format!("{command} {options}")).gives(3, "skipped").says("cudaError");
    }
}

#[test]
fn a_program_with_no_output_to_compare_is_pointed_out() {
    let project = Project::new();
    let remark = "only its exit status was compared";
    project.run(&project.as_program("echo $DEBUG >&2")).gives(0, "pass pass").says(remark);
    assert!(!project.run(&project.as_program("echo 1 > out")).exits(0).text.contains(remark));
}

#[test]
#[ignore = "slow"]
fn a_changed_case_does_not_pass_against_its_old_snapshot() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] += t * STEP;", "profiles = \"debug\"", "fill = 1");
    project.write("cases/k.cu", format!("#include \"step.h\"\n{}", project.read("cases/k.cu")));
    project.write("cases/step.h", "#define STEP 2");
    project.write("old.json", project.run("run").gives(1, "new").json.to_string());
    project.run("accept").exits(0);
    for (file, old, new) in [
        ("cases/k.toml", "fill = 1", "fill = 2"),
        ("cases/k.toml", "block = 4", "block = 3"),
        ("cases/k.toml", "len = 4", "len = 5"),
        ("cases/k.toml", "fill = 1", "fill = 1\ncompare = false"),
        ("cases/k.cu", "+=", "-="),
        ("cases/step.h", "2", "3"),
    ] {
        let text = project.read(file);
        project.write(file, text.replace(old, new));
        project.run("run").gives(1, "mismatch");
        project.run("accept --from old.json").exits(1).says("edited since");
        project.write(file, text);
    }
    project.run("run").gives(0, "pass");
}

#[test]
#[ignore = "slow"]
fn an_edit_does_not_hide_between_the_samples_of_another_architectures_snapshot() {
    let project = Project::new();
    let run = |body: &str, arch: &str| {
        project.kernel("k", "f32", &format!("for (int i = t; i < 2048; i += 4) {body}"), "", "");
        project
            .write("cases/k.toml", project.read("cases/k.toml").replace("len = 4", "len = 2048"));
        project.run(&format!("run --executor ptx --arch {arch}"))
    };
    run("out[i] = i;", "sm_90").gives(1, "new new");
    project.run("accept").exits(0);
    run("out[i] = +i;", "sm_80").gives(0, "pass pass");
    let edited = "out[i] = i == 1 ? 1e9f : i;";
    run(edited, "sm_80").gives(1, "mismatch mismatch").says("edited since");
    project.run("accept").exits(0);
    run(edited, "sm_80").gives(0, "pass pass");
}

#[test]
fn a_run_that_judges_nothing_or_finds_no_gpu_does_not_pass() {
    let mut project = Project::new();
    project.env("CUDA_VISIBLE_DEVICES", "");
    project.kernel("k", "i32", "out[t] = t;", "needs_gpu = true", "expect = [0, 1, 2, 3]");
    project.run("pack -o k.pack").exits(0);
    for command in ["run", &format!("check cases {TWO_CELLS}"), "run --pack k.pack"] {
        let ran = project.run(command);
        ran.gives(3, "skipped skipped").says("no cell was judged");
        project.write("r.json", ran.json.to_string());
    }
    project.run("report r.json").exits(3);
    project.run("merge r.json").exits(3);
    for command in [
        "run",
        "check cases",
        "run --pack k.pack",
        "explain k",
        "reduce k",
        "repro k -o r",
        "math sinf",
        "hunt",
    ] {
        project.run(&format!("{command} --executor gpu")).exits(3).says("needs a GPU");
    }
    project.kernel("k", "i32", "out[t] = t;", "float_modes = \"fast\"", "");
    project.run("run").exits(3).says("leave out every chosen profile");
}
