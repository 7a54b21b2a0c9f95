//! The ways in which nvcc, and the driver, can be told things besides a plain flag.

use crate::support::{ONE_CELL, Project, Ran, nvcc};

fn multiply_and_subtract() -> Project {
    let project = Project::new();
    let body = "float x = t + (out == nullptr); out[t] = x * x - x;";
    project.kernel("k", "f32", body, "", "expect = [0, 0, 2, 6]");
    project
}

fn built(project: &Project, profile: &str) -> Ran {
    let line = format!("check cases/k.toml --toolchain 13.0 --executor none --profile '{profile}'");
    let ran = project.run(&line);
    ran.gives(0, "built");
    ran
}

fn code(project: &Project, profile: &str) -> String {
    built(project, profile).column("code").concat()
}

#[test]
fn flags_from_the_environment_count_like_any_others() {
    let mut project = multiply_and_subtract();
    let [release, unoptimised] = ["release", "O0"].map(|profile| code(&project, profile));
    assert_ne!(release, unoptimised);
    for variable in ["OCG_FLAGS", "PTXAS_FLAGS"] {
        project.env(variable, "-O0");
        assert_eq!(code(&project, "release"), unoptimised, "{variable}");
        project.env(variable, "");
    }
    project.env("NVCC_APPEND_FLAGS", "-arch=sm_80 -optf options");
    project.write("options", "-use_fast_math");
    let ran = built(&project, "release");
    assert_eq!(ran.column("float_mode"), ["fast"]);
    assert!(!ran.column("command")[0].contains("sm_80"));
}

#[test]
fn an_edited_file_that_a_flag_names_is_never_served_from_the_cache() {
    let project = multiply_and_subtract();
    for level in ["O0", "O1"] {
        project.write("cases/options", format!("-{level}"));
        assert_eq!(code(&project, "own=-Xptxas -optf=options"), code(&project, level));
    }
}

#[test]
fn a_nested_options_file_of_ptxas_is_never_stale() {
    let project = multiply_and_subtract();
    project.write("cases/more/outer", "-Werror --options-file inner");
    for level in ["O0", "O1"] {
        project.write("cases/inner", format!("-{level}"));
        assert_eq!(code(&project, "own=-Xptxas -optf,more/outer"), code(&project, level));
    }
}

#[test]
fn an_options_file_of_a_stage_sets_the_level_and_the_float_mode() {
    let mut project = multiply_and_subtract();
    project.write("cases/link", "-Xnvvm=-ftz=1");
    assert_eq!(built(&project, "own=-dlto -Xnvlink -optf=link").column("float_mode"), ["fast"]);

    let bug =
        "[[known_bug]]\nreleases = '13.0'\nstage = 'cicc'\nlevels = [1]\nsymptom = 'mismatch'";
    project.kernel("k", "i32", "out[t] = 1;", bug, "expect = [0, 0, 0, 0]");
    project.write("cases/options", "-O1 -maxntid 4,1,1");
    project.env("PTXAS_FLAGS", "-optf options");
    project.run(&format!("check cases/k.toml {ONE_CELL}")).gives(0, "known-bug");
}

#[test]
fn a_ptxas_of_another_release_is_not_taken_for_nvccs_own() {
    let project = multiply_and_subtract();
    project.script("mixed/bin/nvcc", &format!("exec '{}' \"$@\"", nvcc("13.0").display()));
    project.script("mixed/bin/ptxas", "echo 'Cuda compilation tools, release 12.4, V12.4.131'");
    let ran = project.run("check cases/k.toml --toolchain ./mixed --profile release");
    assert_eq!(ran.gives(0, "pass").column("code").concat(), code(&project, "release"));
}

#[test]
fn wheels_of_two_releases_are_not_taken_for_one() {
    let project = multiply_and_subtract();
    project
        .script("site/nvidia/cu13/bin/nvcc", &format!("exec '{}' \"$@\"", nvcc("13.0").display()));
    project.write("site/nvidia_nvvm-13.2.51.dist-info/METADATA", "");
    let ran = project.run("check cases/k.toml --toolchain ./site/nvidia/cu13");
    ran.exits(3).says("nvcc 13.0.88 has the front end of 13.2");
}

#[test]
fn a_family_of_architectures_is_skipped_before_there_were_any() {
    let project = multiply_and_subtract();
    project.script("old/bin/nvcc", "echo 'release 12.8, V12.8.93' sm_100");
    let ran = project.run("check cases/k.toml --toolchain ./old --profile debug --arch sm_100f");
    ran.gives(3, "skipped").says("cannot build for sm_100f");
}

