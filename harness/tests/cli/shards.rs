use serde_json::{Value, json};

use crate::support::{BY_PROFILE, Project};

/// Five cases with five different outcomes.
fn suite() -> Project {
    let project = Project::new();
    project.kernel("right", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    project.kernel("wrong", "i32", BY_PROFILE, "", "");
    project.kernel("fresh", "i32", "out[t] = 10 * t;", "", "");
    project.kernel("broken", "i32", "out[t] = ;", "", "expect = [0, 0, 0, 0]");
    project.kernel(
        "near",
        "f32",
        "out[t] = t;",
        "",
        "expect = [0, 1, 2, 3.0000002]\ntolerance = { ulp = 2 }",
    );
    project
}

fn read(project: &Project, name: &str) -> Value {
    serde_json::from_str(&project.read(name)).unwrap()
}

/// Runs `warpdiff LINE --json NAME`.
fn keep(project: &Project, line: &str, name: &str) {
    let ran = project.run(line);
    assert!(!ran.json.is_null(), "{}", ran.text);
    project.write(name, ran.json.to_string());
}

/// Makes a result say that its cells ran on a GPU of this model.
fn relabel(project: &Project, from: &str, model: &str, to: &str) {
    let mut result = read(project, from);
    let device = json!({ "name": model, "arch": "sm_90", "uuid": model, "exclusive": false });
    result["gpu"] = json!({ "release": "13.0", "devices": [device] });
    for cell in result["cells"].as_array_mut().unwrap() {
        (cell["gpu"], cell["executor"]) = (model.into(), "gpu".into());
    }
    project.write(to, result.to_string());
}

#[test]
fn four_shards_merged_are_one_run() {
    let mut project = suite();
    // So that no proposal is left in the checkout.
    project.env("CI", "1");
    project.run("pack -o all.pack").exits(0);
    let whole = project.run("run");
    assert_eq!(whole.column("verdict").len(), 10);
    for line in ["run", "run --pack all.pack", "pack"] {
        for shard in 1..=4 {
            let name = format!("{shard}.json");
            if line == "pack" {
                project.run(&format!("pack --shard {shard}/4 -o part.pack")).exits(0);
                keep(&project, "run --pack part.pack", &name);
            } else {
                keep(&project, &format!("{line} --shard {shard}/4"), &name);
            }
            assert!((1..=2).contains(&read(&project, &name)["cases"].as_array().unwrap().len()));
        }
        project
            .run("merge 3.json 1.json 4.json 2.json -o all.json")
            .exits(1)
            .says("5 cases, 10 cells");
        let merged = read(&project, "all.json");
        assert_eq!(
            (&merged["cells"], &merged["cases"]),
            (&whole.json["cells"], &whole.json["cases"])
        );
    }
    project.run("run --pack part.pack --shard 1/2").exits(2).says("is shard 4/4 already");
    project.run("accept fresh --from all.json").exits(0).says("accepted fresh");
    project.run("run fresh").gives(0, "pass pass");
}

#[test]
fn merge_refuses_what_is_not_one_whole() {
    let project = suite();
    for shard in 1..=3 {
        keep(&project, &format!("run --shard {shard}/3"), &format!("{shard}.json"));
    }
    let refuses = |results: &str, why: &str| {
        project.run(&format!("merge {results} -o all.json")).exits(2).says(why);
        assert!(!project.has("all.json"));
    };
    refuses("1.json 3.json", "shard 2/3 is missing");
    refuses("2.json", "shards 1/3, 3/3 are missing");
    refuses("1.json 2.json 3.json 2.json", "shard 2/3 is repeated");
    for (line, aspect) in [
        ("run --shard 2/3 --profile debug", "profiles"),
        ("run --shard 2/3 --executor none", "executors"),
        ("run --shard 2/4", "numbers of shards"),
        ("run --shard 2/3 right wrong", "cases"),
    ] {
        keep(&project, line, "other.json");
        refuses("1.json other.json 3.json", &format!("different work: their {aspect} differ"));
    }
    keep(&project, "run right", "before.json");
    refuses("before.json before.json", "repeats 2 of the cells");
    project.kernel("right", "i32", "out[t] = +t;", "", "expect = [0, 1, 2, 3]");
    keep(&project, "run right --profile O1", "after.json");
    refuses("before.json after.json", "`right` is another version of the case in before.json");
    project.run("run --shard 4/3").exits(2).says("I from 1 to N");
}

#[test]
fn a_shard_with_no_case_judges_nothing_and_still_completes_its_set() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "");
    let check = "check cases/k.toml --toolchain 13.0 --profile release --shard";
    keep(&project, &format!("{check} 1/2"), "1.json");
    let empty = project.run(&format!("{check} 2/2"));
    empty.exits(3).says("shard 2/2, with 0 of 1 case");
    project.write("2.json", empty.json.to_string());
    project.run("merge 1.json 2.json").exits(0).says("2 pass");
}

#[test]
fn different_models_of_gpu_share_the_shards_or_each_run_them_all() {
    let project = suite();
    for shard in 1..=2 {
        keep(&project, &format!("run fresh wrong --shard {shard}/2"), "part.json");
        for model in ["X", "Y"] {
            relabel(&project, "part.json", model, &format!("{model}{shard}.json"));
        }
    }
    project
        .run("merge X1.json Y2.json")
        .exits(1)
        .says("on the GPU: 4 (2 on X, CUDA 13.0 driver; 2 on Y,");
    project.run("merge X1.json X2.json Y1.json").exits(2).says("shard 2/2 is missing from the Y");
    project
        .run("merge X1.json X2.json Y1.json Y2.json -o all.json")
        .exits(1)
        .says("2 cases, 8 cells");
    project.run("report all.json").says("13.0.88 X    A      B!").says("13.0.88 Y    A      B!");
    project.run("accept fresh --from all.json").exits(0).says("accepted fresh");
}

#[test]
fn runs_that_disagree_on_a_cell_propose_nothing() {
    let mut project = Project::new();
    // The fingerprint does not cover the machine's own headers.
    project.env("CPATH", project.root.join("system"));
    project.kernel("k", "i32", "#include <value.h>", "", "");
    for (model, body) in [("X", "out[t] = t;"), ("Y", "out[t] = -t;")] {
        project.write("system/value.h", body);
        keep(&project, "run", "part.json");
        relabel(&project, "part.json", model, &format!("{model}.json"));
    }
    project.run("merge X.json Y.json -o all.json").exits(1);
    project.run("report all.json").says("13.0.88 X    A       A").says("13.0.88 Y    B       B");
    project.run("accept --from all.json").exits(1).says("gave different values");
}
