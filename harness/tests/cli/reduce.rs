use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, Ran, eventually, nvcc};

#[path = "../../benches/burial.rs"]
mod burial;

/// A ptxas bug is found on the GPU, and these are the same on every machine.
const NO_GPU: &str = "--executor ptx --arch sm_90";

const SMALL_PTX: &str = ".version 7.8\n.target sm_90\n.address_size 64\n.visible .entry k()\n{
  .reg .b32 a, b, c;\n  mov.u32 a, %tid.x;\n  popc.b32 b, a;\n  clz.b32 c, a;\n  ret;\n}\n";
const SMALL_CASE: &str = "sources = [\"k.ptx\"]\nverdict = \"pass\"\nlaunch = [{ kernel = \"k\", grid = 1, block = 1 }]\n";

/// Runs the command that a reduction ended by giving.
fn see_it(project: &Project, reduced: &Ran) -> Ran {
    let (_, rest) = reduced.text.split_once("to see it: warpdiff ").expect(&reduced.text);
    project.run(rest.lines().next().unwrap())
}

#[test]
#[ignore = "slow"]
fn wrong_code_from_cicc_is_dug_out() {
    let project = Project::new();
    let source = burial::shared_byteswap(2);
    project.write("bug.cu", &source);
    project.write("bug.toml", burial::case_file("bug.cu", ""));
    let ran = project.run(&format!("reduce bug.toml --toolchain 13.0 --profile release {NO_GPU}"));
    ran.exits(0).says("1 thread");
    assert!(!ran.text.contains("note:"), "every check is on:\n{}", ran.text);
    let result = project.read("bug-reduced/bug.cu");
    assert!(result.lines().count() <= 12 && !result.contains("step"), "{result}");
    assert_eq!(project.read("bug.cu"), source);
    see_it(&project, &ran).gives(1, "pass mismatch").says("differs from `expect`");
}

#[test]
fn a_crash_keeps_its_signature_and_the_code_stays_sound() {
    let mut project = Project::new();
    project.env("WARPDIFF_CACHE", project.root.join("cache"));
    project.write("bug.ptx", burial::mulwide_mulhi(2));
    project.write("bug.toml", burial::case_file("bug.ptx", ""));
    let options = format!("--toolchain {} --profile O0,release {NO_GPU}", nvcc("13.3").display());
    let ran = project.run(&format!("reduce bug.toml -o small {options}"));
    let result = project.read("small/bug.ptx");
    assert!(result.lines().count() <= 20 && !result.contains("%h"), "{result}");
    // A register that is read before it is set would be a `fault` at `O0`.
    see_it(&project, ran.exits(0)).gives(1, "pass compiler-crash").says("C7907");

    // The original's one good build, and the result's.
    let kept = walkdir::WalkDir::new(project.root.join("cache/steps")).into_iter().flatten();
    assert_eq!(kept.filter(|entry| entry.file_type().is_file()).count(), 2);
    let again = project.run(&format!("reduce small/bug.toml -o small {options}"));
    again.exits(2).says("holds the case itself");
}

#[test]
fn a_hang_stays_a_hang() {
    let project = Project::new();
    // Without `popc`, it crashes instead.
    project.faulty_ptxas(
        "case \"$*\" in *' -O3'*) grep -q popc \"$1\" && exec sleep 600; kill -SEGV $$;; esac",
    );
    project.write("k.ptx", SMALL_PTX);
    project.write("k.toml", format!("{SMALL_CASE}compile_timeout = 0.5"));
    let ran =
        project.run(&format!("reduce k.toml --toolchain ./faulty --profile O0,release {NO_GPU}"));
    ran.exits(0).says("release: ptxas did not finish in 500ms");
    let result = project.read("k-reduced/k.ptx");
    assert!(
        result.contains("popc") && !result.contains("clz") && !result.contains("mov"),
        "{result}"
    );
}

