//! Programs and projects that call CUDA.

use libtest_mimic::Trial;

use crate::support::{Project, TWO_CELLS};

pub fn all() -> Vec<Trial> {
    crate::trials![
        a_program_runs_with_its_headers_library_data_and_arguments,
        a_file_that_a_program_writes_is_compared,
        a_program_that_ignores_its_cuda_errors_is_a_fault,
        timings_vary_until_they_are_ignored,
        a_program_case_has_a_snapshot_and_runs_from_a_pack,
        a_noisy_simulation_passes_once_its_noise_is_measured,
        a_project_that_ignores_its_cuda_errors_is_a_fault,
        errors_that_the_main_thread_never_holds_are_seen,
        a_forked_child_may_exit,
        a_project_cannot_drop_its_cuda_errors,
    ]
}

/// A program that runs `kernel` on one float, and then `after` with the result in `x`.
pub fn program(preamble: &str, kernel: &str, after: &str) -> String {
    format!(
        "#include <chrono>\n#include <cstdio>\n#include <cstdlib>\n{preamble}
        __global__ void k(float* p) {{ {kernel}; }}
        int main(int argc, char** argv) {{
          float x = 1.1f, *p;
          cudaMalloc(&p, 4);
          cudaMemcpy(p, &x, 4, cudaMemcpyHostToDevice);
          k<<<1, 1>>>(p);
          cudaMemcpy(&x, p, 4, cudaMemcpyDeviceToHost);
          {after};
        }}"
    )
}

