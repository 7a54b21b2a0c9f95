use crate::support::Project;

#[test]
fn a_bad_case_stops_the_run_before_anything_compiles() {
    let project = Project::new();
    project.faulty_ptxas("touch ../compiled");
    project.kernel("a_good", "i32", "out[t] = t;", "", "");
    project.kernel("bad", "i32", "out[t] = t;", "", "exepct = [0, 1, 2, 3]");
    let ran = project.run("run --toolchain ./faulty");
    ran.exits(2)
        .says("unknown key `exepct`; did you mean `expect`?")
        .says("cases/bad.toml:11:1")
        .says("^^^^^^");
    assert!(!project.has("compiled"));
    project.run("run a_good --toolchain ./faulty --executor none").exits(0);
    assert!(project.has("compiled"));
}

#[test]
fn bad_usage_is_2_and_a_lack_on_this_machine_is_3() {
    let mut project = Project::new();
    project.kernel("sum", "i32", "out[t] = t;", "", "");
    project.run("run summ").exits(2).says("did you mean `sum`?");
    project.run("run --profile fastmath").exits(2).says("did you mean `fast-math`?");
    project.run("run --arch 90").exits(2).says("such as sm_90");
    project.run("run --json nowhere/result.json").exits(2);
    project.run("check missing.cu").exits(2).says("missing.cu");
    project.run("check cases/sum.toml -DX").exits(2).says("a case file states these itself");
    project.run("run --toolchain 11.1").exits(3).says("warpdiff toolchain install 11.1");
    project.run("run --arch sm_35").gives(3, "skipped skipped").says("cannot build for sm_35");
    project.env("CUDA_VISIBLE_DEVICES", "");
    project.run("run --executor gpu").exits(3).says("needs a GPU");
}

#[test]
fn a_name_that_nvcc_would_hand_to_a_shell_is_refused() {
    let project = Project::new();
    project.write("a$(touch hit).cu", "int main() {}");
    project.write("b.cu", "int main() {}");
    project.run("check 'a$(touch hit).cu'").exits(2).says("hands paths to a shell");
    project.run("check b.cu '-DX=`touch hit`'").exits(2).says("to a shell");
    assert!(!project.has("hit"));
}

#[test]
fn a_filter_that_matches_nothing_is_an_error_in_every_command() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "");
    project.run("pack -o k.pack").exits(0);
    for command in [
        "run",
        "run --pack k.pack",
        "pack -o p",
        "accept",
        "explain",
        "reduce",
        "repro -o r",
        "sensitivity",
    ] {
        project.run(&format!("{command} zzz")).exits(2).says("no case matches `zzz`");
    }
    project.run("run k zzz").exits(2).says("no case matches `zzz`");
    project.run("math zzz").exits(2).says("`zzz`");
    project.run("math sinf --precision f64").exits(2);
    project.write("empty/.keep", "");
    project.run("check empty").exits(2).says("holds no case files");
}

#[test]
fn names_do_not_steer_the_terminal_or_the_next_command() {
    let mut project = Project::new();
    project.env("CLICOLOR_FORCE", "1");
    let name = "-k 'é' \u{202e};x";
    project.kernel(name, "i32", "out[t] = t;", "about = \"\\u001b[2J\\r\\nok   all\"", "");
    let (ran, missing) = (project.run("run"), project.run("run '\u{1b}]0;x\u{7}\r'"));
    ran.gives(1, "new new").says("\u{fffd}[2J ok   all");
    let accepted = project.run("accept");
    for text in [&ran.text, &missing.exits(2).text, &accepted.says("accepted -k").text] {
        assert!(
            !["\u{1b}[2J", "\u{1b}]", "\r", "\u{202e}"].iter().any(|it| text.contains(it)),
            "{text}"
        );
    }

    project.kernel("-b 'é'; x", "i32", "out[t] = t;", "", "");
    let ran = project.run("run -- -b");
    let (_, next) = ran.text.split_once("to record these values, warpdiff ").unwrap();
    project.run(next.lines().next().unwrap()).exits(0).says("accepted -b 'é'; x");
    project.write("cases/a\nb.toml", "");
    project.run("run").exits(2).says(r#""a\nb" has a control character"#);
}

#[test]
fn a_result_replaces_only_a_result() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    let source = project.read("cases/k.cu");
    let status = |line: &str| project.command(line).output().unwrap().status.code();
    assert_eq!([status("run --json r.json"), status("run --json r.json")], [Some(0); 2]);
    // As if `--json` took no value.
    for line in [
        "check --json cases/k.cu cases/k.toml --toolchain 13.0 --profile debug",
        "merge r.json -o cases/k.cu",
        "explain --json cases/k.cu k",
        "math sinf --json cases/k.cu",
        "hunt --seconds 1 --json cases/k.cu",
    ] {
        assert_eq!((status(line), project.read("cases/k.cu")), (Some(2), source.clone()), "{line}");
    }
}
