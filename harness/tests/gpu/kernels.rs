//! Kernel cases on a real device.

use libtest_mimic::Trial;

use crate::support::{Project, TWO_CELLS};

pub fn all() -> Vec<Trial> {
    crate::trials![
        a_kernel_that_varies_is_nondeterministic,
        a_pack_for_another_gpu_is_refused,
        the_driver_compiles_jit_cells,
        one_wrong_element_among_millions_is_found,
        a_large_buffer_is_judged_by_what_each_run_left,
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

/// The first size comes back through a window. At the second, the device says what has changed.
fn one_wrong_element_among_millions_is_found(project: Project) {
    project.write(
        "k.cu",
        "__global__ void k(int* in, int* out) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i >= LEN) return;
          out[i] = in[i];
        #ifndef __CUDACC_DEBUG__
          if (i == LEN - 1) WRONG;
        #endif
        }",
    );
    for len in [3_072_000u32, 9_000_001] {
        let (last, grid) = (len - 1, len.div_ceil(1024));
        let top = last + (1 << 24);
        for (wrong, verdicts, words) in [
            ("out[i] += 1 << 24", "pass mismatch", format!("out[{last}] = {top}, baseline {last}")),
            ("in[i] = 7", "pass mismatch", format!("in[{last}] = 7, baseline {last}")),
            ("out[LEN] = 7", "inconclusive fault", format!("out[{len}] was written")),
        ] {
            let case = format!(
                "sources = ['k.cu']\ndefines = ['WRONG={wrong}', 'LEN={len}']
                launch = [{{ kernel = 'k', grid = {grid}, block = 1024, args = ['in', 'out'] }}]
                buffers.in = {{ type = 'i32', len = {len}, range = {{}} }}
                buffers.out = {{ type = 'i32', len = {len} }}"
            );
            project.write("k.toml", case);
            project.run(&format!("check k.toml {TWO_CELLS}")).gives(1, verdicts).says(&words);
        }
    }
}

fn a_large_buffer_is_judged_by_what_each_run_left(project: Project) {
    for (body, out, verdicts, words) in [
        ("out[i] += 1", "fill = 1", "pass pass", "2 pass"),
        ("if (i != 5) out[i] = 1", "partial = true", "pass pass", "2 pass"),
        ("if (i != 5) out[i] = 1", "", "fault fault", "were never written; first: out[5]"),
        ("out[i] = i == 5 ? clock() : 1", "", "nondeterministic nondeterministic", "out[5]"),
    ] {
        let start = "__global__ void k(int* out) { const int i = blockIdx.x * 1024 + threadIdx.x;";
        project.write("k.cu", format!("{start} {body}; }}"));
        let launch = "{ kernel = 'k', grid = 20000, block = 1024, args = ['out'] }";
        let buffer = format!("[buffers.out]\ntype = 'i32'\nlen = 20480000\n{out}");
        project.write("k.toml", format!("sources = ['k.cu']\nlaunch = [{launch}]\n{buffer}"));
        let status = i32::from(verdicts != "pass pass");
        project.run(&format!("check k.toml {TWO_CELLS}")).gives(status, verdicts).says(words);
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
