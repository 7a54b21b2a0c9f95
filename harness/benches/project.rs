//! Times checking three releases of a fifty-file Make project after one file is edited, against a
//! shell loop of clean builds. It needs no GPU: `cargo bench --bench project`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const FILES: usize = 50;
const RELEASES: &str = "12.9,13.0,13.5";
const MAKEFILE: &str = "app: $(patsubst %.cu,%.o,$(wildcard *.cu))\n\t$(NVCC) $^ -o $@\n%.o: %.cu\n\t$(NVCC) -O2 -c $< -o $@\n";

fn write_part(root: &Path, index: usize, constant: usize) {
    let kernel = format!(
        "__global__ void k{index}(float* x) {{ x[threadIdx.x] = sinf(*x) + {constant}; }}\n"
    );
    let main = if index == 0 { "#include <stdio.h>\nint main() { puts(\"1\"); }\n" } else { "" };
    fs::write(root.join(format!("part{index}.cu")), kernel + main).unwrap();
}

fn main() {
    // `cargo test --benches` runs this too, without `--bench`.
    if !std::env::args().any(|arg| arg == "--bench") {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join("project");
    fs::create_dir(&root).unwrap();
    fs::write(root.join("Makefile"), MAKEFILE).unwrap();
    (0..FILES).for_each(|index| write_part(&root, index, 0));
    let jobs = std::thread::available_parallelism().unwrap();
    let time = |name: &str, script: &str| {
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(&root)
            .env("WARPDIFF", env!("CARGO_BIN_EXE_warpdiff"));
        let started = Instant::now();
        let output = shell.env("WARPDIFF_CACHE", scratch.path().join("cache")).output().unwrap();
        assert!(output.status.success(), "{script}\n{output:?}");
        println!("{name:44} {:6.1} s", started.elapsed().as_secs_f64());
    };
    time(
        "installing",
        &format!("$WARPDIFF toolchain install {RELEASES} | awk '{{ print $2 }}' > ../compilers"),
    );
    let check = format!("$WARPDIFF check --build 'make -j' --run ./app --toolchain {RELEASES}");
    let each = |steps: &str| format!("for nvcc in $(cat ../compilers); do {steps}; done");
    time("warpdiff, cold cache", &check);
    write_part(&root, 7, 1);
    time("warpdiff, after one edit", &check);
    time("three compiles of that file", &each("$nvcc -O2 -c part7.cu -o ../part.o"));
    time(
        "a loop of clean builds and runs",
        &each(&format!("rm -f *.o app; make -j{jobs} NVCC=$nvcc; ./app")),
    );
}
