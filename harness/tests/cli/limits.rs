//! Input past each limit in `docs/limits.md`, with too little memory to take it in.

use crate::support::{BINARY, Project, Ran};

fn capped(project: &Project, line: &str) -> Ran {
    let script = format!("ulimit -d 500000; exec \"$0\" {line} -j1");
    Ran::of(project.program("sh").args(["-c", &script, BINARY]))
}

#[test]
fn buffers_and_case_files_are_refused_before_they_are_filled() {
    let project = Project::new();
    let buffer =
        |index, len: u64| format!("[buffers.b{index}]\ntype = \"u8\"\nlen = {len}\nfill = 1\n");
    project.kernel("one", "i32", "", "", &buffer(0, (1 << 30) + 1));
    capped(&project, "run one").exits(2).says("which is 1024 MiB");
    project.kernel("sum", "i32", "", "", &String::from_iter((0..17).map(|at| buffer(at, 1 << 30))));
    capped(&project, "run sum").exits(2).says("over the limit of 16 GiB");
    project.write("cases/f.toml", "function = \"double f(char x)\"\nbuffers.x.len = 1_000_000_000");
    capped(&project, "run f").exits(2).says("f64 values are over the limit of 1024 MiB");
    let file = std::fs::File::create(project.root.join("cases/f.toml")).unwrap();
    file.set_len((64 << 20) + 1).unwrap();
    capped(&project, "run f").exits(2).says("over the limit of 64 MiB");
}

#[test]
fn too_many_cells_are_refused_before_any_is_planned() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "");
    let profiles: String =
        (0..1200).map(|n| format!("profile.p{n}.flags = \"-DN={n}\"\n")).collect();
    project.write("warpdiff.toml", profiles);
    let archs: Vec<_> = (100..1000).map(|number| format!("sm_{number}")).collect();
    let line = format!("run --toolchain 13.0 --arch {}", archs.join(","));
    capped(&project, &line).exits(2).says("one run takes 1000000");
}

#[test]
fn a_pack_is_refused_before_any_of_it_is_kept() {
    let project = Project::new();
    let frame = zstd::encode_all(&vec![0; 1 << 26][..], 1).unwrap();
    project.write("k.pack", [b"warpdiff pack 1\n".to_vec(), frame.repeat(1024)].concat());
    capped(&project, "run --pack k.pack --executor ptx").exits(2).says("more than 16 GiB");
}

#[test]
fn ptx_that_nests_too_deeply_is_skipped() {
    let project = Project::new();
    project.kernel("k", "i32", "", "", "expect = [0, 0, 0, 0]");
    project.write("cases/k.toml", project.read("cases/k.toml").replace(".cu", ".ptx"));
    let [open, close] = ["{", "}"].map(|brace| brace.repeat(500));
    let head = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 p)";
    project.write("cases/k.ptx", format!("{head} {open} ret; {close}\n"));
    capped(&project, "run --profile release --executor ptx").exits(3).says("nested too deeply");
}

#[test]
#[ignore = "slow"]
fn a_program_that_prints_or_writes_without_end_is_a_fault() {
    let project = Project::new();
    capped(&project, &project.as_program("yes")).exits(1).says("more than the limit of 64 MiB");
    let check = project.as_program("truncate -s 200M $(seq 21)");
    capped(&project, &check).exits(1).says("over the limit of 4 GiB");
}

#[test]
#[ignore = "slow"]
fn a_chain_of_headers_is_followed_no_deeper_than_the_compiler_would() {
    let project = Project::new();
    project.kernel(
        "k",
        "i32",
        "\n#if 0\n#include \"0.h\"\n#endif\nout[t] = t;",
        "",
        "expect = [1, 1, 1, 1]",
    );
    for depth in 0..300 {
        project.write(&format!("cases/{depth}.h"), format!("#include \"{}.h\"\n", depth + 1));
    }
    project.run("repro k --profile debug -o r").exits(0);
    let source = project.read("r/repro.cu");
    assert!(source.contains("end of 199.h") && !source.contains("end of 200.h"));
}
