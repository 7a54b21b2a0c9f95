//! Files and paths as people really have them.

use crate::support::{BY_PROFILE, Project, Ran, TWO_CELLS, nvcc};

/// Saves a file again as an editor on Windows would, with `comment` as its last line.
fn resave(project: &Project, name: &str, mark: &str, comment: &[u8]) {
    let text = project.read(name).replace('\n', "\r\n");
    project.write(name, [mark.as_bytes(), text.as_bytes(), comment].concat());
}

const MARK: &str = "\u{feff}";

/// A case `café's, k` in an odd folder, with a header, all saved on Windows.
fn odd_project(folder: &str, body: &str, keys: &str) -> Project {
    let project = Project::named(&format!("{folder} é's, (1)"));
    project.kernel("café's, k", "i32", body, "", keys);
    let source = "cases/café's, k.cu";
    project.write(source, format!("#include \"é h.cuh\"\n{}", project.read(source)));
    project.write("cases/é h.cuh", "#pragma once\n#define ONE \\\n 1\n");
    resave(&project, source, MARK, "// größer 漢字".as_bytes());
    resave(&project, "cases/é h.cuh", MARK, b"// Latin-1: caf\xe9");
    resave(&project, "cases/café's, k.toml", MARK, "# größer".as_bytes());
    resave(&project, "warpdiff.toml", MARK, "# größer".as_bytes());
    project
}

#[test]
#[ignore = "slow"]
fn a_suite_from_windows_runs_packs_and_reports_as_a_clean_one() {
    let mut project = odd_project("a suite", "out[t] = t * ONE;", "");
    let own = Project::named("own folders é's (1)").root;
    project.env("TMPDIR", &own);
    project.env("WARPDIFF_CACHE", own.join("a cache, too"));
    project.run(&format!("check cases {TWO_CELLS}")).gives(0, "pass pass");
    project.write("r.json", format!("{:#}", project.run("run").gives(1, "new new").json));
    resave(&project, "r.json", MARK, b"");
    project.run("report r.json").exits(1).says("NEW  café's, k");
    project.run("merge r.json").exits(1).says("2 new");
    project.run("accept --from r.json").exits(0).says("accepted café's, k");
    resave(&project, "snapshots/café's, k.snap", "", b"");
    project.run("run").gives(0, "pass pass");
    project.run("pack -o 'a $é.pack'").exits(0).says("--pack 'a $é.pack'");
    project.run("run --pack 'a $é.pack'").gives(0, "pass pass");
}

#[test]
#[ignore = "slow"]
fn a_case_from_windows_is_explained_reduced_and_reproduced() {
    let project = odd_project("a bug", &BY_PROFILE.replace('1', "ONE"), "expect = [1, 1, 1, 1]");
    project.run("explain café").exits(1).finds("unknown");
    let reduced = project.run("reduce café -o \"r é's\"");
    let (_, command) = reduced.exits(0).text.split_once("to see it: warpdiff ").unwrap();
    project.run(command.lines().next().unwrap()).gives(1, "pass mismatch");

    project.run("repro café -o \"b é's\"").exits(0);
    let source = project.read("b é's/repro.cu");
    let script: Vec<&str> = source.lines().filter_map(|line| line.strip_prefix("//   ")).collect();
    let bin = nvcc("13.0").with_file_name("");
    let mut shell = project.program("sh");
    shell.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    shell.current_dir(project.root.join("b é's")).args(["-ec", &script[..2].join("\n")]);
    // 77 is its word for a machine with no GPU.
    let ran = Ran::of(&mut shell);
    assert!([1, 77].contains(&ran.status) && project.has("b é's/repro"), "{}", ran.text);
}

#[test]
#[ignore = "slow"]
fn a_latin_1_literal_is_not_copied_as_something_else() {
    let project = odd_project("a literal", BY_PROFILE, "expect = [1, 1, 1, 1]");
    project.write("cases/é h.cuh", b"// caf\xe9\n__device__ char word[] = \"caf\xe9\";\n");
    for command in ["reduce", "repro"] {
        let ran = project.run(&format!("{command} café -o result"));
        ran.exits(2).says("é h.cuh: line 2 is not UTF-8");
        assert!(!project.has("result"));
    }
}

#[test]
#[ignore = "slow"]
fn a_file_in_another_encoding_is_named_with_its_cause() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    let wide = |text: &str| {
        Vec::from_iter(format!("{MARK}{text}").encode_utf16().flat_map(u16::to_le_bytes))
    };
    project.write("r.json", wide(&project.run("run").json.to_string()));
    project.run("report r.json").exits(2).says("r.json: line 1 is not UTF-8");
    project.write("cases/k.cu", wide(&project.read("cases/k.cu")));
    project.run("run --profile debug").gives(1, "compile-error").says("k.cu has null bytes");
    resave(&project, "cases/k.toml", "", b"# caf\xe9");
    project.run("run").exits(2).says("k.toml: line 12 is not UTF-8");
    project.write("warpdiff.toml", wide("timeout = 1"));
    project.run("run").exits(2).says("warpdiff.toml: line 1 is not UTF-8");
}

#[test]
fn a_path_that_nvcc_cannot_take_is_an_error_and_no_finding() {
    for (variable, folder, words) in [
        ("TMPDIR", "a,b", "at its `,`; set TMPDIR"),
        ("TMPDIR", "a$b", "hands paths to a shell"),
        ("WARPDIFF_HOME", "a:b", "at its `:`; set WARPDIFF_HOME"),
    ] {
        let mut project = Project::new();
        project.kernel("k", "i32", "out[t] = t;", "", "");
        project.write(&format!("{folder}/.keep"), "");
        project.env(variable, project.root.join(folder));
        project.env("WARPDIFF_CACHE", project.root.join("cache"));
        project.run("run").exits(3).says(words);
    }
    let project = Project::new();
    project.write("cases/it's/.keep", "");
    project.kernel("k", "i32", "", "include = \"it's\"", "");
    project.run("run").exits(2).says("garbles a ' in an include path");
}

#[test]
#[ignore = "slow"]
fn a_programs_numbers_compare_as_printf_spells_them() {
    let project = Project::new();
    let print = |debug: &str, other: &str| {
        let script =
            format!("[ $DEBUG = 1 ] && x='{debug}' || x='{other}'; printf \"$x\" | tee 'é f'");
        project.run(&project.as_program(&script))
    };
    let clean = r"\357\273\277größe 1.0 0.001 nan nan inf -inf 3.0\r\n";
    print(r"\357\273\277größe 1 1e-3 -nan -NAN INF -inf 0x1.8p+1\r\n", clean).gives(0, "pass pass");
    print(&clean.replace("3.0", "0x1.8p+2"), clean).gives(1, "pass mismatch");
    for other in ["1.1", "1.00001"] {
        let latin = print(r"gr\366\337e 1.0", &format!(r"gr\366\337e {other}"));
        latin.gives(1, "pass mismatch").says("neither UTF-8");
    }
    print("bits 3e800000", "bits 3e400000").gives(1, "pass mismatch");
    print(&clean.replace("-inf", "inf"), clean).gives(1, "pass mismatch");
}
