use crate::support::{BY_PROFILE, Project, TWO_CELLS};

#[test]
fn the_majority_does_not_outvote_the_baseline() {
    let project = Project::new();
    project.kernel("k", "i32", BY_PROFILE, "", "");
    let ran = project.run("check cases/k.toml --toolchain 13.0 --profile O1,O2,release");
    ran.gives(1, "pass mismatch mismatch mismatch");
    assert_eq!(ran.column("profile"), ["debug", "O1", "O2", "release"]);
    ran.says("           debug  O1  O2  release\n  13.0.88    A    B!  B!    B!\n");
    ran.says("B differs from 13.0.88 debug in 4 of 4 elements of `out`\n    first: out[0] = 2, baseline 1");
    project
        .run(&format!("check cases/k.toml {TWO_CELLS} --baseline release"))
        .gives(1, "mismatch pass");
}

#[test]
fn contraction_is_shown_with_its_size_and_judged_by_the_tolerance() {
    let project = Project::new();
    let body = "volatile float x = 1.1f + t; const float y = x; out[t] = y * y - 1.0f;";
    project.kernel("k", "f32", body, "", "");
    let ran = project.run("check cases/k.toml --toolchain 13.0 --profile strict,release");
    ran.gives(0, "pass pass within-tolerance").says("B differs from A in").says(" ULP, ");
    assert_eq!(ran.column("float_mode"), ["strict", "strict", "contracted"]);
}

#[test]
fn agreeing_on_garbage_is_a_fault() {
    let project = Project::new();
    project.kernel("a_gap", "i32", "if (t != 2) out[t] = t;", "", "");
    project.kernel("b_declared_gap", "i32", "if (t != 2) out[t] = t;", "", "partial = true");
    project.kernel("c_overrun", "i32", "out[t] = t; if (t == 3) out[t + 1] = 7;", "", "");
    project.kernel("d_accumulates", "i32", "out[t] += t + 1;", "", "");
    let ran = project.run(&format!("check cases {TWO_CELLS}"));
    ran.gives(1, "fault fault pass pass fault fault fault fault")
        .says("never written; first: out[2]");
}

#[test]
fn one_cell_with_nothing_to_compare_is_not_a_pass() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "");
    project
        .run("check cases/k.toml --toolchain 13.0 --profile debug")
        .gives(3, "inconclusive")
        .says("no cell was judged");
}

#[test]
fn a_host_level_in_a_profile_is_pointed_out() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    let ran = project.run("run --profile 'release,O0,mine=-O0'");
    ran.gives(0, "pass pass pass")
        .says("`-O` reaches only host code")
        .says("same machine code: mine as release");
    assert_ne!(ran.column("code")[0], ran.column("code")[1], "the built-in O0 reaches ptxas");
}

#[test]
fn several_architectures_are_built_and_a_case_may_state_its_least() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "min_arch = \"sm_90\"", "expect = [0, 1, 2, 3]");
    let ran = project.run("run --profile release --arch sm_80,sm_90,sm_120");
    ran.gives(0, "skipped pass pass").says("needs sm_90 or later");
    assert_eq!(ran.column("arch"), ["sm_80", "sm_90", "sm_120"]);
}

#[test]
fn the_ptx_executor_names_the_line_of_a_fault_and_of_what_it_lacks() {
    let project = Project::new();
    project.kernel(
        "a_race",
        "i32",
        "__shared__ int s[5]; s[t] = t; s[4] = 0;\n  out[t] = s[t + 1];",
        "",
        "",
    );
    project.kernel(
        "b_bulk",
        "i32",
        "asm volatile(\"cp.async.bulk.commit_group;\"); out[t] = t;",
        "",
        "",
    );
    let ran = project.run("check cases --toolchain 13.0 --profile debug,release --executor ptx");
    ran.gives(1, "fault fault skipped skipped")
        .says("cp.async.bulk.commit_group")
        .says("machine code was built and not run");
    assert!(
        ran.column("reason")[..2]
            .iter()
            .all(|reason| reason.contains("a_race.cu:") && reason.contains("race")),
        "{}",
        ran.text
    );
}
