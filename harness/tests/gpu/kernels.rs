//! Kernel cases on a real device.

use libtest_mimic::Trial;

use crate::support::{Project, TWO_CELLS};

pub fn all() -> Vec<Trial> {
    crate::trials![
        a_kernel_that_varies_is_nondeterministic,
        a_pack_for_another_gpu_is_refused,
        the_driver_compiles_jit_cells,
        one_wrong_element_among_millions_is_found,
        no_line_of_a_talkative_kernel_is_lost,
        an_answer_lets_a_partial_output_stay_unwritten,
    ]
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

fn no_line_of_a_talkative_kernel_is_lost(project: Project) {
    let body = "for (int i = 0; i < 25000; i++) printf(\"%d\\n\", 7); out[t] = t;";
    let stdout = format!("stdout = \"{}\"", "7\\n".repeat(100_000));
    project.kernel("k", "i32", body, &stdout, "expect = [0, 1, 2, 3]");
    project.write("cases/k.cu", format!("#include <cstdio>\n{}", project.read("cases/k.cu")));
    project.run(&format!("check cases/k.toml {TWO_CELLS}")).gives(0, "pass pass");
}

fn an_answer_lets_a_partial_output_stay_unwritten(project: Project) {
    project.kernel("k", "i32", "", "", "partial = true\nexpect = [0, 0, 0, 0]");
    project.run("run").gives(0, "pass pass");
    project.kernel("k", "i32", "", "", "partial = true");
    project.run("run").gives(1, "fault fault");
}