fn a_program_runs_with_its_headers_library_data_and_arguments(project: Project) {
    project.write("inc/parts.h", "extern __device__ float scale;\n__device__ float square(float);\nextern \"C\" int from_library();");
    project.write(
        "parts.cu",
        "__device__ float scale = SCALE;\n__device__ float square(float x) { return x * x - 1; }",
    );
    project.write("lib/own.c", "int from_library() { return 5; }");
    assert!(
        project
            .program("gcc")
            .args(["-shared", "-fPIC", "lib/own.c", "-o", "lib/libown.so"])
            .status()
            .unwrap()
            .success()
    );
    project.write("first.txt", "second.txt");
    project.write("second.txt", "6");
    let after = "char name[32]; int n;
        fscanf(fopen(argv[1], \"r\"), \"%31s\", name); fscanf(fopen(name, \"r\"), \"%d\", &n);
        printf(\"%.9g\\n\", x); return !(n == 6 && from_library() == 5 && x > 0.6f && x < 0.7f)";
    project.write("main.cu", program("#include <parts.h>", "*p = square(*p) * scale", after));
    let ran = project.run("check main.cu parts.cu -Iinc -DSCALE=3 -Llib -lown --toolchain 13.0 --profile debug,strict,release,lto -- first.txt");
    ran.gives(0, "pass pass within-tolerance within-tolerance")
        .says("B differs from A in 1 of 1 lines of `stdout`");
}

fn a_file_that_a_program_writes_is_compared(project: Project) {
    let kernel = "\n#ifdef __CUDACC_DEBUG__\n *p = 1\n#else\n *p = 2\n#endif\n";
    project.write(
        "main.cu",
        program("", kernel, "fprintf(fopen(\"out/x.txt\", \"w\"), \"x %f\\n\", x)"),
    );
    project.write("out/x.txt", "the user's own");
    project
        .run(&format!("check main.cu {TWO_CELLS}"))
        .gives(1, "pass mismatch")
        .says("./out/x.txt line 1");
    assert_eq!(project.read("out/x.txt"), "the user's own");
}

fn a_program_that_ignores_its_cuda_errors_is_a_fault(project: Project) {
    for (after, complaint) in [
        ("k<<<1, 5000>>>(p)", "cudaErrorInvalid"),
        ("k<<<1, 5000>>>(p); cudaGetLastError(); exit(0)", "cudaErrorInvalid"),
        ("k<<<1, 1>>>(nullptr); cudaDeviceReset()", "cudaErrorIllegalAddress"),
        ("fputs(\"no input\", stderr); return 4", "exited with status 4\n    > no input"),
    ] {
        project.write("main.cu", program("", "*p = 1", after));
        project
            .run("check main.cu --toolchain 13.0 --profile debug")
            .gives(1, "fault")
            .says(complaint);
    }
    project.run(&format!("check main.cu {TWO_CELLS} --exit 4")).gives(0, "pass pass");
}

fn timings_vary_until_they_are_ignored(project: Project) {
    let after = "printf(\"%f\\ntook %lld ns\\n\", x, (long long)std::chrono::steady_clock::now().time_since_epoch().count())";
    project.write("main.cu", program("", "*p = 1", after));
    project
        .run(&format!("check main.cu {TWO_CELLS}"))
        .gives(1, "nondeterministic nondeterministic")
        .says("stdout line 2")
        .says("--ignore");
    project.run(&format!("check main.cu {TWO_CELLS} --ignore '^took .*'")).gives(0, "pass pass");
}

fn a_program_case_has_a_snapshot_and_runs_from_a_pack(project: Project) {
    project.write(
        "cases/main.cu",
        program(
            "",
            "*p = 2",
            "printf(\"%c %s %.1f\\n\", fgetc(fopen(argv[1], \"r\")), getenv(\"WORD\"), x)",
        ),
    );
    project.write("cases/in.txt", "q");
    project.write("cases/main.toml", "sources = [\"main.cu\"]\nargs = [\"in.txt\"]\ndata = [\"in.txt\"]\nenv = { WORD = \"is\" }");
    project.run("run").gives(1, "new new");
    project.run("accept").exits(0);
    assert!(project.read("snapshots/main.snap").contains("q is 2.0"));
    project.run("pack -o all.pack").exits(0);
    std::fs::remove_dir_all(project.root.join("cases")).unwrap();
    project.run("run --pack all.pack").gives(0, "pass pass");
}

fn a_noisy_simulation_passes_once_its_noise_is_measured(project: Project) {
    project.example("make-simulation");
    let check =
        "check --build 'make -j' --run './sim input' --toolchain 13.0 --profile as-built,O1";
    project
        .run(check)
        .gives(1, "nondeterministic nondeterministic")
        .says("--repeat 5")
        .says("--ignore '^\\s*took\\s.*'");
    project
        .run(&format!("{check} --repeat 5 --ignore '^took .*'"))
        .gives(0, "pass within-tolerance")
        .says("`./history.txt` spreads by");
}

fn a_project_that_ignores_its_cuda_errors_is_a_fault(project: Project) {
    project.write("main.cu", program("", "*p = 1", "k<<<1, 5000>>>(p)"));
    let ran =
        project.run("check --build 'nvcc main.cu -arch=native' --run ./a.out --toolchain 13.0");
    ran.gives(1, "fault").says("a CUDA call failed: cudaErrorInvalid");
}

fn errors_that_the_main_thread_never_holds_are_seen(project: Project) {
    for after in [
        "std::thread([&] { k<<<1, 5000>>>(p); }).join()",
        "k<<<1, 5000>>>(p); _exit(0)",
        "cudaDeviceReset(); k<<<1, 1>>>(nullptr)",
    ] {
        project
            .write("main.cu", program("#include <thread>\n#include <unistd.h>", "*p = 1", after));
        let ran = project.run("check main.cu --toolchain 13.0 --profile debug");
        ran.gives(1, "fault").says("a CUDA call failed");
    }
}

fn a_forked_child_may_exit(project: Project) {
    let after = "if (fork() == 0) exit(0); wait(nullptr); printf(\"%f\\n\", x)";
    project
        .write("main.cu", program("#include <sys/wait.h>\n#include <unistd.h>", "*p = 1", after));
    project.run(&format!("check main.cu {TWO_CELLS}")).gives(0, "pass pass");
}

fn a_project_cannot_drop_its_cuda_errors(project: Project) {
    let line = "check --build 'nvcc -arch=native main.cu -o main' --run ./main --toolchain 13.0";
    for after in ["k<<<1, 5000>>>(p); cudaGetLastError()", "k<<<1, 1>>>(0); cudaDeviceReset()"] {
        project.write("main.cu", program("", "*p = 1", after));
        project.run(line).gives(1, "fault").says("a CUDA call failed");
    }
}