#[test]
fn ctrl_c_keeps_the_best_so_far() {
    let mut project = Project::new();
    // It crashes on any `popc`. It is slow on smaller sources, which makes a save fall due, and
    // stalls once one of them has been saved.
    project.faulty_ptxas(
        "out=$(dirname \"$0\")/../../out
         [ -e \"$out/k.ptx\" ] && ! grep -q clz \"$out/k.ptx\" && touch \"$out/../stalled\" && exec sleep 600
         case \"$*\" in *' -O3'*) grep -q clz \"$1\" || sleep 0.5; grep -q popc \"$1\" && kill -SEGV $$;; esac",
    );
    let stores = (0..8).map(|at| format!("  st.local.u32 [cells+{}], b;\n", 4 * at));
    let end = format!("  .local .u32 cells[8];\n{}  ret;", stores.collect::<String>());
    project.write("k.ptx", SMALL_PTX.replace("  ret;", &end));
    project.write("k.toml", SMALL_CASE);
    std::fs::create_dir(project.root.join("tmp")).unwrap();
    project.env("TMPDIR", project.root.join("tmp"));
    let line = format!("reduce k.toml -o out --toolchain ./faulty --profile O0,release {NO_GPU}");
    let piped = std::process::Stdio::piped;
    let child = project.command(&line).stdout(piped()).stderr(piped()).spawn().unwrap();
    eventually("a smaller source is saved", || project.has("stalled"));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    let (status, text) = (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap());
    let ran = Ran { status, text, json: Default::default() };
    ran.exits(130).says("it was interrupted");
    assert_eq!(project.root.join("tmp").read_dir().unwrap().count(), 0);
    assert!(!project.read("out/k.ptx").contains("clz"));
    project.faulty_ptxas("case \"$*\" in *' -O3'*) grep -q popc \"$1\" && kill -SEGV $$;; esac");
    see_it(&project, &ran).gives(1, "pass compiler-crash");
}

#[test]
fn a_function_becomes_a_kernel_with_its_headers_inside() {
    let project = Project::new();
    let body = "#ifdef __CUDACC_DEBUG__\n  return x;\n#elif defined(__CUDACC__)\n  return 0;\n#else\n  return x;\n#endif";
    project
        .write("include/odd.h", format!("#pragma once\n__device__ int f(int x) {{\n{body}\n}}\n"));
    project.write("f.cu", "#include <odd.h>\n#include \"include/odd.h\"\n");
    let case = "sources = [\"f.cu\"]\ninclude = \"include\"\nfunction = \"int f(int x)\"\nbuffers.x.values = [0, 7]";
    project.write("f.toml", case);
    let ran = project
        .run(&format!("reduce f.toml --seconds 0.001 --toolchain 13.0 --profile release {NO_GPU}"));
    ran.exits(0).says("the time limit stopped it");
    let source = project.read("f-reduced/f.cu");
    assert!(source.matches("int f(").count() == 1 && !source.contains("odd.h"), "{source}");
    assert!(project.read("f-reduced/f.toml").contains("expect = [0, 7]"));
}

#[test]
fn what_is_no_compilers_fault_is_refused() {
    let project = Project::new();
    let overflows = "volatile int v = 2147483647; const int x = v, y = x + 1; out[t] = y > x;";
    project.kernel("overflows", "i32", overflows, "", "");
    let cancels = "volatile float v = 1.0003f; const float x = v; out[t] = x * x - 1.0006001f;";
    project.kernel("cancels", "f32", cancels, "", "");
    let reduce = |name| project.run(&format!("reduce {name} {NO_GPU}"));
    reduce("overflows").exits(2).says("its source is at fault").says("signed integer overflow");
    reduce("cancels").exits(2).says("strict floats do not show the failure");
    assert!(!project.has("overflows-reduced") && !project.has("cancels-reduced"));
}

#[test]
fn a_project_and_a_folder_of_the_users_are_refused() {
    let project = Project::new();
    project.run("reduce --build make --run ./app").exits(2).says("has its own build");
    project.write("mine/notes.txt", "mine");
    project.run("reduce k.toml -o mine").exits(2).says("`reduce` did not write it");
    assert_eq!(project.root.join("mine").read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "slow"]
fn a_large_launch_is_cropped_to_the_block_that_goes_wrong() {
    let project = Project::new();
    // No edit reaches into a macro, so the buffers shrink only if `n` does.
    let source = "#if defined(__CUDACC__) && !defined(__CUDACC_DEBUG__)
#define VALUE in[t] + (in[t] == 7001)
#else
#define VALUE in[t]
#endif
#define COPY for (int t = blockIdx.x * 32 + threadIdx.x; t < n; t += gridDim.x * 32) out[t] = VALUE
__global__ void k(const int* in, int* out, int n) { COPY; }";
    project.write("k.cu", source);
    project.write(
        "k.toml",
        "sources = ['k.cu']
         launch = [{ kernel = 'k', grid = 313, block = 32, args = ['in', 'out', 10000] }]
         buffers.in = { type = 'i32', len = 10000, range = { start = 0, step = 1 } }
         buffers.out = { type = 'i32', len = 10000 }",
    );
    let ran = project.run(&format!("reduce k.toml --toolchain 13.0 --profile release {NO_GPU}"));
    ran.exits(0).says("1 thread, 2 buffer elements");
    see_it(&project, &ran).gives(1, "pass mismatch");
}
