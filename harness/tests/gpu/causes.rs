//! `explain` and `repro` on wrong machine code, and with compute-sanitizer.

use libtest_mimic::Trial;

use crate::programs::program;
use crate::support::{Project, TWO_CELLS};

pub fn all() -> Vec<Trial> {
    crate::trials![
        wrong_machine_code_is_a_miscompile_in_ptxas,
        a_programs_miscompile_is_traced_to_its_file,
        a_sanitizer_finds_the_bug_of_a_program_whose_cells_agree,
        an_overrun_into_the_next_allocation_is_found,
        reproducers_of_a_ptxas_bug_and_of_a_program_fail_on_the_gpu,
    ]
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

fn an_overrun_into_the_next_allocation_is_found(project: Project) {
    // Small allocations lie 512 bytes apart.
    let after = "float *a, *b; cudaMalloc(&a, 512); cudaMalloc(&b, 512); k<<<1, 1>>>(a + 128); puts(\"done\")";
    project.write("main.cu", program("", "*p = 1", after));
    project.run(&format!("explain main.cu {TWO_CELLS}")).says("Invalid __global__ write");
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
