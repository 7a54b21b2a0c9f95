//! Causes that can be found with or without a GPU.

use crate::support::{BY_PROFILE, Project, Ran, nvcc};

const KNOWN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cases/known");

/// Explains a function of one argument over `inputs`.
fn function(declaration: &str, body: &str, inputs: &str, options: &str) -> Ran {
    let project = Project::new();
    project.write("f.cu", format!("__device__ {declaration} {{ {body}; }}"));
    project.write(
        "f.toml",
        format!("sources = [\"f.cu\"]\nfunction = \"{declaration}\"\nbuffers.x = {inputs}"),
    );
    project.run(&format!("explain f.toml {options}"))
}

#[test]
fn wrong_ptx_is_a_miscompile_in_cicc_here_and_from_a_pack() {
    let (project, _) = (Project::new(), nvcc("13.5"));
    let options =
        format!("{KNOWN}/shared_byteswap.toml --toolchain 13.0,13.5 --profile debug,release");
    project.run(&format!("pack {options} --explain -o all.pack")).exits(0);
    for line in [format!("explain {options}"), "explain --pack all.pack".to_owned()] {
        let ran = project.run(&line);
        ran.exits(1).finds("miscompile cicc").says("clean under UBSan").says("`-G`, or nvcc 13.");
        let finding = &ran.json["findings"][0];
        assert_eq!(
            [&finding["bad"][0], &finding["flags"]],
            [&"13.0.88".into(), &serde_json::json!([])]
        );
    }
}

#[test]
fn a_crash_has_its_stage_and_levels_and_earlier_runs_count() {
    let (project, _) = (Project::new(), (nvcc("13.3"), nvcc("13.5")));
    let case = format!("{KNOWN}/mulwide_mulhi.toml --profile release");
    project.run(&format!("check {case} --toolchain 13.5")).exits(0);
    std::fs::rename(project.root.join(".result.json"), project.root.join("old.json")).unwrap();
    project
        .run(&format!("explain {case} --toolchain 13.3 --from old.json"))
        .exits(1)
        .finds("compiler-crash ptxas")
        .says("-O1, -O2, -O3, and not at -O0")
        .says("known from an earlier run: 13.5")
        .says("workaround `-Xptxas -O0`");
}

#[test]
fn bugs_in_the_source_outrank_other_causes_and_need_no_disagreement() {
    let overflow = function(
        "int f(int x)",
        "const int twice = x + x; return twice < x",
        "{ values = [0x7fffffff] }",
        "--toolchain 13.0 --profile debug,release",
    );
    overflow.exits(1).finds("source-bug").says("signed integer overflow");

    let project = Project::new();
    let body =
        "__shared__ int s[5]; s[t] = t; s[4] = 4; out[t] = s[t + 1] * 0 + t + (s[t + 1] == 99);";
    project.kernel("race", "i32", body, "", "");
    project.run("explain race").exits(1).finds("source-bug").says("race.cu:3");
}

#[test]
fn a_float_effect_is_named() {
    let explain = |body, profile| {
        let options = format!("--toolchain 13.0 --profile debug,{profile}");
        function("float f(float x)", body, "{ values = [-1.1, -1e-39] }", &options)
    };
    explain("return x * x - 1.21f", "release")
        .exits(1)
        .finds("float-flag")
        .says("made by contraction");
    explain("return x * 1e30f", "fast-math").finds("float-flag").says("flags      -ftz=true");
    explain("return std::pow(x - 1, x * 0 + 2)", "fast-math")
        .finds("float-flag")
        .says("made by `powf` becoming `__powf`\n");
}

