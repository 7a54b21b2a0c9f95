use crate::support::{ONE_CELL, Project};

/// The value that the case's kernel stores.
fn value(project: &Project, options: &str) -> String {
    let ran = project.run(&format!("check cases/k.toml {ONE_CELL} {options}"));
    ran.gives(1, "mismatch");
    ran.json["cells"][0]["differences"][0]["first"]["got"].as_str().unwrap().to_owned()
}

fn project_with(keys: &str, preamble: &str) -> Project {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = VALUE;", keys, "expect = [0, 0, 0, 0]");
    project.write("cases/k.cu", format!("{preamble}\n{}", project.read("cases/k.cu")));
    project
}

#[test]
fn an_edited_header_is_never_served_from_the_cache() {
    let project = project_with("include = [\"near\", \"far\"]", "#include <outer.h>");
    project.write("cases/near/.keep", "");
    project.write("cases/far/outer.h", "#include <sub/inner.h>");
    project.write("cases/far/sub/inner.h", "#define VALUE 1");
    assert_eq!(value(&project, ""), "1");

    // The same size and date, so that only the contents tell.
    let header = project.root.join("cases/far/sub/inner.h");
    let date = header.metadata().unwrap().modified().unwrap();
    project.write("cases/far/sub/inner.h", "#define VALUE 2");
    std::fs::File::options().write(true).open(header).unwrap().set_modified(date).unwrap();
    assert_eq!(value(&project, ""), "2");

    project.write("cases/near/sub/inner.h", "#define VALUE 3");
    assert_eq!(value(&project, ""), "3", "a new header hides the old one");
}

#[test]
fn a_header_that_was_only_asked_about_counts() {
    let project = project_with(
        "",
        "#if __has_include(\"local.h\")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif",
    );
    assert_eq!(value(&project, ""), "1");
    project.write("cases/local.h", "");
    assert_eq!(value(&project, ""), "2");
}

#[test]
fn a_changed_flag_is_never_served_from_the_cache() {
    let mut project = project_with(
        "defines = [\"BASE=10\"]",
        "#include <extra.h>\n#ifndef MORE\n#define MORE 0\n#endif\n#define VALUE (BASE + MORE + EXTRA)",
    );
    project.write("one/extra.h", "#define EXTRA 100");
    project.write("two/extra.h", "#define EXTRA 200");
    project.env("CPATH", project.root.join("one"));
    assert_eq!(value(&project, ""), "110");
    project.write("cases/k.toml", project.read("cases/k.toml").replace("BASE=10", "BASE=20"));
    assert_eq!(value(&project, ""), "120");
    project.env("NVCC_APPEND_FLAGS", "-DMORE=1");
    assert_eq!(value(&project, ""), "121");
    project.env("CPATH", project.root.join("two"));
    assert_eq!(value(&project, ""), "221");
}

#[test]
fn a_second_run_compiles_nothing_and_a_damaged_cache_is_rebuilt() {
    let mut project = project_with("", "#define VALUE 0");
    project.env("WARPDIFF_CACHE", project.root.join("cache"));
    project.faulty_ptxas("");
    for tool in ["nvcc", "ptxas"].map(|tool| format!("faulty/bin/{tool}")) {
        let log = format!("#!/bin/sh\ncase \"$*\" in *-arch*) echo {tool} >> ../log;; esac");
        project.write(&tool, project.read(&tool).replace("#!/bin/sh", &log));
    }
    let runs = |tool: &str| project.read("log").matches(tool).count();
    let check = || {
        project.run("check cases/k.toml --toolchain ./faulty").gives(0, &["pass"; 7].join(" "));
    };
    check();
    // Four front ends serve seven profiles, and fast-math leaves this kernel's PTX as release has it.
    assert_eq!((runs("nvcc"), runs("ptxas")), (4, 6));
    check();
    assert_eq!((runs("nvcc"), runs("ptxas")), (4, 6));
    for entry in walkdir::WalkDir::new(project.root.join("cache"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        let mut bytes = std::fs::read(entry.path()).unwrap();
        let middle = bytes.len() - 100;
        bytes[middle] ^= 1;
        std::fs::write(entry.path(), bytes).unwrap();
    }
    check();
    assert_eq!((runs("nvcc"), runs("ptxas")), (8, 12));
}

#[test]
fn a_file_that_the_assembler_embeds_is_never_stale() {
    let project = Project::new();
    project.write("k.cu", r#"asm(".incbin \"embedded\"");"#);
    for text in ["first_text", "second_text"] {
        project.write("embedded", text);
        let line = format!("check --build 'nvcc -c k.cu' --run 'grep {text} k.o' --exit-only");
        project.run(&format!("{line} --toolchain 13.0")).gives(0, "pass");
    }
}

#[test]
fn a_header_that_the_host_compiler_is_told_not_to_list_is_never_stale() {
    let project = project_with("flags = '-Xcompiler -MMD -isystem system'", "#include <value.h>");
    for number in ["1", "2"] {
        project.write("cases/system/value.h", format!("#define VALUE {number}"));
        assert_eq!(value(&project, ""), number);
    }
}

#[test]
fn a_new_header_that_is_reached_by_way_of_a_parent_folder_counts() {
    let project = project_with("include = [\"far/inner\"]", "#include \"../value.h\"");
    project.write("cases/far/inner/.keep", "");
    project.write("cases/far/value.h", "#define VALUE 1");
    assert_eq!(value(&project, ""), "1");
    project.write("value.h", "#define VALUE 2");
    assert_eq!(value(&project, ""), "2");
}

#[test]
fn a_header_that_is_asked_about_in_any_other_way_counts() {
    let folder = project_with("", "").root;
    let whole = format!("\"{}/elsewhere/local.h\"", folder.display());
    for (name, place) in
        [("NAME", "cases/local.h"), ("\"../local.h\"", "local.h"), (&whole, "elsewhere/local.h")]
    {
        let choice = "#define VALUE 2\n#else\n#define VALUE 1\n#endif";
        let project = project_with(
            "",
            &format!("#define NAME \"local.h\"\n#if __has_include({name})\n{choice}"),
        );
        assert_eq!(value(&project, ""), "1");
        project.write(place, "");
        assert_eq!(value(&project, ""), "2", "{name}");
    }
}

#[test]
fn a_new_header_in_the_compilers_folder_hides_a_forced_one() {
    let project = project_with("include = [\"far\"]\nflags = '-include value.h'", "");
    project.write("cases/far/value.h", "#define VALUE 1");
    project.write("cases/far/k.cu", project.read("cases/k.cu"));
    project.write("cases/k.toml", project.read("cases/k.toml").replace("k.cu", "far/k.cu"));
    assert_eq!(value(&project, ""), "1");
    project.write("cases/value.h", "#define VALUE 2");
    assert_eq!(value(&project, ""), "2");
}

#[test]
fn a_nested_options_file_of_the_host_compiler_is_never_stale() {
    let project = project_with("flags = '-Xcompiler @outer'", "");
    project.write("cases/outer", "@inner");
    for number in ["1", "2"] {
        project.write("cases/inner", format!("-DVALUE={number}"));
        assert_eq!(value(&project, ""), number);
    }
}
