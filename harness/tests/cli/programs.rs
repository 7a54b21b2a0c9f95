//! Building programs. Running them is in the `gpu` target.

use crate::support::{Project, TWO_CELLS};

const CALLER: &str =
    "extern __device__ int value;\n__global__ void k(int* out) { *out = value; }\nint main() {}";

#[test]
fn rdc_is_added_only_where_it_is_needed() {
    let project = Project::new();
    project.write("main.cu", CALLER);
    project.write("value.cu", "__device__ int value = 7;");
    project.write("alone.cu", "__global__ void k() {}\nint main() {}");
    // The second run finds the answer in the cache.
    for (sources, needs_rdc) in
        [("main.cu value.cu", true), ("main.cu value.cu", true), ("alone.cu value.cu", false)]
    {
        let ran = project
            .run(&format!("check {sources} --toolchain 13.0 --profile debug --executor none"));
        assert_eq!(
            ran.gives(0, "built").column("command")[0].contains("-rdc=true"),
            needs_rdc,
            "{sources}"
        );
    }
}

#[test]
fn without_a_gpu_a_program_is_built_and_skipped() {
    let project = Project::new();
    project.write(
        "main.cu",
        "#ifndef __CUDACC_DEBUG__\n#error only in release\n#endif\nint main() {}",
    );
    let ran = project.run(&format!("check main.cu {TWO_CELLS} --executor ptx"));
    ran.gives(1, "skipped compile-error").says("runs only on a GPU").says("only in release");
}

#[test]
fn a_pack_takes_only_the_files_that_are_named() {
    let project = Project::new();
    project.write("main.cu", "const char* name = \"tables/t%d.txt\";\nint main() {}");
    for file in ["tables/t1.txt", "input.txt", "secret.txt"] {
        project.write(file, "1");
    }
    let ran =
        project.run("pack main.cu --toolchain 13.0 --profile debug -o p.pack -- --in=input.txt");
    ran.exits(0).says("`--data`: input.txt, tables, tables/t1.txt\n");
}

#[test]
fn a_program_may_wrap_a_call_that_is_watched() {
    let project = Project::new();
    let source = r#"extern "C" int __wrap_cudaMalloc(void**, unsigned long) { return 0; }
        int main() {}"#;
    project.write("main.cpp", source);
    let line = "check main.cpp --flags=-Xlinker=--wrap=cudaMalloc --executor none";
    project.run(&format!("{line} --toolchain 13.0 --profile debug")).gives(0, "built");
}