#[test]
fn without_a_witness_nothing_is_a_miscompile() {
    let project = Project::new();
    project.kernel("wrong", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 4]");
    project.run("explain wrong").exits(1).finds("unknown");

    // The two pointers are one, though the source promises otherwise.
    let kernel = "__global__ void k(int* __restrict__ a, int* __restrict__ b) { *a = 1; *b = 2; a[1] = *a; }";
    project.write("cases/alias.cu", kernel);
    let launch = "launch = [{ kernel = \"k\", grid = 1, block = 1, args = [\"out\", \"out\"] }]";
    project.write(
        "cases/alias.toml",
        format!("sources = [\"alias.cu\"]\n{launch}\nbuffers.out = {{ type = \"i32\", len = 2 }}"),
    );
    project.run("explain alias").exits(1).finds("unknown cicc").says("`__restrict__`");

    project.kernel("right", "i32", "out[t] = t;", "", "");
    project.run("explain right").exits(0).finds("").says("UBSan on the CPU: clean");
}

#[test]
fn what_the_source_leaves_open_is_not_held_against_the_compiler() {
    let project = Project::new();
    let peek = "__device__ __noinline__ __attribute__((const)) int peek(int* p) { return *p; }";
    let next = "__device__ int next(int& i) { return ++i; }\n__device__ int less(int a, int b) { return a - b; }";
    for (before, body, expect) in [
        ("", BY_PROFILE, ""),
        (
            peek,
            "__shared__ int s[4]; ((volatile int*)s)[t] = 1; const int a = peek(s + t); ((volatile int*)s)[t] = 5; out[t] = a + peek(s + t);",
            "",
        ),
        (next, "int i = 0; out[t] = less(next(i), next(i));", "expect = [1, 1, 1, 1]"),
    ] {
        project.kernel("k", "i32", body, "", expect);
        project.write("cases/k.cu", format!("{before}\n{}", project.read("cases/k.cu")));
        let ran = project.run("explain k");
        assert_eq!(ran.exits(1).json["findings"][0]["cause"], "unknown", "{}", ran.text);
    }
}

#[test]
fn an_overrun_of_a_local_array_is_no_miscompile() {
    let project = Project::new();
    let body = "int a[2] = {1, 1}, b[2] = {1, 1}, c[2] = {1, 1};
        int* p = b;
        out[t] = (p[2] == 1) + a[0] * c[0];";
    project.kernel("k", "i32", body, "", "");
    project.run("explain k").exits(1).finds("unknown cicc").says("k.cu:5");
    // UBSan misses this one at any level.
    project.kernel("k", "i32", &body.replace("p[2]", "p[-1]"), "", "");
    project.run("explain k").exits(1).finds("unknown cicc");
}

/// Explains a kernel in which `n` has a value that no compiler knows.
fn with_number(n: &str, body: &str, expect: &str) -> Ran {
    let project = Project::new();
    project.kernel("k", "i32", &format!("const long long n = given;\n{body}"), "", expect);
    let source = project.read("cases/k.cu");
    project.write("cases/k.cu", format!("__device__ volatile long long given = {n};\n{source}"));
    project.run("explain k")
}

#[test]
fn an_index_whose_offset_wraps_is_no_miscompile() {
    with_number("1ll << 62", "int b[1] = {1}; int* p = b; p[n] = 2; out[t] = p + n == p;", "")
        .exits(1)
        .finds("unknown")
        .says("k.cu:5")
        .says("is moved far outside it");
}

#[test]
#[ignore = "slow"]
fn nor_is_arithmetic_that_ends_at_a_null_pointer() {
    with_number("20", "int* p = (int*)n; out[t] = p - 5 == nullptr;", "")
        .finds("unknown")
        .says("moved to or from null");
}

#[test]
#[ignore = "slow"]
fn nor_is_an_offset_that_wraps_in_32_bits_or_an_overflow_that_the_host_folds() {
    with_number("1 << 30", "__shared__ int s[4]; out[t] = s + n == s;", "")
        .finds("unknown")
        .says("is moved far outside it");
    with_number("50000", "const int v = n; out[t] = v * v < 0;", "expect = [0, 0, 0, 0]")
        .finds("unknown cicc")
        .says("optimised for the CPU: it gives another result");
}

