use crate::support::{BY_PROFILE, Project};

#[test]
fn new_values_are_proposed_accepted_and_then_held_to_the_bit() {
    let project = Project::new();
    project.kernel("k", "f32", "out[t] = t ? t : 0.5f;", "tolerance = { relative = 0.1 }", "");
    project.run("run").gives(1, "new new").says("warpdiff accept k");
    assert!(!project.has("snapshots/k.snap"));
    project.run("accept").exits(0).says("accepted k");
    assert!(project.read("snapshots/k.snap").contains("0.5, 1.0, 2.0, 3.0,"));
    project.run("run").gives(0, "pass pass");

    let source = project.read("cases/k.cu");
    project.write("cases/k.cu", source.replace("0.5f", "0.50000006f"));
    project
        .run("run")
        .gives(1, "mismatch mismatch")
        .says("differs from the snapshot in 1 of 4 elements of `out`, by up to 1 ULP");
    assert!(project.has("snapshots/k.snap.new"));
    project.write("cases/k.cu", source);
    project.run("run").gives(0, "pass pass");
    assert_eq!(
        project.root.join("snapshots").read_dir().unwrap().count(),
        1,
        "the outdated proposal is withdrawn"
    );
}

#[test]
fn partial_runs_at_once_merge_and_erase_nothing() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "");
    project.run("run --profile O1").exits(1);
    project.run("accept").exits(0);
    let start = |profile| {
        project
            .command(&format!("run --profile {profile}"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut child in ["O0", "O2", "release"].map(start) {
        assert_eq!(child.wait().unwrap().code(), Some(1));
    }
    project.run("accept k").exits(0);
    assert!(
        project.read("snapshots/k.snap").contains(r#"= ["debug", "O0", "O1", "O2", "release"]"#)
    );
}

#[test]
fn a_bug_is_never_recorded_as_right() {
    let project = Project::new();
    project.kernel("disputed", "i32", BY_PROFILE, "", "");
    project.kernel(
        "wrong",
        "f32",
        "out[t] = 2;",
        "tolerance = { ulp = 1 }",
        "expect = [1, 1, 1, 1]",
    );
    let ran = project.run("run");
    ran.gives(1, "new mismatch mismatch mismatch")
        .says("no snapshot is proposed: 13.0.88 release disagrees");
    project.run("accept").says("nothing is proposed");
    project.write("r.json", ran.json.to_string());
    project.run("accept --from r.json").exits(1).says("refused disputed");
    assert!(!project.has("snapshots/disputed.snap") && !project.has("snapshots/wrong.snap"));
}

#[test]
fn a_miscompile_of_a_recorded_case_is_not_proposed() {
    let mut project = Project::new();
    project.kernel("k", "i32", "#ifdef BUG\n out[t] = 9;\n#else\n out[t] = t;\n#endif", "", "");
    project.run("run").exits(1);
    project.run("accept").exits(0);
    project.env("NVCC_APPEND_FLAGS", "-DBUG");
    project.run("run --profile release").gives(1, "mismatch").says("no snapshot is proposed");
    assert!(!project.has("snapshots/k.snap.new"));
}

#[test]
fn nothing_is_written_in_ci() {
    let mut project = Project::new();
    project.env("CI", "true");
    project.kernel("k", "i32", "out[t] = t;", "", "");
    project.run("run").gives(1, "new new").says("warpdiff accept --from .result.json k");
    assert!(!project.has("snapshots"));
}

#[test]
fn proposals_that_disagree_are_not_left_for_another_tool_to_accept() {
    let mut project = Project::new();
    project.kernel("k", "i32", "out[t] = VALUE;", "", "");
    project.env("NVCC_APPEND_FLAGS", "-DVALUE=1");
    project.run("run --arch sm_90").gives(1, "new new");
    project.env("NVCC_APPEND_FLAGS", "-DVALUE=2");
    project.run("run --arch sm_80").gives(1, "new new").says("no snapshot is proposed");
    assert!(!project.has("snapshots/k.snap.new"));
}

#[test]
fn an_old_proposal_never_undoes_what_was_accepted_since() {
    let mut project = Project::new();
    project.kernel("k", "f32", "out[t] = VALUE;", "", "");
    project.env("NVCC_APPEND_FLAGS", "-DVALUE=1.0f");
    project.run("run").exits(1);
    project.run("accept").exits(0);
    project.run("run --profile O1").exits(1);
    let old_proposal = project.read("snapshots/k.snap.new");

    project.env("CI", "true");
    project.env("NVCC_APPEND_FLAGS", "-DVALUE=1.0000001f");
    project.write("r.json", project.run("run").json.to_string());
    project.run("accept --from r.json").exits(0);
    project.run("accept").exits(0).says("accepted k");
    project.run("run --profile debug,O1,release").gives(1, "pass mismatch pass");
    project.write("snapshots/k.snap.new", old_proposal);
    project.run("accept").exits(1).says("edited since");
}

#[test]
fn the_ptx_executor_records_no_integer_that_hardware_may_change() {
    let project = Project::new();
    project.kernel(
        "k",
        "i32",
        "__shared__ int next; next = 0; __syncthreads(); out[t] = atomicAdd(&next, 1);",
        "",
        "",
    );
    project.run("run --executor ptx").gives(1, "new new");
    project.run("accept").exits(0);
    assert!(project.read("snapshots/k.snap").contains("inexact = true"));
    project.run("run --executor ptx").gives(0, "pass pass");
}

#[test]
fn an_empty_cut_or_conflicted_snapshot_is_an_error_and_is_left_alone() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "");
    project.run("run").exits(1);
    let proposal = project.read("snapshots/k.snap.new");
    project.run("accept").exits(0);
    let whole = project.read("snapshots/k.snap");
    let conflict = |start: &str| {
        let line = whole.lines().find(|line| line.starts_with(start)).unwrap();
        whole.replace(line, &format!("<<<<<<< ours\n{line}\n=======\n{line}\n>>>>>>> theirs"))
    };
    project.write("snapshots/k.snap.new", proposal);
    for (text, words) in [
        (String::new(), "begins with a header"),
        (whole[..whole.find("[[group]]").unwrap()].to_owned(), "cut short"),
        (conflict("expression"), "k.snap"),
        (conflict("cells"), "<<<<<<< ours"),
    ] {
        project.write("snapshots/k.snap", &text);
        for command in ["run", "pack -o k.pack", "accept"] {
            project.run(command).exits(2).says(words);
        }
        assert_eq!(project.read("snapshots/k.snap"), text);
    }
}

#[test]
fn a_fingerprint_that_leaves_out_headers_is_not_taken_for_an_edit() {
    /// What warpdiff stored for this case before fingerprints covered headers.
    const SHALLOW: &str = "74a3d52978071dc746fb1229966d3ae3b273283c1d0aa8c9eb27400c42358f25";
    let project = Project::new();
    let case = [
        r#"sources = ["k.cu"]"#,
        r#"profiles = ["debug", "release"]"#,
        r#"launch = [{ kernel = "k", grid = 1, block = 1, args = ["out"] }]"#,
        r#"buffers.out = { type = "f32", len = 1025 }"#,
    ];
    project.write("cases/k.toml", case.join("\n") + "\n");
    let kernel = "__global__ void k(float* out) { for (int i = 0; i < 1025; i++) out[i] = X; }";
    project.write("cases/k.cu", format!("#include \"k.h\"\n{kernel}\n"));
    project.write("cases/k.h", "#define X (1 + __CUDA_ARCH__ * 1e-8f)\n");
    let run = |arch: &str| project.run(&format!("run --executor ptx --arch {arch}"));

    let mut old = run("sm_90").gives(1, "new new").json.clone();
    let deep = old["cases"][0]["proposal"]["fingerprint"].as_str().unwrap().to_owned();
    let age = |file: &str| project.write(file, project.read(file).replace(&deep, SHALLOW));
    old["cases"][0].as_object_mut().unwrap().remove("shallow_fingerprint");
    old["cases"][0]["fingerprint"] = SHALLOW[..16].into();
    project.write("old.json", old.to_string());
    age("old.json");
    age("snapshots/k.snap.new");
    project.run("accept").exits(0).says("accepted k");
    project.run("accept --from old.json").exits(0).says("accepted k");

    age("snapshots/k.snap");
    let new = run("sm_80").gives(0, "within-tolerance within-tolerance").json.to_string();
    project.write("new.json", new);
    project.run("merge old.json new.json").exits(1).says("1 case");
    project.run("merge new.json old.json -o both.json").exits(1).says("1 case");

    project.write("cases/k.h", "#define X 1.000001f\n");
    project.write("edited.json", run("sm_89").json.to_string());
    for others in ["new.json", "both.json", "new.json old.json"] {
        project.run(&format!("merge edited.json {others}")).exits(2).says("another version");
    }
}

#[test]
fn a_difference_between_samples_is_not_said_to_be_within_the_tolerance() {
    let project = Project::new();
    let body = "for (int i = t; i < 2048; i += 4) out[i] = i == 1 ? __CUDA_ARCH__ : i;";
    project.kernel("k", "f32", body, "", "");
    project.write("cases/k.toml", project.read("cases/k.toml").replace("len = 4", "len = 2048"));
    project.run("run --executor ptx --arch sm_90").exits(1);
    project.run("accept").exits(0);
    project.run("run --executor ptx --arch sm_80").says("an unmeasured amount in `out`");
}
