//! `warpdiff math`.

use serde_json::Value;

use crate::support::{ONE_CELL, Project, field};

/// A square root in half precision that is wrong at `WRONG` alone.
const PLANTED: &str = "__device__ __half root(__half x) {
  return __float2half(__half2float(x) == WRONG ? 3.f : __fsqrt_rn(__half2float(x)));
}";
const ROOT: &str = "root --source root.cu --reference sqrt";

fn planted(wrong: &str) -> Project {
    let project = Project::new();
    project.write("root.cu", PLANTED.replace("WRONG", wrong));
    project
}

#[test]
fn the_one_wrong_result_of_a_users_function_is_named() {
    let ran = planted("10.25f").math(&format!("{ROOT} --bound '0 ulp' {ONE_CELL}"));
    ran.exits(1).says("root(0x1.48p+3) = 0x1.8p+1, expected 0x1.99cp+1").says("1 input\n");
    assert_eq!(field(&ran, "worst_input"), ["0x1.48p+3"]);
    assert_eq!(field(&ran, "exhaustive"), [true]);
    assert_eq!(ran.json["measurements"][0]["histogram"][0], 65535);
}

#[test]
fn a_range_limits_the_inputs_and_flags_reach_the_source() {
    let project = Project::new();
    project.write("f.cu", "__device__ float f(float x) { return x < LIMIT ? x : 0; }");
    let line =
        format!("f --source f.cu --reference fabs --flags -DLIMIT=2 --bound 'abs 1' {ONE_CELL}");
    let ran = project.math(&format!("{line} --range 1.999..0x1.fffffep0"));
    assert_eq!(field(ran.exits(0), "max_error_ulp"), [0.0]);
    assert_eq!(
        field(project.math(&format!("{line} --range 1.999..2")).exits(1), "worst_input"),
        ["0x1p+1"]
    );
}

#[test]
fn an_accepted_result_is_no_finding_until_one_bit_changes() {
    let project = planted("10.25f");
    let line = format!("{ROOT} --bound '0 ulp' {ONE_CELL}");
    project.math(&line).exits(1).says("warpdiff math --accept .math.json");
    project.run("math --accept .math.json").exits(0);
    assert_eq!(project.read("snapshots/math.tsv").lines().count(), 6);
    assert_eq!(field(project.math(&line).exits(0), "verdict"), ["known-bug"]);

    project.write("root.cu", PLANTED.replace("WRONG", "9.f"));
    let ran = project.math(&line);
    ran.exits(1)
        .says("differs from the snapshot of 13.0")
        .says("for 1 <= x < 128;")
        .says("accuracy rose");
}

#[test]
fn two_releases_are_compared_input_by_input() {
    let project = planted("(__CUDACC_VER_MINOR__ == 5 ? 10.25f : 9.f)");
    crate::support::nvcc("13.5");
    let ran = project.math(&format!("{ROOT} --toolchain 13.0,13.5 --profile release"));
    ran.exits(1).says("1 of 65,536 inputs: 0 better, 1 worse").says("accuracy fell");
    ran.says("root(0x1.48p+3) = 0x1.8p+1, expected 0x1.99cp+1; it was 0x1.99cp+1");
    assert_eq!(field(&ran, "verdict"), ["pass", "mismatch"]);
}

#[test]
#[ignore = "needs a conda client, for nvcc 12.9"]
fn the_change_of_asinh_in_13_0_is_reported_but_is_known() {
    crate::support::nvcc("12.9");
    let ran = Project::new()
        .math("asinh acosh --toolchain 12.9,13.0 --profile release --executor ptx --arch sm_90");
    ran.exits(0).says("sampled, PTX").says("asinh  release  from 12.9");
    assert_eq!(field(&ran, "exhaustive"), [false; 4]);
    assert!(ran.json["functions"][3]["change"]["compared"]["changed"].as_u64() > Some(100));
}

#[test]
fn a_pack_needs_no_compiler_and_gives_the_same() {
    let mut project = Project::new();
    let what = "hsqrt fmodf __tanhf --toolchain 13.0";
    let direct = project.math(what);
    assert_eq!(field(project.math(&format!("{what} -o m.pack")).exits(0), "verdict"), ["built"; 8]);
    project.env("PATH", "/nowhere");
    project.env("WARPDIFF_HOME", "/nowhere");
    assert_eq!(project.math("--pack m.pack").exits(0).json["functions"], direct.json["functions"]);
    let some = project.math("--pack m.pack --precision f16 --profile fast-math");
    assert_eq!(field(&some, "function"), ["hsqrt"]);
    project.math("--pack m.pack --toolchain 12.9").exits(3).says("the pack lacks");
    project.run("math --page .math.json").exits(2);
}

#[test]
fn a_page_has_a_row_for_each_function() {
    let project = Project::new();
    project.math("hsqrt fmodf __tanhf --toolchain 13.0").exits(0);
    let page = project.run("math --page .math.json");
    page.exits(0).says("| release | fast-math | Changed in |").says("| `hsqrt` | f16 | all");
}

#[test]
fn what_did_not_run_is_no_pass() {
    let project = Project::new();
    project.math("sinf --toolchain 13.0 --arch sm_10").exits(3).says("cannot build for sm_10");
    project.write("f.cu", "__device__ float f(float x) { return y; }\n__device__ float g(float x) { __trap(); return x; }");
    let ran = project.math(&format!("f --source f.cu --reference sin {ONE_CELL}"));
    assert_eq!(field(ran.exits(1), "verdict"), ["compile-error"]);
    project.write("f.cu", "__device__ float g(float x) { __trap(); return x; }");
    let ran = project.math(&format!("g --source f.cu --reference sin {ONE_CELL}"));
    assert_eq!(field(ran.exits(1), "verdict"), ["fault"]);
    assert_eq!(field(&ran, "max_error_ulp"), [Value::Null]);
}

#[test]
fn bad_input_is_refused() {
    let project = planted("1");
    project.write("other.json", "{}");
    for (line, complaint) in [
        ("sinff", "did you mean `sinf`?"),
        ("sinf --precision f64", "`sinf` is an f32 function"),
        ("sinf --range 2..1", "the low end must come first"),
        ("sinf --shard 1/2", "no shards"),
        ("sinf -o p --executor gpu", "`-o` writes a pack"),
        ("root --source root.cu", "--reference"),
        ("root --source root.cu --reference sqr", "unknown reference `sqr`"),
        ("other --source root.cu --reference sqrt", "give `--precision`"),
        ("'a;b' --source root.cu --reference sqrt", "not the name of a function"),
        ("root --source root.cu --reference sqrt --bound 2", "such as `2 ulp`"),
        ("--pack root.cu", "not a warpdiff math pack"),
        ("--accept other.json", "other.json"),
    ] {
        project.run(&format!("math {line}")).exits(2).says(complaint);
    }
    project.write("snapshots/math.tsv", "sinf 1");
    project.math("sinf").exits(2).says("math.tsv: line 1");
}

#[test]
fn a_users_bound_holds_outside_the_domain_and_a_pack_replaces_no_source() {
    let project = planted("-2.f");
    let ran = project.math(&format!("{ROOT} --bound '0 ulp' {ONE_CELL}"));
    ran.exits(1).says("a number for NaN").says("1 input\n");
    project.run(&format!("math {ROOT} -o root.cu")).exits(2).says("this is no pack");
    project.run("pack root.cu -o root.cu").exits(2).says("this is no pack");
    assert!(project.read("root.cu").starts_with("__device__"));
}