#[test]
#[ignore = "slow"]
fn a_condition_that_is_out_of_plain_sight_is_no_miscompile() {
    let (project, _) = (Project::new(), nvcc("13.5"));
    let by_profile = "#if defined(__CUDACC_DEBUG__) || !defined(__CUDACC__)";
    project.write("cases/n.h", format!("{by_profile}\n#define N 1\n#else\n#define N 2\n#endif"));
    let by_defines = "defines = ['DEBUG=__CUDACC_DEBUG__', 'ARCH=__CUDA_ARCH__']";
    let choose = |test| format!("#if {test}\n#define N 1\n#else\n#define N 2\n#endif");
    for (before, keys, options) in [
        ("#define NAME \"n.h\"\n#include NAME".to_owned(), "", ""),
        (choose("DEBUG || !ARCH"), by_defines, ""),
        (choose("__CUDA_API_VER_MINOR__ == 5"), "", "--toolchain 13.0,13.5 --baseline 13.0"),
        (choose("!OTHER"), "", "--profile debug,mine=-Xcompiler=-DOTHER"),
        ("#define N (char)200".to_owned(), "", "--profile debug,mine=-Xcicc=--unsigned_chars"),
    ] {
        project.kernel("k", "i32", "out[t] = N;", keys, "");
        project.write("cases/k.cu", format!("{before}\n{}", project.read("cases/k.cu")));
        project
            .run(&format!("explain k {options}"))
            .exits(1)
            .finds("unknown")
            .says("other source text");
    }
}

#[test]
fn users_text_stays_text() {
    let project = Project::new();
    let body = BY_PROFILE.replace("= 2;", "= 2; printf(\"\\033[2J\\r\u{202e}odd\\n\");");
    project.kernel("k", "i32", &body, "about = \"\\u001b[2J\"", "");
    project.write("cases/k.cu", format!("#include <stdio.h>\n{}", project.read("cases/k.cu")));
    let ran = project.run("explain k --profile 'debug,mine=-DODD=\u{1b}\u{202e}'");
    assert!(
        !ran.exits(1).says("odd").text.contains(['\u{1b}', '\r', '\u{202e}']),
        "{:?}",
        ran.text
    );
}

#[test]
fn a_difference_between_releases_is_one_steady_finding() {
    let (project, _) = (Project::new(), nvcc("13.5"));
    project.kernel("k", "i32", "out[t] = __CUDACC_VER_MINOR__ == 5;", "", "");
    project
        .run("explain k --toolchain 13.0,13.5")
        .finds("unknown")
        .says("other source text")
        .says("not on     13.0");
    project
        .run("explain k --arch sm_60")
        .exits(3)
        .says("there is no debug build")
        .says("were not judged");
}

#[test]
#[ignore = "needs make"]
fn the_file_whose_build_matters_is_found_in_a_project() {
    let project = Project::new();
    project.write("Makefile", "all: a.ptx b.ptx c.ptx\n%.ptx: %.cu\n\tnvcc -ptx $<\n");
    ["a.cu", "b.cu", "c.cu"].into_iter().for_each(|name| project.write(name, ""));
    let line = "explain --build make --run 'grep ^.target b.ptx' --toolchain 13.0 --baseline debug";
    project.run(line).exits(1).finds("unknown").says("`-G` for b.cu alone");
}

#[test]
#[ignore = "slow"]
fn a_release_that_builds_a_program_is_good_though_nothing_ran_it() {
    let (project, _) = (Project::new(), nvcc("13.5"));
    project.write("m.cu", "#if __CUDACC_VER_MINOR__ == 0\n#error no\n#endif\nint main() {}\n");
    let ran = project.run("explain m.cu --toolchain 13.0,13.5 --profile debug --executor ptx");
    let good = ran.exits(1).json["findings"][0]["good"].as_array().unwrap();
    assert!(good.iter().any(|release| release.as_str().unwrap().starts_with("13.5")), "{good:?}");
}