#[test]
fn an_nvcc_that_could_not_find_its_own_parts_is_refused() {
    let project = multiply_and_subtract();
    project.script("a:b/bin/nvcc", &format!("exec '{}' \"$@\"", nvcc("13.0").display()));
    project.run("check cases/k.toml --toolchain ./a:b").exits(3).says("cannot hold : or ,");
}

#[test]
fn an_nvcc_on_the_path_that_cannot_be_used_is_named() {
    let mut project = multiply_and_subtract();
    project.script("a,b/bin/nvcc", &format!("exec '{}' \"$@\"", nvcc("13.0").display()));
    project.env("PATH", project.root.join("a,b/bin"));
    project.env("WARPDIFF_HOME", project.root.join("home"));
    project.run("doctor").says("a,b/bin/nvcc").says("cannot hold : or ,");
    // A toolkit in a usual place is found whatever the path.
    if !project.run("toolchain list").text.contains("]") {
        let ran = project.run("check cases/k.toml --toolchain all");
        ran.exits(3).says("no usable nvcc was found").says("cannot hold : or ,");
    }
}

#[test]
fn a_project_may_use_the_names_that_are_watched() {
    watches_a_project_built_with("");
}

#[test]
#[ignore = "needs clang++"]
fn a_project_is_watched_under_clang_and_host_link_time_optimisation() {
    watches_a_project_built_with("-ccbin clang++");
    watches_a_project_built_with("-O2 -Xcompiler -flto");
}

fn watches_a_project_built_with(flags: &str) {
    let project = Project::new();
    let source = "#include <unistd.h>
        namespace own { int cudaGetLastError(); }
        int cudaDeviceReset(int);
        #define cudaDeviceReset() cudaDeviceReset(1)
        int main() {
          cudaSetDevice(-1);
          cudaGetLastError();
          _exit(own::cudaGetLastError() + cudaDeviceReset());
        }";
    project.write("main.cu", source);
    let own = "namespace own { int cudaGetLastError() { return 0; } }
        int cudaDeviceReset(int) { return 0; }";
    project.write("own.cpp", own);
    // That device is refused with a GPU or without, and only the watched call can report it.
    let build = format!(
        "nvcc {flags} -Werror all-warnings -c main.cu && nvcc main.o own.cpp \
        && WARPDIFF_CUDA_ERRORS=errors ./a.out && grep -q cudaError errors"
    );
    let line = format!("check --build '{build}' --run true --toolchain 13.0 --executor none");
    project.run(&line).gives(0, "built");
}

#[test]
#[ignore = "slow"]
fn a_profiles_float_flags_reach_a_projects_link_time_optimisation() {
    let mut project = Project::new();
    // nvcc would mangle this in the path of the header that each file is given.
    project.env("WARPDIFF_CACHE", project.root.join(".o'clock"));
    let source = "__device__ int ask() { return cudaGetLastError(); }
        __global__ void k(float* x) { *x /= x[1]; }
        int main() { k<<<1, 1>>>(nullptr); return ::cudaGetLastError(); }";
    project.write("k.cu", source);
    let build = "nvcc -Werror all-warnings -arch=sm_90 -lto -dc k.cu \
        && nvcc -arch=sm_90 -lto -dlink -ptx k.o -o k.ptx && grep -q div.rn.ftz k.ptx";
    let line = format!("check --build '{build}' --run true --toolchain 13.0 --executor none");
    // The baseline, as built, does not flush.
    project.run(&format!("{line} --profile ftz")).gives(1, "compile-error built");
}

#[test]
fn a_stub_on_the_library_path_does_not_hide_the_driver() {
    let mut project = multiply_and_subtract();
    // The stub's answer is CUDA_ERROR_STUB_LIBRARY, which would send cells to the PTX executor.
    for (library, status) in [("stubs/libcuda.so", 34), ("real/libcuda.so", 803)] {
        let source = format!(
            "int cuInit(int flags) {{ return {status}; }}
            int cuGetErrorName(int error, char** text) {{ *text = \"MISMATCH\"; return 0; }}
            int cuGetErrorString(int error, char** text) {{ *text = \"\"; return 0; }}"
        );
        project.write(&format!("{library}.c"), source);
        let words = ["-shared", "-fPIC", &format!("{library}.c"), "-o", library];
        Ran::of(project.program("gcc").args(words)).exits(0);
    }
    std::os::unix::fs::symlink("libcuda.so", project.root.join("real/libcuda.so.1")).unwrap();
    project.env("LD_LIBRARY_PATH", format!("{0}/stubs:{0}/real", project.root.display()));
    project.run(&format!("check cases/k.toml {ONE_CELL}")).exits(3).says("does not work: MISMATCH");
}
