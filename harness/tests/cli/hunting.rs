//! `hunt`, on real nvcc with faults planted in what it makes.

use serde_json::{Value, json};

use crate::support::{Project, Ran, nvcc};

fn project() -> Project {
    let project = Project::new();
    project.kernel("any", "i32", "out[t] = t;", "", "");
    project
}

fn hunt(project: &Project, options: &str) -> Ran {
    let ran = project
        .run(&format!("hunt --executor ptx --seed 1 -o found --json .result.json {options}"));
    assert!(ran.json.is_object(), "{}", ran.text);
    ran
}

fn only_group(ran: &Ran) -> &Value {
    assert_eq!(ran.json["groups"].as_array().unwrap().len(), 1, "{}", ran.text);
    &ran.json["groups"][0]
}

#[test]
#[ignore = "slow"]
fn wrong_ptx_is_reduced_filed_and_then_no_longer_new() {
    let project = project();
    project.faulty_ptxas("");
    let sabotage = "for out; do :; done\ncase \"$*\" in *' -G '*) ;; *.ptx) sed -i s/popc.b/clz.b/ \"$out\";; esac";
    project.script(
        "faulty/bin/nvcc",
        &format!("'{}' \"$@\" || exit\n{sabotage}", nvcc("13.0").display()),
    );
    let options = "--toolchain ./faulty --arch sm_90 --profile release --programs 30 -j 1";

    let ran = hunt(&project, options);
    ran.exits(1).says("miscompile in cicc on 13.0").says("1 new group from seed 1");
    let group = only_group(&ran);
    let (name, reduced) = (group["name"].as_str().unwrap(), &group["reduced"][0]);
    assert_eq!(reduced["signature"], "popc");
    assert!(reduced["statements"].as_u64().unwrap() <= 4, "{}", ran.text);
    assert!(project.read(&format!("found/{name}/repro.cu")).contains("__popc"));
    assert!(project.read(&format!("found/{name}/report.md")).contains("clean under UBSan"));

    assert_eq!(only_group(hunt(&project, options).exits(0))["status"], "earlier");

    let case = project.root.join("found").join(name).join("case");
    std::fs::rename(case, project.root.join("cases/found")).unwrap();
    assert_eq!(only_group(hunt(&project, options).exits(0))["status"], "known");
}

#[test]
#[ignore = "slow"]
fn a_crash_costs_only_the_programs_that_cause_it() {
    let project = project();
    project.faulty_ptxas("grep -qs popc \"$1\" && kill -SEGV $$");
    let ran =
        hunt(&project, "--toolchain ./faulty --arch sm_90 --profile release --programs 30 -j 1");
    ran.exits(1).says("compiler-crash in ptxas").says("30 programs ran on the PTX executor");
    let group = only_group(&ran);
    assert_eq!(group["reduced"][0]["signature"], "popc");
    assert!(project.has(&format!("found/{}/repro.cu", group["name"].as_str().unwrap())));
}

#[test]
fn a_shard_takes_its_own_programs_through_both_front_ends() {
    let ran = hunt(&project(), "--programs 280 --shard 2/2");
    ran.exits(0).says("without a GPU, wrong machine code from ptxas cannot show");
    let targets = ran.json["targets"].as_array().unwrap().iter();
    let counts = targets.map(|it| json!([it["arch"], it["programs"], it["unjudged"]]));
    assert_eq!(Value::from_iter(counts), json!([["sm_90", 30, 0], ["sm_120", 30, 0]]));
}

#[test]
fn what_cannot_be_hunted_is_refused() {
    let project = project();
    project.run("hunt --profile fast-math").exits(2).says("floats have no one answer");
    project.run("hunt --shard 1/2").exits(2).says("--seed");
    project.run("hunt --executor ptx --arch sm_60").exits(2).says("sm_70 or later");
    let bad = "hunt --executor ptx --arch sm_90 --profile release,bad=--nonsense";
    project.run(bad).exits(3).says("trivial kernel under `bad`");
    project.faulty_ptxas("echo 'ptxas fatal : broken' >&2; exit 1");
    project
        .run("hunt --executor ptx --toolchain ./faulty")
        .exits(3)
        .says("fails on a trivial kernel");
    project.write("old/a/group.json", "{");
    project.run("hunt --executor ptx --arch sm_90 -o old").exits(2).says("old/a/group.json");
}

#[test]
fn a_failure_that_does_not_repeat_is_no_pass() {
    let project = project();
    let once = format!(
        "[ -e '{0}' ] || {{ touch '{0}'; kill -SEGV $$; }}",
        project.root.join("crashed").display()
    );
    project.faulty_ptxas(&format!("grep -qs ld.global \"$1\" && {{ {once}; }}"));
    let ran = hunt(&project, "--toolchain ./faulty --arch sm_90 --profile release --programs 1");
    ran.exits(3).says("it did not fail alone");
    assert_eq!(ran.json["unsettled"][0]["program"], 0);
}

#[test]
fn users_text_stays_text() {
    let project = project();
    let crash = "printf 'ptxas fatal : Internal error \\033[2J\u{202e}odd\\n' >&2; exit 1";
    let once = format!("mkdir '{}' && {{ {crash}; }}", project.root.join("crashed").display());
    for sabotage in [format!("grep -qs ld.global \"$1\" && {once}"), crash.to_owned()] {
        project.faulty_ptxas(&sabotage);
        let options = "--toolchain ./faulty --arch sm_90 --profile release --programs 1";
        let ran = project.run(&format!("hunt --executor ptx --seed 1 {options}"));
        assert!(!ran.exits(3).says("odd").text.contains(['\u{1b}', '\u{202e}']), "{:?}", ran.text);
    }
}
