//! What only a GPU can show. Without one, these are listed as ignored.

mod support;

use libtest_mimic::Arguments;
use rustix::process::{Pid, Signal, kill_process};

use support::{Project, TWO_CELLS, eventually, field, is_gone};

fn main() -> std::process::ExitCode {
    if std::env::var_os(support::AS_USER).is_some() {
        return warpdiff::test_suite();
    }
    let has_gpu =
        ["/dev/nvidiactl", "/dev/dxg"].iter().any(|device| std::path::Path::new(device).exists());
    let trials = trials![
        a_program_runs_with_its_headers_library_data_and_arguments,
        a_file_that_a_program_writes_is_compared,
        a_program_that_ignores_its_cuda_errors_is_a_fault,
        timings_vary_until_they_are_ignored,
        a_program_case_has_a_snapshot_and_runs_from_a_pack,
        a_noisy_simulation_passes_once_its_noise_is_measured,
        a_project_that_ignores_its_cuda_errors_is_a_fault,
        a_kernel_that_varies_is_nondeterministic,
        the_driver_compiles_jit_cells,
        a_pack_for_another_gpu_is_refused,
        wrong_machine_code_is_a_miscompile_in_ptxas,
        a_programs_miscompile_is_traced_to_its_file,
        a_sanitizer_finds_the_bug_of_a_program_whose_cells_agree,
        a_killed_run_takes_its_spinning_worker_along,
        nextest_processes_share_a_worker_and_keep_their_own_verdicts,
        one_wrong_element_among_millions_is_found,
        reproducers_of_a_ptxas_bug_and_of_a_program_fail_on_the_gpu,
        sweeps_find_the_published_worst_cases,
        a_sweep_names_one_wrong_result_among_all_f32_inputs,
        a_sweep_counts_each_kind_of_wrong_result_within_its_range,
        errors_that_the_main_thread_never_holds_are_seen,
        a_forked_child_may_exit,
        a_project_cannot_drop_its_cuda_errors,
        an_overrun_into_the_next_allocation_is_found,
        no_line_of_a_talkative_kernel_is_lost,
    ];
    let trials = trials.into_iter().map(|trial| trial.with_ignored_flag(!has_gpu)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A program that runs `kernel` on one float, and then `after` with the result in `x`.
fn program(preamble: &str, kernel: &str, after: &str) -> String {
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

fn a_kernel_that_varies_is_nondeterministic(project: Project) {
    let body = "unsigned now; asm volatile(\"mov.u32 %0, %%globaltimer_lo;\" : \"=r\"(now)); out[t] = now ^ clock();";
    project.kernel("k", "i32", body, "", "");
    project.run("run").gives(1, "nondeterministic nondeterministic");
    assert!(!project.has("snapshots/k.snap.new"));
}

fn a_pack_for_another_gpu_is_refused(project: Project) {
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    let other = if project.run("doctor").text.contains("sm_75") { "sm_90" } else { "sm_75" };
    project.run(&format!("pack --arch {other} -o k.pack")).exits(0);
    project.run(&format!("math sinf --arch {other} --profile release -o m.pack")).exits(0);
    for line in ["run --pack k.pack", "explain --pack k.pack", "math --pack m.pack"] {
        project.run(line).exits(3).says("which no GPU here runs");
    }
}

fn the_driver_compiles_jit_cells(project: Project) {
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    let ran = project.run("run --profile jit,release --arch sm_75");
    assert_eq!(ran.gives(0, "pass pass").column("executor")[0], "gpu");
}

fn a_killed_run_takes_its_spinning_worker_along(project: Project) {
    project.kernel("k", "i32", support::SPIN, "timeout = 25", "expect = [0, 1, 2, 3]");
    project.run("run --executor none --profile release").exits(0);
    for signal in [Signal::INT, Signal::KILL] {
        let mut child = project
            .command("run --profile release")
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(std::time::Duration::from_secs(3));
        let is_worker = |pid: &String| {
            std::fs::read_to_string(format!("/proc/{pid}/status"))
                .is_ok_and(|status| status.contains(&format!("\nPPid:\t{}\n", child.id())))
        };
        let pids = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned());
        let workers: Vec<String> = pids.filter(is_worker).collect();
        assert_eq!(workers.len(), 1);
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert!(!child.wait().unwrap().success());
        eventually("the worker has gone", || is_gone(&workers[0]));
    }
}

fn nextest_processes_share_a_worker_and_keep_their_own_verdicts(project: Project) {
    let cases = [
        ("right", "out[t] = t;", 0, "1 passed"),
        ("wrong", "out[t] = 1;", 101, "out[0] = 1, expected 0"),
        ("wild", "((int*)nullptr)[t] = t;", 101, "fault"),
        ("spins", support::SPIN, 101, "timeout"),
        ("also_right", "out[3 - t] = 3 - t;", 0, "1 passed"),
    ];
    for (name, body, ..) in cases {
        project.kernel(name, "i32", body, "timeout = 2", "expect = [0, 1, 2, 3]");
    }
    let run = format!("NEXTEST_RUN_ID={}", project.root.display());
    let relays = || {
        let is_relay = |folder: &std::fs::DirEntry| {
            let text = std::fs::read_to_string(folder.path().join("environ")).unwrap_or_default();
            text.contains(&run) && text.contains("WARPDIFF_RELAY") && !text.contains("_WORKER")
        };
        std::fs::read_dir("/proc").unwrap().flatten().filter(is_relay).count()
    };
    std::thread::scope(|threads| {
        for (name, _, status, words) in cases {
            let mut test = project.test_target(&["--exact", &format!("{name}::13.0")]);
            test.env("NEXTEST_RUN_ID", &project.root).env("WARPDIFF_PROFILE", "release");
            threads.spawn(move || {
                support::Ran::of(&mut test).exits(status).says(words);
            });
        }
        eventually("one process holds the workers", || relays() == 1);
    });
    eventually("it has gone", || relays() == 0);
}

fn one_wrong_element_among_millions_is_found(project: Project) {
    project.write(
        "k.cu",
        "__global__ void k(int* in, int* out) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          out[i] = in[i];
        #ifndef __CUDACC_DEBUG__
          if (i == 2999999) WRONG;
        #endif
        }",
    );
    for (wrong, verdicts, words) in [
        ("out[i] = 7", "pass mismatch", "out[2999999] = 7, baseline 2999999"),
        ("in[i] = 7", "pass mismatch", "in[2999999] = 7, baseline 2999999"),
        ("out[3072000] = 7", "inconclusive fault", "out[3072000] was written"),
    ] {
        let case = format!(
            "sources = ['k.cu']\ndefines = ['WRONG={wrong}']
            launch = [{{ kernel = 'k', grid = 3000, block = 1024, args = ['in', 'out'] }}]
            buffers.in = {{ type = 'i32', len = 3072000, range = {{}} }}
            buffers.out = {{ type = 'i32', len = 3072000 }}"
        );
        project.write("k.toml", case);
        project.run(&format!("check k.toml {TWO_CELLS}")).gives(1, verdicts).says(words);
    }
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

fn wrong_machine_code_is_a_miscompile_in_ptxas(project: Project) {
    let case = concat!(env!("CARGO_MANIFEST_DIR"), "/cases/known/max3_drops_neg.toml");
    project
        .run(&format!("explain {case} --toolchain 13.0"))
        .exits(1)
        .finds("miscompile ptxas")
        .says("the PTX executor is fault-free")
        .says(
            "memcheck, racecheck, initcheck, synccheck, the PTX executor, UBSan on the CPU: clean",
        );
}

fn a_programs_miscompile_is_traced_to_its_file(project: Project) {
    project.write("most.cu", "__global__ void k(int* v) { v[0] = max(max(-v[0], v[1]), v[2]); }\nvoid most(int* v) { k<<<1, 1>>>(v); }");
    let main =
        "int v[] = {9, 2, 3}, *p; cudaMalloc(&p, 12); cudaMemcpy(p, v, 12, cudaMemcpyDefault);
        most(p); cudaMemcpy(v, p, 4, cudaMemcpyDefault); printf(\"%d\\n\", *v);";
    project
        .write("main.cu", format!("#include <cstdio>\nvoid most(int*);\nint main() {{ {main} }}"));
    project
        .run(&format!("explain main.cu most.cu {TWO_CELLS}"))
        .exits(1)
        .finds("miscompile ptxas")
        .says("this evidence is weaker")
        .says("`-Xptxas -O0` for most.cu alone");
}

fn a_sanitizer_finds_the_bug_of_a_program_whose_cells_agree(project: Project) {
    project.write("main.cu", program("", "*p = p[1] * 0 == 7", "printf(\"%f\\n\", x)"));
    project
        .run(&format!("explain main.cu {TWO_CELLS}"))
        .exits(1)
        .finds("source-bug")
        .says("memcheck: Invalid __global__ read")
        .says("no cell fails");
}

fn reproducers_of_a_ptxas_bug_and_of_a_program_fail_on_the_gpu(project: Project) {
    let confirmed = |line: &str| {
        let ran = project.run(line);
        ran.exits(0).says("fails on the GPU, as the case does");
        ran.says("gives the expected results on the GPU").says("It reproduces");
        ran
    };
    // The first is CUDA, and the second PTX that the reproducer loads as a cubin.
    for name in ["max3_drops_neg", "sat_sub_readd"] {
        let case = format!("{}/cases/known/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        confirmed(&format!("repro '{case}' --toolchain 13.0 --profile O0,release -o {name}"))
            .says(": expected ");
        assert!(project.read(&format!("{name}/case/{name}.toml")).contains("stage = \"ptxas\""));
        assert!(project.read(&format!("{name}/report.md")).contains("The PTX is the same."));
    }

    let kernel = "\n#ifdef __CUDACC_DEBUG__\n *p = 1\n#else\n *p = 2\n#endif\n";
    let after = "int n; fscanf(fopen(argv[1], \"r\"), \"%d\", &n);
        long now = std::chrono::steady_clock::now().time_since_epoch().count();
        printf(\"x %f after %ld ns\\n\", x * n, now)";
    project.write("main.cu", program("", kernel, after));
    project.write("input.txt", "3");
    project.write("notes.txt", "nobody's business");
    confirmed(&format!(r"repro main.cu {TWO_CELLS} --ignore 'after \d+ ns' -o out -- input.txt"))
        .says("expected x 3.000000")
        .says("actual   x 6.000000");
    assert!(
        !project.read("out/repro.cu").contains("business") && !project.has("out/case/notes.txt")
    );
}

/// From Vincenzo Innocente's exhaustive run on CUDA 11.2 (`cuda/fullCheckAll.log` in VinInn/ctest),
/// which rounds errors up to three figures.
fn sweeps_find_the_published_worst_cases(project: Project) {
    let published = [
        ("coshf", 2.34, "0x1.b9b52cp+2"),
        ("erfcf", 4.49, "0x1.5bdddcp+1"),
        ("expf", 1.94, "-0x1.bcc73p+3"),
        ("j0f", 3.78e10, "0x1.e9e462p+10"),
        ("logf", 0.865, "0x1.476956p-1"),
        ("sinf", 1.50, "0x1.8f5c76p+21"),
        ("sinhf", 2.94, "0x1.6dfdap+0"),
        ("tanf", 3.10, "0x1.f93ac6p+124"),
    ];
    let ran = project.math(&format!("{} --profile release", published.map(|it| it.0).join(" ")));
    assert_eq!(field(ran.exits(0), "function"), published.map(|it| it.0));
    assert_eq!(field(&ran, "worst_input"), published.map(|it| it.2));
    assert_eq!(field(&ran, "exhaustive"), [true; 8]);
    for (found, (name, error, _)) in field(&ran, "max_error_ulp").iter().zip(published) {
        assert!((0.995..=1.0).contains(&(found.as_f64().unwrap() / error)), "{name}: {found}");
    }
}

fn a_sweep_names_one_wrong_result_among_all_f32_inputs(project: Project) {
    let source = |wrong: &str| {
        let root = "__float_as_uint(__fsqrt_rn(x))";
        format!("__device__ float root(float x) {{ return __uint_as_float({root} ^ ({wrong})); }}")
    };
    let line = "root --source root.cu --reference sqrtf --bound '0 ulp' --profile release";
    project.write("root.cu", source("0"));
    project.math(line).exits(0);
    project.run("math --accept .math.json").exits(0);

    project.write("root.cu", source("x == 0x1.234568p+3f"));
    let ran = project.math(line);
    ran.exits(1).says("root(0x1.234568p+3) = ").says("1 input\n").says("for 1 <= x < 128;");
    assert_eq!(field(&ran, "worst_input"), ["0x1.234568p+3"]);
    assert_eq!(ran.json["measurements"][0]["histogram"][0], u32::MAX);
}

fn a_sweep_counts_each_kind_of_wrong_result_within_its_range(project: Project) {
    let body = "x == 3.3f ? NAN : x == -5.7f ? INFINITY : x == 0 ? -0.f : x > 9.1f ? 0 : fabsf(x)";
    project.write("f.cu", format!("__device__ float f(float x) {{ return {body}; }}"));
    let ran = project.math(
        "f --source f.cu --reference fabsf --bound '1 ulp' --range -7..9.1 --profile release",
    );
    ran.exits(1).says("1 gave NaN for a number, such as f(0x1.a66666p+1)").says("2 inputs\n");
    ran.says("1 gave a wrong or missing infinity").says("2 gave zero of the wrong sign");
    let inputs = 7f32.to_bits() + 9.1f32.to_bits() + 2;
    assert_eq!(ran.json["measurements"][0]["inputs"], inputs);
    assert_eq!(field(&ran, "max_error_ulp"), [0.0]);

    project.write("g.cu", "__device__ float g(float x) { return x == -3.3f ? 1 : sqrtf(x); }");
    let ran = project.math("g --source g.cu --reference sqrtf --bound '0 ulp' --profile release");
    assert_eq!(ran.exits(1).json["measurements"][0]["bound"]["past"], 1);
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

fn an_overrun_into_the_next_allocation_is_found(project: Project) {
    // Small allocations lie 512 bytes apart.
    let after = "float *a, *b; cudaMalloc(&a, 512); cudaMalloc(&b, 512); k<<<1, 1>>>(a + 128); puts(\"done\")";
    project.write("main.cu", program("", "*p = 1", after));
    project.run(&format!("explain main.cu {TWO_CELLS}")).says("Invalid __global__ write");
}

fn no_line_of_a_talkative_kernel_is_lost(project: Project) {
    let body = "for (int i = 0; i < 25000; i++) printf(\"%d\\n\", 7); out[t] = t;";
    let stdout = format!("stdout = \"{}\"", "7\\n".repeat(100_000));
    project.kernel("k", "i32", body, &stdout, "expect = [0, 1, 2, 3]");
    project.write("cases/k.cu", format!("#include <cstdio>\n{}", project.read("cases/k.cu")));
    project.run(&format!("check cases/k.toml {TWO_CELLS}")).gives(0, "pass pass");
}
